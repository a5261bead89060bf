"""A profile's counts, and how they read as JSON, text and a page."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from fastgcn.device.result import Result
from fastgcn.machine.registers import LANES

_WORST_SHOWN = 5
_TEXT_WIDTH = 52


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
        from fastgcn.pages import render

        total = self.total
        return render(
            "profile.html",
            profile=self,
            columns=_columns(total),
            figures=_figures(self, total),
            worst=_worst(self),
            most=max(row.executions for row in self.rows),
            has_sources=any(row.source for row in self.rows),
        )

    def __str__(self) -> str:
        return _listing(self)

    def __repr__(self) -> str:
        return f"<Profile of {self.kernel} for {self.target}>"


class Column(NamedTuple):
    heading: str
    meaning: str
    attribute: str
    form: str
    poor: Callable[[float], bool] = lambda _: False

    def text(self, counts: Counts) -> str:
        value = getattr(counts, self.attribute)
        return "" if value is None else self.form.format(value)

    def is_poor(self, counts: Counts) -> bool:
        value = getattr(counts, self.attribute)
        return value is not None and self.poor(value)


_, _LANES, _, _COALESCED = _COLUMNS = (
    Column("Runs", "executions by a wavefront", "executions", "{:,}"),
    Column("Lanes", "active lanes, on average", "active_lanes", "{:.1f}", lambda lanes: lanes < LANES / 2),
    Column("LDS", "cycles, over those without bank conflicts", "lds_slowdown", "{:.1f}x", lambda x: x >= 1.5),
    Column(
        "Coalesced",
        "the fewest 64-byte lines that could hold the bytes, over those touched",
        "coalescing",
        "{:.0%}",
        lambda share: share <= 0.5,
    ),
)


def _columns(total: Counts) -> list[Column]:
    return [column for column in _COLUMNS if column.text(total)]


def _figures(profile: Profile, total: Counts) -> Iterator[tuple[str, str]]:
    yield f"{total.executions:,}", f"instructions in {profile.result.stats.wavefronts:,} wavefronts"
    if total.vector_executions:
        yield _LANES.text(total), f"of {LANES} lanes active in vector instructions"
    if total.lds_cycles:
        yield f"{total.lds_conflicts:,}", f"of {total.lds_cycles:,} LDS cycles lost to bank conflicts"
    if total.lines:
        yield _COALESCED.text(total), f"coalesced: {total.bytes:,} bytes in {total.lines:,} cache lines"


def _worst(profile: Profile) -> Iterator[tuple[str, list[Row]]]:
    losses: dict[str, Callable[[Row], int]] = {
        "Most cycles lost to bank conflicts": lambda row: row.lds_conflicts,
        "Most cache lines wasted": lambda row: row.lines - row.fewest_lines,
    }
    for heading, loss in losses.items():
        if rows := sorted(filter(loss, profile.rows), key=loss, reverse=True)[:_WORST_SHOWN]:
            yield heading, rows


def _listing(profile: Profile) -> str:
    total = profile.total
    columns = [(column, max(len(column.heading), len(column.text(total)), 5)) for column in _columns(total)]

    def line(row: Row) -> str:
        cells = [column.text(row).rjust(width) for column, width in columns]
        text = f"{row.text:<{_TEXT_WIDTH}}  ; {row.source}" if row.source else row.text
        return "  ".join([*cells, f"{row.address:#06x}", text])

    headings = [column.heading.rjust(width) for column, width in columns]
    lines = ["  ".join([*headings, "Offset", "Instruction"]), *map(line, profile.rows)]
    for heading, rows in _worst(profile):
        lines += ["", f"{heading}:", *map(line, rows)]
    lines += ["", f"{profile.kernel} on {profile.target}:"]
    return "\n".join(lines + [f"  {figure} {caption}" for figure, caption in _figures(profile, total)])
