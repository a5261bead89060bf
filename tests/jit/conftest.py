import pytest


@pytest.fixture(autouse=True)
def _interpreter_is_the_reference(monkeypatch):
    """However long it runs, it must share no pass with the JIT."""
    monkeypatch.setenv("FASTGCN_REENCODE", "never")
