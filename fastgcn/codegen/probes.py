"""The operations that instruments add to the lane IR."""

from typing import Any

from fastgcn.codegen.control import add_to
from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.memory import returned_rows
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.native.llvm import I64, as_value


def _in_slot(frame: Frame, table: str, slot: Any) -> Any:
    build = frame.build
    return build.load(build.gep(frame.state.field(table), [build.zext(as_value(slot), I64)]))


@emits(ops.TALLY)
def _tally(frame: Frame, slot: Any, counter: Any, amount: Any) -> None:
    counters = frame.build.inttoptr(_in_slot(frame, "probe_states", slot), I64.as_pointer())
    add_to(frame, frame.build.gep(counters, [frame.build.zext(as_value(counter), I64)]), amount)


def call_probe(frame: Frame, slot: Any, code: Any, *words: Any) -> None:
    routine, state = (_in_slot(frame, table, slot) for table in ("probe_routines", "probe_states"))
    frame.state.call(routine, frame.build.ptrtoint(frame.state.wave, I64), state, code, *words)


@emits(ops.PROBE)
@emits(ops.REGISTER_PROBE)
def _probe(
    frame: Frame, *operands: Any, slot: int, code: int, results: int = 0, is_rare: bool = False
) -> list[Row]:
    words, rows = operands[:3], operands[3:]
    if is_rare:
        with frame.build.if_then(frame.build.icmp_unsigned("!=", words[0], I64(0)), likely=False):
            call_probe(frame, slot, I64(code), *words)
        return []
    for lane in frame.loop.chunks() if rows else ():
        for index, row in enumerate(rows):
            frame.worker_row("low", index)[lane] = frame.in_chunk(row)
    call_probe(frame, slot, I64(code), *words)
    return returned_rows(frame, [frame.new_row() for _ in range(results)])
