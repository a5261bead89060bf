"""Columns of figures by workload, their ratios, and the tables that they make."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import geometric_mean

from rich import box
from rich.table import Column, Table


@dataclass(frozen=True)
class Figures:
    heading: str
    values: Mapping[str, float | None]
    scale: float = 1
    digits: int = 1
    has_mean: bool = False

    @property
    def known(self) -> dict[str, float]:
        return {name: value for name, value in self.values.items() if value is not None}

    def over(self, other: "Figures", heading: str = "Ratio") -> "Figures":
        divisors = other.known
        ratios = {name: value / divisors[name] for name, value in self.known.items() if name in divisors}
        return Figures(heading, ratios, digits=2, has_mean=True)

    def cell(self, value: float | None) -> str:
        return "-" if value is None else f"{value * self.scale:,.{self.digits}f}"

    def mean_cell(self) -> str:
        return self.cell(geometric_mean(self.known.values())) if self.has_mean and self.known else ""

    def summary(self, worst: Callable = max) -> str:
        """Of ratios. It is empty if there are none."""
        if not (known := self.known):
            return ""
        name = worst(known, key=known.get)
        return f"{self.mean_cell()}x over {len(known)}; worst {self.cell(known[name])}x ({name})"


def milliseconds(heading: str, seconds: Mapping[str, float | None]) -> Figures:
    return Figures(f"{heading} ms", seconds, scale=1e3)


def table(title: str, *columns: Figures) -> Table:
    headings = (Column(column.heading, justify="right") for column in columns)
    result = Table("Workload", *headings, title=title, box=box.MARKDOWN)
    for name in sorted({name for column in columns for name in column.known}):
        result.add_row(name, *(column.cell(column.values.get(name)) for column in columns))
    result.add_row("geometric mean", *(column.mean_cell() for column in columns))
    return result
