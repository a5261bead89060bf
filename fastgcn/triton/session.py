"""This process's GPU, and how its launches are run and reported."""

import sys
import threading
from functools import cache

from fastgcn.api.device import Device
from fastgcn.device.models import model_named
from fastgcn.device.result import Result
from fastgcn.errors import ArgumentError, Deadlock, Error, MemoryFault, Timeout, UnsupportedInstruction
from fastgcn.programs.report import Failure, Report, Totals
from fastgcn.triton.binary import Binary, Grid
from fastgcn.triton.settings import Settings

_RUN_OPTIONS = "check", "engine", "threads", "timeout", "seed", "matrix_sums"
_FAULTS = MemoryFault, Deadlock, Timeout, UnsupportedInstruction  # suites do expect asserts to fail


class Session:
    def __init__(self, settings: Settings) -> None:
        self.device = Device(settings.device)
        self.busy_seconds = 0.0  # of all launches, without compiling
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """The device stays, since tensors may be on it."""
        if model_named(settings.device) != self.device.model:
            raise ArgumentError(
                f"this process has the device {self.device.name} already, not {settings.device}"
            )
        self.settings = settings
        self._options = {name: getattr(settings, name) for name in _RUN_OPTIONS} | {"device": self.device}

    def launch(self, binary: Binary, grid: Grid, arguments: bytes) -> None:
        try:
            result = binary.run(grid, (arguments,), self._options)
        except Error as error:
            report = _report_of(binary, Totals(1), error)
            if isinstance(error, _FAULTS):
                report.raised.append((threading.get_native_id(), Failure(type(error).__name__, str(error))))
            self.publish(report)
            raise
        self.busy_seconds += result.stats.seconds
        if result.printed:
            print(result.printed, end="", flush=True)
        if result.findings or self.settings.counts_launches:
            self.publish(_report_of(binary, Totals.of(result.stats), result))

    def publish(self, report: Report) -> None:
        if self.settings.journal:
            with open(self.settings.journal, "ab") as journal:
                report.append_to(journal.fileno())
        else:
            for complaint in (*report.problems, *(finding for _, finding in report.findings.values())):
                print(f"fastgcn: {complaint}", file=sys.stderr)


def _report_of(binary: Binary, totals: Totals, outcome: Result | Error) -> Report:
    (report := Report()).count(binary.kernel.name, totals, outcome.findings)
    return report


@cache
def current() -> Session:
    return Session(Settings.inherited())
