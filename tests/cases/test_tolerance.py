import numpy as np
import pytest

from fastgcn.cases.tolerance import BIT_FOR_BIT, NAN_DISTANCE, Tolerance, elements, ulp_distances

NAN, OTHER_NAN = np.array([0x7FC00000, 0xFFC00001], np.uint32).view(np.float32)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_distance_counts_the_steps_of_nextafter(dtype):
    limits = np.finfo(dtype)
    start = np.array([1, -1, 0, -2 * limits.smallest_subnormal, limits.smallest_normal, -np.inf], dtype)
    reached = start
    for steps in range(6):
        assert ulp_distances(start, reached).tolist() == [steps] * start.size
        assert ulp_distances(reached, start).tolist() == [steps] * start.size
        reached = np.nextafter(reached, dtype(np.inf))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
def test_integers_are_as_far_apart_as_their_values(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    first, second = np.array([low, high, high], dtype), np.array([high, high - 1, high], dtype)
    assert ulp_distances(first, second).tolist() == [high - low, 1, 0]
    assert Tolerance().wrong(first, second).tolist() == [True, True, False]


def test_distances_of_zeros_and_nans():
    actual, expected = np.float32([0.0, NAN, NAN, 1]), np.float32([-0.0, OTHER_NAN, 1, NAN])
    assert ulp_distances(actual, expected).tolist() == [0, 0, NAN_DISTANCE, NAN_DISTANCE]


@pytest.mark.parametrize(
    ("tolerance", "actual", "expected", "is_right"),
    [
        (Tolerance(), 1 + 2**-23, 1, False),
        (Tolerance(), 1, 1 + 2**-30, True),
        (Tolerance(ulp=2), 1 + 2**-22, 1, True),
        (Tolerance(ulp=2), 1 + 3 * 2**-23, 1, False),
        (Tolerance(absolute=0.5), 1.5, 1, True),
        (Tolerance(absolute=0.5), 1.5, 1 - 2**-40, False),
        (Tolerance(relative=0.25), -5, -4, True),
        (Tolerance(relative=0.25), -4, -3, False),
        (Tolerance(absolute=1, relative=0.25), 6, 4, True),
        (Tolerance(relative=1), 3e38, np.inf, False),
        (Tolerance(ulp=1), np.inf, float(np.finfo(np.float32).max), False),
        (Tolerance(relative=1), np.inf, -np.inf, False),
        (Tolerance(relative=1), np.inf, np.inf, True),
        (Tolerance(ulp=2**70, absolute=np.inf), np.nan, 1, False),
        (Tolerance(), -0.0, 0.0, True),
        (Tolerance(absolute=1, signed_zero="bits"), -0.0, 0.0, False),
    ],
)
def test_floats_against_a_more_precise_reference(tolerance, actual, expected, is_right):
    assert tolerance.wrong(np.float32([actual]), np.float64([expected])).tolist() == [not is_right]


def test_every_part_of_a_long_array_counts():
    expected = np.arange(200_000)
    actual = expected + np.isin(expected, [0, 65_535, 65_536, 199_999])
    assert np.flatnonzero(Tolerance().wrong(actual, expected)).tolist() == [0, 65_535, 65_536, 199_999]


def test_nan_policies():
    actual, expected = np.array([NAN, NAN]), np.array([NAN, OTHER_NAN])
    assert Tolerance().wrong(actual, expected).tolist() == [False, False]
    assert BIT_FOR_BIT.wrong(actual, expected).tolist() == [False, True]
    assert Tolerance(nan="never").wrong(actual, expected).tolist() == [True, True]


def test_complex_numbers_and_structures_have_plain_elements():
    assert elements(np.complex64([[1 + 2j]])).tolist() == [1, 2]
    assert elements(np.array([(1, 2)], "u1,<u2")).tolist() == [1, 2, 0]
