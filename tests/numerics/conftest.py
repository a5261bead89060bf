import pytest

from fastgcn.machine.host import HostTarget


@pytest.fixture
def flush_by_hand(monkeypatch):
    """Call it, and code lifted from then on flushes as it would on Arm. Only for the interpreter, since
    the JIT's cache does not expect a host to change."""
    return lambda: monkeypatch.setattr(HostTarget, "flushes_denormals", property(lambda host: False))


@pytest.fixture(params=["host", "by_hand"])
def flushing(request, flush_by_hand):
    if request.param == "by_hand":
        flush_by_hand()
