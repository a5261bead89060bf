"""Integer sums and products."""

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.values import I64, U32, U64, Bit, Integer, add_with_carry, halves, pack, select
from fastgcn.numerics.bitwise import high_product
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import exact, saturates, valu


@valu("v_add_u32", "v_add_i32", "v_add_u16", "v_add_i16", "v_pk_add_u16", "v_pk_add_i16")
def add(ctx: LiftContext, a: Integer, b: Integer) -> Integer:
    return exact(ctx, a) + exact(ctx, b)


@valu("v_sub_u32", "v_sub_i32", "v_sub_u16", "v_sub_i16", "v_pk_sub_u16", "v_pk_sub_i16")
def subtract(ctx: LiftContext, a: Integer, b: Integer) -> Integer:
    return exact(ctx, a) - exact(ctx, b)


@valu("v_subrev_u32", "v_subrev_u16")
def subtract_reversed(ctx: LiftContext, a: Integer, b: Integer) -> Integer:
    return subtract(ctx, b, a)


@valu("v_add_co_u32", "v_addc_co_u32")
def add_carrying(ctx: LiftContext, a: U32, b: U32, carry_in: Bit | None = None) -> tuple[U32, Bit]:
    total, carry = add_with_carry(a, b, carry_in)
    return select(carry, -1, total) if saturates(ctx) else total, carry


@valu("v_sub_co_u32", "v_subb_co_u32")
def subtract_borrowing(ctx: LiftContext, a: U32, b: U32, borrow_in: Bit | None = None) -> tuple[U32, Bit]:
    difference, borrow = a - b, a < b
    if borrow_in is not None:
        difference, borrow = difference - U32(borrow_in), borrow | (borrow_in & (a == b))
    return select(borrow, 0, difference) if saturates(ctx) else difference, borrow


@valu("v_subrev_co_u32", "v_subbrev_co_u32")
def subtract_borrowing_reversed(
    ctx: LiftContext, a: U32, b: U32, borrow_in: Bit | None = None
) -> tuple[U32, Bit]:
    return subtract_borrowing(ctx, b, a, borrow_in)


@valu()
def v_add3_u32(a: U32, b: U32, c: U32) -> U32:
    return a + b + c


@valu()
def v_xad_u32(a: U32, b: U32, c: U32) -> U32:
    return (a ^ b) + c


@valu()
def v_lshl_add_u32(a: U32, count: U32, c: U32) -> U32:
    return (a << count) + c


@valu()
def v_lshl_add_u64(a: U64, count: U32, c: U64) -> U64:
    count &= 7
    (a_low, a_high), (c_low, c_high) = halves(a << select(count > 4, 0, count)), halves(c)
    low, carry = add_with_carry(a_low, c_low)
    return pack(low, add_with_carry(a_high, c_high, carry)[0])


@valu()
def v_add_lshl_u32(a: U32, b: U32, count: U32) -> U32:
    return (a + b) << count


@valu("v_mul_lo_u32", "v_mul_lo_i32")
def multiply_low(a: Integer, b: Integer) -> Integer:
    return a * b


valu("v_mul_hi_u32", "v_mul_hi_i32")(high_product)


@valu("v_mul_hi_u32_u24", "v_mul_hi_i32_i24")
def multiply_high_24(a: Integer, b: Integer) -> U32:
    return high_product(a.field(0, 24), b.field(0, 24))


@valu("v_mul_lo_u16", "v_pk_mul_lo_u16")
def multiply(ctx: LiftContext, a: Integer, b: Integer) -> Integer:
    return exact(ctx, a) * exact(ctx, b)


@valu("v_mul_u32_u24", "v_mul_i32_i24")
def multiply_24(ctx: LiftContext, a: Integer, b: Integer) -> Integer:
    return multiply(ctx, a.field(0, 24), b.field(0, 24))


@valu("v_mad_u16", "v_mad_i16", "v_mad_legacy_u16", "v_mad_legacy_i16")
@valu("v_pk_mad_u16", "v_pk_mad_i16", "v_mad_u32_u16", "v_mad_i32_i16")
def multiply_add(ctx: LiftContext, a: Integer, b: Integer, c: Integer) -> Integer:
    return multiply(ctx, a, b) + exact(ctx, c)


@valu("v_mad_u32_u24", "v_mad_i32_i24")
def multiply_add_24(ctx: LiftContext, a: Integer, b: Integer, c: Integer) -> Integer:
    return multiply_24(ctx, a, b) + exact(ctx, c)


@valu()
def v_mad_u64_u32(ctx: LiftContext, a: U32, b: U32, c: U64) -> tuple[U64, Bit]:
    """By halves, since compilers leave the upper one of `c` undefined where they want only the lower."""
    c_low, c_high = halves(c)
    low, carry = add_with_carry(a * b, c_low)
    high, carry = add_with_carry(U32.of(current().apply(ops.MUL_HIGH, a.node, b.node)), c_high, carry)
    total = pack(low, high)
    return select(carry, -1, total) if saturates(ctx) else total, carry


@valu()
def v_mad_i64_i32(ctx: LiftContext, a: Integer, b: Integer, c: I64) -> tuple[I64, Bit]:
    """The flag is bit 64 of the exact sum, which is its sign."""
    product = I64(a) * I64(b)
    total = product + c
    overflow = (total < c) ^ (product < 0)
    if saturates(ctx):
        return select(overflow, (c >> 63) ^ ((1 << 63) - 1), total), (total < 0) ^ overflow
    return total, (total < 0) ^ overflow
