import pytest

from fastgcn.native import cache, processor


@pytest.fixture
def restart():
    """Forgets what a process works out once about itself."""

    def forget():
        processor.processor.cache_clear()
        cache._producer.cache_clear()

    yield forget
    forget()
