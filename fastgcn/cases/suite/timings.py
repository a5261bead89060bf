"""One run's instruction counts and times beside another's."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import NamedTuple

from fastgcn.cases.suite.outcome import Outcome


class Change(NamedTuple):
    name: str
    wave_instructions: int
    seconds: float
    instruction_ratio: float | None = None  # to the earlier run, if that has the case
    time_ratio: float | None = None

    @property
    def growth_percent(self) -> float:
        return round(100 * ((self.instruction_ratio or 1) - 1), 9)


def changes(outcomes: Iterable[Outcome], before: Iterable[Outcome]) -> list[Change]:
    """For the cases that passed and ran to their end."""
    earlier, found = _timed(before), []
    for name, now in _timed(outcomes).items():
        then, count, seconds = earlier.get(name), now.wave_instructions, now.kernel_seconds
        ratios = (count / then.wave_instructions, seconds / then.kernel_seconds) if then else ()
        found.append(Change(name, count, seconds, *ratios))
    return found


def mean_ratios(found: Iterable[Change]) -> dict[str, float]:
    ratios = [(each.instruction_ratio, each.time_ratio) for each in found if each.time_ratio]
    return dict(zip(("instructions", "time"), map(geometric_mean, zip(*ratios, strict=True)), strict=False))


def _timed(outcomes: Iterable[Outcome]) -> dict[str, Outcome]:
    passed = (each for each in outcomes if each.status == "passed")
    return {each.name: each for each in passed if each.wave_instructions > 0 and each.kernel_seconds > 0}
