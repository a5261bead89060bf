"""The host's control word for rounding and flushing."""

from typing import Any

from fastgcn.ir.float_rules import HOST_FLUSH, Rounding
from fastgcn.machine.host import HostTarget
from fastgcn.native.llvm import I8, I32, VOID, call

_MXCSR_MASKED, _MXCSR_FLUSH, _MXCSR_ROUNDING_SHIFT = 0x1F80, 0x8040, 13
# Rounding modes in the order that MXCSR numbers them, and that llvm.set.rounding does.
_MXCSR_ORDER = (Rounding.NEAREST_EVEN, Rounding.DOWN, Rounding.UP, Rounding.TOWARD_ZERO)
_LLVM_ORDER = (Rounding.TOWARD_ZERO, Rounding.NEAREST_EVEN, Rounding.UP, Rounding.DOWN)


def _stack_word(build: Any) -> Any:
    with build.goto_entry_block():
        return build.alloca(I32)


def read_float_control(build: Any, host: HostTarget) -> Any:
    if not host.is_x86:
        return call(build, "llvm.get.rounding", I32)
    word = _stack_word(build)
    call(build, "llvm.x86.sse.stmxcsr", VOID, build.bitcast(word, I8.as_pointer()))
    return build.load(word)


def write_float_control(build: Any, host: HostTarget, control: Any) -> None:
    if not host.is_x86:
        call(build, "llvm.set.rounding", VOID, control)
        return
    word = _stack_word(build)
    build.store(control, word)
    call(build, "llvm.x86.sse.ldmxcsr", VOID, build.bitcast(word, I8.as_pointer()))


def enter_float_environment(build: Any, host: HostTarget, environment: Any) -> None:
    """`environment` is a float operation's immediate."""
    order = _MXCSR_ORDER if host.is_x86 else _LLVM_ORDER
    table = sum(order.index(rounding) << 2 * rounding for rounding in Rounding)
    position = build.shl(build.and_(environment, I32(3)), I32(1))
    control = build.and_(build.lshr(I32(table), position), I32(3))
    if host.is_x86:
        flushing = build.icmp_unsigned(">=", environment, I32(HOST_FLUSH))
        rest = build.select(flushing, I32(_MXCSR_MASKED | _MXCSR_FLUSH), I32(_MXCSR_MASKED))
        control = build.or_(build.shl(control, I32(_MXCSR_ROUNDING_SHIFT)), rest)
    write_float_control(build, host, control)
