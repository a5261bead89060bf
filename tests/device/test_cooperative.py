"""Cooperative launches, with the barrier that ROCm's device library gives `grid.sync()`."""

import numpy as np
import pytest

import fastgcn
from tests.api.samples import PATIENCE, opencl

SOURCE = """
void __ockl_grid_sync(void);
int __ockl_grid_is_valid(void);

kernel void rotate(global int *x, int steps) {
    int size = get_global_size(0) * get_global_size(1);
    int id = get_global_id(1) * get_global_size(0) + get_global_id(0);
    for (int step = 0; step < steps; step++) {
        int next = x[(id + 100) % size];
        __ockl_grid_sync();
        x[id] = next;
        __ockl_grid_sync();
    }
}

kernel void ask(global int *x) {
    if (__ockl_grid_is_valid()) __ockl_grid_sync();
    *x = __ockl_grid_is_valid();
}
"""
BY_GWS_AND_IN_MEMORY = pytest.mark.parametrize("target", ["gfx90a", "gfx942"])


def built(name, target, version=5):
    return opencl(SOURCE, target, f"-mcode-object-version={version}")[name]


def check_rotation(kernel, grid=(3, 2), **options):
    x = np.arange(grid[0] * grid[1] * 128, dtype=np.int32)
    result = kernel[grid, (64, 2)](x, 3, cooperative=True, timeout=PATIENCE, **options)
    np.testing.assert_array_equal(x, np.roll(np.arange(x.size), -300))
    return result


@pytest.mark.parametrize(("target", "version"), [("gfx900", 4), ("gfx90a", 5), ("gfx942", 4), ("gfx942", 5)])
def test_workgroups_meet(target, version):
    for options in ({}, {"threads": 1}, {"seed": 3}):
        check_rotation(built("rotate", target, version), **options)


@BY_GWS_AND_IN_MEMORY
def test_the_barrier_orders_accesses_for_the_checks(target):
    assert check_rotation(built("rotate", target), check="all").findings == []


@BY_GWS_AND_IN_MEMORY
@pytest.mark.parametrize("groups", [1, 4])
def test_other_launches_are_told_the_keyword(target, groups):
    kernel, device = built("rotate", target), fastgcn.Device(target)
    check_rotation(kernel, device=device)
    with pytest.raises(fastgcn.Error, match="pass cooperative=True"):
        kernel[groups, 64](np.zeros(256, np.int32), 1, device=device, timeout=PATIENCE)
    check_rotation(kernel, (5, 1), device=device)


@BY_GWS_AND_IN_MEMORY
def test_a_kernel_can_ask(target):
    for cooperative in (False, True, False):
        answer = np.full(1, -1, np.int32)
        built("ask", target)[2, 64](answer, cooperative=cooperative)
        assert answer[0] == cooperative


def test_the_grid_must_fit():
    """An MI210 has 104 compute units, each with 64 KiB of LDS."""
    kernel = built("rotate", "gfx90a")
    check_rotation(kernel, (104, 1), lds_bytes=40_000)
    with pytest.raises(fastgcn.ArgumentError, match=r"all its 105 workgroups .* holds 104; .* by LDS"):
        check_rotation(kernel, (105, 1), lds_bytes=40_000)


def test_in_a_case_file(tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)
    (tmp_path / "case.toml").write_text(
        """version = 1
        file = "k.cl"
        kernel = "ask"
        arguments = ["x"]
        global_size = 1
        cooperative = true
        buffers.x = { values = [0], type = "int" }
        expect.x = [1]"""
    )
    assert fastgcn.run_case(tmp_path / "case.toml", "gfx900").problems == []
