from types import SimpleNamespace

import pytest

from fastgcn.numerics import floats


@pytest.fixture
def flush_by_hand(monkeypatch):
    """Call it, and code lifted from then on flushes as it would on Arm. Only for the interpreter, since
    the JIT's cache does not expect a host to change."""
    return lambda: monkeypatch.setattr(floats, "host", SimpleNamespace(IS_X86=False))


@pytest.fixture(params=["host", "by_hand"])
def flushing(request, flush_by_hand):
    if request.param == "by_hand":
        flush_by_hand()
