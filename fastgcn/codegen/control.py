"""The operations of the lane IR that read or change a wavefront's state."""

from typing import Any

from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.machine.keys import KEY_MASK, STOP_SHIFT, Stop
from fastgcn.machine.layouts import Fault, register_offset
from fastgcn.machine.registers import ROW_BYTES, VECTOR
from fastgcn.native.float_control import enter_float_environment
from fastgcn.native.llvm import I8, I32, I64, UNLIKELY, as_value


def float_environment(frame: Frame, environment: Any) -> None:
    """Put the host into the mode that the next float operations need."""
    build, environment = frame.build, as_value(environment)
    wanted, in_force = build.zext(environment, I64), frame.state.field("float_environment")
    with build.if_then(build.icmp_unsigned("!=", build.load(in_force), wanted), likely=False):
        build.store(wanted, in_force)
        enter_float_environment(build, frame.host, environment)


def _indexed(frame: Frame, first: int, size: int, index: Any, kind: Any = I8) -> Any:
    build = frame.build
    offset = build.mul(build.zext(as_value(index), I64), I64(size))
    return build.pointer(build.gep(frame.state.wave, [offset]), register_offset(first), kind)


@emits(ops.GET_INDEXED)
def _get_indexed(frame: Frame, index: Any) -> Row:
    result = frame.new_row()
    frame.copy_row(frame.row(_indexed(frame, VECTOR, ROW_BYTES, index)), result)
    return result


@emits(ops.PUT_INDEXED)
def _put_indexed(frame: Frame, index: Any, value: Any) -> None:
    frame.copy_row(value, frame.row(_indexed(frame, VECTOR, ROW_BYTES, index)))


@emits(ops.GET_SCALAR_INDEXED)
def _get_scalar_indexed(frame: Frame, index: Any) -> Any:
    return frame.build.load(_indexed(frame, 0, 4, index, I32))


@emits(ops.PUT_SCALAR_INDEXED)
def _put_scalar_indexed(frame: Frame, index: Any, value: Any) -> None:
    frame.build.store(as_value(value), _indexed(frame, 0, 4, index, I32))


@emits(ops.REQUIRE)
def _require(frame: Frame, condition: Any, complaint: Any, at: Any) -> None:
    build, holds = frame.build, frame.build.append_basic_block()
    build.proceed_if(build.not_(as_value(condition)), holds, UNLIKELY)
    for name, value in (("fault", Fault.REQUIREMENT), ("fault_detail", complaint), ("fault_instruction", at)):
        build.store(build.zext(as_value(value), I64), frame.state.field(name))
    build.branch(frame.exits.fault())
    build.position_at_end(holds)


def add_to(frame: Frame, total: Any, amount: Any) -> None:
    build = frame.build
    build.store(build.add(build.load(total), build.zext(as_value(amount), I64)), total)


@emits(ops.COUNT)
def _count(frame: Frame, instructions: Any, cycles: Any) -> None:
    add_to(frame, frame.state.field("instructions"), instructions)
    add_to(frame, frame.state.field("cycles"), cycles)


@emits(ops.CLOCK)
def _clock(frame: Frame) -> Any:
    return frame.state.load("cycles")


@emits(ops.PREEMPTIBLE)
def _preemptible(frame: Frame, key: Any) -> Any:
    build, runs_on = frame.build, frame.build.icmp_unsigned("<=", key, I64(KEY_MASK))
    preempted = build.or_(key, I64(Stop.PREEMPT << STOP_SHIFT))
    return build.select(build.and_(frame.state.is_due(), runs_on), preempted, key)


@emits(ops.TRACK_ROWS)
def _track_rows(frame: Frame, affine: int = 0, not_affine: int = 0, written: int = 0) -> None:
    build = frame.build
    for name, added, removed in (("affine_rows", affine, not_affine), ("pristine_rows", 0, written)):
        if added or removed:
            bits = frame.state.field(name)
            build.store(build.or_(build.and_(build.load(bits), I64(~removed)), I64(added)), bits)
