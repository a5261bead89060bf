"""`pytest --fastgcn-device`. Every run of pytest imports this, so it imports the rest only when asked."""

import os
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import pytest

from fastgcn.errors import Error
from fastgcn.triton import is_asked_for, on_torch_import, on_triton_import

if TYPE_CHECKING:
    from fastgcn.tools.checks.suppressions import Suppressions

_SETTINGS = {
    "device": (str, "NAME", "run Triton kernels and PyTorch's cuda on this emulated GPU, such as mi300x"),
    "check": (str, "NAMES", "checks for each launch, with commas, or all; a finding fails its test"),
    "autotune": (str, "WHICH", "first, or all to run every configuration and compare their outputs"),
    "engine": (str, "NAME", "auto, jit or interpreter"),
    "threads": (int, "N", "host threads for each launch"),
    "timeout": (float, "SECONDS", "for each launch, without compiling"),
    "seed": (int, "N", "shuffle wavefronts, repeatably"),
    "matrix_sums": (
        str,
        "HOW",
        "exact, or quick: faster matrix instructions, whose last bits are not a card's",
    ),
    "sweep_seconds": (float, "SECONDS", "after which a perf_report benchmark takes no further size"),
}


def _option(name: str) -> str:
    return f"--fastgcn-{name.replace('_', '-')}"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("fastgcn").addoption
    for name, (kind, metavar, text) in _SETTINGS.items():
        add(_option(name), type=kind, metavar=metavar, help=text)
    add(_option("suppress"), action="append", default=[], metavar="ID", help="hide a finding, or a rule")
    add(_option("suppressions"), type=Path, metavar="FILE", help="the same, one on each line")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may already ask for the GPU."""
    options = early_config.known_args_namespace
    given = {name: value for name in _SETTINGS if (value := getattr(options, f"fastgcn_{name}")) is not None}
    if "device" in given:
        try:
            _start(early_config, given)
        except (Error, OSError) as error:
            raise pytest.UsageError(f"fastgcn: {error}") from None
    elif given:
        raise pytest.UsageError(f"{_option(next(iter(given)))} needs {_option('device')}")


def _start(config: pytest.Config, given: dict[str, Any]) -> None:
    from fastgcn.scheduler.pool import available_cores
    from fastgcn.tools.checks.suppressions import Suppressions
    from fastgcn.triton.session import current
    from fastgcn.triton.settings import Settings

    options, was_asked_for = config.known_args_namespace, is_asked_for()
    suppressions = Suppressions(options.fastgcn_suppress, options.fastgcn_suppressions, _option("suppress"))
    if workers := int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0)):
        given.setdefault("threads", max(available_cores() // workers, 1))
    journal: Any = tempfile.NamedTemporaryFile(prefix="fastgcn-")  # noqa: SIM115
    config.add_cleanup(journal.close)
    os.environ |= Settings(**given, journal=journal.name).environment()
    # Another plugin may have imported Triton or PyTorch already, in a worker with its controller's settings.
    current().configure(settings := Settings.inherited())
    config.add_cleanup(lambda: current().configure(settings._replace(journal="")))
    if not was_asked_for:
        if "torch" in sys.modules:
            on_torch_import()
        if "triton" in sys.modules:
            on_triton_import()
    config.pluginmanager.register(_Judge(journal, suppressions, given["device"]))


class _Judge:
    """Fails whatever was running when a finding was made, in this process or in a child."""

    def __init__(self, journal: BinaryIO, suppressions: "Suppressions", device: str) -> None:
        self._journal, self._suppressions, self._device = journal, suppressions, device

    def pytest_report_header(self) -> str:
        return f"fastgcn: Triton and PyTorch see an emulated {self._device}"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        self._judge((yield).get_result())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        self._judge((yield).get_result())

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if complaints := self._complaints():
            print(f"\n{complaints}", file=sys.stderr)
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def _judge(self, result: pytest.TestReport | pytest.CollectReport) -> None:
        if not (complaints := self._complaints()):
            return
        if result.failed or (result.skipped and hasattr(result, "wasxfail")):
            result.sections.append(("fastgcn", complaints))
        else:
            vars(result).pop("wasxfail", None)
            result.outcome, result.longrepr = "failed", complaints

    def _complaints(self) -> str:
        """Since the last call."""
        from fastgcn.programs.report import Report

        report = Report.sum_of(self._journal)
        findings = (
            f"in kernel {kernel}\n{finding}"
            for kernel, finding in report.findings.values()
            if not self._suppressions.cover(finding)
        )
        return "\n\n".join(
            f"fastgcn: {each}" for each in (*report.unheard(os.getpid()), *report.problems, *findings)
        )
