"""An image instruction's descriptors, and the part of them that it is translated for.

Formats, dimensions and filters differ too much for one formula to be quick. So an image instruction is a
block of its own, with an `ImageMode` in its key. The block at its plain key only computes that key.
"""

from functools import reduce
from typing import NamedTuple

from fastgcn.ir import effects
from fastgcn.ir.values import U32, Bit
from fastgcn.machine.images import ADDRESS_FIELDS, Address, Filter, ImageField, SamplerField
from fastgcn.machine.keys import IMAGE_MODE_SHIFT, STOP_SHIFT
from fastgcn.semantics.context import LiftContext

_MODE_BITS = 3, 5, 4, 1, 1  # of each field of an `ImageMode`
assert IMAGE_MODE_SHIFT + sum(_MODE_BITS) <= STOP_SHIFT
_FIRST_TYPE = 8  # lower ones are buffers


class Descriptors:
    def __init__(self, ctx: LiftContext) -> None:
        self._ctx, self.has_sampler = ctx, "ssamp" in ctx.operands
        self._image = ctx.read_dwords("srsrc")
        self._sampler = ctx.read_dwords("ssamp") if self.has_sampler else []

    def __getitem__(self, field: ImageField | SamplerField) -> U32:
        word, offset, count = field.value
        return (self._image if isinstance(field, ImageField) else self._sampler)[word].field(offset, count)

    def require(self, condition: Bit, complaint: str) -> None:
        """With no lane active, a descriptor may hold anything."""
        effects.require(condition | (self._ctx.exec_mask == 0), complaint)


class ImageMode(NamedTuple):
    type: int
    data_format: int
    number_format: int
    is_linear: int
    repeats: int  # on some axis

    @classmethod
    def unpacked(cls, bits: int) -> "ImageMode":
        fields = []
        for count in _MODE_BITS:
            bits, field = divmod(bits, 1 << count)
            fields.append(field)
        return cls(fields[0] - 1 + _FIRST_TYPE, *fields[1:])


def packed_mode(ctx: LiftContext) -> U32:
    """It is never zero. A field that is too large becomes its largest value, which is not emulated."""
    descriptors = Descriptors(ctx)
    fields = [
        (descriptors[ImageField.TYPE] - _FIRST_TYPE).min(6) + 1,
        descriptors[ImageField.DATA_FORMAT].min(31),
        descriptors[ImageField.NUMBER_FORMAT],
    ]
    if descriptors.has_sampler:
        repeats = reduce(Bit.__or__, (descriptors[field] <= Address.MIRROR for field in ADDRESS_FIELDS))
        fields += U32(descriptors[SamplerField.MAG_FILTER] == Filter.LINEAR), U32(repeats)
    return reduce(U32.__or__, (field << sum(_MODE_BITS[:at]) for at, field in enumerate(fields)))
