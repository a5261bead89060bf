"""DPP: the first source comes from another lane."""

from functools import cache

from fastgcn.ir.values import U32, U64, Bit, lane_id, lanes, permute, select
from fastgcn.isa.vector_readers import DPP_CONTROLS
from fastgcn.semantics.context import LiftContext


def _source(control: int) -> tuple[U32, Bit]:
    """Each lane's source lane, modulo 64, and whether it has one."""
    lane, always = lane_id(), Bit(1)
    if control not in DPP_CONTROLS:
        return (lane & ~3) | ((U32(control) >> ((lane & 3) << 1)) & 3), always
    name, _, number = DPP_CONTROLS[control].partition(":")
    count = int(number or 0)
    match name:
        case "row_shl":
            return lane + count, (lane & 15) < 16 - count
        case "row_shr":
            return lane - count, (lane & 15) >= count
        case "row_ror":
            return (lane & ~15) | ((lane - count) & 15), always
        case "wave_shl":
            return lane + 1, lane != 63
        case "wave_rol":
            return lane + 1, always
        case "wave_shr":
            return lane - 1, lane != 0
        case "wave_ror":
            return lane - 1, always
        case "row_mirror":
            return lane ^ 15, always
        case "row_half_mirror":
            return lane ^ 7, always
        case "row_bcast":
            return select(lane > count, (lane & ~count) - 1, lane), always
    assert name == "row_newbcast"
    return (lane & ~15) | count, always


def _has_source(ctx: LiftContext) -> Bit:
    source, exists = _source(ctx.fields["dpp_ctrl"])
    return exists & (permute(U32(ctx.exec), source) != 0)


@cache
def _enabled(rows: int, banks: int) -> int:
    return sum(1 << lane for lane in range(64) if rows >> (lane // 16) & banks >> (lane // 4 % 4) & 1)


def written_lanes(ctx: LiftContext) -> Bit:
    written = ctx.exec & lanes(U64(_enabled(ctx.fields["row_mask"], ctx.fields["bank_mask"])))
    return written if ctx.fields["bound_ctrl"] else written & _has_source(ctx)


def moved(ctx: LiftContext, dword: U32) -> U32:
    value = permute(dword, _source(ctx.fields["dpp_ctrl"])[0])
    return select(_has_source(ctx), value, 0) if ctx.fields["bound_ctrl"] else value
