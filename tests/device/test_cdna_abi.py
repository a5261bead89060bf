import ml_dtypes
import numpy as np
import pytest

import fastgcn
import kernels
from tests.api.samples import assembled
from tests.api.tensors import Tensor
from tests.loaders.samples import needs_assembler

STORE_THREE = """
    .p2align 8
    k:  s_load_dwordx2 s[4:5], s[0:1], 8
        {start}
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v4, 0
        global_store_dwordx3 v4, v[0:2], s[4:5]
        s_endpgm
    .rodata
    .amdhsa_kernel k
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_vgpr_workitem_id 2
        .amdhsa_next_free_vgpr 8
        .amdhsa_next_free_sgpr 8
        {directives}
    .end_amdhsa_kernel
"""


def stored(target, local_size, start="", directives=""):
    """What the last work-item has in v0 to v2."""
    directives += "\n.amdhsa_accum_offset 8" * (target != "gfx908")
    kernel = fastgcn.load(STORE_THREE.format(start=start, directives=directives).encode(), target)["k"]
    out = np.zeros(3, np.uint32)
    kernel[1, local_size](5, 7, out)
    return out.tolist()


@needs_assembler
def test_work_item_ids_are_packed_from_gfx90a_on():
    assert stored("gfx908", (2, 3, 4)) == [1, 2, 3]
    assert stored("gfx90a", (2, 3, 4))[0] == stored("gfx942", (2, 3, 4))[0] == 0x00300801


@needs_assembler
def test_preloaded_arguments_arrive_in_registers():
    start = "s_trap 2\n.p2align 8\ns_load_dwordx2 s[4:5], s[0:1], 8\nv_mov_b32 v1, s2\nv_mov_b32 v2, s3"
    assert stored("gfx942", 1, start, ".amdhsa_user_sgpr_kernarg_preload_length 2") == [0, 5, 7]


@needs_assembler
@pytest.mark.parametrize(
    ("arch", "upper_half"),
    [
        ("gfx900", 0xFFFF),
        ("gfx906", 0),
        ("gfx906:sramecc-", 0xFFFF),
        ("gfx90a", 0),
        ("gfx90a:sramecc-", 0xFFFF),
    ],
)
def test_with_ecc_a_16_bit_load_clears_the_other_half(arch, upper_half):
    source = b"""
        s_load_dwordx2 s[0:1], s[0:1], 0
        v_mov_b32 v1, -1
        s_waitcnt 0
        global_load_short_d16 v1, v0, s[0:1]
        s_waitcnt 0
        global_store_dword v0, v1, s[0:1]
        s_endpgm
    """
    halves = np.array([5, 6], np.uint16)
    fastgcn.load(source, arch)["main"][1, 1](halves)
    assert halves.tolist() == [5, upper_half]


def saxpy(target):
    return fastgcn.load(kernels.workload("saxpy").code_object(target))["saxpy"]


@pytest.mark.parametrize(
    ("device", "target"), [("mi100", "gfx908"), ("mi210", "gfx90a"), ("mi300x", "gfx942")]
)
def test_a_device_runs_only_its_own_family(device, target):
    y = np.ones(64, np.float32)
    saxpy(target)[1, 64](y, y, 2.0, 64, device=fastgcn.Device(device))
    assert y.tolist() == [3] * 64
    for code, model in [("gfx900", device), (target, "vega20")]:
        with pytest.raises(fastgcn.ArgumentError, match="cannot run"):
            saxpy(code)[1, 64](y, y, 2.0, 64, device=fastgcn.Device(model))


@needs_assembler
@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz])
@pytest.mark.parametrize("wrap", [np.asarray, Tensor])
def test_narrow_floats_and_tensors_are_buffers(dtype, wrap):
    x, y = np.arange(64).astype(dtype), np.zeros(64, dtype)
    copy = "v_lshlrev_b32 v0, 2, v0\nglobal_load_dword v1, v0, s[2:3]\nglobal_store_dword v0, v1, s[0:1]"
    assembled(copy, "gfx942")[1, x.nbytes // 4](wrap(y), wrap(x))
    assert y.tobytes() == x.tobytes()


def test_tensors_that_cannot_be_device_memory():
    y = np.ones(128, np.float32)
    for tensor, problem in [(Tensor(y[::2]), "not contiguous"), (Tensor(y, "cuda:0"), "tensor on cuda:0")]:
        with pytest.raises(fastgcn.ArgumentError, match=problem):
            saxpy("gfx942")[1, 64](tensor, y, 2.0, 64)


@needs_assembler
@pytest.mark.parametrize(
    ("arch", "between", "lower_half"),
    [("gfx906", "", 5), ("gfx906", "v_mov_b32 v2, v1", 0), ("gfx906:sramecc+", "", 0), ("gfx908", "", 0)],
)
def test_gfx906_lacks_ecc_for_code_that_loads_both_halves(arch, between, lower_half):
    source = f"""
        s_load_dwordx2 s[0:1], s[0:1], 0
        s_waitcnt 0
        global_load_short_d16 v1, v0, s[0:1]
        s_waitcnt 0
        {between}
        global_load_short_d16_hi v1, v0, s[0:1]
        s_waitcnt 0
        global_store_dword v0, v1, s[0:1]
        s_endpgm
    """
    halves = np.array([5, 6], np.uint16)
    fastgcn.load(source.encode(), arch)["main"][1, 1](halves)
    assert halves.tolist() == [lower_half, 5]
