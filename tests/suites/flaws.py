"""Failures that are the suite's or the build's own, with the evidence."""

import re
from typing import NamedTuple

from tests.suites.gtest import Result


class Flaw(NamedTuple):
    """Each but the last is a pattern."""

    place: str  # the suite and the target
    case: str
    output: str
    reason: str


FLAWS = [
    Flaw(
        "rocblas on gfx803",
        "check_numerics_(vector|matrix)_f32",
        "Which is: 13",  # rocblas_status_check_numerics_fail
        "built to flush f32 denormals, so its test `x >= denorm_min` holds for 0",
    ),
]


def flaw_behind(flaws: list[Flaw], place: str, result: Result) -> Flaw | None:
    texts = place, result.name, result.output
    return next((flaw for flaw in flaws if all(map(re.search, flaw[:3], texts))), None)
