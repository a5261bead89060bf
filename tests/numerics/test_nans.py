"""Arithmetic passes on its first NaN, quieted, and an invalid operation gives the negative quiet one."""

import itertools

import numpy as np
import pytest

from tests.numerics import lanes
from tests.numerics.exact import bits
from tests.sampling import swept_if
from tests.semantics.harness import load

# For each instruction, what it computes and the sources in the order in which their NaNs count.
OPERATIONS = {
    "v_add_{T} {d}, {a}, {b}": lambda a, b, c: (a + b, a, b),
    "v_add_{T} {d}, {b}, -{a}": lambda a, b, c: (b - a, b, -a),
    "v_mul_{T} {d}, {a}, {b}": lambda a, b, c: (a * b, a, b),
    "v_mul_{T} {d}, {b}, {a}": lambda a, b, c: (a * b, b, a),
    "v_mul_{T} {d}, 1.0, |{a}|": lambda a, b, c: (abs(a), abs(a)),
    "v_fma_{T} {d}, {a}, {b}, {c}": lambda a, b, c: (a * b + c, a, b, c),
    "v_fma_{T} {d}, -{b}, {a}, -{c}": lambda a, b, c: (-b * a - c, -b, a, -c),
    "v_sqrt_{T} {d}, {a}": lambda a, b, c: (np.sqrt(a), a),
    "v_rsq_{T} {d}, {a}": lambda a, b, c: (1 / np.sqrt(a), a),
    "v_rcp_{T} {d}, {a}": lambda a, b, c: (1 / a, a),
    "v_trunc_{T} {d}, {a}": lambda a, b, c: (np.trunc(a), a),
    "v_fract_{T} {d}, {a}": lambda a, b, c: (a - np.floor(a), a),
    "v_ldexp_{T} {d}, {a}, 0": lambda a, b, c: (a, a),
}


def sources(dtype):
    """Every triple of some numbers, a quiet NaN and a signalling one. Each source has payloads of its own."""
    infinity, quiet = bits(dtype([np.inf]))[0], 1 << np.finfo(dtype).nmant - 1
    pools = []
    for payload in (1, 2, 3):
        nans = np.array([infinity | quiet | payload, infinity | quiet >> 2 | payload]).view(dtype)
        positive = np.concatenate([dtype([0, 4, np.inf]), nans])
        pools.append(bits(np.concatenate([positive, -positive])))
    return [np.array(column).view(dtype) for column in zip(*itertools.product(*pools), strict=True)]


def with_first_nan(result, *operands):
    nan = np.full_like(result, -np.nan)
    for operand in reversed(operands):
        nan = np.where(np.isnan(operand), operand, nan)
    return np.where(np.isnan(result), bits(nan) | 1 << np.finfo(result.dtype).nmant - 1, bits(result))


def check_nans(dtype, engine):
    d, a, b, c = lanes.registers(dtype)
    snippets = [each.format(T=f"f{np.finfo(dtype).bits}", d=d, a=a, b=b, c=c) for each in OPERATIONS]
    columns = sources(dtype)
    results = lanes.run(snippets, columns, dtype, engine)
    for snippet, operation, result in zip(snippets, OPERATIONS.values(), results, strict=True):
        with np.errstate(invalid="ignore", divide="ignore"):
            assert bits(result).tolist() == with_first_nan(*operation(*columns)).tolist(), snippet


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
@pytest.mark.parametrize("dtype", [swept_if(True, np.float16), np.float32, np.float64])
def test_the_first_nan_wins(dtype, engine):
    check_nans(dtype, engine)


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
def test_conversions_keep_the_leading_bits_and_quieten(engine):
    snippets = {
        "v_cvt_f64_f32 v[10:11], v2": 0xFFF << 52 | 0x601235 << 29,
        "v_cvt_f64_f32 v[10:11], v2\nv_cvt_f32_f64 v10, v[10:11]\nv_mov_b32 v11, 0": 0xFFE01235,
        "v_cvt_f16_f32 v10, v2": 0xFF00,
        "v_cvt_f32_f16 v10, v4": 0x7FC02000,
        "v_floor_f32 v10, 0x7f800001": 0x7FC00001,
    }
    results = lanes.run(list(snippets), [np.uint32([0xFFA01235]), np.uint32([0x7C01])], np.uint64, engine)
    assert results.ravel().tolist() == list(snippets.values())


def test_an_atomic_sum_of_opposite_infinities_is_the_default_nan():
    code = """
        s_load_dwordx2 s[0:1], s[0:1], 0
        v_mov_b32 v2, 0
        v_mov_b32 v3, 0xfff00000
        v_mov_b32 v4, 0xff800000
        s_waitcnt lgkmcnt(0)
        global_atomic_add_f64 v2, v[2:3], s[0:1]
        global_atomic_add_f32 v2, v4, s[0:1] offset:8
        s_endpgm
    """
    words = np.uint32([0, 0x7FF00000, 0x7F800000])
    load(code, "gfx942", user_sgprs=["argument_pointer"])[1, 1](words, engine="interpreter")
    assert words.tolist() == [0, 0xFFF80000, 0xFFC00000]
