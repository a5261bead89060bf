"""The listings show what a launch runs, and looking at them changes nothing."""

import re

import pytest

import fastgcn
import kernels
from fastgcn.native import cache
from kernels.emulate import run
from tests.api.samples import check_saxpy, saxpy


@pytest.fixture
def compiled(monkeypatch):
    """The source of each region that a launch asks for."""
    sources, cached = [], cache.fetch
    monkeypatch.setattr(cache, "fetch", lambda source: sources.append(source) or cached(source))
    return sources


def test_a_listing_is_what_a_launch_ran_whether_or_not_it_was_looked_at_first(compiled):
    """Sobel's groups are two-dimensional, so what is predicted for them differs from a plain launch."""
    workload = kernels.workload("sobel")
    unseen, seen = (fastgcn.load(workload.code_object("gfx900"))["sobel"] for _ in range(2))
    before = seen.python()
    assert all((seen.ir(), seen.ir(after="all"), seen.instructions()))
    for kernel in (unseen, seen):
        run(kernel, workload.launch(workload.test_size), engine="jit")
    first, second = compiled
    assert first == second == seen.python() != before


def test_values_have_their_registers_names_and_stand_under_their_instructions():
    lines = [line.strip() for line in saxpy().python().splitlines()]

    def under(instruction):
        return [
            lines[at + 1] for at, line in enumerate(lines) if re.fullmatch(rf"# \w+  {instruction}", line)
        ]

    assert under("v_fma_f32 v0, s0, v4, v5") == ["v0 = fma(s0, v4, v5)"]
    assert under("s_and_b32 s7, s7, 0xffff") == ["s7 = s7 & 0xffff"]
    assert under("global_load_dword v5, .*")[-1].startswith("v5 = strided_load(")


def test_the_guard_that_fails_is_named_with_its_instruction():
    kernel = saxpy()
    check_saxpy(kernel, 1024, engine="jit")
    assert kernel.failed_guards() == ""
    check_saxpy(kernel, 1000, engine="jit")
    place, statement = kernel.failed_guards().splitlines()
    assert "v_cmp_gt_u64" in place and statement.strip() in kernel.python()


def test_host_assembly_has_the_kernels_multiply_add():
    text = saxpy().host_assembly()
    assert "region:" in text and re.search("fma|fmla", text)
