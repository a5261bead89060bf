"""What work-items see of the launch, against OpenCL's definitions."""

import math

import numpy as np
import pytest

import fastgcn
from tests.api.samples import assembled, opencl
from tests.loaders.samples import needs_assembler, needs_opencl

QUERIES = """
kernel void query(global ulong *out) {
    global ulong *own = out + 25 * get_global_linear_id();
    for (int axis = 0; axis < 3; axis++) {
        ulong all[] = {get_global_id(axis), get_local_id(axis), get_group_id(axis), get_local_size(axis),
            get_global_size(axis), get_enqueued_local_size(axis), get_num_groups(axis),
            get_global_offset(axis)};
        for (int n = 0; n < 8; n++) own[3 * n + axis] += all[n];
    }
    own[24] += get_work_dim();
}
"""
# Global size, group size and offset.
GRIDS = [
    ((1,), (1,), (0,)),
    ((5,), (64,), (0,)),
    ((1000,), (256,), (7,)),
    ((130,), (65,), (2**40,)),
    ((20, 9), (16, 4), (3, 0)),
    ((1, 300), (1, 200), (0, 5)),
    ((7, 6, 5), (3, 4, 2), (1, 2, 3)),
    ((8, 8, 8), (8, 8, 4), (0, 0, 0)),
]
BUILDS = [("gfx600", 5), ("gfx700", 4), ("gfx803", 5), ("gfx900", 4), ("gfx900", 5), ("gfx906", 6)]
FEATURES = """
constant int squares[] = {0, 1, 4, 9, 16, 25, 36, 49};
global int launches = 10;
__attribute__((noinline)) int look_up(int n) { return squares[n % 8]; }
kernel void call(global int *out) { out[get_global_id(0)] = look_up(get_global_id(0)); }
kernel void count(global int *out) { *out = ++launches; }
kernel void sum(global int *sums) {
    local int total;
    if (!get_local_id(0)) total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, get_global_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[get_group_id(0)] = total;
}
"""
# OpenCL C forbids recursion.
RECURSION = b"""
target triple = "amdgcn-amd-amdhsa"
define internal i32 @fold(i32 %n) noinline optnone {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %bottom, label %deeper
bottom:
  ret i32 0
deeper:
  %less = sub i32 %n, 1
  %rest = call i32 @fold(i32 %less)
  %sum = add i32 %rest, %n
  ret i32 %sum
}
define amdgpu_kernel void @triangle(ptr addrspace(1) %out, i32 %n) {
  %sum = call i32 @fold(i32 %n)
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
"""


