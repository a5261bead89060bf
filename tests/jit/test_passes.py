"""Each pass has a switch and a dump, leaves valid IR, and changes no result."""

import numpy as np
import pytest

import fastgcn
import kernels
from fastgcn.jit.opt.passes import Pass
from tests.jit.comparing import ITEMS, agree, agree_compiled, kernel_of, outcome
from tests.jit.random_flow import flow
from tests.jit.random_idioms import KINDS
from tests.jit.random_programs import Program
from tests.jit.test_differential import differences, outcomes
from tests.loaders.samples import needs_assembler

# For each pass, a workload in which it has something to do.
SHOWN_BY = dict.fromkeys(Pass, "saxpy") | {
    Pass.SCALAR_LOOPS: "spmv",
    Pass.HALVES: "miller_rabin",
    Pass.IDIOMS: "distances",
    Pass.UPDATES: "histogram",
    Pass.COMPACTION: "lennard_jones",
    Pass.LOOPS: "syrk",
    Pass.PARAMETERS: "mandelbrot",
}


def workload_kernel(name):
    return fastgcn.load(kernels.workload(name).code_object("gfx900"))[name]


@pytest.mark.parametrize("name", Pass)
def test_a_pass_shows_in_its_dump_unless_it_is_switched_off(name, monkeypatch):
    kernel = workload_kernel(SHOWN_BY[name])
    with_it = kernel.ir(after=name)
    monkeypatch.setenv("FASTGCN_DISABLE_PASSES", name.upper())
    assert kernel.ir(after=name) != with_it


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.sweep] * (name not in SHOWN_BY.values()))
        for name in kernels.NAMES
    ],
)
def test_the_verifier_accepts_every_pass(name):
    kernel = workload_kernel(name)
    assert all(kernel.ir(after=each).startswith("block") for each in Pass)


def test_an_unknown_pass_is_refused(monkeypatch):
    kernel = workload_kernel("saxpy")
    with pytest.raises(fastgcn.ArgumentError, match=r"no pass 'afine'.*affine"):
        kernel.ir(after="afine")
    monkeypatch.setenv("FASTGCN_DISABLE_PASSES", "traces, loop")
    with pytest.raises(fastgcn.ArgumentError, match="no pass 'loop'"):
        kernel.python()


@needs_assembler
@pytest.mark.parametrize("disabled", [*Pass, ",".join(Pass)])
def test_engines_agree_with_a_pass_off(disabled, pytestconfig, monkeypatch):
    monkeypatch.setenv("FASTGCN_DISABLE_PASSES", disabled)
    is_sweep, number = pytestconfig.getoption("sweep"), sum(disabled.encode())
    for seed in range(number, number + (5 if is_sweep else 1)):
        program = Program(seed, statements=40 if is_sweep else 12)
        for got, expected in zip(outcomes(program, "jit"), outcomes(program, "interpreter"), strict=True):
            assert list(differences(got, expected)) == []
        for idiom in (
            KINDS[kind](seed) for kind in (KINDS if is_sweep else [list(KINDS)[seed % len(KINDS)]])
        ):
            kernel = idiom.kernel()
            for source, *launch in idiom.launches(4):
                assert outcome(kernel, "jit", source.copy(), *launch) == outcome(
                    kernel, "interpreter", source.copy(), *launch
                )


# s12 counts passes and s[14:15] sums them. In pass s9 the index stops being evenly spaced.
COUNTING = """
    s_mov_b64 s[14:15], -8
    v_mov_b32 v2, 0
1:  s_add_u32 s12, s12, 1
    s_add_u32 s14, s14, s12
    s_addc_u32 s15, s15, 0
    s_cmp_eq_u32 s12, s9
    s_cselect_b32 s13, 5, 1000
    v_min_u32 v6, s13, v0
    s_cmp_eq_u32 s12, 0
    s_cbranch_scc1 2f
    v_lshlrev_b32 v6, 2, v6
    global_load_dword v3, v6, s[6:7]
    s_waitcnt vmcnt(0)
    v_add_u32 v2, v2, v3
2:  s_cmp_lt_u32 s12, s8
    s_cbranch_scc1 1b
    v_mov_b32 v3, s12
    v_mov_b32 v4, s14
    v_mov_b32 v5, s15
    global_store_dwordx4 v1, v[2:5], s[4:5]"""


@needs_assembler
@pytest.mark.parametrize(
    ("passes", "odd_pass"), [(10, 0), (10, 7), (5000, 0)], ids=["ends", "deoptimises", "is preempted"]
)
def test_registers_that_pass_round_a_loop_as_values_are_written_back(passes, odd_pass):
    kernel, source = kernel_of(COUNTING), np.arange(ITEMS, dtype=np.uint32)
    assert "s12, s14, s15 = block_" in kernel.python()
    out, _ = outcome(kernel, "jit", source, (passes, odd_pass), ITEMS)
    sums = [(passes - bool(odd_pass)) * item + bool(odd_pass) * min(item, 5) for item in range(ITEMS)]
    assert out[: 4 * ITEMS] == [
        word for total in sums for word in (total, passes, sum(range(passes + 1)) - 8, 0)
    ]
    assert agree_compiled(kernel, source, passes, odd_pass) == (not odd_pass)


@needs_assembler
def test_registers_keep_their_values_through_any_control_flow(pytestconfig):
    for seed in range(200 if pytestconfig.getoption("sweep") else 4):
        kernel = kernel_of(flow(seed))
        for jumps in (7, 100, 3000):  # the last outlasts a quantum
            assert agree(kernel, None, jumps, 77 * seed + jumps, 0x12345, 0xFEDC9876), seed
