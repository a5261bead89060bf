"""What happened on the GPUs. Each process reports for itself, and the reports are added up."""

import os
import pickle
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, NamedTuple

from fastgcn.cases.capturing.plan import Captures
from fastgcn.device.result import Finding, Stats


@dataclass(frozen=True, slots=True)
class Totals:
    """Of one kernel."""

    launches: int = 0
    wave_instructions: int = 0
    wavefronts: int = 0
    seconds: float = 0.0
    compile_seconds: float = 0.0

    @classmethod
    def of(cls, stats: Stats) -> "Totals":
        return cls(1, stats.wave_instructions, stats.wavefronts, stats.seconds, stats.compile_seconds)

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


class Failure(NamedTuple):
    kind: str  # the name of an exception
    message: str


@dataclass
class Report:
    kernels: dict[str, Totals] = field(default_factory=dict)
    findings: dict[str, tuple[str, Finding]] = field(default_factory=dict)  # by id, each with its kernel
    failures: list[Failure] = field(default_factory=list)
    refusals: dict[str, None] = field(default_factory=dict)  # what the user was told of calls that failed
    problems: list[str] = field(default_factory=list)  # that fail the run, besides findings
    raised: list[tuple[int, Failure]] = field(default_factory=list)  # in Python, by the thread with that id
    captures: Captures = field(default_factory=Captures)

    def count(self, kernel: str, totals: Totals, findings: Iterable[Finding] = ()) -> None:
        with _COUNTING:
            self.kernels[kernel] = self.kernels.get(kernel, _NONE) + totals
            for finding in findings:
                _, first = self.findings.get(finding.id, (kernel, replace(finding, count=0)))
                self.findings[finding.id] = kernel, replace(first, count=first.count + finding.count)

    def unheard(self, process: int) -> list[str]:
        """A fault ends a program on a GPU. Here it is an exception, which other threads may lose."""
        return [f"in another thread or process: {each.message}" for by, each in self.raised if by != process]

    def append_to(self, file: int) -> None:
        """In one piece, since other processes do the same."""
        with _COUNTING:
            os.write(file, pickle.dumps(self))

    @classmethod
    def sum_of(cls, file: IO[bytes]) -> "Report":
        total = cls()
        with suppress(EOFError, pickle.UnpicklingError):  # a process may have been killed as it wrote
            while report := pickle.load(file):
                for kernel, totals in report.kernels.items():
                    total.count(kernel, totals)
                for kernel, finding in report.findings.values():
                    total.count(kernel, _NONE, [finding])
                total.failures += report.failures
                total.raised += report.raised
                total.problems += report.problems
                total.refusals |= report.refusals
                total.captures.saved += report.captures.saved
                total.captures.failures += report.captures.failures
        return total


_NONE = Totals()
_COUNTING = threading.Lock()  # each queue has a thread
