"""How often each instruction ran, on how many lanes, and what it asked of memory."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastgcn.api.kernel import require_kernel
from fastgcn.device.completion import Completion
from fastgcn.device.instruments import Instrument, instrumented, refuse_checks
from fastgcn.machine.notebook import MAX_BANKS, Traffic
from fastgcn.tools.profile.counting import CountingTraffic, Notebooks

if TYPE_CHECKING:
    from fastgcn.api.kernel import Kernel
    from fastgcn.device.result import Result


@dataclass(frozen=True)
class Counts:
    """Sums over a launch. docs/inspecting.md defines them."""

    executions: int
    vector_executions: int
    lanes: int
    lds_cycles: int
    lds_conflicts: int
    lines: int
    fewest_lines: int
    bytes: int

    @property
    def active_lanes(self) -> float | None:
        """The mean, out of 64; None without vector instructions."""
        return self.lanes / self.vector_executions if self.vector_executions else None

    @property
    def lds_slowdown(self) -> float | None:
        """LDS cycles over what they would be without conflicts."""
        return self.lds_cycles / (self.lds_cycles - self.lds_conflicts) if self.lds_cycles else None

    @property
    def coalescing(self) -> float | None:
        """1 if the bytes could not lie in fewer cache lines."""
        return self.fewest_lines / self.lines if self.lines else None


@dataclass(frozen=True)
class Row(Counts):
    address: int
    text: str
    source: str | None


@dataclass(frozen=True)
class Profile:
    kernel: str
    target: str
    result: Result
    rows: list[Row]
    """One for each instruction, in address order."""

    @property
    def total(self) -> Counts:
        return Counts(*(sum(getattr(row, name) for row in self.rows) for name in Counts.__annotations__))

    def to_json(self) -> dict[str, Any]:
        return {
            "kernel": self.kernel,
            "target": self.target,
            "stats": asdict(self.result.stats),
            "printed": self.result.printed,
            "total": asdict(self.total),
            "instructions": [asdict(row) for row in self.rows],
        }

    def html(self) -> str:
        """One self-contained page."""
        from fastgcn.tools.profile.profile_views import page

        return page(self)

    def __str__(self) -> str:
        from fastgcn.tools.profile.profile_views import listing

        return listing(self)

    def __repr__(self) -> str:
        return f"<Profile of {self.kernel} for {self.target}>"


class _Profiler(Instrument):
    program: CountingTraffic
    notebooks: Notebooks

    def __init__(self, kernel: Kernel) -> None:
        self._features = kernel.target.features

    def attach(self, run: Completion) -> None:
        self.program = run.program = run.program.derived(CountingTraffic)
        self.notebooks = Notebooks(self.program, run)
        for book in self.notebooks.books:
            book.banks = 16 if "lds_16_banks" in self._features else MAX_BANKS
            book.crosses_reads = "cdna1" in self._features


def profile(kernel: Kernel, *args: Any, **launch: Any) -> Profile:
    """Run a launch, with the arguments of `Kernel.run`, and count what each instruction does."""
    require_kernel(kernel)
    refuse_checks(launch)
    profiler = _Profiler(kernel)
    with instrumented(profiler):
        result = kernel.run(*args, **launch)
    program, totals = profiler.program, profiler.notebooks.totals()
    texts = {instruction.address: str(instruction) for instruction in kernel.instructions()}
    executions: Counter[int] = Counter()
    lanes: Counter[int] = Counter()
    for origin, passes, active in program.executions(totals):
        executions[origin.address] += passes
        lanes[origin.address] += active
        if passes and origin.address not in texts:
            texts[origin.address] = str(origin)

    addresses = sorted(texts)
    sums: dict[int, Any] = defaultdict(lambda: np.zeros(len(Traffic.layout), np.int64))
    for address, counters in program.traffic(totals):
        sums[addresses[bisect_right(addresses, address) - 1]] += (
            counters  # AMD IL has steps that it never lists
        )

    def row(address: int) -> Row:
        is_vector = address in program.vector_addresses
        traffic = Traffic(*sums[address].tolist()) if address in sums else Traffic()
        return Row(
            executions=executions[address],
            vector_executions=executions[address] * is_vector,
            lanes=lanes[address] * is_vector,
            lds_cycles=traffic.bank_cycles,
            lds_conflicts=traffic.bank_cycles - traffic.bank_phases,
            lines=traffic.lines,
            fewest_lines=traffic.fewest_lines,
            bytes=traffic.bytes,
            address=address,
            text=texts[address],
            source=kernel.source_line(address),
        )

    return Profile(kernel.name, str(kernel.target), result, list(map(row, addresses)))
