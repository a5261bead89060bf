import struct

import numpy as np
import pytest

from fastgcn import ArgumentError
from fastgcn.cli.kernel_arguments import parse_argument


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12", 12),
        ("010", 10),
        ("-0x1E", -30),
        ("2.0", 2.0),
        ("-1e-3", -0.001),
        ("-inf", -np.inf),
        ("NULL", None),
        ("float:1.5", np.float32(1.5)),
        ("int:-3", np.int32(-3)),
        ("uint64:0xffffffffffffffff", np.uint64(2**64 - 1)),
    ],
)
def test_values(text, value):
    parsed = parse_argument(text)
    assert (type(parsed), parsed) == (type(value), value)


def test_vectors():
    assert parse_argument("Short:1, 2").tobytes() == struct.pack("<2h", 1, 2)
    assert parse_argument("float:1,2,3").tobytes() == struct.pack("<4f", 1, 2, 3, 0)


@pytest.mark.parametrize("shape", ["3x4", "3X4", "3,4"])
def test_fresh_buffer(shape):
    array = parse_argument(f"zeros:uchar:{shape}")
    np.testing.assert_array_equal(array, np.zeros((3, 4), np.uint8), strict=True)


@pytest.mark.parametrize(("dtype", "order"), [("<i4", "C"), (">i4", "C"), ("<i4", "F")])
def test_arrays_arrive_row_major_and_little_endian(dtype, order, tmp_path):
    with open(tmp_path / "a: b.NPY", "wb") as file:
        np.save(file, np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order))
    array = parse_argument(file.name)
    assert array.tobytes(order="A") == struct.pack("<6i", 1, 2, 3, 4, 5, 6)
    assert array.flags.writeable


def test_a_saved_structure_passes_by_value(tmp_path):
    np.save(tmp_path / "s.npy", np.array((7, 0.5), "i4,f4"))
    value = parse_argument(str(tmp_path / "s.npy"))
    assert isinstance(value, np.generic)
    assert value.tobytes() == struct.pack("<if", 7, 0.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x.txt", "expected FILE.npy"),
        ("1,5", "expected FILE.npy"),
        ("zeros:10", "expected FILE.npy"),
        ("zeros:real:10", "unknown type 'real'"),
        ("zeros:int:-1", "not a size"),
        ("zeros:int:1000000x1000000x1000", "allocate"),
        ("int:1.5", "whole numbers"),
        ("uchar:256", "out of bounds"),
        ("float:1e39", "overflow"),
        ("--globalsize", "no such option"),
        ("absent.npy", "No such file"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(ArgumentError, match=cause):
        parse_argument(text)


@pytest.mark.parametrize("length", [0, 5, 40, 140])
def test_truncated_array(length, tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.arange(100))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ArgumentError, match=r"a\.npy"):
        parse_argument(str(path))


def test_pickles_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(ArgumentError, match="Object arrays"):
        parse_argument(str(tmp_path / "a.npy"))
