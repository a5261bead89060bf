"""AMD's own assembly kernels against NumPy: `pytest tests/libraries --checkouts FOLDER`."""

import pytest


@pytest.fixture(scope="session")
def checkout(pytestconfig):
    """Gives the folder of a library, by its name in any letter case."""
    folder = pytestconfig.getoption("checkouts")

    def find(name):
        for path in folder.iterdir():
            if path.name.lower() == name.lower():
                return path
        pytest.skip(f"{folder} has no checkout of {name}")

    return find


@pytest.fixture(params=["interpreter", "jit"])
def engine(request):
    return request.param
