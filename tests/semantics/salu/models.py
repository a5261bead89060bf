"""The scalar ALU in plain Python, from the Vega manual's chapter 12 and CLRX's notes."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from tests.semantics.integers import mask, signed


class Model(NamedTuple):
    result_bits: int
    """0 if there is no destination."""
    sources: tuple[str, ...]
    """Which edge values suit each source."""
    function: Callable
    """From the sources, then whatever `reads` names, to the result and SCC. None leaves either as it was."""
    reads: tuple[str, ...] = ()


def nonzero(function, bits):
    def with_scc(*sources):
        result = function(*sources) & mask(bits)
        return result, result != 0

    return with_scc


def quiet(function):
    return lambda *sources: (function(*sources), None)


def carry(total):
    return total, not 0 <= total < 2**32


def overflow(total):
    return total, not -(2**31) <= total < 2**31


def digits(value, bits):
    """Most significant first."""
    return f"{value:0{bits}b}"


def quads(value, bits, width):
    return int("".join(("0" if digit == "0" else "1") * width for digit in f"{value:0{bits // 4}x}"), 2)


def leading_sign_bits(value, bits):
    text = digits(value, bits)
    return text.find("1" if text[0] == "0" else "0")


def bit_field(value, control, bits, is_signed):
    start, width = control % bits, control >> 16 & 0x7F
    width = min(width, bits - start)
    field = value >> start & mask(width)
    return signed(field, width) if is_signed and width else field


def chosen(wins, read):
    return lambda a, b: (a, 1) if wins(read(a), read(b)) else (b, 0)


def compared(relation, read):
    return lambda a, b: (None, relation(read(a), read(b)))


def shifted_sum(shift):
    return lambda a, b: carry((a << shift) + b)


LOGIC = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}
EXEC_LOGIC = LOGIC | {"andn1": lambda a, b: ~a & b, "orn1": lambda a, b: ~a | b}
RELATIONS = {
    "eq": operator.eq,
    "lg": operator.ne,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}
READINGS = {"i32": signed, "u32": int}


def _of_width(n):
    word = f"b{n}"
    one, two, shift = (word,), (word, word), (word, "count")
    return {
        **{f"s_{name}_b{n}": Model(n, two, nonzero(function, n)) for name, function in LOGIC.items()},
        f"s_cselect_b{n}": Model(n, two, quiet(lambda a, b, scc: a if scc else b), ("scc",)),
        f"s_lshl_b{n}": Model(n, shift, nonzero(lambda a, b: a << b % n, n)),
        f"s_lshr_b{n}": Model(n, shift, nonzero(lambda a, b: a >> b % n, n)),
        f"s_ashr_i{n}": Model(n, shift, nonzero(lambda a, b: signed(a, n) >> b % n, n)),
        f"s_bfm_b{n}": Model(n, ("count", "count"), quiet(lambda a, b: mask(a % n) << b % n)),
        f"s_bfe_u{n}": Model(n, (word, "field"), nonzero(lambda a, b: bit_field(a, b, n, False), n)),
        f"s_bfe_i{n}": Model(n, (word, "field"), nonzero(lambda a, b: bit_field(a, b, n, True), n)),
        f"s_mov_b{n}": Model(n, one, quiet(int)),
        f"s_cmov_b{n}": Model(n, one, quiet(lambda a, scc: a if scc else None), ("scc",)),
        f"s_not_b{n}": Model(n, one, nonzero(operator.invert, n)),
        f"s_wqm_b{n}": Model(n, one, nonzero(lambda a: quads(a, n, 4), n)),
        f"s_quadmask_b{n}": Model(n, one, nonzero(lambda a: quads(a, n, 1), n)),
        f"s_brev_b{n}": Model(n, one, quiet(lambda a: int(digits(a, n)[::-1], 2))),
        f"s_bcnt0_i32_b{n}": Model(32, one, nonzero(lambda a: digits(a, n).count("0"), 32)),
        f"s_bcnt1_i32_b{n}": Model(32, one, nonzero(lambda a: digits(a, n).count("1"), 32)),
        f"s_ff0_i32_b{n}": Model(32, one, quiet(lambda a: digits(a, n)[::-1].find("0"))),
        f"s_ff1_i32_b{n}": Model(32, one, quiet(lambda a: digits(a, n)[::-1].find("1"))),
        f"s_flbit_i32_b{n}": Model(32, one, quiet(lambda a: digits(a, n).find("1"))),
        f"s_bitset0_b{n}": Model(n, ("count",), quiet(lambda a, old: old & ~(1 << a % n)), ("old",)),
        f"s_bitset1_b{n}": Model(n, ("count",), quiet(lambda a, old: old | 1 << a % n), ("old",)),
        f"s_bitcmp0_b{n}": Model(0, shift, lambda a, b: (None, a >> b % n & 1 == 0)),
        f"s_bitcmp1_b{n}": Model(0, shift, lambda a, b: (None, a >> b % n & 1 == 1)),
    }


_ONE, _TWO = ("b32",), ("b32", "b32")
MODELS = {
    **_of_width(32),
    **_of_width(64),
    "s_add_u32": Model(32, _TWO, lambda a, b: carry(a + b)),
    "s_sub_u32": Model(32, _TWO, lambda a, b: carry(a - b)),
    "s_addc_u32": Model(32, _TWO, lambda a, b, scc: carry(a + b + scc), ("scc",)),
    "s_subb_u32": Model(32, _TWO, lambda a, b, scc: carry(a - b - scc), ("scc",)),
    "s_add_i32": Model(32, _TWO, lambda a, b: overflow(signed(a) + signed(b))),
    "s_sub_i32": Model(32, _TWO, lambda a, b: overflow(signed(a) - signed(b))),
    **{f"s_min_{kind}": Model(32, _TWO, chosen(operator.lt, read)) for kind, read in READINGS.items()},
    **{f"s_max_{kind}": Model(32, _TWO, chosen(operator.gt, read)) for kind, read in READINGS.items()},
    "s_mul_i32": Model(32, _TWO, quiet(operator.mul)),
    "s_mul_hi_u32": Model(32, _TWO, quiet(lambda a, b: a * b >> 32)),
    "s_mul_hi_i32": Model(32, _TWO, quiet(lambda a, b: signed(a) * signed(b) >> 32)),
    "s_absdiff_i32": Model(32, _TWO, nonzero(lambda a, b: abs(signed(a - b)), 32)),
    **{f"s_lshl{shift}_add_u32": Model(32, _TWO, shifted_sum(shift)) for shift in (1, 2, 3, 4)},
    "s_pack_ll_b32_b16": Model(32, _TWO, quiet(lambda a, b: a & 0xFFFF | b << 16)),
    "s_pack_lh_b32_b16": Model(32, _TWO, quiet(lambda a, b: a & 0xFFFF | b & 0xFFFF0000)),
    "s_pack_hh_b32_b16": Model(32, _TWO, quiet(lambda a, b: a >> 16 | b & 0xFFFF0000)),
    "s_abs_i32": Model(32, _ONE, nonzero(lambda a: abs(signed(a)), 32)),
    "s_sext_i32_i8": Model(32, _ONE, quiet(lambda a: signed(a, 8))),
    "s_sext_i32_i16": Model(32, _ONE, quiet(lambda a: signed(a, 16))),
    "s_flbit_i32": Model(32, _ONE, quiet(lambda a: leading_sign_bits(a, 32))),
    "s_flbit_i32_i64": Model(32, ("b64",), quiet(lambda a: leading_sign_bits(a, 64))),
    "s_bitreplicate_b64_b32": Model(64, _ONE, quiet(lambda a: int("".join(2 * d for d in f"{a:b}"), 2))),
    **{
        f"s_cmp_{name}_{kind}": Model(0, _TWO, compared(relation, read))
        for name, relation in RELATIONS.items()
        for kind, read in READINGS.items()
    },
    **{
        f"s_cmp_{name}_u64": Model(0, ("b64", "b64"), compared(RELATIONS[name], int)) for name in ("eq", "lg")
    },
}


def _compared_with_immediate(relation, kind):
    if kind == "i32":
        return lambda old, k, scc: (None, relation(signed(old), signed(k, 16)))
    return lambda old, k, scc: (None, relation(old, k))


# From the register, the 16 bits and SCC.
WITH_IMMEDIATE = {
    "s_movk_i32": lambda old, k, scc: (signed(k, 16), None),
    "s_cmovk_i32": lambda old, k, scc: (signed(k, 16) if scc else None, None),
    "s_addk_i32": lambda old, k, scc: overflow(signed(old) + signed(k, 16)),
    "s_mulk_i32": lambda old, k, scc: (old * signed(k, 16), None),
    **{
        f"s_cmpk_{name}_{kind}": _compared_with_immediate(relation, kind)
        for name, relation in RELATIONS.items()
        for kind in READINGS
    },
}
