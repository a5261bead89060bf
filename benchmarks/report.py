"""The summary that ends a benchmark run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rich import box
from rich.table import Table

from benchmarks.figures import Figures, milliseconds, table
from benchmarks.timings import JOB_POINTS, Timings

MAIN_TARGET = "gfx900"
LONG_LAUNCH = 2e-3  # seconds
CHECK_GOALS = {"all": "at most 20x, and then 10x", "waitcnt,hazard": "at most 1.5x"}


class Measure(NamedTuple):
    name: str
    result: str
    goal: str = ""


Section = Iterator[Table | Measure]


@dataclass
class Report:
    threads: int
    workloads: dict[str, Timings] = field(default_factory=lambda: defaultdict(Timings))
    measures: list[Measure] = field(default_factory=list)
    other_tables: list[Table] = field(default_factory=list)

    def add(self, name: str, result: str, goal: str = "") -> None:
        self.measures.append(Measure(name, result, goal))

    def tables(self) -> Iterator[Table]:
        sections = {
            "jit": self._warm,
            "first_job": self._first_job,
            "second_job": self._second_job,
            "scaling": self._scaling,
            "checked": self._checked,
        }
        parts = [
            part
            for kind, section in sections.items()
            for target in dict.fromkeys(
                key for each in self.workloads.values() for key in getattr(each, kind)
            )
            for part in section(target)
        ]
        yield from (part for part in (*parts, *self.other_tables) if isinstance(part, Table))
        goals = Table("Measure", "Result", "Goal", box=box.MARKDOWN)
        for part in (*parts, *self.measures):
            if isinstance(part, Measure) and part.result:
                goals.add_row(*part)
        if goals.rows:
            yield goals

    def _measured(self, kind: str, key: str) -> dict[str, Any]:
        """One field of `Timings`, for a target or runtime, by workload."""
        fields = {name: getattr(timings, kind) for name, timings in self.workloads.items()}
        return {name: values[key] for name, values in fields.items() if key in values}

    def _warm(self, target: str) -> Section:
        jit = milliseconds("JIT", self._measured("jit", target))
        best = {name: min(each.native.values(), default=None) for name, each in self.workloads.items()}
        over_native = jit.over(Figures("", best), "JIT/native")
        rate = Figures("", self._measured("wave_instructions", target)).over(jit)
        interpreter = Figures("", self._measured("interpreter", target)).over(jit, "Interp/JIT")
        yield table(
            f"{target}, threads: {self.threads}. Native is the faster of PoCL and Intel.",
            milliseconds("PoCL", self._measured("native", "pocl")),
            milliseconds("Intel", self._measured("native", "intel")),
            jit,
            over_native,
            Figures("M instr/s", rate.values, scale=1e-6, digits=0),
            Figures("Compile s", self._measured("compiling", target)),
            interpreter,
        )
        goal = "at most 1.0x; worst 2x" if target == MAIN_TARGET else ""
        yield Measure(f"{target}: JIT against native", over_native.summary(), goal)
        if target != MAIN_TARGET:
            over_main = jit.over(Figures("", self._measured("jit", MAIN_TARGET)))
            yield Measure(f"{target}: JIT against {MAIN_TARGET}", over_main.summary(), "at most 1.15x")
        yield Measure(f"{target}: interpreter against JIT", interpreter.summary(), "at most 6x")

    def _first_job(self, target: str) -> Section:
        jobs, columns = self._measured("first_job", target), []
        for runs in JOB_POINTS:
            ours = Figures(f"To run {runs}, s", {name: jobs[name][runs] for name in jobs}, digits=2)
            best = {name: self.workloads[name].best_native_job(runs) for name in jobs}
            native = Figures("Native s", best, digits=2)
            columns += ours, native, ours.over(native)
            name = f"{target}: whole job to run {runs}, against native"
            yield Measure(name, ours.over(native).summary(), "at most 1.25x; worst 2.5x")
        yield table(f"{target}, threads: {self.threads}. A whole job, with default settings.", *columns)

    def _second_job(self, target: str) -> Section:
        jobs = self._measured("second_job", target)
        first = milliseconds("First run", {name: job.first_run for name, job in jobs.items()})
        later = milliseconds("Later runs", {name: job.later_runs for name, job in jobs.items()})
        warm = milliseconds("Warm JIT", {name: job.warm for name, job in jobs.items()})
        numba = Figures("Used numba", {name: job.used_numba for name, job in jobs.items()}, digits=0)
        ratios = first.over(warm, "First/warm"), later.over(warm, "Later/warm")
        title = f"{target}, threads: {self.threads}. The same job a second time."
        yield table(title, first, later, warm, *ratios, numba)
        yield Measure(f"{target}: second job's first run against warm", ratios[0].summary(), "1x")
        users = f"{sum(numba.known.values())} of {len(jobs)}"
        yield Measure(f"{target}: second jobs that used numba", users, "none")

    def _scaling(self, target: str) -> Section:
        rows = self._measured("scaling", target)
        alone = milliseconds("One thread", {name: row.one_thread for name, row in rows.items()})
        together = milliseconds("All threads", {name: row.all_threads for name, row in rows.items()})
        plain = Figures(
            "prange", {name: row.plain_speed_up for name, row in rows.items()}, digits=2, has_mean=True
        )
        speed_up = alone.over(together, "Speed-up")
        share = speed_up.over(plain, "Share")
        yield table(f"{target}, {self.threads} threads against one.", alone, together, speed_up, plain, share)
        long = {name: plain.values[name] for name, row in rows.items() if row.all_threads >= LONG_LAUNCH}
        name = f"{target}: speed-up against prange's, launches of {LONG_LAUNCH * 1e3:g} ms or more"
        yield Measure(name, speed_up.over(Figures("", long)).summary(min), "at least 0.85x")

    def _checked(self, target: str) -> Section:
        rows = self._measured("checked", target)
        plain = milliseconds("Unchecked", {name: row.get("") for name, row in rows.items()})
        ratios = {
            check: Figures("", {name: row.get(check) for name, row in rows.items()}).over(plain, check)
            for check in CHECK_GOALS
        }
        title = f"{target}, threads: {self.threads}. Checked launches against unchecked, both compiled."
        yield table(title, plain, *ratios.values())
        for check, goal in CHECK_GOALS.items():
            yield Measure(f"{target}: check={check} against none", ratios[check].summary(), goal)
