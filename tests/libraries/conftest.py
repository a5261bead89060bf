"""AMD's own kernels and measured sums: `pytest tests/libraries --checkouts FOLDER`."""

import pytest

import fastgcn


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


@pytest.fixture(autouse=True)
def _checked(pytestconfig, monkeypatch):
    """Some of the kernels have true findings, which docs/testing.md describes, so they fail no test."""
    run = fastgcn.Kernel.run

    def run_with_checks(kernel, *arguments, **options):
        result = run(kernel, *arguments, **options, check=pytestconfig.getoption("check"))
        for finding in result.findings:
            print(f"\n{kernel.name} on {kernel.target}\n{finding}")
        return result

    monkeypatch.setattr(fastgcn.Kernel, "run", run_with_checks)
