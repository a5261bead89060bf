import pytest

from fastgcn.hsa.building import c_compiler


@pytest.fixture(autouse=True)
def compiler():
    """Without one, the test is skipped."""
    return c_compiler()
