"""Every arithmetic opcode against its model, and the modifiers and masks of operands."""

import math
import zlib
from itertools import groupby

import numpy as np
import pytest

from tests.il.harness import bits, computed
from tests.il.models import FLT_MAX, INF, MODELS, NAN

THREADS, UNTOUCHED = 128, 0xDEADBEEF
WHOLE = [0, 1, 2, 3, 7, 8, 24, 31, 32, 33, 63, 64, 255, 1 << 23, (1 << 24) - 1, (1 << 31) - 1, 1 << 31]
REAL = [0.0, 1.0, 0.5, 1.5, 2.5, 3.0, 1e-9, 65520.0, 2.0**31, 2.0**32, INF, NAN]
EDGES = {
    "u": [*WHOLE, *(-value % 2**32 for value in WHOLE)],
    "U": [*WHOLE, 2**32, 2**63, 2**63 - 1, *(-value % 2**64 for value in WHOLE)],
    "f": [sign * value for value in (*REAL, 1e-40, 2.0**-126, 3e-7, FLT_MAX) for sign in (1, -1)],
    "d": [sign * value for value in (*REAL, 1e-310, 1e-40, 1e-300, 1e300) for sign in (1, -1)],
}
TYPES = {"f": "<f4", "d": "<f8", "u": "<u4", "i": "<i4", "U": "<u8", "I": "<i8"}


def register(letter, domain, rng):
    """Dwords for each thread: edge values and random ones, half and half."""
    letter = {"i": "u", "I": "U"}.get(letter, letter)
    dtype = np.dtype(TYPES[letter])
    shape = (THREADS, 16 // dtype.itemsize)
    if domain:
        return rng.uniform(*domain, shape).astype(dtype).view(np.uint32)
    if dtype.kind == "f":
        drawn = (rng.normal(size=shape) * 2.0 ** rng.integers(-8, 8, shape)).astype(dtype)
    else:
        drawn = rng.integers(0, 256**dtype.itemsize, shape, dtype) >> rng.choice(
            np.array([0, 0, 9, 27], dtype), shape
        )
    return np.where(rng.random(shape) < 0.5, rng.choice(np.array(EDGES[letter], dtype), shape), drawn).view(
        np.uint32
    )


def letters_of(model):
    return model.sources + model.sources[-1] * (model.rows - 1)


def inputs_for(model):
    rng = np.random.default_rng(zlib.crc32(repr((letters_of(model), model.domain)).encode()))
    return np.stack([register(letter, model.domain, rng) for letter in letters_of(model)], axis=1)


def line_of(model):
    return f"{model.mnemonic} r0, " + ", ".join(f"r{at + 1}" for at in range(len(model.sources)))


def results_of(model, registers):
    """The type and value of each element of r0."""
    vectors = [
        dwords.view(TYPES[letter]) for letter, dwords in zip(letters_of(model), registers, strict=True)
    ]
    vectors = [
        list(each) if each.dtype.kind == "f" and not model.domain else each.tolist() for each in vectors
    ]
    if model.shape == "each":
        return [(model.result, model.function(*values)) for values in zip(*vectors, strict=True)]
    at = {"x": 0, "w": -1, "whole": slice(None)}[model.shape]
    result = model.function(*(vector[at] for vector in vectors))
    if len(model.result) == 1:
        return [(model.result, result)] * (2 if model.result in "dUI" else 4)
    return [*zip(model.result, result, strict=True), *[("u", None)] * (4 - len(result))]


def agrees(model, letter, expected, actual):
    if expected is None or letter == "b":
        return actual == (UNTOUCHED if expected is None else 0xFFFFFFFF * bool(expected))
    if letter not in "fd":
        return (int(actual) - expected) % 256**actual.itemsize == 0
    if model.tolerance:
        return math.isclose(actual, expected, rel_tol=model.tolerance, abs_tol=model.tolerance)
    return (
        math.isnan(actual) if math.isnan(expected) else actual.tobytes() == type(actual)(expected).tobytes()
    )


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.mnemonic)
def test_opcode(model):
    inputs = inputs_for(model)
    for registers, (dwords,) in zip(inputs, computed([line_of(model)], inputs), strict=True):
        with np.errstate(all="ignore"):
            for at, (letter, expected) in enumerate(results_of(model, registers)):
                actual = dwords.copy().view(TYPES.get(letter, "<u4"))[at]
                assert agrees(model, letter, expected, actual), (registers, at, expected, actual)


def test_compiled_code_gives_the_same_bits(pytestconfig):
    def family(model):
        return letters_of(model), model.domain or ()

    sample = ("mad", "div", "udiv", "ubit_insert", "dmad", "dp4", "atan")
    models = [model for model in MODELS if pytestconfig.getoption("sweep") or model.mnemonic in sample]
    for _, (*members,) in groupby(sorted(models, key=family), family):
        lines, inputs = list(map(line_of, members)), inputs_for(members[0])
        assert np.array_equal(computed(lines, inputs, "jit"), computed(lines, inputs)), lines


