"""The operations of the lane IR that read or change a wavefront's state."""

from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import UNLIKELY, Row, as_value, frame
from fastgcn.codegen.lanes import emits, in_step
from fastgcn.ir import ops
from fastgcn.ir.float_rules import HOST_FLUSH, Rounding
from fastgcn.machine import host
from fastgcn.machine.keys import KEY_MASK, STOP_SHIFT, Stop
from fastgcn.machine.layouts import Fault, Launch, register_offset
from fastgcn.machine.notebook import Notebook
from fastgcn.machine.registers import ROW_BYTES, VECTOR
from fastgcn.native.llvm import I8, I32, I64, VOID, call

_MXCSR_MASKED, _MXCSR_FLUSH, _MXCSR_ROUNDING_SHIFT = 0x1F80, 0x8040, 13
# Rounding modes in the order that MXCSR numbers them, and that llvm.set.rounding does.
_MXCSR_ORDER = (Rounding.NEAREST_EVEN, Rounding.DOWN, Rounding.UP, Rounding.TOWARD_ZERO)
_LLVM_ORDER = (Rounding.TOWARD_ZERO, Rounding.NEAREST_EVEN, Rounding.UP, Rounding.DOWN)


def _stack_word(builder: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(I32)


def read_float_control(builder: Any) -> Any:
    if not host.IS_X86:
        return call(builder, "llvm.get.rounding", I32)
    word = _stack_word(builder)
    call(builder, "llvm.x86.sse.stmxcsr", VOID, builder.bitcast(word, I8.as_pointer()))
    return builder.load(word)


def write_float_control(builder: Any, control: Any) -> None:
    if not host.IS_X86:
        call(builder, "llvm.set.rounding", VOID, control)
        return
    word = _stack_word(builder)
    builder.store(control, word)
    call(builder, "llvm.x86.sse.ldmxcsr", VOID, builder.bitcast(word, I8.as_pointer()))


def float_control_for(builder: Any, environment: Any) -> Any:
    """The host's control word for a float operation's immediate."""
    order = _MXCSR_ORDER if host.IS_X86 else _LLVM_ORDER
    table = sum(order.index(rounding) << 2 * rounding for rounding in Rounding)
    position = builder.shl(builder.and_(environment, I32(3)), I32(1))
    rounding = builder.and_(builder.lshr(I32(table), position), I32(3))
    if not host.IS_X86:
        return rounding
    flushing = builder.icmp_unsigned(">=", environment, I32(HOST_FLUSH))
    rest = builder.select(flushing, I32(_MXCSR_MASKED | _MXCSR_FLUSH), I32(_MXCSR_MASKED))
    return builder.or_(builder.shl(rounding, I32(_MXCSR_ROUNDING_SHIFT)), rest)


def float_environment(environment: Any) -> None:
    """Put the host into the mode that the next float operations need."""
    here, build, environment = frame(), frame().builder, as_value(environment)
    wanted, in_force = build.zext(environment, I64), here.field("float_environment")
    with build.if_then(build.icmp_unsigned("!=", build.load(in_force), wanted), likely=False):
        build.store(wanted, in_force)
        write_float_control(build, float_control_for(build, environment))


def _indexed(first: int, size: int, index: Any) -> Any:
    here, build = frame(), frame().builder
    offset = build.mul(build.zext(as_value(index), I64), I64(size))
    return here.pointer(build.gep(here.wave, [offset]), register_offset(first), I8)


@emits(ops.GET_INDEXED)
def _get_indexed(index: Any) -> Row:
    result = frame().new_row()
    copy_row(Row(_indexed(VECTOR, ROW_BYTES, index), 0), result)
    return result


@emits(ops.PUT_INDEXED)
def _put_indexed(index: Any, value: Any) -> None:
    copy_row(value, Row(_indexed(VECTOR, ROW_BYTES, index), 0))


def copy_row(source: Any, destination: Row) -> None:
    for lane in frame().steps():
        destination[lane] = in_step(source, lane)


@emits(ops.GET_SCALAR_INDEXED)
def _get_scalar_indexed(index: Any) -> Any:
    return frame().builder.load(frame().pointer(_indexed(0, 4, index), 0, I32))


@emits(ops.PUT_SCALAR_INDEXED)
def _put_scalar_indexed(index: Any, value: Any) -> None:
    frame().builder.store(as_value(value), frame().pointer(_indexed(0, 4, index), 0, I32))


@emits(ops.REQUIRE)
def _require(complaint: Any, condition: Any, at: Any) -> None:
    here, build = frame(), frame().builder
    holds = build.append_basic_block()
    here.proceed_if(build.not_(as_value(condition)), holds, UNLIKELY)
    for name, value in (("fault", Fault.REQUIREMENT), ("fault_detail", complaint), ("fault_instruction", at)):
        build.store(build.zext(as_value(value), I64), here.field(name))
    build.branch(here.failure())
    build.position_at_end(holds)


@emits(ops.COUNT)
def _count(instructions: Any, cycles: Any) -> None:
    here, build = frame(), frame().builder
    for name, amount in (("instructions", instructions), ("cycles", cycles)):
        total = here.field(name)
        build.store(build.add(build.load(total), build.zext(as_value(amount), I64)), total)


@emits(ops.TALLY)
def _tally(counter: Any, amount: Any) -> None:
    here, build = frame(), frame().builder
    notebook = build.inttoptr(build.load(here.field("notebook")), I8.as_pointer())
    first = here.pointer(notebook, Notebook.layout["counters"].offset, I64)
    total = build.gep(first, [build.zext(as_value(counter), I64)])
    build.store(build.add(build.load(total), build.zext(as_value(amount), I64)), total)


@emits(ops.PROBE)
def _probe(*operands: Any) -> None:
    here, build = frame(), frame().builder
    launch = build.inttoptr(build.load(here.field("launch")), I8.as_pointer())
    routine = build.load(here.pointer(launch, Launch.layout["probe_routine"].offset, I64))
    arguments = [build.ptrtoint(here.worker, I64), build.ptrtoint(here.wave, I64), *operands]
    build.call(build.inttoptr(routine, ir.FunctionType(I64, [I64] * len(arguments)).as_pointer()), arguments)


@emits(ops.CLOCK)
def _clock() -> Any:
    return frame().builder.load(frame().field("cycles"))


@emits(ops.PREEMPTIBLE)
def _preemptible(key: Any) -> Any:
    here, build = frame(), frame().builder
    due = build.icmp_signed(">=", _clock(), build.load(here.field("deadline")))
    running_on = build.icmp_unsigned("<=", key, I64(KEY_MASK))
    return build.select(build.and_(due, running_on), build.or_(key, I64(Stop.PREEMPT << STOP_SHIFT)), key)
