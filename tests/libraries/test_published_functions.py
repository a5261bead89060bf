"""gfx950's transcendentals against the captures in rocm-systems.

They come from RDNA3 and RDNA4 cards, and `rocjitsu` reports that an MI350X agrees with its model of those.
"""

import itertools
import re

import numba
import numpy as np
import pytest

from tests.numerics import accuracy, exact, lanes

CAPTURES = {
    "RcpF32MatchesPhysicalRdna3AndRdna4": ["rcp"],
    "RsqF32MatchesPhysicalRdna3AndRdna4": ["rsq"],
    "SqrtF32MatchesPhysicalRdna3AndRdna4": ["sqrt"],
    "LogF32MatchesPhysicalRdna3AndRdna4": ["log"],
    "ExpF32MatchesPhysicalRdna3AndRdna4": ["exp"],
    "SinCosF32CapturedRangeBoundaries": ["sin", "cos"],
    "SinCosF32CapturedArithmeticStages": ["sin", "cos"],
}


def following(first, power):
    return np.arange(first, first + 2**power, dtype=np.uint32)


# For each function, the test that has its digests, and their inputs.
SWEEPS = {
    "rcp": ("RcpF32CompleteNormalizedHardwareDigest", lambda: [following(0x3F800000, 23)]),
    "rsq": ("RsqF32CompleteNormalizedHardwareDigest", lambda: [following(0x3F800000, 24)]),
    "sqrt": ("SqrtF32CompleteNormalizedHardwareDigest", lambda: [following(0x3F800000, 24)]),
    "log": ("LogF32CompleteMantissaHardwareDigest", lambda: [following(0x3F000000, 24)]),
    "exp": (
        "ExpF32CompleteFractionHardwareDigests",
        lambda: [np.arange(2**24, dtype=np.float32) * np.float32(sign * 2**-24) for sign in (1, -1)],
    ),
}
WORD, DIGEST = r"0x([\da-f]{8})u\b", r"0x([\da-f]{16})ull"


@pytest.fixture
def published(checkout):
    """Gives the numbers of one form in one of their tests."""
    if not (path := checkout("rocm-systems") / "emulation/rocjitsu/tests/transcendental_test.cpp").exists():
        pytest.skip(f"this revision has no {path.name}")

    def numbers(test, form):
        text = re.search(
            rf"TEST\(TranscendentalTest, {test}\)(.*?)^(  \}};\n  for|\}})", path.read_text(), re.S | re.M
        )
        return [int(number, 16) for number in re.findall(form, text[1])]

    return numbers


@numba.njit
def digest(words):
    """FNV-1a, a result at a time."""
    state = np.uint64(14695981039346656037)
    for word in words:
        state = (state ^ np.uint64(word)) * np.uint64(1099511628211)
    return state


@pytest.mark.parametrize("test", CAPTURES)
def test_captured_values(test, published, engine):
    names = CAPTURES[test]
    inputs, *expected = np.uint32(published(test, WORD)).reshape(-1, 1 + len(names)).T
    results = lanes.run([f"v_{name}_f32 v10, v2" for name in names], [inputs], np.uint32, engine, "gfx950")
    for name, got, wanted in zip(names, results, expected, strict=True):
        exact.assert_same(got, wanted, [inputs], name)


@pytest.mark.parametrize("name", SWEEPS)
def test_digests_of_every_significand(name, published, engine):
    def results(inputs):
        parts = inputs.reshape(-1, accuracy.CHUNK)
        return [
            lanes.run([f"v_{name}_f32 v10, v2"], [part], np.uint32, engine, "gfx950")[0] for part in parts
        ]

    test, sweeps = SWEEPS[name]
    assert [digest(np.concatenate(results(inputs))) for inputs in sweeps()] == published(test, DIGEST)


def test_captured_doubles(checkout, engine):
    path = checkout("rocm-systems") / "emulation/rocjitsu/lib/arith/tests/fp/trans_f64_goldens.h"
    if not path.exists():
        pytest.skip(f"this revision has no {path.name}")
    words = [int(word, 16) for word in re.findall(r"0x[\da-f]{16}", path.read_text())]
    inputs, *expected = np.uint64(words).reshape(4, -1)
    snippets = [lanes.instruction(f"v_{name}_f64", np.float64, 1) for name in ("rcp", "rsq", "sqrt")]
    exact.assert_same(
        lanes.run(snippets, [inputs], np.uint64, engine, "gfx950").ravel(),
        np.ravel(expected),
        [np.tile(inputs, 3)],
    )


def test_digests_of_every_f16(published, engine):
    got = []
    for denormals, saturates in itertools.product(exact.DENORMAL_MODES, (False, True)):
        snippets = [
            f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 9, 1), {ieee}\nv_{name}_f16 v10, v2"
            for name, ieee in itertools.product(("log", "exp"), (0, 1))
        ]
        rules = exact.Rules(denormals=denormals, saturates=saturates)
        got += map(digest, lanes.run(snippets, [accuracy.every_half()], np.uint16, engine, "gfx950", rules))
    assert got == published("HalfLogExpCompleteHardwareDigests", DIGEST)
