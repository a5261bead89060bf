"""DS instructions that move data between lanes and touch no memory. An inactive lane supplies zero."""

from fastgcn.ir.values import U32, lane_id, permute, scatter, select
from fastgcn.isa.targets import Generation
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.registry import meaning


def _pull(ctx: LiftContext, role: str, source_lane: U32) -> None:
    ctx.write("vdst", permute(select(ctx.exec, ctx.read(role), 0), source_lane))


def _addressed_lane(ctx: LiftContext) -> U32:
    return (ctx.read("addr") + ctx.fields["offset"]) >> 2


@meaning()
def ds_bpermute_b32(ctx: LiftContext) -> None:
    _pull(ctx, "data0", _addressed_lane(ctx))


@meaning()
def ds_permute_b32(ctx: LiftContext) -> None:
    ctx.write("vdst", scatter(ctx.read("data0"), _addressed_lane(ctx), ctx.exec))


def _swizzled(lane: U32, pattern: int, generation: Generation) -> U32:
    """Within a group of 32. gfx9 added the FFT and rotating modes."""
    low, middle, high = (pattern >> place & 31 for place in (0, 5, 10))
    if generation == 9 and pattern >= 0xE000:
        return lane.reversed() >> 27 >> low.bit_count() | lane & low
    if generation == 9 and pattern >= 0xC000:
        return lane & low | (lane - middle if high & 1 else lane + middle) & ~low
    if pattern >= 0x8000:
        return lane & ~3 | U32(pattern) >> ((lane & 3) << 1) & 3
    return (lane & low | middle) ^ high


@meaning()
def ds_swizzle_b32(ctx: LiftContext) -> None:
    lane = lane_id()
    _pull(ctx, "addr", _swizzled(lane, ctx.fields["offset"], ctx.target.generation) & 31 | lane & 32)
