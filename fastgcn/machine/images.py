"""The hardware's descriptors of images and samplers, which the runtime writes and instructions read."""

from collections.abc import Hashable
from enum import Enum, IntEnum
from typing import NamedTuple

BASE_SHIFT = 8  # so an image starts at a multiple of 256 bytes
MAX_TEXELS = 1 << 32  # fastgcn's own limit


class Bits(NamedTuple):
    word: int
    offset: int
    width: int


class ImageField(Enum):
    """Of eight dwords. Sizes and the pitch are in texels, less one."""

    BASE_LOW = Bits(0, 0, 32)
    BASE_HIGH = Bits(1, 0, 8)
    DATA_FORMAT = Bits(1, 20, 6)
    NUMBER_FORMAT = Bits(1, 26, 4)
    WIDTH = Bits(2, 0, 14)
    HEIGHT = Bits(2, 14, 14)
    SELECTORS = Bits(3, 0, 12)
    MIP_LEVELS = Bits(3, 12, 8)  # the first and the last
    TILING = Bits(3, 20, 5)
    TYPE = Bits(3, 28, 4)
    DEPTH = Bits(4, 0, 13)  # on gfx9, also an array's last layer
    PITCH = Bits(4, 13, 16)
    FIRST_LAYER = Bits(5, 0, 13)
    LAST_LAYER = Bits(5, 13, 13)  # before gfx9
    COMPRESSED = Bits(6, 21, 1)


class SamplerField(Enum):
    """Of four dwords."""

    ADDRESS_X = Bits(0, 0, 3)
    ADDRESS_Y = Bits(0, 3, 3)
    ADDRESS_Z = Bits(0, 6, 3)
    UNNORMALIZED = Bits(0, 15, 1)
    FORCE_SRGB = Bits(0, 20, 1)
    TRUNCATES = Bits(0, 27, 1)
    REDUCTION = Bits(0, 29, 2)
    MAX_LOD = Bits(1, 12, 12)
    MAG_FILTER = Bits(2, 20, 2)
    MIN_FILTER = Bits(2, 22, 2)
    Z_FILTER = Bits(2, 24, 2)  # 0 follows the other two; otherwise one more than a `Filter`
    BORDER_COLOR = Bits(3, 30, 2)


ADDRESS_FIELDS = SamplerField.ADDRESS_X, SamplerField.ADDRESS_Y, SamplerField.ADDRESS_Z


class ImageType(IntEnum):
    """Those that are emulated. The others are cubes and multisampled images."""

    LINE = 8
    PLANE = 9
    VOLUME = 10
    LINE_ARRAY = 12
    PLANE_ARRAY = 13

    @property
    def axes(self) -> int:
        return (self & 3) + 1

    @property
    def is_array(self) -> bool:
        return self >= ImageType.LINE_ARRAY


class Address(IntEnum):
    """Those that are emulated."""

    WRAP = 0
    MIRROR = 1
    EDGE = 2
    BORDER = 6


class Filter(IntEnum):
    POINT = 0
    LINEAR = 1


# By generation, the `TILING` of an image whose rows follow each other.
UNTILED: dict[Hashable, int] = {6: 8, 7: 8, 8: 8, 9: 0}
