"""This process's GPU, and how its launches are run and reported."""

import sys
from functools import cache

from fastgcn.api.device import Device
from fastgcn.device.result import Result
from fastgcn.errors import Error
from fastgcn.programs.report import Report, Totals
from fastgcn.triton.binary import Binary, Grid
from fastgcn.triton.settings import Settings

_RUN_OPTIONS = "check", "engine", "threads", "timeout", "seed", "matrix_sums"


class Session:
    def __init__(self, settings: Settings) -> None:
        self.device = Device(settings.device)
        self.busy_seconds = 0.0  # of all launches, without compiling
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """The device stays, since tensors may be on it."""
        self.settings = settings
        self._options = {name: getattr(settings, name) for name in _RUN_OPTIONS} | {"device": self.device}

    def launch(self, binary: Binary, grid: Grid, arguments: bytes) -> None:
        try:
            result = binary.run(grid, (arguments,), self._options)
        except Error as error:
            self._count(binary, Totals(1), error)  # the program may swallow it
            raise
        self.busy_seconds += result.stats.seconds
        if result.printed:
            print(result.printed, end="", flush=True)
        if result.findings or self.settings.counts_launches:
            self._count(binary, Totals.of(result.stats), result)

    def _count(self, binary: Binary, totals: Totals, outcome: Result | Error) -> None:
        (report := Report()).count(binary.kernel.name, totals, outcome.findings)
        self.publish(report)

    def publish(self, report: Report) -> None:
        if self.settings.journal:
            with open(self.settings.journal, "ab") as journal:
                report.append_to(journal.fileno())
        else:
            for complaint in (*report.disagreements, *(finding for _, finding in report.findings.values())):
                print(f"fastgcn: {complaint}", file=sys.stderr)


@cache
def current() -> Session:
    return Session(Settings.inherited())
