"""A profile as text and as a page."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from fastgcn.machine.registers import LANES

if TYPE_CHECKING:
    from fastgcn.tools.profile.profiling import Counts, Profile, Row

_WORST_SHOWN = 5
_TEXT_WIDTH = 52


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


_RUNS, _LANES, _BANKS, _COALESCED = _COLUMNS = (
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


def listing(profile: Profile) -> str:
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


def page(profile: Profile) -> str:
    from fastgcn.pages import render

    total = profile.total
    return render(
        "profile.html",
        profile=profile,
        columns=_columns(total),
        figures=_figures(profile, total),
        worst=_worst(profile),
        most=max(row.executions for row in profile.rows),
        has_sources=any(row.source for row in profile.rows),
    )