U = UNTOUCHED
# r1 is 1.0, -2.0, 0.25, 8.0; r2 is 1, -2, 3, 0; r3 is the doubles 1.5 and -3.0.
LINES = {
    "mov r0, r1.wzyx": [8.0, 0.25, -2.0, 1.0],
    "mov r0, r1.y": [-2.0] * 4,
    "mov r0, r1.zx": [0.25, 1.0, 1.0, 1.0],
    "mov r0, r1.x01w": [1.0, 0.0, 1.0, 8.0],
    "mov r0, r1.abgr": [8.0, 0.25, -2.0, 1.0],
    "mov r0, r1.y___": [-2.0, -2.0, 0.25, 8.0],
    "iadd r0, r2.0, r2.1": [0x3F800000] * 4,
    "mov r0.y, r1": [U, -2.0, U, U],
    "mov r0.y r1.x": [U, 1.0, U, U],
    "mov r0.x_z_, r1.wzyx": [8.0, U, -2.0, U],
    "mov r0.yw, r1": [U, -2.0, U, 8.0],
    "mov r0.__w, r1": [U, U, U, 8.0],
    "mov r0._1_w, r1": [U, 1.0, U, 8.0],
    "mov r0.01z, r1": [0.0, 1.0, 0.25, U],
    "mov r0.y_1, r1": [U, -2.0, U, 1.0],
    "mov r0, r1\nmov r0, r0.yzwx": [-2.0, 0.25, 8.0, 1.0],
    "crs r0.xyz1, r1, r1": [0.0, 0.0, 0.0, 1.0],
    "mov r0, r1_neg(xw)": [-1.0, -2.0, 0.25, -8.0],
    "mov r0, r1_neg(x).w000": [-8.0, 0.0, 0.0, 0.0],
    "mov r0, r1.w_neg(xyzw)": [-8.0] * 4,
    "mov r0, r1_neg(xyzw)_abs": [-1.0, -2.0, -0.25, -8.0],
    "mov r0, r1_invert": [0.0, 3.0, 0.75, -7.0],
    "mov r0, r1_bias": [0.5, -2.5, -0.25, 7.5],
    "mov r0, r1_x2": [2.0, -4.0, 0.5, 16.0],
    "mov r0, r1_bx2": [1.0, -5.0, -0.5, 15.0],
    "mov r0, r1_x2_invert": [0.0, 6.0, 1.5, -14.0],
    "mov r0, r1.xyz0_sign": [1.0, -1.0, 1.0, 0.0],
    "mov r0, r1_divcomp(z)": [4.0, -8.0, 0.25, 8.0],
    "mov r0.x, r1_divcomp(w)": [0.125, U, U, U],
    "mov r0, r1_sat": [1.0, 0.0, 0.25, 1.0],
    "iadd r0, r2, r2_neg(xyzw).x": [0, -3, 2, -1],
    "add_x2 r0, r1, r1": [4.0, -8.0, 1.0, 32.0],
    "mov_x4 r0.x, r1\nmov_x8 r0.y, r1\nmov_d2 r0.z, r1\nmov_d4 r0.w, r1": [4.0, -16.0, 0.125, 2.0],
    "mul_ieee_d8_sat r0, r1, r1": [0.125, 0.5, 2.0**-7, 1.0],
    "mov_sat r0, 0x7fc00000": [0.0] * 4,
    "dadd r0.zw, r3, r3.zw": [U, U, 0, 0xBFF80000],
    "dadd r0.xy, r3.xy, r3_neg(y).zw": [0, 0x40120000, U, U],
    "dmov r0.xy, r3_neg(x)": [0, 0x3FF80000, U, U],
    "dmov_x2 r0.xy, r3_abs.zw": [0, 0x40180000, U, U],
    "i64add r0.xy, r2.xw, r2_neg(xy).zw": [-2, -1, U, U],
    "udiv r0, r2, 2": [0, 0x7FFFFFFF, 1, 0],
    "umod r0, r2, 4": [1, 2, 3, 0],
    "udiv r0.x, 1000, 7": [142, U, U, U],
    "bitalign r0.xy, 0x01234567, 0x89ABCDEF, 11\nbitalign r0.y, 0x01234567, 0x89ABCDEF, 24": [
        *(0xACF13579, 0x23456789, U, U)
    ],
    "log r0.x, 0\nln_zeroop(infinity) r0.y, 0\nrsq r0.z, 0\nrsq_zeroop(zero) r0.w, 0": [
        -FLT_MAX,
        -INF,
        FLT_MAX,
        0,
    ],
    "log_vec r0.x, 0\nrsq_vec r0.y, 0\npow r0.z, 0, 0\nnrm r0.w, 0": [-INF, INF, 1.0, 0.0],
    "asin r0.x, 1.0\nacos r0.y, 1.0\nacos r0.z, -1.0\natan r0.w, 0xff800000": [
        math.pi / 2,
        0,
        math.pi,
        -math.pi / 2,
    ],
    "dp2 r0.x, 0, 0x7f800000\ndp2_ieee r0.y, 0, 0x7f800000": [0.0, 0xFFC00000, U, U],
    "transpose r8, r1\nmov r0.xy, r8\nmov r0.zw, r11.xxxz": [1.0, 1, 8.0, 0xC0080000],
    "nop": [U] * 4,
    "dcl_literal l7, 0xFF, -2, 1.5f, 1e1\nmov r0, l7": [255, -2, 1.5, 10.0],
    "dcl_literal l1, 1,1,1,1\nmov r0.x, l1\ndcl_literal l1, 2,2,2,2\nmov r0.y, l1": [1, 2, U, U],
    "def c3, 1, 0.5, -2, 0\nmov r0, c3": [1.0, 0.5, -2.0, 0.0],
    "def i0, 3, 4, 5\ndefb b1, 1\nmov r0.xyz, i0\nmov r0.w, b1": [3, 4, 5, 1],
    "mov r5, tmr\nfence_threads\nmov r6, tmr\nu64lt r0, r5, r6": [-1] * 4,
}


@pytest.mark.parametrize("line", LINES)
def test_line(line):
    doubles = np.array([1.5, -3.0]).view(np.uint32)
    inputs = np.array([[bits([1.0, -2.0, 0.25, 8.0]), bits([1, -2, 3, 0]), doubles]])
    assert computed([line], inputs)[0, 0].tolist() == [bits(value) for value in LINES[line]]
