"""Buffer accesses that convert. MTBUF names its format, and MUBUF finds it in the descriptor."""

from fastgcn.ir.values import U32
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.machine.elements import BUFFER_FORMATS, WIDTHS
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import elements, transfer
from fastgcn.semantics.memory.buffer_addressing import buffer_of
from fastgcn.semantics.memory.elements import COMPONENTS, SELECT_X, Element, pick
from fastgcn.semantics.memory.transfer import Datum, Part
from fastgcn.semantics.registry import Meaning


class _Record(Element):
    """One lane's element, and the accesses that move it, all or nothing."""

    def __init__(self, ctx: LiftContext) -> None:
        buffer = buffer_of(ctx, formatted=True)
        if ctx.instruction.encoding is Format.MTBUF:
            data_format, number = U32(ctx.fields["dfmt"]), U32(ctx.fields["nfmt"])
            selectors = [U32(SELECT_X + at) for at in COMPONENTS]
        else:
            data_format, number = buffer.descriptor.data_format, buffer.descriptor.number_format
            selectors = [buffer.descriptor.selector(at) for at in COMPONENTS]
        rows = [U32(int.from_bytes(bytes(WIDTHS.get(code, ())), "little")) for code in BUFFER_FORMATS]
        super().__init__([pick(rows, data_format).field(8 * at, 8) for at in COMPONENTS], number, selectors)
        bits = self.bits
        self.inside = buffer.holds(0, bits.max(8) >> 3)
        buffer.remark_dropped(lambda: self.inside)
        self.parts = [Part(buffer.place(0, size), size, self.inside & (bits == 8 * size)) for size in (1, 2)]
        self.parts += [
            Part(buffer.place(4 * at, 4), 4, self.inside & (bits >= 32 * at + 32), at) for at in COMPONENTS
        ]


def _load(ctx: LiftContext, datum: Datum, count: int) -> None:
    record = _Record(ctx)
    transfer.order_coherent_load(ctx)
    components = record.components(transfer.gather(ctx, record.parts, 4), record.inside)
    elements.deliver(ctx, datum, [record.selected(components, at) for at in range(count)], record.number)


def _store(ctx: LiftContext, datum: Datum, count: int) -> None:
    record = _Record(ctx)
    values = elements.stored_values(ctx, datum, count, record.number)
    transfer.scatter(ctx, record.parts, record.packed(values))


def formatted_access(opcode: Opcode) -> Meaning:
    datum, count = Datum.of(opcode, "vdata"), opcode.types["vdata"].elements
    move = _load if "_load_" in opcode.operation else _store
    return lambda ctx: move(ctx, datum, count)
