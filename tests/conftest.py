"""Options and the native-code cache that all tests share."""

import gc
import os
import tempfile
from pathlib import Path

import pytest

pytest_plugins = ["tests.optional_tools"]


def pytest_addoption(parser):
    parser.addoption("--sweep", action="store_true", help="run the long sweeps, not a sample of them")
    parser.addoption(
        "--checkouts", type=Path, help="a folder that holds AMD's libraries, for tests/libraries"
    )
    parser.addoption("--check", help="checks for the launches of tests/libraries; -s shows their findings")


def pytest_ignore_collect(collection_path, config):
    if collection_path.is_relative_to(Path(__file__).with_name("libraries")) and not config.getoption(
        "checkouts"
    ):
        return True


def pytest_configure(config):
    """Keep away from the user's own cache. `--cache-clear` empties this one."""
    config.addinivalue_line("markers", "sweep: runs only with --sweep")
    if hasattr(config, "cache"):
        folder = config.cache.mkdir("native-code")
    else:
        scratch = tempfile.TemporaryDirectory()
        config.add_cleanup(scratch.cleanup)
        folder = scratch.name
    os.environ["FASTGCN_CACHE_DIR"] = str(folder)
    os.environ["FASTGCN_VERIFY_IR"] = "1"
    gc.set_threshold(20_000)  # by default, collecting takes a seventh of the suite's time


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish():
    gc.unfreeze()  # or Triton's bindings complain of leaks


@pytest.fixture(autouse=True)
def _nothing_left_compiling():
    """What one test has ordered must not arrive in the next one's cache, or take its cores."""
    from fastgcn.scheduler.orders import Order

    started, start = [], Order.start
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Order, "start", lambda order, generate: (start(order, generate), started.append(order)))
        yield
    for order in started:
        order.has_ended.wait(timeout=60)


@pytest.fixture(autouse=True)
def _own_options(monkeypatch):
    """A pytest that a test starts does not have this one's plugins."""
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A folder for native code that nothing has used. The interpreter is loaded already."""
    from tests.api.samples import Recurrence

    Recurrence().check(engine="interpreter")
    monkeypatch.setenv("FASTGCN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiled(empty_cache, monkeypatch):
    """The source of each region that gets compiled. Launches wait for it, so that no test races with it."""
    from fastgcn.native import cache
    from fastgcn.scheduler.orders import Order

    def start(order, generate):
        order.start_here(generate)
        order.has_ended.wait()

    def keep(source, entry, **options):
        sources.extend([source] * ("def region(" in source))
        original(source, entry, **options)

    sources, original = [], cache.keep
    monkeypatch.setattr(Order, "start", start)
    monkeypatch.setattr(cache, "keep", keep)
    return sources


@pytest.fixture
def eager(empty_cache, monkeypatch):
    """Whatever `auto` interprets at all, it compiles in the background."""
    from fastgcn.scheduler.policy import Policy

    monkeypatch.setattr("fastgcn.scheduler.execution._REVIEW_WEIGHT", 1)
    monkeypatch.setattr(Policy, "worth_compiling", lambda _, units, *_others: list(units))
    monkeypatch.setattr(Policy, "worth_waiting_for", lambda *_: [])


@pytest.fixture
def restart():
    """Forgets what a process works out once about itself."""
    from fastgcn.native import cache, host

    def forget():
        host.host_target.cache_clear()
        cache._producer.cache_clear()
        cache.generator_digest.cache_clear()

    yield forget
    forget()


def pytest_collection_modifyitems(config, items):
    if not config.getoption("sweep"):
        waiting = {item for item in items if item.get_closest_marker("sweep")}
        config.hook.pytest_deselected(items=list(waiting))
        items[:] = [item for item in items if item not in waiting]
