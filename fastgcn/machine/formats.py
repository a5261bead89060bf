"""The formats of the numbers that matrix instructions multiply."""

from enum import Enum, auto
from typing import NamedTuple


class Specials(Enum):
    """Which bit patterns are no ordinary floats."""

    IEEE = auto()  # the largest exponent holds the infinities and NaNs
    ALL_ONES = auto()  # that magnitude is NaN
    NEGATIVE_ZERO = auto()  # it is the only NaN
    NONE = auto()
    INTEGER = auto()  # all are signed integers


class Format(NamedTuple):
    bits: int
    fraction_bits: int
    bias: int
    specials: Specials = Specials.IEEE

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def default_nan_bits(self) -> int:
        """What an invalid operation gives, in a format with IEEE's specials."""
        return (1 << self.bits) - (1 << self.fraction_bits - 1)


FORMATS = {
    "f64": Format(64, 52, 1023),
    "f32": Format(32, 23, 127),
    "xf32": Format(32, 10, 127),  # the lowest bits are ignored
    "bf16": Format(16, 7, 127),
    "f16": Format(16, 10, 15),
    "e4m3fnuz": Format(8, 3, 8, Specials.NEGATIVE_ZERO),
    "e5m2fnuz": Format(8, 2, 16, Specials.NEGATIVE_ZERO),
    "e4m3": Format(8, 3, 7, Specials.ALL_ONES),
    "e5m2": Format(8, 2, 15),
    "e2m3": Format(6, 3, 1, Specials.NONE),
    "e3m2": Format(6, 2, 3, Specials.NONE),
    "e2m1": Format(4, 1, 1, Specials.NONE),
    "i8": Format(8, 0, 0, Specials.INTEGER),
}
