"""How float operations round and treat denormals."""

from enum import IntEnum
from typing import NamedTuple

# The immediate of a float operation is a Rounding, plus this bit if the host is to flush denormals.
HOST_FLUSH = 4


class Rounding(IntEnum):
    """Numbered as in the MODE register."""

    NEAREST_EVEN = 0
    UP = 1
    DOWN = 2
    TOWARD_ZERO = 3


class FloatRules(NamedTuple):
    rounding: Rounding = Rounding.NEAREST_EVEN
    flush_inputs: bool = False
    flush_outputs: bool = False
    saturates: bool = False  # f16 only: an overflow gives the largest finite number
