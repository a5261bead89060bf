"""The summary that ends a benchmark run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import NamedTuple

from rich import box
from rich.table import Column, Table


class Measure(NamedTuple):
    name: str
    result: str
    goal: str = ""


@dataclass
class Timings:
    """One workload's shortest times, in seconds."""

    native: dict[str, float] = field(default_factory=dict)  # by runtime
    jit: dict[str, float] = field(default_factory=dict)  # by target, like the next three
    interpreter: dict[str, float] = field(default_factory=dict)
    compiling: dict[str, float] = field(default_factory=dict)
    wave_instructions: dict[str, int] = field(default_factory=dict)

    def over_native(self, target: str) -> float | None:
        return self.jit[target] / min(self.native.values()) if self.native else None

    def interpreter_over_jit(self, target: str) -> float | None:
        return self.interpreter[target] / self.jit[target] if target in self.interpreter else None


@dataclass
class Report:
    threads: int
    workloads: dict[str, Timings] = field(default_factory=lambda: defaultdict(Timings))
    measures: list[Measure] = field(default_factory=list)

    def add(self, name: str, result: str, goal: str = "") -> None:
        self.measures.append(Measure(name, result, goal))

    def tables(self) -> Iterator[Table]:
        for target in dict.fromkeys(target for timings in self.workloads.values() for target in timings.jit):
            yield self._workload_table(target)
        if self.measures:
            table = Table("Measure", "Result", "Goal", box=box.MARKDOWN)
            for measure in self.measures:
                table.add_row(*measure)
            yield table

    def _workload_table(self, target: str) -> Table:
        headings = "PoCL ms", "Intel ms", "JIT ms", "JIT/native", "M instr/s", "Compile s", "Interp/JIT"
        table = Table(
            "Workload",
            *(Column(heading, justify="right") for heading in headings),
            title=f"{target}, threads: {self.threads}. Native is the faster of PoCL and Intel.",
            box=box.MARKDOWN,
        )
        rows = {name: timings for name, timings in self.workloads.items() if target in timings.jit}
        for name, timings in rows.items():
            table.add_row(
                name,
                _cell(timings.native.get("pocl"), scale=1e3),
                _cell(timings.native.get("intel"), scale=1e3),
                _cell(timings.jit[target], scale=1e3),
                _cell(timings.over_native(target), digits=2),
                _cell(timings.wave_instructions[target] / timings.jit[target], scale=1e-6, digits=0),
                _cell(timings.compiling[target]),
                _cell(timings.interpreter_over_jit(target)),
            )
        native = _mean([timings.over_native(target) for timings in rows.values()])
        interpreter = _mean([timings.interpreter_over_jit(target) for timings in rows.values()])
        table.add_row("geometric mean", "", "", "", _cell(native, digits=2), "", "", _cell(interpreter))
        return table


def _mean(ratios: list[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio is not None]
    return geometric_mean(known) if known else None


def _cell(value: float | None, scale: float = 1, digits: int = 1) -> str:
    return "-" if value is None else f"{value * scale:,.{digits}f}"
