"""MUBUF and MTBUF."""

from fastgcn.ir import effects
from fastgcn.ir.values import select
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.machine.memory import Atomic
from fastgcn.semantics.memory import transfer
from fastgcn.semantics.memory.buffer_addressing import buffer_of
from fastgcn.semantics.memory.transfer import Datum
from fastgcn.semantics.registry import Meaning, family, meaning
from fastgcn.semantics.step import Step, Unsupported


def _atomic(step: Step, kind: Atomic, datum: Datum) -> None:
    buffer = buffer_of(step)
    buffer.remark(datum.size)
    inside = buffer.holds(0, datum.size)
    old = transfer.exchange(step, kind, datum, buffer.place(0, datum.size), step.exec & inside)
    if step.fields["glc"]:
        step.write_dwords("vdata", [select(inside, dword, 0) for dword in old])


@family(Format.MUBUF, Format.MTBUF)
def _access(opcode: Opcode) -> Meaning | None:
    name, datum = opcode.operation, Datum.of(opcode, "vdata")
    if "_format_" in name:
        from fastgcn.semantics.memory.buffer_formats import formatted_access

        return formatted_access(opcode)
    if "_atomic_" in name:
        kind = transfer.atomic_kind(opcode)
        return None if kind is None else lambda step: _atomic(step, kind, datum)
    move = transfer.load if "_load_" in name else transfer.store
    return lambda step: move(step, datum, buffer_of(step).parts(datum.size))


@meaning()
def buffer_store_lds_dword(step: Step) -> None:
    if step.fields["idxen"] or step.fields["offen"]:
        raise Unsupported("it has no register for an index or an offset")
    transfer.spread(step, buffer_of(step).parts(4), effects.load(transfer.lds_row(step), 4, step.exec))
