"""GWS operations and `ds_ordered_count`. Each ends its block with a request to the scheduler."""

from fastgcn.ir import state
from fastgcn.ir.values import U32, read_lane, select
from fastgcn.machine import sync
from fastgcn.machine.keys import Stop
from fastgcn.machine.registers import Register
from fastgcn.machine.sync import Request
from fastgcn.semantics.context import LiftContext, Unsupported
from fastgcn.semantics.registry import meaning

INSTRUCTION_BYTES = 8
_GWS = {
    "ds_gws_init": Request.INIT,
    "ds_gws_barrier": Request.BARRIER,
    "ds_gws_sema_v": Request.SIGNAL,
    "ds_gws_sema_br": Request.SIGNAL,
    "ds_gws_sema_p": Request.WAIT,
    "ds_gws_sema_release_all": Request.RELEASE_ALL,
}
REQUESTS = frozenset({*_GWS, "ds_ordered_count"})
# Of an ordered count's offset1, whose lowest two bits are release and done.
_SWAP_BIT, _RING_BIT = 1 << 4, 1 << 5


def _first_active(ctx: LiftContext, role: str) -> U32:
    """Lane 0, if none is active."""
    return read_lane(ctx.read(role, all_lanes=True), ctx.exec_mask.trailing_zeros())


def _request(ctx: LiftContext, value: U32, fields: U32) -> None:
    if not ctx.fields["gds"]:
        raise Unsupported("it works only with `gds`")
    state.put(Register.REQUEST, value)
    state.put(Register.REQUEST + 1, fields)
    ctx.stop = Stop.REQUEST


@meaning(*_GWS)
def _global_wave_sync(ctx: LiftContext) -> None:
    """It never fails, so the MEM_VIOL bit that LLVM's retry loop clears and tests stays clear."""
    assert ctx.instruction.opcode is not None
    resource = (ctx.m0 >> 16) + ctx.fields["offset0"] & sync.RESOURCES - 1
    kind = U32(_GWS[ctx.instruction.opcode.operation])
    if "data0" in ctx.operands:
        value = _first_active(ctx, "data0")
    else:  # only those with an operand act when no lane is active
        value, kind = U32(1), select(ctx.exec_mask == 0, Request.NOTHING, kind)
    _request(ctx, value, resource << sync.TARGET_SHIFT | kind)


@meaning()
def ds_ordered_count(ctx: LiftContext) -> None:
    """The scheduler fills in `vdst`. With no lane active, the wavefront takes its turn and adds nothing."""
    offset, flags, is_idle = ctx.fields["offset0"] & ~3, ctx.fields["offset1"], ctx.exec_mask == 0
    if flags & _RING_BIT:
        raise Unsupported("of the ordered operations, only add and exchange are emulated")
    ctx.read("vdst")  # refuses a register that the kernel does not have
    kind = select(is_idle, U32(Request.ORDERED_ADD), Request.ORDERED_SWAP)
    fields = (
        (ctx.m0 >> 16 & ~3) + offset << sync.TARGET_SHIFT
        | ctx.operands["vdst"].index << sync.RESULT_SHIFT
        | (flags & 3) << sync.RELEASE_SHIFT
        | offset // 4 % sync.ORDERED_COUNTERS << sync.COUNTER_SHIFT
        | (kind if flags & _SWAP_BIT else Request.ORDERED_ADD)
    )
    _request(ctx, select(is_idle, 0, _first_active(ctx, "addr")), fields)
    state.put_pair(Register.REQUEST_LANES, ctx.exec_mask)
