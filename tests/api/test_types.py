"""Arguments against the types that a file or its source declares."""

import array
import ctypes
import subprocess
from functools import cache

import ml_dtypes
import numpy as np
import pytest

import fastgcn
from fastgcn import ArgumentError
from fastgcn.loaders import tools
from tests import external
from tests.api.samples import opencl, saxpy
from tests.api.tensors import Tensor
from tests.loaders.samples import needs_assembler, needs_opencl

POINTEES = "float float2 half ushort int uchar4 void real point mixed".split()  # noqa: SIM905
SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef float real;
typedef struct { real x, y[2]; } point;
typedef struct { int a; float b; } mixed;
kernel void numbers(global double *out, real a, uint b, ushort c, float2 d) {
    out[0] = a; out[1] = b; out[2] = c; out[3] = d.y;
}
""" + "".join(f"kernel void to_{name}(global {name} *p) {{}}\n" for name in POINTEES)
HIP = b"""
#include <hip/hip_runtime.h>
#include <hip/hip_bfloat16.h>
#define BODY (float *out, const float4 *, const hip_bfloat16 *, float a, size_t n, hip_bfloat16 b) \\
    { out[0] = a; out[1] = n; out[2] = b; }
extern "C" __global__ void plain BODY
__global__ void mangled BODY
"""
IR = b"""
define amdgpu_kernel void @k(ptr addrspace(1) align(4) %out,
                             float noundef %a, i32 %n) {
  %b = sitofp i32 %n to float
  %sum = fadd float %a, %b
  store float %sum, ptr addrspace(1) %out
  ret void
}
"""
HAND_WRITTEN = b"""
.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.text
.p2align 8
k:  s_load_dwordx4 s[4:7], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v1, s6
    v_mov_b32 v2, s7
    global_store_dwordx2 v0, v[1:2], s[4:5]
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 0]
amdhsa.kernels:
- { .name: k, .symbol: k.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8, .wavefront_size: 64,
    .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .sgpr_count: 8, .vgpr_count: 4,
    .max_flat_workgroup_size: 64, .args: [
      { .size: 8, .offset: 0, .value_kind: global_buffer, .value_type: f32 },
      { .size: 4, .offset: 8, .value_kind: by_value, .value_type: i32 },
      { .size: 4, .offset: 12, .value_kind: by_value, .value_type: f32 } ] }
