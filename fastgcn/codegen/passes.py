"""A kernel's loop inside one block, and its variables. See `jit/opt/loops.py`."""

from collections.abc import Iterator
from typing import Any

from fastgcn.codegen.exits import SideExit, deoptimised
from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.vectors import HeldRow, Row
from fastgcn.ir import ops
from fastgcn.machine.registers import VECTOR
from fastgcn.native.llvm import I64, UNLIKELY, as_value


class _Passes(SideExit):
    def __init__(self, frame: Frame, key: int) -> None:
        build = frame.build
        self.ended, self.next_key = build.append_basic_block(), _variable(frame, deoptimised(key))
        super().__init__(build, frame.state, lambda: build.branch(self.ended))
        count = _variable(frame, I64(0))
        self.head = build.next_block()
        self.count = build.load(count)
        build.store(build.add(self.count, I64(1)), count)


def _copy(frame: Frame, source: Row, destination: Row) -> None:
    for lane in frame.loop.unrolled_chunks():
        destination[lane] = source[lane]


@emits(ops.PASSES)
def _passes(frame: Frame, key: Any, held: tuple[int, ...] = ()) -> Iterator[_Passes]:
    """Emits the loop around the body of a `for` statement, which runs once."""
    rows: dict[int, Row] = {
        VECTOR + number: HeldRow(frame.vectors, 32) for number in held[: frame.host.rows_to_hold]
    }
    for register, row in rows.items():
        _copy(frame, frame.register_row(register), row)
    frame.exits.speculating = passes = _Passes(frame, key.constant)
    frame.passes, frame.held = passes.count, rows
    yield passes
    frame.passes, frame.held = None, {}
    for register, row in rows.items():
        _copy(frame, row, frame.register_row(register))


@emits(ops.UNTIL)
def _until(frame: Frame, passes: _Passes, again: Any, key: Any) -> Any:
    build, leaving = frame.build, frame.build.append_basic_block()
    build.proceed_if(as_value(again), leaving, (15, 1))
    build.branch_if(frame.state.is_due(), leaving, passes.head, UNLIKELY)
    build.position_at_end(leaving)
    build.store(frame.emit(ops.PREEMPTIBLE, key), passes.next_key)
    build.branch(passes.ended)
    build.position_at_end(passes.ended)
    return build.load(passes.next_key)


@emits(ops.VARIABLE)
def _variable(frame: Frame, initial: Any) -> Any:
    place = frame.build.variable(as_value(initial).type)
    frame.build.store(as_value(initial), place)
    return place


@emits(ops.RECALL)
def _recall(frame: Frame, variable: Any) -> Any:
    return frame.build.load(variable)


@emits(ops.ASSIGN)
def _assign(frame: Frame, variable: Any, value: Any) -> None:
    frame.build.store(as_value(value), variable)
