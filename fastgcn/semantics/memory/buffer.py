"""MUBUF and MTBUF, and the way to MIMG. What few kernels need is imported when one does."""

from fastgcn.ir import effects
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.machine.memory import Atomic
from fastgcn.semantics.context import LiftContext, Unsupported
from fastgcn.semantics.memory import transfer
from fastgcn.semantics.memory.buffer_addressing import buffer_of
from fastgcn.semantics.memory.transfer import Datum
from fastgcn.semantics.registry import Meaning, family, meaning


def _atomic(ctx: LiftContext, kind: Atomic, datum: Datum) -> None:
    buffer = buffer_of(ctx)
    buffer.remark(datum.size)
    inside = buffer.holds(0, datum.size)
    transfer.exchange_inside(ctx, kind, datum, buffer.place(0, datum.size), inside)


@family(Format.MUBUF, Format.MTBUF)
def _access(opcode: Opcode) -> Meaning | None:
    name, datum = opcode.operation, Datum.of(opcode, "vdata")
    if "_format_" in name:
        from fastgcn.semantics.memory.buffer_formats import formatted_access

        return formatted_access(opcode)
    if "_atomic_" in name:
        kind = transfer.atomic_kind(opcode)
        return None if kind is None else lambda ctx: _atomic(ctx, kind, datum)
    is_load = "_load_" in name
    move = transfer.load if is_load else transfer.store
    return lambda ctx: move(ctx, datum, buffer_of(ctx).parts(datum.size, is_load))


@family(Format.MIMG)
def _image_access(opcode: Opcode) -> Meaning | None:
    from fastgcn.semantics.memory.image import image_access

    return image_access(opcode)


@meaning()
def buffer_store_lds_dword(ctx: LiftContext) -> None:
    if ctx.fields["idxen"] or ctx.fields["offen"]:
        raise Unsupported("it has no register for an index or an offset")
    transfer.scatter(ctx, buffer_of(ctx).parts(4), effects.load(transfer.lds_row(ctx), 4, ctx.exec))
