"""What each atomic operation does to one word of memory."""

from fastgcn.machine.formats import FORMATS
from fastgcn.machine.memory import Atomic
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import (
    compare_swap32,
    compare_swap64,
    fetch_add32,
    float_below,
    float_equal,
    float_sum,
    read32,
    read64,
    smaller,
    unsigned_below,
    write32,
    write64,
)

_SINGLE_NAN = FORMATS["f32"].default_nan_bits
_DOUBLE_NAN = FORMATS["f64"].default_nan_bits - (1 << 64)  # native code's words are signed


@inlined
def flushed(single: int, wanted: int) -> int:
    return single & 0x80000000 if wanted and single & 0x7F800000 == 0 else single


@native
def combined_floats(kind: int, size: int, old: int, a: int, b: int) -> int:
    """The host must be in its default float environment. NaNs follow the CDNA3 manual's section 9.2.3."""
    if kind == Atomic.FLOAT_COMPARE_SWAP:
        return b if float_equal(old, a, size) else old
    if Atomic.PACKED_F16_ADD <= kind <= Atomic.PACKED_BF16_ADD:
        shift = 13 if kind == Atomic.PACKED_F16_ADD else 16
        low = short_float_sum(old & 0xFFFF, a & 0xFFFF, b, shift)
        return short_float_sum(old >> 16, a >> 16, b, shift) << 16 | low
    quiet = 1 << 22 if size == 4 else 1 << 51
    # Any NaN passes through a sum, and a signalling one through a minimum or maximum.
    if not float_equal(old, old, size) and (kind == Atomic.FLOAT_ADD or not old & quiet):
        return old | quiet
    if not float_equal(a, a, size) and (kind == Atomic.FLOAT_ADD or not a & quiet):
        return a | quiet
    if kind == Atomic.FLOAT_ADD:
        total = float_sum(flushed(old, b & 1), flushed(a, b & 1), size)
        if float_equal(total, total, size):
            return flushed(total, b & 2)
        return _SINGLE_NAN if size == 4 else _DOUBLE_NAN
    # As in v_min and v_max, a quiet NaN loses to a number, and -0 is below +0.
    if not float_equal(old, old, size):
        return a
    if float_equal(old, a, size):
        return old | a if kind == Atomic.FLOAT_MIN else old & a
    better = float_below(a, old, size) if kind == Atomic.FLOAT_MIN else float_below(old, a, size)
    return a if better else old


@native
def short_float_sum(old: int, a: int, flushing: int, shift: int) -> int:
    """Of two f16 or bf16 numbers. Moved left by `shift`, they are f32 numbers scaled by a power of two."""
    quiet, infinity = 1 << 22 - shift, 0x7FFF & -1 << 23 - shift
    if old & 0x7FFF > infinity:
        return old | quiet
    if a & 0x7FFF > infinity:
        return a | quiet
    if old & 0x7FFF == infinity:
        return 0x8000 | infinity | quiet if a == old ^ 0x8000 else old
    if a & 0x7FFF == infinity:
        return a
    left = flushed((old & 0x8000) << 16 | (old & 0x7FFF) << shift, flushing & 1)
    right = flushed((a & 0x8000) << 16 | (a & 0x7FFF) << shift, flushing & 1)
    total = flushed(float_sum(left, right, 4), flushing & 2)
    rounded = (total & 0x7FFFFFFF) + (1 << shift - 1) - 1 + (total >> shift & 1) >> shift
    return total >> 16 & 0x8000 | smaller(rounded, infinity)


@inlined
def combined(kind: int, size: int, old: int, a: int, b: int) -> int:
    """The value to store. 32-bit operands come zero-extended."""
    unused = 64 - 8 * size
    if kind == Atomic.ADD:
        return old + a
    if kind == Atomic.SUB:
        return old - a
    if kind == Atomic.REVERSE_SUB:
        return a - old
    if kind == Atomic.INCREMENT:
        return old + 1 if unsigned_below(old, a) else 0
    if kind == Atomic.DECREMENT:
        return a if old == 0 or unsigned_below(a, old) else old - 1
    if kind == Atomic.SIGNED_MIN:
        return a if a << unused < old << unused else old
    if kind == Atomic.SIGNED_MAX:
        return a if a << unused > old << unused else old
    if kind == Atomic.UNSIGNED_MIN:
        return a if unsigned_below(a, old) else old
    if kind == Atomic.UNSIGNED_MAX:
        return a if unsigned_below(old, a) else old
    if kind == Atomic.AND:
        return old & a
    if kind == Atomic.OR:
        return old | a
    if kind == Atomic.XOR:
        return old ^ a
    if kind == Atomic.MASK_OR:
        return old & ~a | b
    if kind == Atomic.SWAP:
        return a
    if kind == Atomic.COMPARE_SWAP:
        return b if old == a else old
    if kind == Atomic.WRAP:
        return old + b if unsigned_below(old, a) else old - a
    return combined_floats(kind, size, old, a, b)


@inlined
def update(pointer: int, kind: int, size: int, a: int, b: int, contended: int) -> int:
    """Apply an atomic and give the old value. Other threads can reach only `contended` memory."""
    if contended and kind == Atomic.ADD and size == 4:
        return fetch_add32(pointer, a)
    while True:
        old = read32(pointer) if size == 4 else read64(pointer)
        new = combined(kind, size, old, a, b)
        if contended:
            found = compare_swap32(pointer, old, new) if size == 4 else compare_swap64(pointer, old, new)
            if found != old:
                continue
        elif size == 4:
            write32(pointer, new)
        else:
            write64(pointer, new)
        return old