def expected_queries(total, group, offset):
    dimensions = len(total)
    total, group = (np.array([*size, 1, 1][:3]) for size in (total, group))
    offset = np.array([*offset, 0, 0][:3])
    ids = np.indices(total[::-1]).reshape(3, -1).T[:, ::-1]
    own_size = np.minimum(group, total - ids // group * group)
    columns = (ids + offset, ids % group, ids // group, own_size, total, group, -(-total // group), offset)
    return np.hstack([*np.broadcast_arrays(*columns), np.full((len(ids), 1), dimensions)])


@needs_opencl
@pytest.mark.parametrize(("target", "version"), BUILDS)
def test_ids_sizes_and_offsets(target, version):
    kernel = opencl(QUERIES, target, f"-cl-std=CL2.0 -mcode-object-version={version}")["query"]
    for total, group, offset in GRIDS:
        out = np.zeros((math.prod(total), 25), np.int64)
        stats = kernel.run(out, global_size=total, local_size=group, global_offset=offset).stats
        expected = expected_queries(total, group, offset)
        np.testing.assert_array_equal(out, expected, f"{total, group, offset}")
        groups = np.unique(expected[:, 6:12], axis=0)
        assert stats.wavefronts == sum(-(-groups[:, 3:].prod(axis=1) // 64))


@needs_opencl
@pytest.mark.parametrize("total", [(1,), (997,), (4096,), (30, 7), (3, 5, 127)])
def test_a_chosen_group_size_covers_the_grid(total):
    out = np.zeros((math.prod(total), 25), np.int64)
    opencl(QUERIES, "gfx900", "-cl-std=CL2.0 -mcode-object-version=5")["query"].run(out, global_size=total)
    np.testing.assert_array_equal(out, expected_queries(total, out[0, 15:18], (0,)))


@needs_opencl
def test_brackets_count_blocks_and_threads():
    out = np.zeros((2 * 8 * 3 * 4, 25), np.int64)
    opencl(QUERIES, "gfx900", "-cl-std=CL2.0 -mcode-object-version=5")["query"][(2, 3), (8, 4)](out)
    np.testing.assert_array_equal(out, expected_queries((16, 12), (8, 4), (0,)))


@needs_opencl
@pytest.mark.parametrize("target", ["gfx700", "gfx900"])
def test_constants_calls_variables_and_barriers_in_partial_groups(target):
    module, ids = opencl(FEATURES, target), np.arange(200)
    out = np.zeros(200, np.int32)
    module["call"].run(out, global_size=200, local_size=128)
    np.testing.assert_array_equal(out, (ids % 8) ** 2)
    module["sum"].run(out, global_size=200, local_size=130)
    assert out[:2].tolist() == [ids[:130].sum(), ids[130:].sum()]
    for launches in (11, 12):
        module["count"].run(out, global_size=1)
        assert out[0] == launches


@needs_assembler
def test_recursion_has_a_stack_whose_overflow_is_a_fault():
    kernel, out = fastgcn.load(RECURSION, "gfx900")["triangle"], np.zeros(1, np.int32)
    kernel[1, 1](out, 100)
    assert out[0] == 5050
    with pytest.raises(fastgcn.MemoryFault, match="scratch memory and stack"):
        kernel[1, 1](out, 10**6)


@needs_assembler
def test_a_work_items_ids_are_in_three_registers():
    code = """
        v_mad_u32_u24 v3, v2, 4, v1
        v_mad_u32_u24 v3, v3, 4, v0
        v_mul_u32_u24 v3, 12, v3
        global_store_dwordx3 v3, v[0:2], s[0:1]
    """
    out = np.zeros((64, 4, 4, 3), np.uint32)
    assembled(code)[1, (4, 4, 64)](out)
    assert out[3, 2, 1].tolist() == [1, 2, 3]
    np.testing.assert_array_equal(out, np.moveaxis(np.indices((64, 4, 4))[::-1], 0, -1))


@needs_assembler
def test_the_dispatch_packet_has_the_hsa_layout():
    code = "v_lshlrev_b32 v0, 2, v0\nv_min_u32 v0, 28, v0\nglobal_load_dword v1, v0, s[2:3]\n"
    kernel = assembled(
        code + "global_store_dword v0, v1, s[0:1]",
        user_sgprs=["arguments:2", "dispatch_pointer"],
        lds_bytes=512,
    )
    packet = np.zeros(8, np.uint32)
    kernel.run(packet, global_size=(100, 7, 3), local_size=(32, 2, 1), lds_bytes=1024)
    assert packet.view(np.uint16)[:6].tolist() == [2, 3, 32, 2, 1, 0]
    assert packet[3:].tolist() == [100, 7, 3, 0, 1536]


@needs_assembler
def test_each_group_starts_with_clean_registers_and_lds():
    code = """
        v_lshlrev_b32 v0, 2, v0
        ds_read_b32 v3, v0
        v_or3_b32 v3, v3, v4, s20
        global_atomic_or v0, v3, s[0:1]
        s_mov_b32 s20, 1
        v_mov_b32 v4, 2
        ds_write_b32 v0, v4
    """
    out = np.zeros(128, np.uint32)
    assembled(code, lds_bytes=512)[50, 128](out)
    assert not out.any()


@needs_assembler
@pytest.mark.parametrize(("target", "most"), [("gfx600", 32768), ("gfx700", 65536)])
def test_the_lds_limit_depends_on_the_generation(target, most):
    kernel = assembled("", target)
    assert kernel[1, 1024](lds_bytes=most).stats.wavefronts == 16
    with pytest.raises(fastgcn.ArgumentError, match=f"at most {most:,}"):
        kernel[1, 64](lds_bytes=most + 1)
    with pytest.raises(fastgcn.ArgumentError, match="at most 1024"):
        kernel[1, 1025]()
