"""What the user has asked for."""

from typing import NamedTuple

from fastgcn.cases.capturing.plan import CapturePlan
from fastgcn.device.options import DEFAULTS, Options


class Settings(NamedTuple):
    device: str
    gpus: int = 1
    options: Options = DEFAULTS  # of each launch
    checks: frozenset[str] = frozenset()
    capture: CapturePlan | None = None
    compute_units: int | None = None  # in place of the card's
