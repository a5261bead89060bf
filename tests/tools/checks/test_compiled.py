"""What compilers make of right and wrong OpenCL C."""

import re
from pathlib import Path

import numpy as np

import fastgcn
from tests.workloads.test_builds import choose

SOURCE = Path(__file__).with_name("idioms.cl")


def marked_lines():
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if named := re.match(r"kernel void (\w+)", line):
            name = named[1]
        if mark := re.search(r"; // (\w+)$", line):
            yield name, (mark[1], f"idioms.cl:{number}")


def pytest_generate_tests(metafunc):
    slow = [("gfx900", "-O0")] * metafunc.config.getoption("sweep")
    if "level" in metafunc.fixturenames:
        metafunc.parametrize("target, level", [("gfx700", "-O2"), ("gfx942", "-O2"), *slow])


def test_idioms(target, level, monkeypatch):
    choose("default", monkeypatch)
    expected, wrong = dict(marked_lines()), []
    for name, kernel in fastgcn.load(SOURCE, target, [level, "-cl-std=CL2.0"]).kernels.items():
        arrays = [np.zeros(4096, np.int32).view(np.uint8) for _ in kernel.info.parameters]
        findings = kernel[3, 128](*arrays, check="all", timeout=30).findings
        # At -O0 a built-in function has no line of its caller's, so only the kind is compared.
        lines = {place.source for each in findings for place in each.locations}
        kind, line = expected.get(name, (None, None))
        if level == "-O0" and "float_sum" in name:  # its compare-and-swap is then behind a call
            kind = None
        if {each.kind for each in findings} != {kind} - {None} or (
            kind and level != "-O0" and line not in lines
        ):
            wrong += [name, *map(str, findings)]
    assert len(expected) == 5
    assert not wrong, "\n".join(wrong)


GRID_BARRIER = b"""void __ockl_grid_sync(void);
kernel void k(global int *a, global int *b) {
    int id = get_global_id(0), other = get_global_size(0) - 1 - id;
    b[id] = a[other] + 1;
    __ockl_grid_sync();
    a[id] = b[other];
}"""


def test_a_grid_barrier_orders_memory(target, level, monkeypatch):
    choose("default", monkeypatch)
    kernel = fastgcn.load(GRID_BARRIER, target, [level, "-cl-std=CL2.0"])["k"]
    assert kernel[4, 128](*np.zeros((2, 512), np.int32), check="race", cooperative=True).findings == []


EARLY_DPP = rb"""kernel void k(global int *a) {
    __asm volatile("v_mov_b32 v1, 0\n v_mov_b32 v3, 0\n v_mov_b32_dpp v2, v1 row_shl:1" ::: "v1", "v2", "v3");
    *a = 0;
}"""


def test_inline_assembly_is_held_to_the_compilers_wait_states(monkeypatch):
    choose("default", monkeypatch)
    (finding,) = fastgcn.load(EARLY_DPP, "gfx942")["k"][1, 64](np.zeros(1, np.int32), check="hazard").findings
    assert "needs 2 wait states and has 1" in finding.summary
