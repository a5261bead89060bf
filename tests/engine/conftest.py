import pytest

from fastgcn.native import cache, host


@pytest.fixture
def restart():
    """Forgets what a process works out once about itself."""

    def forget():
        host.host_target.cache_clear()
        cache._producer.cache_clear()

    yield forget
    forget()
