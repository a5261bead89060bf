"""Branches, calls, waits, traps and the end of the program."""

from collections.abc import Callable

from fastgcn.errors import Error
from fastgcn.ir import effects, state
from fastgcn.ir.values import U32, U64, Bit, halves, pack, select
from fastgcn.isa.operands import largest_counts
from fastgcn.machine.keys import HOST_EVENT, Stop, signed_offset
from fastgcn.machine.registers import Register
from fastgcn.semantics.context import Jump, LiftContext, Unsupported
from fastgcn.semantics.mode import STACK_POINTER
from fastgcn.semantics.registry import Meaning, meaning, register

_SLEEP_CYCLES = 64
_DEBUG_TRAP = 3
_FORK_STACK = range(32)
_INTERRUPT = 1
# These concern the geometry and pixel pipelines, where nothing listens to a compute wavefront.
_IGNORED_MESSAGES = (2, 3, 7, 8, 9)


class _Trap(Unsupported):
    """The kernel itself asks to stop."""

    error = Error


@meaning(
    "s_nop", "s_wakeup", "s_icache_inv", "s_incperflevel", "s_decperflevel", "s_ttracedata", "ds_nop",
    "s_atc_probe", "s_atc_probe_buffer", "s_dcache_discard", "s_dcache_discard_x2",
    "s_cbranch_cdbgsys", "s_cbranch_cdbguser", "s_cbranch_cdbgsys_or_user", "s_cbranch_cdbgsys_and_user",
)  # fmt: skip
def _nothing(ctx: LiftContext) -> None:
    """There is no cache, counter or debugger for these to act on."""


@meaning("s_endpgm", "s_endpgm_saved", "s_endpgm_ordered_ps_done")
def _end(ctx: LiftContext) -> None:
    ctx.stop = Stop.END


@meaning()
def s_barrier(ctx: LiftContext) -> None:
    ctx.stop = Stop.BARRIER


@meaning()
def s_sleep(ctx: LiftContext) -> None:
    ctx.cycles += _SLEEP_CYCLES * (ctx.fields["simm16"] & 0x7F)
    ctx.stop = Stop.SLEEP


@meaning()
def s_waitcnt(ctx: LiftContext) -> None:
    if ctx.fields["vmcnt"] < largest_counts(ctx.target)["vmcnt"]:
        effects.release()


@meaning()
def s_trap(ctx: LiftContext) -> None:
    number = ctx.fields["simm16"] & 0xFF
    if number != _DEBUG_TRAP:
        raise _Trap(f"the kernel raised trap {number}: a failed assert, abort() or __builtin_trap()")


@meaning("s_sethalt", "s_setkill")
def _halt_if_asked(ctx: LiftContext) -> None:
    if ctx.fields["simm16"] & 1:
        s_sendmsghalt(ctx)


@meaning()
def s_sendmsghalt(ctx: LiftContext) -> None:
    raise _Trap("the kernel stopped its own wavefront, as a trap or a failed assert does")


@meaning()
def s_sendmsg(ctx: LiftContext) -> None:
    message = ctx.fields["simm16"] & 15
    if message == _INTERRUPT:
        complaint = "the kernel sent an interrupt to the driver, as a trap or a failed assert does"
        effects.require(ctx.m0 == HOST_EVENT, complaint, _Trap.error)
        ctx.stop = Stop.HOST
    elif message not in _IGNORED_MESSAGES:
        raise _Trap(f"the kernel sent message {message} to the driver")


def _direct_target(ctx: LiftContext) -> int:
    assert ctx.instruction.branch_target is not None
    return ctx.instruction.branch_target


def _branch(condition: Callable[[LiftContext], Bit]) -> Meaning:
    def record(ctx: LiftContext) -> None:
        ctx.jump = Jump(condition(ctx), _direct_target(ctx))

    return record


register("s_branch", _branch(lambda ctx: Bit(1)))
register("s_cbranch_scc0", _branch(lambda ctx: ~ctx.scc))
register("s_cbranch_scc1", _branch(lambda ctx: ctx.scc))
register("s_cbranch_vccz", _branch(lambda ctx: ctx.vcc == 0))
register("s_cbranch_vccnz", _branch(lambda ctx: ctx.vcc != 0))
register("s_cbranch_execz", _branch(lambda ctx: ctx.exec_mask == 0))
register("s_cbranch_execnz", _branch(lambda ctx: ctx.exec_mask != 0))


def _device_address(offset: int) -> U64:
    return state.get_pair(Register.CODE_BASE) + signed_offset(offset) % 2**64


def _computed_jump(taken: Bit, address: U64) -> Jump:
    offset, beyond = halves(address - state.get_pair(Register.CODE_BASE))
    effects.require(~taken | (beyond + (offset >> 31) == 0), "it jumps to an address outside the code")
    return Jump(taken, offset & ~3)


@meaning()
def s_getpc_b64(ctx: LiftContext) -> None:
    ctx.write("sdst", _device_address(ctx.next_address))


@meaning()
def s_setpc_b64(ctx: LiftContext) -> None:
    ctx.jump = _computed_jump(Bit(1), ctx.read64("src0"))


@meaning()
def s_swappc_b64(ctx: LiftContext) -> None:
    s_setpc_b64(ctx)
    s_getpc_b64(ctx)


@meaning()
def s_call_b64(ctx: LiftContext) -> None:
    ctx.jump = Jump(Bit(1), _direct_target(ctx))
    s_getpc_b64(ctx)


def _stack_depth() -> U32:
    return state.get(Register.MODE) >> STACK_POINTER


def _change_stack_depth(change: U32) -> None:
    state.put(Register.MODE, state.get(Register.MODE) + (change << STACK_POINTER))


def _fork(ctx: LiftContext, target: U64) -> Bit:
    """Whether to jump. If lanes go both ways, the fewer go first and the others wait on the stack."""
    active = ctx.exec_mask
    passing = active & ctx.read64("src0")
    failing = active ^ passing
    splits = (passing != 0) & (failing != 0)
    taken = select(splits, passing.popcount() <= failing.popcount(), failing == 0)
    later_mask = select(taken, failing, passing)
    later_address = select(taken, _device_address(ctx.next_address), target)
    top = _stack_depth() * 4
    for at, dword in enumerate((*halves(later_mask), *halves(later_address))):
        kept = state.get_indexed(_FORK_STACK, top + at)
        state.put_indexed(_FORK_STACK, top + at, select(splits, dword, kept))
    _change_stack_depth(U32(splits))
    ctx.exec_mask = select(taken, passing, failing)
    return taken


@meaning()
def s_cbranch_i_fork(ctx: LiftContext) -> None:
    target = _direct_target(ctx)
    ctx.jump = Jump(_fork(ctx, _device_address(target)), target)


@meaning()
def s_cbranch_g_fork(ctx: LiftContext) -> None:
    target = ctx.read64("src1")
    ctx.jump = _computed_jump(_fork(ctx, target), target)


@meaning()
def s_cbranch_join(ctx: LiftContext) -> None:
    pops = _stack_depth() != ctx.read("src0")
    _change_stack_depth(-U32(pops))
    top = _stack_depth() * 4
    entry = [state.get_indexed(_FORK_STACK, top + at) for at in range(4)]
    ctx.exec_mask = select(pops, pack(*entry[:2]), ctx.exec_mask)
    ctx.jump = _computed_jump(pops, pack(*entry[2:]))
