"""rocRAND's own kernels, launched from its library file, against the published algorithms."""

import struct
from functools import cache, reduce
from operator import xor

import numpy as np
import pytest

import fastgcn
from tests import external
from tests.sampling import swept_if

NEAR_TWINS = ("gfx900", "gfx906", "gfx908", "gfx90a:xnack-")
TARGETS = ["gfx803", *(swept_if(True, each) for each in NEAR_TWINS), "gfx90a:xnack+"]
MASK = 2**32 - 1
GENERATE = (
    "rocrand_host::detail::generate_kernel<unsigned int, uniform_distribution<unsigned int>>"
    "({}, unsigned int*, unsigned long, uniform_distribution<unsigned int>)"
)
NO_DISTRIBUTION_STATE = b"\0"


@pytest.fixture
def check(target, pytestconfig):
    """Checks are slower, so only a sweep has them for every target."""
    return "all" if target == "gfx803" or pytestconfig.getoption("sweep") else ()


def philox(counter, key):
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3")."""
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = second >> 32 ^ b ^ k0, second & MASK, first >> 32 ^ d ^ k1, first & MASK
        k0, k1 = k0 + 0x9E3779B9 & MASK, k1 + 0xBB67AE85 & MASK
    return a, b, c, d


PI_COUNTER, PI_KEY = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0)


def test_the_reference_gives_random123s_known_answer():
    assert philox(PI_COUNTER, PI_KEY) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


@pytest.mark.parametrize("target", TARGETS)
def test_philox(target, check):
    kernel = fastgcn.load(external.rocrand(), target)[
        GENERATE.format("rocrand_host::detail::philox4x32_10_device_engine")
    ]
    engine = struct.pack("<10I8x", *PI_COUNTER, *philox(PI_COUNTER, PI_KEY), *PI_KEY)
    out = np.zeros(4003, np.uint32)
    assert kernel[2, 128](engine, out, out.size, NO_DISTRIBUTION_STATE, check=check).findings == []
    blocks = [philox((PI_COUNTER[0] + step, *PI_COUNTER[1:]), PI_KEY) for step in range(1001)]
    np.testing.assert_array_equal(out, np.ravel(blocks)[: out.size])


def xorshift(state):
    """One step of xorwow's five words (Marsaglia, "Xorshift RNGs"), with x in the lowest 32 bits."""
    x, v = state & MASK, state >> 128
    t = x ^ x >> 2
    return state >> 32 | ((v ^ v << 4 ^ t ^ t << 1) & MASK) << 128


def applied(matrix, state):
    return reduce(xor, (column for bit, column in enumerate(matrix) if state >> bit & 1), 0)


@cache
def subsequence_jump():
    """The step is linear over GF(2), so 67 squarings advance it by the 2^67 between rocRAND's streams."""
    matrix = [xorshift(1 << bit) for bit in range(160)]
    for _ in range(67):
        matrix = [applied(matrix, column) for column in matrix]
    return matrix


@cache
def xorwow_streams(streams, skipped, length):
    """From the state in Marsaglia's paper."""
    words = (123456789, 362436069, 521288629, 88675123, 5783321)
    start = sum(word << 32 * index for index, word in enumerate(words))
    rows = []
    for _ in range(streams):
        state, row = start, []
        for step in range(1, skipped + length + 1):
            state = xorshift(state)
            row.append((state >> 128) + 6615241 + 362437 * step & MASK)
        rows.append(row[skipped:])
        start = applied(subsequence_jump(), start)
    return np.array(rows)


@pytest.mark.parametrize("target", TARGETS)
def test_xorwow(target, check):
    module = fastgcn.load(external.rocrand(), target)
    engine = "rocrand_device::xorwow_engine*, unsigned int"
    initialise = module[
        f"rocrand_host::detail::init_engines_kernel({engine}, unsigned long long, unsigned long long)"
    ]
    seed_that_leaves_the_papers_state = 0xA03697CB_2C7F967F
    engines, out = np.zeros((64, 6), np.uint32), np.zeros((20, 64), np.uint32)
    generate = module[GENERATE.format(engine)]
    assert initialise[2, 32](engines, 0, seed_that_leaves_the_papers_state, 5, check=check).findings == []
    assert generate[2, 32](engines, 0, out, out.size, NO_DISTRIBUTION_STATE, check=check).findings == []
    np.testing.assert_array_equal(out.T, xorwow_streams(64, skipped=5, length=20))
