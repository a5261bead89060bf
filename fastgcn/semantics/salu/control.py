"""Branches, calls, waits, traps and the end of the program."""

from collections.abc import Callable

from fastgcn.errors import Error
from fastgcn.ir import effects, state
from fastgcn.ir.values import U32, U64, Bit, halves, pack, select
from fastgcn.isa.operands import largest_counts
from fastgcn.machine.keys import HOST_EVENT, Stop
from fastgcn.machine.registers import Register
from fastgcn.semantics.mode import STACK_POINTER
from fastgcn.semantics.registry import Meaning, meaning, register
from fastgcn.semantics.step import Jump, Step, Unsupported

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
def _nothing(step: Step) -> None:
    """There is no cache, counter or debugger for these to act on."""


@meaning("s_endpgm", "s_endpgm_saved", "s_endpgm_ordered_ps_done")
def _end(step: Step) -> None:
    step.stop = Stop.END


@meaning()
def s_barrier(step: Step) -> None:
    step.stop = Stop.BARRIER


@meaning()
def s_sleep(step: Step) -> None:
    step.cycles += _SLEEP_CYCLES * (step.fields["simm16"] & 0x7F)
    step.stop = Stop.SLEEP


@meaning()
def s_waitcnt(step: Step) -> None:
    if step.fields["vmcnt"] < largest_counts(step.target)["vmcnt"]:
        effects.release()


@meaning()
def s_trap(step: Step) -> None:
    number = step.fields["simm16"] & 0xFF
    if number != _DEBUG_TRAP:
        raise _Trap(f"the kernel raised trap {number}: a failed assert, abort() or __builtin_trap()")


@meaning("s_sethalt", "s_setkill")
def _halt_if_asked(step: Step) -> None:
    if step.fields["simm16"] & 1:
        s_sendmsghalt(step)


@meaning()
def s_sendmsghalt(step: Step) -> None:
    raise _Trap("the kernel stopped its own wavefront, as a trap or a failed assert does")


@meaning()
def s_sendmsg(step: Step) -> None:
    message = step.fields["simm16"] & 15
    if message == _INTERRUPT:
        complaint = "the kernel sent an interrupt to the driver, as a trap or a failed assert does"
        effects.require(step.m0 == HOST_EVENT, complaint, _Trap.error)
        step.stop = Stop.HOST
    elif message not in _IGNORED_MESSAGES:
        raise _Trap(f"the kernel sent message {message} to the driver")


def _direct_target(step: Step) -> int:
    assert step.instruction.branch_target is not None
    return step.instruction.branch_target


def _branch(condition: Callable[[Step], Bit]) -> Meaning:
    def record(step: Step) -> None:
        step.jump = Jump(condition(step), _direct_target(step))

    return record


register("s_branch", _branch(lambda step: Bit(1)))
register("s_cbranch_scc0", _branch(lambda step: ~step.scc))
register("s_cbranch_scc1", _branch(lambda step: step.scc))
register("s_cbranch_vccz", _branch(lambda step: step.vcc == 0))
register("s_cbranch_vccnz", _branch(lambda step: step.vcc != 0))
register("s_cbranch_execz", _branch(lambda step: step.exec_mask == 0))
register("s_cbranch_execnz", _branch(lambda step: step.exec_mask != 0))


def _device_address(offset: int) -> U64:
    return state.get_pair(Register.CODE_BASE) + offset


def _computed_jump(taken: Bit, address: U64) -> Jump:
    offset, beyond = halves(address - state.get_pair(Register.CODE_BASE))
    effects.require(~taken | (beyond == 0), "it jumps to an address outside the code")
    return Jump(taken, offset & ~3)


@meaning()
def s_getpc_b64(step: Step) -> None:
    step.write("sdst", _device_address(step.next_address))


@meaning()
def s_setpc_b64(step: Step) -> None:
    step.jump = _computed_jump(Bit(1), step.read64("src0"))


@meaning()
def s_swappc_b64(step: Step) -> None:
    s_setpc_b64(step)
    s_getpc_b64(step)


@meaning()
def s_call_b64(step: Step) -> None:
    step.jump = Jump(Bit(1), _direct_target(step))
    s_getpc_b64(step)


def _stack_depth() -> U32:
    return state.get(Register.MODE) >> STACK_POINTER


def _change_stack_depth(change: U32) -> None:
    state.put(Register.MODE, state.get(Register.MODE) + (change << STACK_POINTER))


def _fork(step: Step, target: U64) -> Bit:
    """Whether to jump. If lanes go both ways, the fewer go first and the others wait on the stack."""
    active = step.exec_mask
    passing = active & step.read64("src0")
    failing = active ^ passing
    splits = (passing != 0) & (failing != 0)
    taken = select(splits, passing.popcount() <= failing.popcount(), failing == 0)
    later_mask = select(taken, failing, passing)
    later_address = select(taken, _device_address(step.next_address), target)
    top = _stack_depth() * 4
    for at, dword in enumerate((*halves(later_mask), *halves(later_address))):
        kept = state.get_indexed(_FORK_STACK, top + at)
        state.put_indexed(_FORK_STACK, top + at, select(splits, dword, kept))
    _change_stack_depth(U32(splits))
    step.exec_mask = select(taken, passing, failing)
    return taken


@meaning()
def s_cbranch_i_fork(step: Step) -> None:
    target = _direct_target(step)
    step.jump = Jump(_fork(step, _device_address(target)), target)


@meaning()
def s_cbranch_g_fork(step: Step) -> None:
    target = step.read64("src1")
    step.jump = _computed_jump(_fork(step, target), target)


@meaning()
def s_cbranch_join(step: Step) -> None:
    pops = _stack_depth() != step.read("src0")
    _change_stack_depth(-U32(pops))
    top = _stack_depth() * 4
    entry = [state.get_indexed(_FORK_STACK, top + at) for at in range(4)]
    step.exec_mask = select(pops, pack(*entry[:2]), step.exec_mask)
    step.jump = _computed_jump(pops, pack(*entry[2:]))