...
.end_amdgpu_metadata
"""
BF16 = ml_dtypes.bfloat16


class Exporter:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self._array.__dlpack__()


@needs_opencl
@pytest.mark.parametrize(
    ("pointee", "taken", "refused"),
    [
        ("float", ["f4", "c8", "u1", "V4", "f4,f4"], ["f8", "i4", "f2", "?", "f4,i4", BF16]),
        ("float2", ["f4", "c8"], ["f8", "c16", "u8"]),
        ("half", ["f2"], ["f4", "u2", BF16]),
        ("ushort", ["i2", BF16, ml_dtypes.float8_e4m3fnuz], ["f2", "u4"]),
        ("int", ["u4", "i1"], ["i8", "i2", "f4"]),
        ("uchar4", ["u4", "?", "f4"], ["i8", "f8"]),
        ("void", ["f8", "i2"], []),
        ("real", ["f4"], ["f8"]),
        ("point", ["f4", "f4,2f4"], ["f8"]),
        ("mixed", ["i4", "f4", "i4,f4"], []),
    ],
)
def test_element_types(pointee, taken, refused):
    launch = opencl(SOURCE)[f"to_{pointee}"][1, 1]
    for dtype in taken:
        assert launch(np.zeros(4, dtype)).stats.wavefronts == 1
    for dtype in refused:
        with pytest.raises(ArgumentError, match=r"points to \w+, but its array holds .*\.astype.*\.view"):
            launch(np.zeros(4, dtype))


@pytest.mark.parametrize(
    "value",
    [
        array.array("d", [0] * 64),
        (ctypes.c_int * 64)(),
        Tensor(np.zeros(64)),
        Tensor(np.zeros(64, BF16)),
        Exporter(np.zeros(64)),
    ],
)
def test_other_arrays_have_types_too(value):
    with pytest.raises(ArgumentError, match="points to float32"):
        saxpy()[1, 64](value, None, 1.0, 0)


@pytest.mark.parametrize("exporter", [Exporter, OldExporter])
def test_dlpack_shares_memory(exporter):
    y, x = np.ones(64, np.float32), np.arange(64, dtype=np.float32)
    saxpy()[1, 64](exporter(y), exporter(x), 2, 64)
    np.testing.assert_array_equal(y, 2 * x + 1)


def test_dlpack_keeps_memory_read_only():
    y = np.frombuffer(bytes(256), np.float32)
    with pytest.raises(fastgcn.MemoryFault, match="read-only"):
        saxpy()[1, 64](Exporter(y), y, 2, 64)


def numbers(*args):
    out = np.zeros(4)
    opencl(SOURCE)["numbers"][1, 1](out, *args)
    return out.tolist()


@needs_opencl
def test_scalars_pass_by_value():
    assert numbers(2, 3, 4, np.complex64(5j)) == [2, 3, 4, 5]
    assert numbers(np.int32(2), np.float32(3), np.int64(4), bytes(8)) == [2, 3, 4, 0]
    assert numbers(np.float64(0.5), np.True_, np.float16(4), bytes(8)) == [0.5, 1, 4, 0]
    assert numbers(BF16(1.5), np.int32(-1), BF16(1), bytes(8)) == [1.5, 2**32 - 1, 0x3F80, 0]


@needs_opencl
@pytest.mark.parametrize(
    ("position", "value"),
    [(0, np.float64(1e39)), (1, np.float32(0.5)), (1, np.int64(-1)), (3, np.float64(1)), (3, np.uint64(1))],
)
def test_scalars_that_would_change_are_refused(position, value):
    args = [1, 1, 1, bytes(8)]
    args[position] = value
    with pytest.raises(ArgumentError, match=f"argument {position + 1} "):
        numbers(*args)


@cache
def hip():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIP_PATH", str(external.hip_headers()))
        return fastgcn.load(HIP, "gfx90a")


@needs_opencl
@pytest.mark.parametrize("name", ["plain", "mangled"])
def test_hip(name):
    launch, out = hip()[name][1, 1], np.zeros(3, np.float32)
    for halves in (np.zeros(2, BF16), np.zeros(2, np.uint16)):
        launch(out, out, halves, 2, np.int32(3), 1.5)
        assert out.tolist() == [2, 3, 1.5]
    for arrays in ((np.zeros(4), None), (None, np.zeros(2, np.float16))):
        with pytest.raises(ArgumentError, match="points to"):
            launch(out, *arrays, 2, 3, 1.5)


@needs_assembler
@pytest.mark.parametrize("as_bitcode", [False, True])
def test_llvm_ir(as_bitcode):
    source, out = IR, np.zeros(1, np.float32)
    if as_bitcode:
        clang = next((each for each in tools.clangs(needs_headers=False) if 15 < each.version < 21), None)
        if clang is None:
            pytest.skip("needs a clang whose bitcode llvmlite reads")
        flags = "-x ir -target amdgcn-amd-amdhsa -nogpulib -c -emit-llvm -o - -".split()  # noqa: SIM905
        source = subprocess.run([*clang.command, *flags], input=IR, capture_output=True, check=True).stdout
    launch = fastgcn.load(source, "gfx900")["k"][1, 1]
    for args in ((2, 2**32 - 5), (np.int32(2), np.float32(-5))):
        launch(out, *args)
        assert out[0] == -3


@needs_assembler
def test_hand_written_metadata_is_trusted_only_so_far():
    launch, out = fastgcn.load(HAND_WRITTEN)["k"][1, 1], np.zeros(4, np.float16)
    launch(out, np.float32(2), np.int32(3))
    assert out.view(np.float32).tolist() == [2, 3]
    with pytest.raises(ArgumentError, match=r"pass an int, or np.float32\(2.0\)"):
        launch(out, 2.0, 3)
    with pytest.raises(ArgumentError, match="holds float64"):
        launch(np.zeros(1), 2, 3)
