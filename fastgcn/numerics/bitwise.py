"""Bit fields, bit searches, products and sums over bytes, for GCN and AMD IL. Counts wrap at the width."""

from collections.abc import Callable, Sequence

from fastgcn.ir.values import I32, U32, U64, Integer, halves, select


def align_bits(high: U32, low: U32, count: U32) -> U32:
    if count.constant is None:
        return (low >> count) | (high << 1 << ~count)
    return (low >> count) | (high << -count) if count.constant % 32 else low


def align_bytes(high: U32, low: U32, count: U32) -> U32:
    return align_bits(high, low, count << 3)


def unpacked(dwords: Sequence[U32], width: int) -> list[U32]:
    """Items of `width` bits, lowest first. Each has whatever follows it in its upper bits."""
    places = (divmod(at, 32) for at in range(0, 32 * len(dwords), width))
    return [
        align_bits(dwords[index + 1], dwords[index], U32(at)) if at + width > 32 else dwords[index] >> at
        for index, at in places
    ]


def packed(items: Sequence[U32], width: int) -> list[U32]:
    """The inverse of `unpacked`, for items with no upper bits."""
    dwords = [U32(0)] * -(-width * len(items) // 32)
    for number, item in enumerate(items):
        index, at = divmod(width * number, 32)
        dwords[index] |= item << at
        if at + width > 32:
            dwords[index + 1] |= item >> 32 - at
    return dwords


def _low_bits(count: U32) -> U32:
    return (U32(1) << count) - 1


def field_mask(width: U32, offset: U32) -> U32:
    return _low_bits(width) << offset


def unsigned_field(a: U32, offset: U32, width: U32) -> U32:
    return (a >> offset) & _low_bits(width)


def signed_field(a: I32, offset: U32, width: U32) -> I32:
    return select(width & 31 == 0, 0, a >> offset << -width >> -width)


def blend_bits(mask: U32, a: U32, b: U32) -> U32:
    return ((a ^ b) & mask) ^ b


def first_from_top(a: Integer) -> U32:
    """Of a signed number, the first bit that differs from its sign."""
    bits = a ^ a >> (a.width - 1) if a.signed else a
    return select(bits == 0, -1, bits.leading_zeros())


def first_from_bottom(a: Integer) -> U32:
    return select(a == 0, -1, a.trailing_zeros())


def high_product(a: Integer, b: Integer) -> U32:
    return halves(U64(a) * U64(b))[1]


def distance(a: U32, b: U32) -> U32:
    return a.max(b) - a.min(b)


def sum_of(term: Callable[[U32, U32], U32], a: U32, b: U32, width: int = 8) -> U32:
    return sum((term(a.field(at, width), b.field(at, width)) for at in range(0, 32, width)), U32(0))


def average_bytes(a: U32, b: U32, round_up: U32) -> U32:
    different = a ^ b
    return (a & b) + ((different >> 1) & 0x7F7F7F7F) + (different & round_up & 0x01010101)
