"""Images and samplers as ROCm's runtime gives them to a kernel: a pointer to a descriptor.

After an image's eight dwords come its type, order and width, which the device libraries read. The names are
OpenCL's, and the numbers HSA's.
"""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastgcn.isa.targets import Target
from fastgcn.machine.elements import SELECTORS, WIDTHS, Number
from fastgcn.machine.images import (
    ADDRESS_FIELDS,
    BASE_SHIFT,
    MAX_TEXELS,
    UNTILED,
    Address,
    Filter,
    ImageField,
    ImageType,
    SamplerField,
)

ALIGNMENT = 1 << BASE_SHIFT
MAX_EDGE, MAX_DEPTH = (1 << field.value.width for field in (ImageField.WIDTH, ImageField.DEPTH))
MAX_BUFFER_BYTES = (1 << 32) - 1
_SAMPLER_DWORDS = 8
_DATA_FORMATS = {widths: code for code, widths in WIDTHS.items()}


class Kind(NamedTuple):
    type: ImageType | None  # a buffer has none
    extents: tuple[str, ...]  # from the fastest on


KINDS = {
    "1d": Kind(ImageType.LINE, ("width",)),
    "2d": Kind(ImageType.PLANE, ("width", "height")),
    "3d": Kind(ImageType.VOLUME, ("width", "height", "depth")),
    "1d_array": Kind(ImageType.LINE_ARRAY, ("width", "array_size")),
    "2d_array": Kind(ImageType.PLANE_ARRAY, ("width", "height", "array_size")),
    "1d_buffer": Kind(None, ("width",)),
}


class ChannelType(NamedTuple):
    code: int
    dtype: str
    number: Number
    packed: tuple[int, ...] = ()  # the widths, if one element holds all channels


TYPES = {
    "signed_int8": ChannelType(8, "int8", Number.SINT),
    "signed_int16": ChannelType(9, "int16", Number.SINT),
    "signed_int32": ChannelType(10, "int32", Number.SINT),
    "unsigned_int8": ChannelType(11, "uint8", Number.UINT),
    "unsigned_int16": ChannelType(12, "uint16", Number.UINT),
    "unsigned_int32": ChannelType(13, "uint32", Number.UINT),
    "half_float": ChannelType(14, "float16", Number.FLOAT),
    "float": ChannelType(15, "float32", Number.FLOAT),
    "snorm_int8": ChannelType(0, "int8", Number.SNORM),
    "snorm_int16": ChannelType(1, "int16", Number.SNORM),
    "unorm_int8": ChannelType(2, "uint8", Number.UNORM),
    "unorm_int16": ChannelType(3, "uint16", Number.UNORM),
    "unorm_short_555": ChannelType(5, "uint16", Number.UNORM, (5, 5, 5, 1)),
    "unorm_short_565": ChannelType(6, "uint16", Number.UNORM, (5, 6, 5)),
    "unorm_int_101010": ChannelType(7, "uint32", Number.UNORM, (10, 10, 10, 2)),
}
_PACKED = [name for name, each in TYPES.items() if each.packed]
_PLAIN = [name for name in TYPES if name not in _PACKED]
_BYTES = [name for name in _PLAIN if name.endswith("8")]
_REAL = [name for name in _PLAIN if "signed" not in name]


class Order(NamedTuple):
    code: int
    elements: int
    selectors: str  # for red, green, blue and alpha
    types: Sequence[str]


ORDERS = {
    "r": Order(1, 1, "x001", _PLAIN),
    "rg": Order(3, 2, "xy01", _PLAIN),
    "rgba": Order(8, 4, "xyzw", _PLAIN),
    "a": Order(0, 1, "000x", _PLAIN),
    "ra": Order(5, 2, "x00y", _PLAIN),
    "rgb": Order(6, 1, "zyx1", _PACKED),
    "bgra": Order(9, 4, "zyxw", _BYTES),
    "argb": Order(10, 4, "yzwx", _BYTES),
    "srgba": Order(14, 4, "xyzw", ["unorm_int8"]),
    "intensity": Order(16, 1, "xxxx", _REAL),
    "luminance": Order(17, 1, "xxx1", _REAL),
    "depth": Order(18, 1, "x000", ["unorm_int16", "float"]),
}
ADDRESS_MODES = {  # in the order of their numbers
    "none": Address.WRAP,
    "clamp_to_edge": Address.EDGE,
    "clamp": Address.BORDER,
    "repeat": Address.WRAP,
    "mirrored_repeat": Address.MIRROR,
}
FILTERS = {"nearest": Filter.POINT, "linear": Filter.LINEAR}


