"""Converts between an element of a buffer or an image, and 32- or 16-bit numbers in registers.

Where the format is known while translating, the choices below fold away. Otherwise they are made at run time.
"""

from collections.abc import Sequence
from itertools import accumulate

from fastgcn.ir.values import U32, Bit, select
from fastgcn.machine.elements import SELECTORS
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import number_formats, transfer
from fastgcn.semantics.memory.transfer import Datum

COMPONENTS = range(4)
SELECT_X = SELECTORS.index("x")


def pick(values: Sequence[U32], index: U32) -> U32:
    """Zero past the end."""
    picked = U32(0)
    for at, value in enumerate(values):
        picked = select(index == at, value, picked)
    return picked


class Element:
    """`widths` are its components' bits in memory, and `selectors` say what each register gets."""

    def __init__(self, widths: Sequence[U32], number: U32, selectors: Sequence[U32]) -> None:
        self.widths, self.number, self.selectors = widths, number, selectors
        *self.offsets, self.bits = accumulate(widths, initial=U32(0))

    def components(self, dwords: Sequence[U32], inside: Bit) -> list[U32]:
        """In the order of memory. They are zero where not `inside`."""
        components = []
        with number_formats.exact_rules():
            for width, offset in zip(self.widths, self.offsets, strict=True):
                value = number_formats.decoded(pick(dwords, offset >> 5) >> offset, width, self.number)
                components.append(select(inside & (width != 0), value, 0))
        return components

    def selected(self, components: Sequence[U32], channel: int) -> U32:
        choices = [U32(0), number_formats.one(self.number), U32(0), U32(0), *components]
        return pick(choices, self.selectors[channel])

    def packed(self, values: Sequence[U32]) -> list[U32]:
        """A component takes the register that a load would put it in, or failing that, its own, or zero."""
        dwords = [U32(0)] * 4
        for component, (width, offset) in enumerate(zip(self.widths, self.offsets, strict=True)):
            value = pick(values, U32(component))
            for given, selector in reversed(list(zip(values, self.selectors, strict=False))):
                value = select(selector == SELECT_X + component, given, value)
            with number_formats.exact_rules():
                bits = number_formats.encoded(value, width, self.number) << offset
            dwords = [dword | select(offset >> 5 == at, bits, 0) for at, dword in enumerate(dwords)]
        return dwords


def _has_pairs(ctx: LiftContext, datum: Datum) -> bool:
    """Whether two 16-bit components share a register."""
    return datum.half is not None and "unpacked_d16" not in ctx.target.features


def deliver(ctx: LiftContext, datum: Datum, values: list[U32], number: U32) -> None:
    if datum.half is not None:
        with number_formats.exact_rules():
            values = [number_formats.narrowed(value, number) for value in values]
    if _has_pairs(ctx, datum):
        if datum.half:
            transfer.deliver(ctx, datum, values)
            return
        if len(values) % 2:
            values.append(U32(0) if ctx.shape.ecc else ctx.read_dwords("vdata")[len(values) // 2] >> 16)
        values = [low | high << 16 for low, high in zip(values[::2], values[1::2], strict=True)]
    transfer.deliver(ctx, datum._replace(half=None), values)


def stored_values(ctx: LiftContext, datum: Datum, count: int, number: U32) -> list[U32]:
    values = ctx.read_dwords("vdata")
    if _has_pairs(ctx, datum):
        values = [word for dword in values for word in (dword, dword >> 16)][datum.half :]
    if datum.half is None:
        return values[:count]
    with number_formats.exact_rules():
        return [number_formats.widened(value & 0xFFFF, number) for value in values[:count]]
