"""Each container's kernels really run."""

import numpy as np
import pytest

import fastgcn
from tests import external
from tests.loaders import samples
from tests.loaders.samples import OBJECTS, PROBES, needs_assembler, needs_opencl

IDS = np.arange(128, dtype=np.int32)


def run_probe(kernel, bias=1000):
    out = np.zeros(128, np.int32)
    kernel.run(out, fastgcn.LocalMemory(256), -3, 7, global_size=128)
    mirrored = IDS ^ 63
    np.testing.assert_array_equal(out, 7 * ((mirrored % 8) ** 2 + bias) - 3)


@pytest.mark.parametrize("name", PROBES)
def test_code_objects(name):
    run_probe(fastgcn.load(OBJECTS / name)["probe"])


@needs_assembler
def test_preloaded_arguments_and_packed_ids():
    source = b"""
        .amdgcn_target "amdgcn-amd-amdhsa--gfx942"
        .p2align 8
        k:  s_endpgm
            .p2align 8
            v_and_b32 v1, 0x3ff, v0
            v_lshrrev_b32 v2, 10, v0
            v_lshl_add_u32 v1, v2, 3, v1
            v_lshlrev_b32 v1, 2, v1
            v_add_u32 v0, s4, v0
            global_store_dword v1, v0, s[2:3]
            s_endpgm
        .rodata
        .amdhsa_kernel k
            .amdhsa_user_sgpr_kernarg_segment_ptr 1
            .amdhsa_user_sgpr_kernarg_preload_offset 2
            .amdhsa_user_sgpr_kernarg_preload_length 3
            .amdhsa_system_vgpr_workitem_id 1
            .amdhsa_next_free_vgpr 4
            .amdhsa_next_free_sgpr 8
            .amdhsa_accum_offset 4
        .end_amdhsa_kernel
    """
    out = np.zeros((4, 8), np.int32)
    fastgcn.load(source)["k"][1, (8, 4)](np.int64(-1), out, np.int32(100))
    assert out.tolist() == [[100 + (y << 10) + x for x in range(8)] for y in range(4)]


def test_bundles_and_libraries():
    run_probe(fastgcn.load(OBJECTS / "compressed.hipfb", "tahiti")["probe"])
    bundles = [samples.bundle({"gfx900": samples.renamed_probe(name)}) for name in ("first", "other")]
    run_probe(fastgcn.load(samples.library(bundles))["other"])


def test_variables_are_read_and_written_by_name():
    module = fastgcn.load(OBJECTS / "unlinked.o")
    module.variables["bias"].view(np.int32)[0] = 50
    run_probe(module["probe"], bias=50)
    run_probe(module["probe"], bias=50)
    assert module.variables["calls"].view(np.int32).tolist() == [2]


def test_catalyst_binary():
    out, values = np.zeros(192, np.int32), np.arange(192, dtype=np.int32)
    fastgcn.load(samples.scale_binary())["k"].run(
        out, 3, values, global_size=128, local_size=64, global_offset=64
    )
    np.testing.assert_array_equal(out, np.where(values < 64, 0, values * 3 + 500 + 2))


def test_catalyst_listing():
    out = np.zeros(128, np.int32)
    module = fastgcn.load(OBJECTS / "scale.isa", parameters=["uav12", "int32", "uav13", "uav10"])
    module["main"].run(out, 3, IDS, np.array([0, 9], np.int32), global_size=128, local_size=32)
    np.testing.assert_array_equal(out, IDS * 3 + 9 + 4)


@needs_assembler
def test_bare_assembly_and_raw_code():
    source = b"""
        s_load_dwordx2 s[6:7], s[0:1], 0
        s_load_dword s8, s[0:1], 8
        v_lshl_add_u32 v0, s2, 6, v0
        v_lshlrev_b32 v1, 2, v0
        s_waitcnt lgkmcnt(0)
        v_add_u32 v0, s8, v0
        global_store_dword v1, v0, s[6:7]
        s_endpgm
    """
    machine_code = fastgcn.loaders.read(source, "gfx900").kernel("main")[0].image
    for each in (source, machine_code):
        out = np.zeros(128, np.int32)
        fastgcn.load(each, "gfx900")["main"][2, 64](out, np.int32(5))
        np.testing.assert_array_equal(out, IDS + 5)


@needs_assembler
def test_raw_set_up_with_scratch_descriptors_and_constants():
    source = b"""
        v_add_i32 v1, vcc, s8, v0
        buffer_store_dword v1, off, s[0:3], s10 offset:4
        buffer_load_dword v2, off, s[0:3], s10 offset:4
        v_mad_u32_u24 v0, s9, 64, v0
        v_lshlrev_b32 v0, 2, v0
        s_waitcnt vmcnt(0)
        buffer_store_dword v2, v0, s[4:7], 0 offen
        s_endpgm
    """
    setup = {"user_sgprs": ["scratch_descriptor", "descriptor:0", 100], "group_ids": 1, "scratch_bytes": 8}
    out = np.zeros(100, np.int32)
    fastgcn.load(source, "tahiti", **setup)["main"][2, 64](out)
    np.testing.assert_array_equal(out, IDS[:100] % 64 + 100)