def has_images(target: Target) -> bool:
    return target.generation in UNTILED and not target.has("cdna3")


def _dwords(count: int, fields: Mapping[Any, int]) -> list[int]:
    dwords = [0] * count
    for field, value in fields.items():
        dwords[field.value.word] |= value << field.value.offset
    return dwords


@dataclass(frozen=True)
class ImageFormat:
    """One that AMD's GPUs have."""

    kind: str
    order: str
    type: str

    def __post_init__(self) -> None:
        if self.type not in (types := ORDERS[self.order].types):
            raise ValueError(f"the order {self.order} takes {', '.join(types)}, not {self.type}")
        if self.kind == "1d_buffer" and (self.order == "srgba" or self.type.startswith("unorm_short")):
            raise ValueError(f"a 1d_buffer cannot hold {self.order} of {self.type}")

    @property
    def widths(self) -> tuple[int, ...]:
        channel = TYPES[self.type]
        return channel.packed or (8 * np.dtype(channel.dtype).itemsize,) * ORDERS[self.order].elements

    @property
    def texel_bytes(self) -> int:
        return sum(self.widths) // 8


@dataclass(frozen=True)
class ImageLayout:
    """Rows are `pitch` texels apart, and slices or layers follow each other without a gap."""

    format: ImageFormat
    sizes: tuple[int, ...]  # one for each of its kind's extents
    pitch: int

    def __post_init__(self) -> None:
        kind = KINDS[self.format.kind]
        edge = MAX_EDGE if kind.type else MAX_BUFFER_BYTES // self.format.texel_bytes
        for name, size in zip((*kind.extents, "pitch"), (*self.sizes, self.pitch), strict=True):
            if not 1 <= size <= (limit := MAX_DEPTH if name in ("depth", "array_size") else edge):
                raise ValueError(f"its {name} must be from 1 to {limit:,}, not {size:,}")
        if self.texels > MAX_TEXELS:
            raise ValueError(f"it has more than {MAX_TEXELS:,} texels")

    @property
    def texels(self) -> int:
        return self.pitch * math.prod(self.sizes[1:])

    def descriptor(self, address: int, target: Target) -> bytes:
        order, channel = ORDERS[self.format.order], TYPES[self.format.type]
        selectors = sum(SELECTORS.index(each) << 3 * at for at, each in enumerate(order.selectors))
        number = Number.SRGB if self.format.order == "srgba" else channel.number
        data_format, kind = _DATA_FORMATS[self.format.widths], KINDS[self.format.kind]
        sizes = dict(zip(kind.extents, self.sizes, strict=True))
        if kind.type is None:
            stride = self.format.texel_bytes
            records = sizes["width"] * (stride if target.generation == 8 else 1)
            flags = selectors | number << 12 | data_format << 15
            hardware = struct.pack("<QII16x", address | stride << 48, records, flags)
        else:
            last_layer = sizes.get("array_size", 1) - 1
            high, low = divmod(address >> BASE_SHIFT, 1 << 32)
            fields = {
                ImageField.BASE_LOW: low,
                ImageField.BASE_HIGH: high,
                ImageField.DATA_FORMAT: data_format,
                ImageField.NUMBER_FORMAT: number,
                ImageField.WIDTH: sizes["width"] - 1,
                ImageField.HEIGHT: sizes.get("height", 1) - 1,
                ImageField.SELECTORS: selectors,
                ImageField.TILING: UNTILED[target.generation],
                ImageField.TYPE: kind.type,
                ImageField.DEPTH: last_layer or sizes.get("depth", 1) - 1,
                ImageField.PITCH: self.pitch - 1,
                ImageField.LAST_LAYER: 0 if target.generation == 9 else last_layer,
            }
            hardware = struct.pack("<8I", *_dwords(8, fields))
        return hardware + struct.pack("<3I4x", channel.code, order.code, sizes["width"])


def sampler_descriptor(normalized: bool, addresses: Sequence[Address], filter: Filter) -> bytes:
    """With an address mode for each of three axes."""
    fields: dict[SamplerField, int] = dict(zip(ADDRESS_FIELDS, addresses, strict=True))
    fields |= {
        SamplerField.UNNORMALIZED: not normalized,
        SamplerField.MAX_LOD: (1 << SamplerField.MAX_LOD.value.width) - 1,
        SamplerField.MAG_FILTER: filter,
        SamplerField.MIN_FILTER: filter,
    }
    return struct.pack(f"<{_SAMPLER_DWORDS}I", *_dwords(_SAMPLER_DWORDS, fields))
