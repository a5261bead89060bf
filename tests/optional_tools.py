"""A pytest plugin: a test that lacks a tool is skipped, or fails under --no-skips."""

import os
import re

import pytest

from fastgcn.errors import LoadError
from fastgcn.loaders import tools

LLVM_VERSION = 19  # the tests' sources use its syntax, targets and options
LIBRARY_OF_THAT_VERSION = "oclc_abi_version_600.bc"
REFUSAL = re.compile("instruction not supported on this GPU|invalid operand for instruction")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


def pytest_configure(config):
    """Tools that are too old count as absent, except in a test that names its own clang."""
    named, find_clangs, find_libraries = os.environ.get("FASTGCN_CLANG"), tools.clangs, tools.device_libraries
    clangs, libraries = list(find_clangs(needs_headers=True)), find_libraries()

    def is_offered(tool, old):
        return tool not in old or os.environ.get("FASTGCN_CLANG") not in (None, named)

    if all(clang.version < LLVM_VERSION or clang.header_flags for clang in clangs):
        tools.clangs = lambda **needs: (each for each in find_clangs(**needs) if is_offered(each, clangs))
    if libraries and not (libraries / LIBRARY_OF_THAT_VERSION).exists():
        tools.device_libraries = lambda: found if is_offered(found := find_libraries(), [libraries]) else None


def _is_for_another_assembler(error):
    """Later versions of LLVM, such as ziglang's, refuse some instructions and operands that 19 takes."""
    is_refusal = isinstance(error, LoadError) and REFUSAL.search(str(error))
    return is_refusal and all(clang.version != LLVM_VERSION for clang in tools.clangs(needs_headers=False))


def _skipping_without_tools():
    try:
        return (yield)
    except Exception as error:
        for cause in (error, error.__context__):  # the second if the test awaited another LoadError
            if isinstance(cause, tools.MissingTool) or _is_for_another_assembler(cause):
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