# By oclBuffers: how the kernel finds its last UAV, that UAV's offset, its constants and its group id.
SKELETONS = {
    (1, 0): "alias out=s[4:7], group=s12 s_buffer_load_dword s0, s[8:11], 0 s_mov_b32 s1, 9",
    (1, 1): "alias out=s[4:7], group=s16 s_load_dword s0, s[8:11], 0 s_buffer_load_dword s1, s[12:15], 1",
    (2, 0): "alias out=s[8:11], group=s16 s_buffer_load_dword s0, s[12:15], 4 s_mov_b32 s1, 9",
    (3, 1): "alias out=s[16:19], group=s12 s_load_dwordx4 out, s[2:3], $60\n"
    "s_buffer_load_dword s0, s[4:7], 8 s_buffer_load_dword s1, s[8:11], 1",
}


@needs_assembler
@pytest.mark.parametrize(("uavs", "constant_buffers"), SKELETONS)
def test_hetpas_buffers(uavs, constant_buffers):
    source = f"""
        isa79xx oclBuffers {uavs},{constant_buffers} numSgprs 24
        {SKELETONS[uavs, constant_buffers]}
        s_waitcnt lgkmcnt(0)
        v_mad_u32_u24 v0, group, 64, v0
        v_mad_u32_u24 v1, v0, 4, s0
        v_add_i32 v0, vcc, s1, v0
        buffer_store_dword v0, v1, out, 0 offen
        s_endpgm
    """
    buffers = np.zeros((uavs, 128), np.int32)
    constants = [np.array([0, 9], np.int32)] * constant_buffers
    fastgcn.load(source.encode())["main"].run(*buffers, *constants, global_size=128)
    np.testing.assert_array_equal(buffers[-1], IDS + 9)
    assert not buffers[:-1].any()


@needs_assembler
def test_hetpas_structured_control_flow():
    source = b"""
        #macro do(what, type, test) script gcn_macrogen(what, type, test);#endm
        isa79xx oclBuffers 1,0 numVgprs 8 numSgprs 40 s_temp_range 20..39
        alias n=v1, steps=v2, pass=s0
        v_add_i32 n, vcc, 1, v0 v_mov_b32 steps, 0
        do('while', 'vu32', n<>1)
            v_and_b32 v3, 1, n
            do('if', 'vi32', v3=1) v_mad_u32_u24 n, n, 3, 1 do('else',,) v_lshrrev_b32 n, 1, n do('endif',,)
            v_add_i32 steps, vcc, 1, steps
        do('endw',,)
        s_mov_b32 pass, 0
        do('repeat', 's',)
            do('if', 'su32', pass>=1) v_add_i32 steps, vcc, 1000, steps do('endif',,)
            s_add_u32 pass, pass, 1
        do('until', 'si32', pass=3)
        v_lshlrev_b32 v0, 2, v0
        buffer_store_dword steps, v0, s4, 0 offen
        s_endpgm
    """

    def collatz_steps(n):
        return 0 if n == 1 else 1 + collatz_steps(3 * n + 1 if n % 2 else n // 2)

    out = np.zeros(64, np.int32)
    fastgcn.load(source)["main"].run(out, global_size=64)
    assert out.tolist() == [2000 + collatz_steps(n) for n in range(1, 65)]


@needs_opencl
def test_hip_source(monkeypatch):
    monkeypatch.setenv("HIP_PATH", str(external.hip_headers()))
    source = b"""
        #include <hip/hip_runtime.h>
        __constant__ float weights[2] = {1, 10};
        __device__ int visits;
        __managed__ int shift = 4;

        template <class T> __global__ void mirror(T *data, T scale) {
            extern __shared__ T tile[];
            T *mine = &data[blockIdx.x * blockDim.x + threadIdx.x];
            tile[threadIdx.x] = *mine;
            __syncthreads();
            *mine = scale * tile[blockDim.x - 1 - threadIdx.x] * weights[threadIdx.x % 2] + shift;
            atomicAdd(&visits, 1);
        }
        template __global__ void mirror<float>(float *, float);
    """
    module = fastgcn.load(source, "gfx906")
    module.variables["weights"].view(np.float32)[0] = 3
    data = np.arange(256, dtype=np.float32)
    expected = 2 * data.reshape(2, 128)[:, ::-1].ravel() * np.tile([3, 10], 128) + 4
    module["mirror"][2, 128](data, 2.0, lds_bytes=512)
    np.testing.assert_array_equal(data, expected)
    assert module.variables["visits"].view(np.int32).tolist() == [256]
