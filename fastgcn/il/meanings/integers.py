"""Integer arithmetic, comparisons, bit fields and the multimedia instructions."""

import operator

from fastgcn.il.meanings.shapes import each, from_x, whole
from fastgcn.ir.values import I32, I64, U32, U64, Integer, add_with_carry, select
from fastgcn.numerics import bitwise
from fastgcn.numerics.bitwise import high_product
from fastgcn.numerics.floats import F32, F64, without_denormals

for _stem, _kinds, _function in (
    ("add", "i", operator.add),
    ("eq", "i", operator.eq),
    ("ne", "i", operator.ne),
    ("lt", "iu", operator.lt),
    ("ge", "iu", operator.ge),
    ("min", "iu", Integer.min),
    ("max", "iu", Integer.max),
):
    for _sign in _kinds:
        _narrow, _wide = (I32, I64) if _sign == "i" else (U32, U64)
        each(f"{_sign}{_stem}", _narrow, _narrow)(_function)
        from_x(f"{_sign}64{_stem}", _wide, _wide)(_function)

each("inegate", U32)(operator.neg)
each("inot", U32)(operator.invert)
each("iand and", U32, U32)(operator.and_)
each("ior", U32, U32)(operator.or_)
each("ixor", U32, U32)(operator.xor)
each("ishl", U32, U32)(operator.lshift)
each("ishr", I32, U32)(operator.rshift)
each("ushr", U32, U32)(operator.rshift)
from_x("i64negate", U64)(operator.neg)
from_x("i64shl", U64, U32)(operator.lshift)
from_x("i64shr", I64, U32)(operator.rshift)
from_x("u64shr", U64, U32)(operator.rshift)
each("icarry", U32, U32)(lambda a, b: U32(add_with_carry(a, b)[1]))
each("iborrow", U32, U32)(lambda a, b: U32(a < b))


for _sign, _narrow in (("i", I32), ("u", U32)):
    each(f"{_sign}mul", _narrow, _narrow)(operator.mul)
    each(f"{_sign}mul_high", _narrow, _narrow)(high_product)
    each(f"{_sign}mad", _narrow, _narrow, _narrow)(lambda a, b, c: a * b + c)
    each(f"{_sign}mul24", _narrow, _narrow)(lambda a, b: a.field(0, 24) * b.field(0, 24))
    each(f"{_sign}mul24_high", _narrow, _narrow)(lambda a, b: high_product(a.field(0, 24), b.field(0, 24)))
    each(f"{_sign}mad24", _narrow, _narrow, _narrow)(lambda a, b, c: a.field(0, 24) * b.field(0, 24) + c)


def _is_power_of_two(value: U32) -> bool:
    return value.constant is not None and value.constant.bit_count() == 1


@each("udiv", U32, U32)
def quotient(a: U32, b: U32) -> U32:
    """A double has bits enough that its rounding never reaches the next whole number."""
    if _is_power_of_two(b):
        return a >> (b.constant or 1).bit_length() - 1
    with without_denormals():
        return select(b == 0, -1, (F64.from_integer(a) / F64.from_integer(b)).to_u32())


@each("umod", U32, U32)
def remainder(a: U32, b: U32) -> U32:
    return a & (b - 1) if _is_power_of_two(b) else select(b == 0, -1, a - quotient(a, b) * b)


each("icbits", U32)(U32.popcount)
each("ubit_reverse", U32)(U32.reversed)
each("ffb_lo", U32)(bitwise.first_from_bottom)
each("ffb_hi", U32)(bitwise.first_from_top)
each("ffb_shi", I32)(bitwise.first_from_top)
each("ubit_extract", U32, U32, U32)(lambda width, offset, a: bitwise.unsigned_field(a, offset, width))
each("ibit_extract", U32, U32, I32)(lambda width, offset, a: bitwise.signed_field(a, offset, width))
each("bfi", U32, U32, U32)(bitwise.blend_bits)
each("bitalign", U32, U32, U32)(bitwise.align_bits)
each("bytealign", U32, U32, U32)(bitwise.align_bytes)
each("u4lerp", U32, U32, U32)(bitwise.average_bytes)


@each("ubit_insert", U32, U32, U32, U32)
def insert_field(width: U32, offset: U32, field: U32, rest: U32) -> U32:
    return bitwise.blend_bits(bitwise.field_mask(width, offset), field << offset, rest)


def _distances(a: U32, b: U32) -> U32:
    return bitwise.sum_of(bitwise.distance, a, b)


each("sad", U32, U32, U32)(lambda a, b, c: _distances(a, b) + c)
each("sadhi sad_hi", U32, U32, U32)(lambda a, b, c: (_distances(a, b) << 16) + c)
whole("sad4", U32, U32, U32)(lambda a, b, c: sum(map(_distances, a, b), c[0]))
whole("f_2_u4", F32)(lambda a: sum(((value.to_u32() & 0xFF) << 8 * at for at, value in enumerate(a)), U32(0)))


def _unpack(byte: int) -> None:
    each(f"unpack{byte}", U32)(lambda a: F32.from_integer(I32(a.field(8 * byte, 8))))


for _byte in range(4):
    _unpack(_byte)
