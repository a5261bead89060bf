"""Launches that a GPU refuses, or that overflow its stack."""

import numpy as np
import pytest

import fastgcn
from fastgcn import ArgumentError
from tests.api.samples import assembled, opencl
from tests.loaders.samples import needs_assembler, needs_opencl

COUNT = "kernel void count(global int *sum) { atomic_add(sum, get_local_size(0)); }"
RECURSIVE = b"""
define internal i32 @depth(i32 %n) noinline {
  %frame = alloca [16 x i32], addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %frame, i32 15
  store volatile [16 x i32] zeroinitializer, ptr addrspace(5) %frame
  store volatile i32 1, ptr addrspace(5) %slot
  %is_last = icmp eq i32 %n, 0
  br i1 %is_last, label %last, label %deeper
last:
  ret i32 0
deeper:
  %fewer = sub i32 %n, 1
  %below = call i32 @depth(i32 %fewer)
  %one = load volatile i32, ptr addrspace(5) %slot
  %sum = add i32 %below, %one
  ret i32 %sum
}
define amdgpu_kernel void @descend(ptr addrspace(1) %p) {
  %n = load i32, ptr addrspace(1) %p
  %result = call i32 @depth(i32 %n)
  store i32 %result, ptr addrspace(1) %p
  ret void
}
"""


@needs_opencl
@pytest.mark.parametrize("version", [4, 5])
def test_partial_groups_need_a_kernel_that_is_compiled_for_them(version):
    whole, any_size = (
        opencl(COUNT, "gfx900", f"-cl-std=CL{standard} -mcode-object-version={version}")["count"]
        for standard in ("1.2", "2.0")
    )
    total = np.zeros(1, np.int32)
    with pytest.raises(ArgumentError, match=r"global size of 192x4, .* or a group size of 50x1"):
        whole.run(total, global_size=(150, 3), local_size=(64, 2))
    any_size.run(total, global_size=150, local_size=64)
    assert total[0] == 128 * 64 + 22 * 22
    total[0] = 0
    whole.run(total, global_size=257)  # a prime, so groups of one
    assert total[0] == 257


@needs_assembler
@pytest.mark.parametrize(
    ("target", "vgprs", "agprs", "most"),
    [("gfx600", 65, 0, 768), ("gfx900", 256, 0, 256), ("gfx908", 32, 128, 512), ("gfx90a", 128, 128, 512)],
)
def test_a_workgroup_must_fit_on_a_compute_unit(target, vgprs, agprs, most):
    kernel = assembled("", target, vgprs=vgprs, agprs=agprs)
    assert kernel[1, most]().stats.wavefronts == most // 64
    with pytest.raises(ArgumentError, match=f"lack of VGPRs: .* at most {most} work-items"):
        kernel[1, most + 1]()


@needs_assembler
def test_code_that_declares_no_registers_runs_in_any_group():
    assert fastgcn.load(b"s_endpgm", "gfx900")["main"][1, 1024]().stats.wavefronts == 16


@needs_assembler
def test_a_checked_launch_has_the_stack_of_a_gpu():
    launch, depth = fastgcn.load(RECURSIVE, "gfx900")["descend"][1, 1], np.array([40], np.int32)
    for options in ({}, {"check": "bounds", "stack_bytes": 8192}):
        launch(depth, **options)
        assert depth[0] == 40
    for options in ({"check": "bounds"}, {"stack_bytes": 1024}):
        with pytest.raises(fastgcn.MemoryFault, match="stack, which has 1,024 bytes"):
            launch(depth, **options)
