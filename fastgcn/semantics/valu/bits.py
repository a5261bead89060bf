"""Logic, shifts, bit fields, bit counts and byte shuffles."""

from functools import reduce
from operator import or_

from fastgcn.ir.values import I32, U32, U64, Integer, halves, lane_id, select
from fastgcn.numerics import bitwise
from fastgcn.numerics.truth_tables import looked_up
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import valu

valu("v_alignbit_b32")(bitwise.align_bits)
valu("v_alignbyte_b32")(bitwise.align_bytes)
valu("v_bfm_b32")(bitwise.field_mask)
valu("v_bfe_u32")(bitwise.unsigned_field)
valu("v_bfe_i32")(bitwise.signed_field)
valu("v_bfi_b32")(bitwise.blend_bits)
valu("v_ffbh_u32", "v_ffbh_i32")(bitwise.first_from_top)
valu("v_ffbl_b32")(bitwise.first_from_bottom)


@valu()
def v_not_b32(a: U32) -> U32:
    return ~a


@valu()
def v_and_b32(a: U32, b: U32) -> U32:
    return a & b


@valu("v_or_b32", "v_or3_b32")
def bit_or(*values: U32) -> U32:
    return reduce(or_, values)


@valu()
def v_xor_b32(a: U32, b: U32) -> U32:
    return a ^ b


@valu()
def v_xnor_b32(a: U32, b: U32) -> U32:
    return ~(a ^ b)


@valu()
def v_and_or_b32(a: U32, b: U32, c: U32) -> U32:
    return (a & b) | c


@valu("v_bitop3_b16", "v_bitop3_b32")
def by_truth_table(ctx: LiftContext, a: U32, b: U32, c: U32) -> U32:
    return looked_up(ctx.fields["bitop3"], a, b, c)


@valu()
def v_prng_b32(a: U32) -> U32:
    return (a << 1) ^ select(a.bit(31), U32(197), 0)


@valu()
def v_lshl_or_b32(a: U32, count: U32, c: U32) -> U32:
    return (a << count) | c


@valu("v_lshl_b32", "v_lshl_b64")
def shift_left(a: Integer, count: U32) -> Integer:
    return a << count


@valu("v_lshr_b32", "v_lshr_b64", "v_ashr_i32", "v_ashr_i64")
def shift_right(a: Integer, count: U32) -> Integer:
    return a >> count


@valu("v_lshlrev_b32", "v_lshlrev_b64")
def shift_left_reversed(count: U32, a: Integer) -> Integer:
    return a << count


@valu("v_lshrrev_b32", "v_lshrrev_b64", "v_ashrrev_i32", "v_ashrrev_i64")
def shift_right_reversed(count: U32, a: Integer) -> Integer:
    return a >> count


@valu("v_lshlrev_b16", "v_pk_lshlrev_b16")
def shift_left_16(count: U32, a: Integer) -> Integer:
    return a << (count & 15)


@valu("v_lshrrev_b16", "v_ashrrev_i16", "v_pk_lshrrev_b16", "v_pk_ashrrev_i16")
def shift_right_16(count: U32, a: Integer) -> Integer:
    return a >> (count & 15)


@valu()
def v_bfrev_b32(a: U32) -> U32:
    return a.reversed()


@valu()
def v_bcnt_u32_b32(a: U32, b: U32) -> U32:
    return a.popcount() + b


@valu()
def v_mbcnt_lo_u32_b32(mask: U32, b: U32) -> U32:
    if mask.constant == 0xFFFFFFFF:
        return lane_id().min(32) + b
    return (mask & _lower_lanes()[0]).popcount() + b


@valu()
def v_mbcnt_hi_u32_b32(mask: U32, b: U32) -> U32:
    if mask.constant == 0xFFFFFFFF:
        return lane_id().max(32) - 32 + b
    return (mask & _lower_lanes()[1]).popcount() + b


def _lower_lanes() -> tuple[U32, U32]:
    return halves((U64(1) << lane_id()) - 1)


# Selectors 0 to 7 of `v_perm_b32` pick a byte, and 8 to 11 the sign of a 16-bit word.
_FIRST_SIGN, _ZEROS = 8, 12


@valu()
def v_perm_b32(high: U32, low: U32, selectors: U32) -> U32:
    if selectors.constant is not None:
        return _known_permutation((low, high), selectors.constant)
    first, second, third, fourth = (
        _selected_byte(high, low, selectors.field(at, 8), at) for at in range(0, 32, 8)
    )
    return (first | second) | (third | fourth)


def _selected_byte(high: U32, low: U32, selector: U32, at: int) -> U32:
    """In its place. Where the selector is uniform or turns out constant, little is left for each lane."""
    is_byte = selector < _FIRST_SIGN
    source = select(selector & select(is_byte, U32(4), 2) != 0, high, low)
    distance = at - I32((selector & 3) << 3)
    left = select(is_byte, distance.max(0), (~selector & 1) << 4)
    moved = U32(I32(source << left) >> select(is_byte, (-distance).max(0), 31))
    byte = U32(0xFF << at)
    return moved & select(selector < _ZEROS, byte, 0) | select(selector > _ZEROS, byte, 0)


def _known_permutation(dwords: tuple[U32, U32], selectors: int) -> U32:
    """Bytes that move by the same distance share a shift and a mask."""
    result, masks = U32(0), dict[tuple[int, int], int]()
    for place, selector in enumerate(selectors.to_bytes(4, "little")):
        if selector < _FIRST_SIGN:
            move = (selector // 4, 8 * (place - selector % 4))
            masks[move] = masks.get(move, 0) | 0xFF << 8 * place
        else:
            result |= _selected_byte(dwords[1], dwords[0], U32(selector), 8 * place)
    for (index, distance), mask in masks.items():
        result |= (dwords[index] << distance if distance > 0 else dwords[index] >> -distance) & mask
    return result
