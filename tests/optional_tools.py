"""A pytest plugin: a test that lacks a tool is skipped, or fails under --no-skips."""

import os

import pytest

from fastgcn.loaders import tools

LLVM_VERSION = 19  # the tests' sources use its syntax, targets and options


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


def pytest_configure(config):
    """On a machine whose clang is too old, only a test that names a clang gets one."""
    found, named = tools.clangs, os.environ.get("FASTGCN_CLANG")
    installed = list(found(needs_headers=True))

    def clangs(**needs):
        is_chosen = os.environ.get("FASTGCN_CLANG") not in (None, named)
        return (clang for clang in found(**needs) if is_chosen or clang not in installed)

    if all(clang.version < LLVM_VERSION for clang in installed):
        tools.clangs = clangs


def _skipping_without_tools():
    try:
        return (yield)
    except Exception as error:
        for cause in (error, error.__context__):  # the second if the test awaited another LoadError
            if isinstance(cause, tools.MissingTool):
                pytest.skip(str(cause))
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _skipping_without_tools())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _skipping_without_tools())


def _judged(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("no_skips"):
        _file, _line, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"{reason} (a failure under --no-skips)"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _judged((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return _judged((yield), collector.config)
