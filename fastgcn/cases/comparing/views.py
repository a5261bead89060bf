"""The result of a comparison, and how it reads as text, as JSON and as a page."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fastgcn.cases.comparing.differences import ONE_IS_NAN, BufferComparison, Difference
from fastgcn.cases.comparing.maps import map_of
from fastgcn.cases.tolerance import BIT_FOR_BIT, bits_of, shown
from fastgcn.tools.profile.stores import Place, Store

_BAR_WIDTH, _ROWS_SHOWN = 40, 12
_NEVER_STORED = "no store: it still holds its input"


@dataclass(frozen=True)
class Comparison:
    case: str
    build: str
    reference: str
    launches: int
    is_between_builds: bool
    buffers: dict[str, BufferComparison]
    """Those that the reference has, less inputs that neither side changed."""
    approximations: Counter[Place]
    """The approximate instructions that ran, each with the number of lanes that ran it."""
    other_approximations: Counter[Place]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return not any(buffer.wrong.size for buffer in self.buffers.values())

    def to_json(self) -> dict[str, Any]:
        return {
            "case": self.case,
            "build": self.build,
            "reference": self.reference,
            "passed": self.passed,
            "warnings": self.warnings,
            "buffers": list(map(_buffer_report, self.buffers.values())),
            "approximations": _places_report(self.approximations, "lanes"),
            "other_approximations": _places_report(self.other_approximations, "lanes"),
        }

    def html(self) -> str:
        """One self-contained page."""
        from fastgcn.pages import render

        helpers = (_approximations, _distance, _kind, _stores, _summary, _unit, _who, map_of, shown, verdict)
        named = {helper.__name__.lstrip("_"): helper for helper in helpers}
        return render("comparison.html", comparison=self, never_stored=_NEVER_STORED, **named)

    def __str__(self) -> str:
        lines = [f"{self.case}: {self.build} against {self.reference}"]
        lines += [f"warning: {warning}" for warning in self.warnings]
        for buffer in self.buffers.values():
            lines += ["", *_buffer_text(buffer, self)]
        lines.append("")
        for heading, rows in _approximations(self):
            lines += _table(heading, rows, "")
        return "\n".join([*lines, f"{'PASSED' if self.passed else 'FAILED'}: {verdict(self)}"])

    def __repr__(self) -> str:
        return f"<Comparison of {self.case} with {self.reference}: {verdict(self)}>"


def verdict(comparison: Comparison) -> str:
    buffers = comparison.buffers.values()
    if wrong := sum(buffer.wrong.size for buffer in buffers):
        return f"{wrong:,} {'element is' if wrong == 1 else 'elements are'} beyond the tolerance"
    if any(buffer.differing.size for buffer in buffers):
        return "all differences are within the tolerance"
    return "the same, bit for bit" if any(buffer.compared for buffer in buffers) else "nothing was compared"


def _unit(buffer: BufferComparison) -> str:
    return " ULP" if buffer.dtype.kind == "f" else ""


def _summary(buffer: BufferComparison) -> str:
    elements = f"{buffer.compared:,} {'sorted ' * buffer.unordered}elements"
    if buffer.differing.size:
        tolerance = "bit for bit" if buffer.tolerance == BIT_FOR_BIT else buffer.tolerance
        by = f", by up to {buffer.largest_distance:,}{_unit(buffer)}" * (buffer.largest_distance > 0)
        parts = [
            f"{buffer.differing.size:,} of {elements} differ{by}",
            f"{buffer.wrong.size:,} beyond the tolerance ({tolerance})",
        ]
    else:
        parts = [f"all {elements} are the same"]
    if buffer.unstable.size:
        parts.append(f"{buffer.unstable.size:,} left out, which the device does not repeat")
    if missing := math.prod(buffer.shape) - buffer.compared - buffer.unstable.size:
        parts.append(f"the last {missing:,} are not in the reference")
    return "; ".join(parts)


def _kind(buffer: BufferComparison) -> str:
    return f"{buffer.dtype} {'x'.join(map(str, buffer.shape))}"


def _distance(difference: Difference, buffer: BufferComparison) -> str:
    return ONE_IS_NAN if difference.distance is None else f"{difference.distance:,}{_unit(buffer)} apart"


def _who(store: Store, comparison: Comparison) -> str:
    launch = f"launch {store.launch} ({store.place.kernel}), " * (comparison.launches > 1)
    lane = f"workgroup {store.workgroup}, wavefront {store.wavefront}, lane {store.lane}"
    return f"{launch}{lane}; global id {store.work_item}"


def _counted(places: Counter[Any]) -> list[tuple[str, str]]:
    """The commonest first, as a count and what it counts."""
    names_kernels = len({place.kernel for place in places if place}) > 1
    return [
        (f"{count:,}", place.description + f" in {place.kernel}" * names_kernels if place else _NEVER_STORED)
        for place, count in places.most_common()
    ]


def _stores(buffer: BufferComparison) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    which = "Elements beyond the tolerance" if buffer.wrong.size else "Differing elements"
    for places, where in ((buffer.stored_by, ""), (buffer.other_stored_by, " in the reference")):
        if places:
            yield f"{which}, by their last store{where}", _counted(places)


def _approximations(comparison: Comparison) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    sides = [(comparison.approximations, ""), (comparison.other_approximations, " in the reference")]
    for places, where in sides[: 1 + comparison.is_between_builds]:
        if places:
            yield f"Approximate instructions that ran{where}, by lanes", _counted(places)
        else:
            yield f"No approximate instruction ran{where}", []


def _table(heading: str, rows: list[tuple[str, str]], indent: str) -> Iterator[str]:
    yield f"{indent}{heading}{':' if rows else '.'}"
    width = max((len(first) for first, _ in rows), default=0)
    yield from (f"{indent}  {first:>{width}}  {second}" for first, second in rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        yield f"{indent}  and {len(rows) - _ROWS_SHOWN:,} more, which the page and the JSON list"


def _buffer_text(buffer: BufferComparison, comparison: Comparison) -> Iterator[str]:
    yield f"{buffer.name} ({_kind(buffer)}): {_summary(buffer)}"
    if not buffer.differing.size:
        return
    most = max(buffer.histogram.values())
    bars = [
        (label, f"{count:>{len(f'{most:,}')},} {'#' * -(-_BAR_WIDTH * count // most)}")
        for label, count in buffer.histogram.items()
    ]
    yield from _table(f"Distances{_unit(buffer) and ' in ULPs'}", bars, "  ")
    for heading, rows in _stores(buffer):
        yield from _table(heading, rows, "  ")
    for each in buffer.first:
        values = f"{shown(each.actual)}, not {shown(each.reference)}"
        yield f"  {buffer.name}{list(each.index)} is {values}: {_distance(each, buffer)}"
        sides = [(each.store, ""), (each.other_store, "in the reference, ")]
        for store, side in sides[: 1 + comparison.is_between_builds]:
            yield f"    {side}stored by {store.place.description}" if store else f"    {side}{_NEVER_STORED}"
            if store:
                yield f"      in {_who(store, comparison)}"


def _value_report(value: np.generic) -> dict[str, str]:
    """As text, since JSON has no NaN and many of its readers round long integers."""
    return {"decimal": str(value), "hex": f"0x{int(bits_of(np.array(value))):0{2 * value.itemsize}x}"}


def _places_report(places: Counter[Any], unit: str) -> list[dict[str, Any]]:
    return [{"place": place and asdict(place), unit: count} for place, count in places.most_common()]


def _buffer_report(buffer: BufferComparison) -> dict[str, Any]:
    return {
        "name": buffer.name,
        "type": str(buffer.dtype),
        "shape": buffer.shape,
        "compared": buffer.compared,
        "differing": buffer.differing.size,
        "wrong": buffer.wrong.size,
        "unstable": buffer.unstable.size,
        "tolerance": {name: getattr(buffer.tolerance, name) for name in buffer.tolerance.__struct_fields__},
        "largest_distance": buffer.largest_distance,
        "histogram": buffer.histogram,
        "first": [
            asdict(each) | {"actual": _value_report(each.actual), "reference": _value_report(each.reference)}
            for each in buffer.first
        ],
        "stored_by": _places_report(buffer.stored_by, "elements"),
        "other_stored_by": _places_report(buffer.other_stored_by, "elements"),
    }
