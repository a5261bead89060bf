"""What atomics store, from the Vega manual. The rules for NaNs and zeros are the CDNA3 manual's (§9.2.3)."""

import math
import struct

import ml_dtypes
import numpy as np

from tests.semantics.integers import mask, signed
from tests.semantics.memory.transfers import read, write
from tests.semantics.memory.wave import number, packed

_CODES = {32: "<f", 64: "<d"}
_QUIET = {32: 1 << 22, 64: 1 << 51}


def real(value, bits):
    return struct.unpack(_CODES[bits], packed(value, bits // 8))[0]


def float_bits(value, bits):
    return number(struct.pack(_CODES[bits], value))


def _float_choice(choose):
    def chosen(old, a, b, bits):
        nans = [each for each in (old, a) if math.isnan(real(each, bits))]
        if signalling := [each for each in nans if not each & _QUIET[bits]]:
            return signalling[0] | _QUIET[bits]
        numbers = [each for each in (old, a) if each not in nans]
        # The sign bit puts -0 below +0.
        return choose(numbers, key=lambda each: (real(each, bits), -(each >> bits - 1)), default=old)

    return chosen


def _float_sum(old, a, b, bits):
    if nans := [each for each in (old, a) if math.isnan(real(each, bits))]:
        return nans[0] | _QUIET[bits]
    kind = np.float32 if bits == 32 else np.float64
    total = kind(real(old, bits)) + kind(real(a, bits))
    return float_bits(-math.nan if math.isnan(total) else total, bits)


def _flushing_sum(old, a, b, bits):
    """In device memory (CDNA1 manual, 10.4). The pools have no two normal numbers with a denormal sum."""
    return _float_sum(*(each if each & 0x7F800000 else each & 0x80000000 for each in (old, a)), b, bits)


def _packed_sum(kind):
    def total(old, a, b, bits):
        left, right = (np.array([each], np.uint32).view(kind) for each in (old, a))
        with np.errstate(all="ignore"):
            sums = left + right
        return number(np.where(np.isnan(sums), kind(-np.nan), sums).tobytes())

    return total


# From the old value, two operands and the width.
FUNCTIONS = {
    "add": lambda old, a, b, bits: old + a,
    "sub": lambda old, a, b, bits: old - a,
    "rsub": lambda old, a, b, bits: a - old,
    "inc": lambda old, a, b, bits: 0 if old >= a else old + 1,
    "dec": lambda old, a, b, bits: a if old == 0 or old > a else old - 1,
    "smin": lambda old, a, b, bits: min(signed(old, bits), signed(a, bits)),
    "smax": lambda old, a, b, bits: max(signed(old, bits), signed(a, bits)),
    "umin": lambda old, a, b, bits: min(old, a),
    "umax": lambda old, a, b, bits: max(old, a),
    "and": lambda old, a, b, bits: old & a,
    "or": lambda old, a, b, bits: old | a,
    "xor": lambda old, a, b, bits: old ^ a,
    "swap": lambda old, a, b, bits: a,
    "mskor": lambda old, a, b, bits: old & ~a | b,
    "wrap": lambda old, a, b, bits: old - a if old >= a else old + b,
    "cmpswap": lambda old, a, b, bits: a if old == b else old,
    "cmpst": lambda old, a, b, bits: b if old == a else old,
    "fcmpswap": lambda old, a, b, bits: a if real(old, bits) == real(b, bits) else old,
    "fcmpst": lambda old, a, b, bits: b if real(old, bits) == real(a, bits) else old,
    "fmin": _float_choice(min),
    "fmax": _float_choice(max),
    "fadd": _float_sum,
}
_PLAIN = FUNCTIONS.keys() - {"rsub", "mskor", "wrap", "cmpst", "fcmpst", "fadd"}
_PACKED = {"fadd_f16": np.float16, "fadd_bf16": ml_dtypes.bfloat16}
FUNCTIONS |= {"fadd_flushing": _flushing_sum} | {name: _packed_sum(kind) for name, kind in _PACKED.items()}
BINARY = {"mskor", "wrap", "cmpswap", "cmpst", "fcmpswap", "fcmpst"}

# By what follows "buffer_", "flat_", "global_", "s_" or "s_buffer_": the function and the size.
ATOMICS = {
    f"atomic_{name}{suffix}": (name, size) for name in _PLAIN for suffix, size in [("", 4), ("_x2", 8)]
}
ATOMICS = dict(sorted(ATOMICS.items())) | {
    "atomic_add_f32": ("fadd_flushing", 4),
    "atomic_pk_add_f16": ("fadd_f16", 4),
    "atomic_pk_add_bf16": ("fadd_bf16", 4),
    **{f"atomic_{name}_f64": (f"f{name}", 8) for name in ("add", "min", "max")},
}


def can_return(target, function):
    return target.name != "gfx908" or not function.startswith("fadd")


def pool(rng, function, size):
    """Few enough values that operands often equal what is in memory."""
    bits = 8 * size
    top = 1 << bits - 1
    if not function.startswith("f"):
        return [0, 1, 2, top - 1, top, mask(bits), mask(bits // 2), 1 << bits // 2, rng.getrandbits(bits)]
    if function in _PACKED:
        infinity = int(np.array(np.inf, _PACKED[function]).view(np.uint16))
        halves = [0, 1, 3, infinity - 1, infinity, *(0x3C00 + rng.getrandbits(11) for _ in range(8))]
        return [
            rng.choice(halves) << 16 | rng.choice(halves) | rng.getrandbits(32) & 0x80008000
            for _ in range(40)
        ]
    infinity = float_bits(math.inf, bits)
    values = [1, top | 1, *(float_bits(each, bits) for each in (0.0, -0.0, 1.0, -1.0, -2.5, 0.1))]
    # Which of two NaNs wins, and the sign of infinity minus infinity, are not documented.
    if function.startswith("fadd"):
        return values + rng.choice([[], [], [infinity], [infinity | _QUIET[bits] | 5]])
    return [*values, infinity, top | infinity, infinity | _QUIET[bits] | 5, infinity | 5]


def fill(rng, store, values, size):
    store[:] = b"".join(rng.choices([packed(value, size) for value in values], k=len(store) // size))


def prepare(wave, function, size, store, operands):
    """Draws the first 2 KiB of `store`, and the registers in `operands`, from one pool."""
    rng = wave.bench.rng
    values = pool(rng, function, size)
    fill(rng, memoryview(store)[:2048], values, size)
    for register in operands:
        wave.put_all(register, rng.choices(values, k=64), size)


def update(locate, lane, function, size, a, b=None):
    old = read(locate, lane, size)
    write(locate, lane, size, FUNCTIONS[function](old, a, b, 8 * size))
    return old


def apply(wave, function, size, locate, operands, result):
    """`operands` are registers, and so is `result` unless it is None."""
    if function == "fadd_flushing" and wave.bench.target.has("cdna3"):  # LLVM counts on its keeping denormals
        function = "fadd"
    for lane in wave.active:
        old = update(locate, lane, function, size, *(wave.get(each, lane, size) for each in operands))
        if result is not None:
            wave.put(result, lane, old, size)


def packed_operands(function, size, first):
    """Outside DS, a second operand follows the first."""
    return [first, first + size // 4] if function in BINARY else [first]
