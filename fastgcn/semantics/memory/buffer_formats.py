"""Buffer accesses that convert between a format in memory and 32- or 16-bit numbers in registers.

MTBUF names its format, so the choices below fold away; MUBUF's are made at run time.
"""

from collections.abc import Sequence
from itertools import accumulate

from fastgcn.ir.values import U32, select
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import number_formats, transfer
from fastgcn.semantics.memory.buffer_addressing import buffer_of
from fastgcn.semantics.memory.transfer import Datum, Part
from fastgcn.semantics.registry import Meaning

# For each data format, its components' bits from the lowest up. Formats 0 and 15 have none.
_WIDTHS = {
    1: (8,),
    2: (16,),
    3: (8, 8),
    4: (32,),
    5: (16, 16),
    6: (11, 11, 10),
    7: (10, 11, 11),
    8: (2, 10, 10, 10),
    9: (10, 10, 10, 2),
    10: (8, 8, 8, 8),
    11: (32, 32),
    12: (16, 16, 16, 16),
    13: (32, 32, 32),
    14: (32, 32, 32, 32),
}
_COMPONENTS = range(4)
_SELECT_X = 4


def _pick(values: Sequence[U32], index: U32) -> U32:
    """Zero past the end."""
    picked = U32(0)
    for at, value in enumerate(values):
        picked = select(index == at, value, picked)
    return picked


class _Element:
    """One lane's record: its components, and the accesses that move it, all or nothing."""

    def __init__(self, ctx: LiftContext) -> None:
        buffer = buffer_of(ctx, formatted=True)
        if ctx.instruction.encoding is Format.MTBUF:
            data_format, self.number = U32(ctx.fields["dfmt"]), U32(ctx.fields["nfmt"])
            self.selectors = [U32(_SELECT_X + at) for at in _COMPONENTS]
        else:
            data_format, self.number = buffer.descriptor.data_format, buffer.descriptor.number_format
            self.selectors = [buffer.descriptor.selector(at) for at in _COMPONENTS]
        rows = [U32(int.from_bytes(bytes(_WIDTHS.get(code, ())), "little")) for code in range(16)]
        self.widths = [_pick(rows, data_format).field(8 * at, 8) for at in _COMPONENTS]
        *self.offsets, bits = accumulate(self.widths, initial=U32(0))
        self.inside = buffer.holds(0, bits.max(8) >> 3)
        buffer.remark_dropped(lambda: self.inside)
        self.parts = [Part(buffer.place(0, size), size, self.inside & (bits == 8 * size)) for size in (1, 2)]
        self.parts += [
            Part(buffer.place(4 * at, 4), 4, self.inside & (bits >= 32 * at + 32), at) for at in _COMPONENTS
        ]

    def unpack(self, dwords: Sequence[U32], count: int) -> list[U32]:
        components = []
        for width, offset in zip(self.widths, self.offsets, strict=True):
            value = number_formats.decoded(_pick(dwords, offset >> 5) >> offset, width, self.number)
            components.append(select(self.inside & (width != 0), value, 0))
        choices = [U32(0), number_formats.one(self.number), U32(0), U32(0), *components]
        return [_pick(choices, selector) for selector in self.selectors[:count]]

    def pack(self, values: Sequence[U32]) -> list[U32]:
        """A component takes the register that a load would put it in, or failing that, its own, or zero."""
        dwords = [U32(0)] * 4
        for component, (width, offset) in enumerate(zip(self.widths, self.offsets, strict=True)):
            value = _pick(values, U32(component))
            for given, selector in reversed(list(zip(values, self.selectors, strict=False))):
                value = select(selector == _SELECT_X + component, given, value)
            bits = number_formats.encoded(value, width, self.number) << offset
            dwords = [dword | select(offset >> 5 == at, bits, 0) for at, dword in enumerate(dwords)]
        return dwords


def _has_pairs(ctx: LiftContext, datum: Datum) -> bool:
    """Whether two 16-bit components share a register."""
    return datum.half is not None and "unpacked_d16" not in ctx.target.features


def _load(ctx: LiftContext, datum: Datum, count: int) -> None:
    element = _Element(ctx)
    transfer.order_coherent_load(ctx)
    with number_formats.exact_rules():
        values = element.unpack(transfer.gather(ctx, element.parts, 4), count)
        if datum.half is not None:
            values = [number_formats.narrowed(value, element.number) for value in values]
    if _has_pairs(ctx, datum):
        if datum.half:
            transfer.deliver(ctx, datum, values)
            return
        if count % 2:
            values.append(U32(0) if ctx.shape.ecc else ctx.read_dwords("vdata")[count // 2] >> 16)
        values = [low | high << 16 for low, high in zip(values[::2], values[1::2], strict=True)]
    transfer.deliver(ctx, datum._replace(half=None), values)


def _store(ctx: LiftContext, datum: Datum, count: int) -> None:
    element, values = _Element(ctx), ctx.read_dwords("vdata")
    if _has_pairs(ctx, datum):
        values = [word for dword in values for word in (dword, dword >> 16)][datum.half :]
    with number_formats.exact_rules():
        if datum.half is not None:
            values = [number_formats.widened(value & 0xFFFF, element.number) for value in values[:count]]
        transfer.scatter(ctx, element.parts, element.pack(values[:count]))


def formatted_access(opcode: Opcode) -> Meaning:
    datum, count = Datum.of(opcode, "vdata"), opcode.types["vdata"].elements
    move = _load if "_load_" in opcode.operation else _store
    return lambda ctx: move(ctx, datum, count)
