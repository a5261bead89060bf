"""Moves between registers and between lanes."""

from fastgcn.ir.values import U32, U64, Bit, Value, lane_id, lanes, permute, read_lane, select
from fastgcn.isa.instruction import Format
from fastgcn.semantics.context import LiftContext, Unsupported
from fastgcn.semantics.registry import meaning
from fastgcn.semantics.valu.per_lane import valu
from fastgcn.semantics.valu.sources import read_pair


@meaning("v_nop", "v_clrexcp")
def nothing(ctx: LiftContext) -> None:
    """Float exceptions are not modelled, so there are none to clear."""


@valu("v_mov_b32", "v_mov_b64", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32")
def move(a: Value) -> Value:
    return a


@valu()
def v_cndmask_b32(if_clear: U32, if_set: U32, condition: Bit) -> U32:
    return select(condition, if_set, if_clear)


@meaning()
def v_pk_mov_b32(ctx: LiftContext) -> None:
    """Each source gives one dword, which `op_sel` picks."""
    picks = ctx.fields["op_sel"]
    ctx.write_dwords("vdst", [read_pair(ctx, f"src{at}")[picks >> at & 1] for at in (0, 1)])


@meaning()
def v_swap_b32(ctx: LiftContext) -> None:
    source, destination = ctx.read("src0"), ctx.read("vdst")
    ctx.write("vdst", source)
    ctx.write("src0", destination)


def _swap_lanes(ctx: LiftContext, run: int) -> None:
    """The odd runs of lanes in `vdst` change places with the even ones in `src0`. The options are DPP's."""
    odd_runs = U64(sum(1 << lane for lane in range(64) if lane & run))
    is_odd, active = lanes(odd_runs), ctx.exec_mask
    sent = select(is_odd, ctx.read("vdst", all_lanes=True), ctx.read("src0", all_lanes=True))
    received = permute(sent, lane_id() ^ run)
    has_source = (
        Bit(1) if ctx.fields["fi"] else lanes((active & odd_runs) >> run | (active << run & odd_runs))
    )
    if ctx.fields["bound_ctrl"]:
        received, has_source = select(has_source, received, 0), Bit(1)
    ctx.write("vdst", received, ctx.exec & has_source & is_odd)
    ctx.write("src0", received, ctx.exec & has_source & ~is_odd)


@meaning()
def v_permlane16_swap_b32(ctx: LiftContext) -> None:
    _swap_lanes(ctx, 16)


@meaning()
def v_permlane32_swap_b32(ctx: LiftContext) -> None:
    _swap_lanes(ctx, 32)


def _move_relative(ctx: LiftContext, source_index: U32 | None, destination_index: U32 | None) -> None:
    if ctx.instruction.encoding in (Format.SDWA, Format.DPP):
        raise Unsupported("relative moves with SDWA or DPP are not emulated")
    ctx.write("vdst", ctx.read("src0", index=source_index), index=destination_index)


@meaning()
def v_movreld_b32(ctx: LiftContext) -> None:
    _move_relative(ctx, None, ctx.m0)


@meaning()
def v_movrels_b32(ctx: LiftContext) -> None:
    _move_relative(ctx, ctx.m0, None)


@meaning()
def v_movrelsd_b32(ctx: LiftContext) -> None:
    _move_relative(ctx, ctx.m0, ctx.m0)


@meaning()
def v_readlane_b32(ctx: LiftContext) -> None:
    ctx.write("sdst", read_lane(ctx.read("src0", all_lanes=True), ctx.read("src1")))


@meaning()
def v_readfirstlane_b32(ctx: LiftContext) -> None:
    """With no lane active the count is 64, which names lane 0."""
    ctx.write("sdst", read_lane(ctx.read("src0", all_lanes=True), ctx.exec_mask.trailing_zeros()))


@meaning()
def v_writelane_b32(ctx: LiftContext) -> None:
    ctx.write("vdst", ctx.read("src0", all_lanes=True), lane_id() == ctx.read("src1") & 63)
