"""The operations that instruments add to the lane IR."""

from typing import Any

from llvmlite import ir

from fastgcn.codegen.control import add_to
from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.memory import returned_rows
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.machine.layouts import Launch, ProbeSlot, Worker
from fastgcn.machine.structs import size_of
from fastgcn.native.llvm import I8, I64, as_value

_ROUTINE = ir.FunctionType(I64, [I64] * 7)


def _field(frame: Frame, slot: Any, name: str) -> Any:
    build, offset = frame.build, Launch.layout["probes"].offset + ProbeSlot.layout[name].offset
    distance = build.mul(build.zext(as_value(slot), I64), I64(size_of(ProbeSlot)))
    start = build.inttoptr(build.add(frame.state.load("launch"), distance), I8.as_pointer())
    return build.load(build.pointer(start, offset, I64))


def _own_state(frame: Frame, slot: Any) -> Any:
    build = frame.build
    number = build.load(build.pointer(frame.state.worker, Worker.layout["number"].offset, I64))
    return build.add(_field(frame, slot, "states"), build.mul(number, _field(frame, slot, "state_bytes")))


@emits(ops.TALLY)
def _tally(frame: Frame, slot: Any, counter: Any, amount: Any) -> None:
    counters = frame.build.inttoptr(_own_state(frame, slot), I64.as_pointer())
    add_to(frame, frame.build.gep(counters, [frame.build.zext(as_value(counter), I64)]), amount)


def call_probe(frame: Frame, slot: Any, code: Any, *words: Any) -> None:
    build, state = frame.build, frame.state
    places = build.ptrtoint(state.worker, I64), build.ptrtoint(state.wave, I64), _own_state(frame, slot)
    build.call(build.inttoptr(_field(frame, slot, "routine"), _ROUTINE.as_pointer()), [*places, code, *words])


@emits(ops.PROBE)
@emits(ops.REGISTER_PROBE)
def _probe(frame: Frame, *operands: Any, slot: int, code: int, results: int = 0) -> list[Row]:
    words, rows = operands[:3], operands[3:]
    for lane in frame.loop.chunks() if rows else ():
        for index, row in enumerate(rows):
            frame.worker_row("low", index)[lane] = frame.in_chunk(row)
    call_probe(frame, slot, I64(code), *words)
    return returned_rows(frame, results)
