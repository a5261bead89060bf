"""What a launch accepts, and what it says about the rest."""

import array
import ctypes
import mmap
import re
import struct

import numpy as np
import pytest

import fastgcn
from fastgcn import ArgumentError, LocalMemory
from tests.api.samples import check_saxpy, opencl, saxpy
from tests.loaders.samples import needs_opencl

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { char tag; double weight; int parts[3]; } record;
typedef uint u32;
typedef double f64;
kernel void numbers(global double *out, char a, uchar b, short c, ushort d, int e, uint f, long g, ulong h,
                    half i, float j, double k) {
    double all[] = {a, b, c, d, e, f, g, h, i, j, k};
    for (int n = 0; n < 11; n++) out[n] = all[n];
}
kernel void aliases(global double *out, u32 a, f64 b) { out[0] = a; out[1] = b; }
kernel void compound(global double *out, record r, float2 v) {
    out[0] = r.tag; out[1] = r.weight; out[2] = r.parts[2]; out[3] = v.y;
}
kernel void is_null(global int *out, global int *pointer) { *out = pointer == 0; }
kernel void locals(global uint *out, local char *a, local double4 *b) {
    volatile local char own[3];
    own[*out] = 1;
    out[0] = (size_t)own; out[1] = (size_t)a; out[2] = (size_t)b;
}
kernel __attribute__((reqd_work_group_size(8, 4, 1))) void fixed(global int *n) { *n = get_local_size(0); }
"""
FLOATS = np.zeros(64, np.float32)
NUMBERS = (-128, 255, -32768, 65535, -(2**31), 2**32 - 1, -(2**63), 2**63, 0.5, 1.25, 0.1)


def doubles_from(name, count, *args):
    out = np.zeros(count)
    opencl(SOURCE)[name].run(out, *args, global_size=1)
    return out.tolist()


@needs_opencl
def test_numbers_take_the_type_of_their_parameter():
    types = "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split()  # noqa: SIM905
    scalars = [np.dtype(name).type(value) for name, value in zip(types, NUMBERS, strict=True)]
    for args in (NUMBERS, scalars, [scalar.tobytes() for scalar in scalars]):
        assert doubles_from("numbers", 11, *args) == list(NUMBERS)
    assert doubles_from("numbers", 11, *[2.0] * 8, 3, 3, True) == [*[2] * 8, 3, 3, 1]


@needs_opencl
@pytest.mark.parametrize(
    ("position", "value"), [(0, 128), (1, -1), (4, 2**31), (4, 0.5), (7, 2**64), (8, 1e6), (10, 10**400)]
)
def test_a_number_that_does_not_fit_is_refused(position, value):
    with pytest.raises(ArgumentError, match=rf"argument {position + 1} \(\w+ \w\) of numbers"):
        doubles_from("numbers", 11, *NUMBERS[:position], value, *NUMBERS[position + 1 :])


@needs_opencl
def test_a_typedef_is_seen_through():
    assert doubles_from("aliases", 2, 7.0, 1) == [7, 1]
    assert doubles_from("aliases", 2, 7, 0.1) == [7, 0.1]


@needs_opencl
def test_structures_and_vectors_pass_by_value():
    layout = np.dtype([("tag", "i1"), ("weight", "f8"), ("parts", "i4", 3)], align=True)
    record = np.array([(-3, 2.5, (7, 8, 9))], layout)[0]
    assert doubles_from("compound", 4, record, struct.pack("<2f", 1, 4)) == [-3, 2.5, 9, 4]
    with pytest.raises(ArgumentError, match=r"float2 v\) of compound takes 8 bytes"):
        doubles_from("compound", 4, record, 1.0)


@needs_opencl
@pytest.mark.parametrize(("pointer", "is_null"), [(None, 1), (np.zeros(0), 0), (np.zeros(1, np.int32), 0)])
def test_only_none_is_a_null_pointer(pointer, is_null):
    out = np.full(1, -1, np.int32)
    opencl(SOURCE)["is_null"].run(out, pointer, global_size=1)
    assert out[0] == is_null


@needs_opencl
def test_local_pointers_follow_static_lds_and_are_aligned():
    out, kernel = np.zeros(3, np.uint32), opencl(SOURCE)["locals"]
    kernel.run(out, LocalMemory(50), LocalMemory(32), global_size=1)
    own, first, second = out.tolist()
    assert own + 3 <= first <= second - 50
    assert second % 32 == 0
    with pytest.raises(ArgumentError, match=r"needs 65,\d+ bytes of LDS .* at most 65,536"):
        kernel.run(out, LocalMemory(65536), LocalMemory(1), global_size=1)
    with pytest.raises(ArgumentError, match="takes LocalMemory"):
        kernel.run(out, out, LocalMemory(1), global_size=1)


@needs_opencl
def test_a_required_group_size_is_taken_and_enforced():
    out, kernel = np.zeros(1, np.int32), opencl(SOURCE)["fixed"]
    kernel.run(out, global_size=(16, 16))
    assert out[0] == 8
    with pytest.raises(ArgumentError, match=re.escape("requires a group size of (8, 4, 1)")):
        kernel.run(out, global_size=(16, 16), local_size=(4, 8))


@pytest.mark.parametrize(
    "make",
    [
        lambda: bytearray(256),
        lambda: memoryview(bytearray(300))[4:260],
        lambda: array.array("f", bytes(256)),
        lambda: (ctypes.c_float * 64)(),
        lambda: mmap.mmap(-1, 256),
        lambda: np.zeros((4, 4, 4), np.float32),
        lambda: np.zeros(259, np.uint8)[3:],
    ],
)
def test_any_writable_buffer_changes_in_place(make):
    y, x = make(), np.arange(64, dtype=np.float32)
    saxpy()[1, 64](y, memoryview(x.tobytes()), 2.0, 64)
    assert bytes(y) == (2 * x).tobytes()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ((FLOATS, FLOATS, 1.0), r"saxpy takes 4 arguments \(float\* y, .*uint n\), but got 3"),
        ((FLOATS, FLOATS, np.complex64(1), 1), r"argument 2 \(float a\).* 4 bytes, but this complex64 has 8"),
        ((FLOATS, FLOATS, b"abc", 1), "takes 4 bytes, but this bytes has 3"),
        ((FLOATS, FLOATS, FLOATS, 1), "is passed by value"),
        ((FLOATS, FLOATS, "1", 1), "not str"),
        ((FLOATS, FLOATS, 1.0, None), "not NoneType"),
        ((FLOATS, 0, 1.0, 1), r"argument 1 \(float\* x\) of saxpy is a pointer"),
        (([1.0], FLOATS, 1.0, 1), "not list"),
        ((LocalMemory(4), FLOATS, 1.0, 1), "not LocalMemory"),
        ((FLOATS[::2], FLOATS, 1.0, 1), "not contiguous"),
        ((FLOATS[::-1], FLOATS, 1.0, 1), "not contiguous"),
        ((FLOATS.reshape(8, 8).T, FLOATS, 1.0, 1), "not contiguous"),
        ((FLOATS, np.broadcast_to(FLOATS[0], 64), 1.0, 1), "not contiguous"),
        ((memoryview(bytearray(8))[::2], FLOATS, 1.0, 1), "not contiguous"),
        ((FLOATS.astype(">f4"), FLOATS, 1.0, 1), "little-endian"),
        ((np.zeros(64, [("x", ">f4")]), FLOATS, 1.0, 1), "little-endian"),
        ((FLOATS.astype(object), FLOATS, 1.0, 1), "dtype object"),
        ((memoryview(FLOATS.astype(object)), FLOATS, 1.0, 1), "format 'O'"),
        ((memoryview(FLOATS.astype(">f4")), FLOATS, 1.0, 1), "little-endian"),
    ],
)
def test_wrong_arguments_are_named(args, cause):
    with pytest.raises(ArgumentError, match=cause):
        saxpy()[1, 64](*args)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"global_size": 0}, "global_size is"),
        ({"global_size": 2**32}, "global_size is"),
        ({"global_size": 64.0}, "global_size must be"),
        ({"global_size": (1, 1, 1, 1)}, "global_size must be"),
        ({"global_size": (2**31, 2**31, 2**31)}, "workgroups"),
        ({"global_size": 512, "local_size": 512}, "512 work-items, but saxpy allows at most 256"),
        ({"local_size": (8, -8)}, "local_size is"),
        ({"global_offset": -1}, "global_offset is"),
        ({"lds_bytes": 65537}, "at most 65,536"),
        ({"lds_bytes": 1.5}, "lds_bytes must be"),
        ({"lds_bytes": np.zeros(2)}, "lds_bytes must be"),
        ({"threads": 0}, "threads must be"),
        ({"threads": np.array(1.5)}, "threads must be"),
        ({"engine": "gpu"}, "'auto', 'jit', 'interpreter'"),
        ({"timeout": 0}, "timeout must be"),
        ({"timeout": float("nan")}, "timeout must be"),
        ({"timeout": "1"}, "timeout must be"),
        ({"timeout": np.ones(2)}, "timeout must be"),
        ({"device": "vega10"}, "fastgcn.Device"),
        ({"device": fastgcn.Device("tahiti")}, "gfx900 code, which tahiti"),
        ({"local_sizes": 64}, "local_sizes"),
    ],
)
def test_wrong_options_are_named(keywords, cause):
    kernel = saxpy()
    with pytest.raises(ArgumentError, match=cause):
        kernel.run(FLOATS, FLOATS, 1.0, 0, **{"global_size": 64} | keywords)
    check_saxpy(kernel)


@pytest.mark.parametrize("sizes", [64, (1, 64, 0), (-1, -64), (1.5, 64)])
def test_wrong_brackets(sizes):
    with pytest.raises(ArgumentError):
        saxpy()[sizes](FLOATS, FLOATS, 1.0, 0)


def test_numpy_integers_serve_as_sizes_and_options():
    y, x = np.zeros(64, np.float32), np.ones(64, np.float32)
    options = {"threads": np.int64(2), "lds_bytes": np.uint8(255), "timeout": np.float32(60)}
    saxpy().run(y, x, 2, 64, global_size=np.array([64, 1]), local_size=np.uint8(32), **options)
    assert (y == 2).all()
