"""Kernels in the idioms that the speculative passes look for must give the interpreter's results and counts.

`--sweep` tries many more random ones. `python -m tests.jit.random_idioms KIND SEED` prints one.
"""

import itertools
import re

import numpy as np
import pytest

from fastgcn.jit.opt import cfg, pipeline
from fastgcn.jit.opt.passes import Speculation
from fastgcn.native import code_loader
from fastgcn.scheduler import execution
from tests.jit.comparing import (
    INPUTS,
    ITEMS,
    OUTPUTS,
    agree,
    agree_compiled,
    block_with,
    kernel_of,
    outcome,
    pointer,
)
from tests.jit.random_idioms import KINDS
from tests.semantics.harness import load

SEEDS, SWEEP_SEEDS, LAUNCHES = 2, 100, 12


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(SWEEP_SEEDS if metafunc.config.getoption("sweep") else SEEDS))


@pytest.fixture(params=[*Speculation, "long"], ids=str)
def manner(request, monkeypatch):
    """Compiles every region as it would be only after many failed guards, or in a long kernel."""
    optimised = pipeline.Optimiser.optimised
    if request.param == "long":
        monkeypatch.setattr(cfg.CfgAnalysis, "length", cfg.Length.LONG)
    elif request.param is not Speculation.FULL:
        monkeypatch.setattr(
            pipeline.Optimiser, "optimised", lambda self, keys, _: optimised(self, keys, request.param)
        )


@pytest.mark.parametrize("kind", KINDS)
def test_random_idioms(kind, seed, manner):
    idiom = KINDS[kind](seed)
    kernel = idiom.kernel()
    for source, words, grid, group in idiom.launches(LAUNCHES):
        results = []
        for engine in ("jit", "interpreter"):
            changed = source.copy()
            result = outcome(kernel, engine, changed, words, grid, group)
            # What a failed launch has stored so far is not defined.
            results.append(result if isinstance(result, str) else (*result, changed.tolist()))
        assert results[0] == results[1], f"words {words}, a grid of {grid} in groups of {group}"


# Work-items whose number, plus s8, is below s9 copy the dword at that index.
BOUNDED_COPY = f"""
    s_lshl_b32 s12, s2, 7
    v_add3_u32 v6, s12, v0, 0
    v_add_u32 v6, s8, v6
    v_cmp_gt_i32 vcc, s9, v6
    s_and_saveexec_b64 s[14:15], vcc
    s_cbranch_execz 1f
    {pointer(6, 2, True)}
    global_load_dword v2, v[8:9], off
    global_store_dword v1, v2, s[4:5]
1:"""


@pytest.mark.parametrize(
    ("start", "bound", "finishes"),
    [
        (0, 128, True),
        (5, 64, True),
        (5, 100, True),
        (200, 100, True),
        (4096 - 100, 4096, True),
        (4096 - 100, 4097, False),
        (-1, 128, False),
        (2**31 - 30, 0, False),  # later lanes wrap around to below the bound
    ],
)
def test_a_bounds_check_on_ids_is_scalar_work(start, bound, finishes):
    kernel = kernel_of(BOUNDED_COPY)
    copying = block_with("global_load", kernel)
    assert "v_cmp_gt_i32" in copying and "ballot(" not in copying and "carry(v" not in copying
    assert agree(kernel, None, start, bound) == finishes
    assert (start, bound) != (0, 128) or agree_compiled(kernel, None, start, bound)


@pytest.mark.parametrize(
    "change",
    [
        "v_writelane_b32 v6, s8, 37",
        "s_mov_b32 exec_hi, s8\nv_mov_b32 v6, 0\ns_mov_b32 exec_hi, -1",
        "s_set_gpr_idx_on s8, gpr_idx(DST)\nv_and_b32 v5, 0x21, v0\ns_set_gpr_idx_off",
    ],
)
def test_a_register_that_was_affine_is_tested_again_after_a_change(change):
    """The change is in a function that s11 hides, so the prediction stands."""
    kernel = kernel_of(
        f"""v_add_u32 v6, s9, v0
        s_cmp_eq_u32 s8, 0
        s_cbranch_scc1 2f
        s_getpc_b64 s[14:15]
    1:  s_add_u32 s14, s14, 3f - 1b
        s_add_u32 s14, s14, s11
        s_swappc_b64 s[14:15], s[14:15]
    2:  v_lshlrev_b32 v7, 2, v6
        global_load_dword v2, v7, s[6:7]{OUTPUTS}s_endpgm
    3:  {change}
        s_setpc_b64 s[14:15]"""
    )
    assert re.search(r"affine_guard\(\S+ v\[6\]", kernel.python())
    assert agree_compiled(kernel, None, 0, 3) and not agree_compiled(kernel, None, 1, 3)


# Each lane sums s8 + its number of bytes, from a place that the input gives.
WALK = f"""{INPUTS}v_and_b32 v6, s9, v2
    v_add_u32 v7, s8, v0
1:  global_load_ubyte v8, v6, s[6:7]
    v_add_u32 v6, 1, v6
    v_add_u32 v7, -1, v7
    s_waitcnt vmcnt(0)
    v_add_u32 v3, v3, v8
    v_cmpx_lt_i32 vcc, 0, v7
    s_cbranch_execnz 1b
    s_mov_b64 exec, -1
    s_memtime s[12:13]
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v4, s12
    v_mov_b32 v5, v6{OUTPUTS}"""


@pytest.mark.parametrize(
    ("length", "spread", "finishes"),
    [(0, 0xFF, True), (9000, 0xFFF, True), (16_384 - 127, 0, True), (16_384 - 126, 0, False)],
    ids=["short", "preempted", "to the last byte", "past the end"],
)
def test_lanes_that_walk_alone_keep_the_wavefronts_clock_and_faults(length, spread, finishes):
    kernel = kernel_of(WALK)
    assert "scalar_loop(" in kernel.python()
    assert (agree_compiled if finishes else agree)(kernel, None, length, spread) == finishes


@pytest.mark.parametrize(
    "active", [1, 1 << 63, 0x8000_0100_0001_0001, 0xFFFF << 9, 0x5555_5555_5555_5555, -1]
)
def test_a_long_block_runs_on_its_active_lanes_compacted(active):
    body = f"""{INPUTS}s_mov_b64 exec, s[8:9]
        s_barrier
        .rept 20
        v_mul_lo_u32 v2, v2, v3
        v_add_co_u32 v3, vcc, v3, v4
        v_addc_co_u32 v4, vcc, v4, v2, vcc
        .endr
        s_branch 2f
    2:  s_mov_b64 exec, -1
        v_cndmask_b32 v5, 0, v5, vcc{OUTPUTS}"""
    kernel = kernel_of(body)
    assert "Compacted(" in kernel.python()
    assert agree_compiled(kernel, None, active & 0xFFFFFFFF, active >> 32)


def test_compaction_keeps_to_its_mask_when_that_register_has_a_new_value():
    """The first loop is the last to use the mask itself, and EXEC is replaced before the second."""
    body = f"""{INPUTS}s_mov_b64 exec, s[8:9]
        s_barrier
        s_and_b64 s[20:21], exec, s[10:11]
        v_add_u32 v3, v3, v2
        v_readlane_b32 s12, v3, 0
        s_mov_b64 exec, s[20:21]
        .rept 30
        v_mad_u32_u24 v2, v2, v2, s12
        v_xor_b32 v2, 5, v2
        .endr
        s_lshl_b64 exec, 1, s12
        s_barrier
        v_mov_b32 v4, 0
        s_mov_b64 exec, -1{OUTPUTS}"""
    kernel = kernel_of(body)
    assert "Compacted(" in kernel.python()
    assert agree_compiled(kernel, None, 0xF0F, 0x11, 0xFF, 0xFF)


@pytest.mark.parametrize(("return_address", "is_proved"), [("", True), ("s_add_u32 s20, s20, s8", False)])
def test_liveness_sees_through_calls_only_where_their_targets_are_proved(return_address, is_proved):
    body = f"""{INPUTS}s_call_b64 s[20:21], 1f
        v_mov_b32 v9, 0
        v_add_u32 v3, v3, v9{OUTPUTS}s_endpgm
    1:  v_mul_lo_u32 v9, v2, v4
        v_xor_b32 v2, v2, v5
        {return_address}
        s_setpc_b64 s[20:21]"""
    kernel = kernel_of(body)
    assert agree_compiled(kernel, None, 0) and agree(kernel, None, 4)
    function = block_with("s_setpc", kernel)
    assert ("v[9][chunk] =" not in function) == is_proved


def test_a_long_kernel_is_analysed_in_parts(monkeypatch):
    monkeypatch.setattr(cfg, "_LIMITS", (10, 30))
    monkeypatch.setattr(cfg, "_LOOKAHEAD", 5)
    idiom = KINDS["calls"](0)
    kernel = idiom.kernel()
    for launch in idiom.launches(4):
        assert outcome(kernel, "jit", *launch) == outcome(kernel, "interpreter", *launch)


def test_wavefronts_at_an_edge_get_a_fallback_version(empty_cache, monkeypatch):
    monkeypatch.setattr(execution, "_REVIEW_WEIGHT", 1)
    sources, compiled = [], code_loader.compiled
    monkeypatch.setattr(code_loader, "compiled", lambda *given: sources.append(given[0]) or compiled(*given))
    kernel = kernel_of(
        f"""2: {BOUNDED_COPY} s_mov_b64 exec, -1
        s_add_u32 s13, s13, 1
        s_cmp_lt_u32 s13, 50000
        s_cbranch_scc1 2b"""
    )
    source = np.arange(ITEMS, dtype=np.uint32) + 7
    for _ in range(10):
        out, _ = outcome(kernel, "jit", source, (0, 40), 64)
        assert out[:256:4] == [item + 7 if item < 40 else 4 * item for item in range(64)]
    assert ["affine_guard(" in source for source in sources] == [True, False]


@pytest.mark.parametrize("active", [-1, 0x8000_FF00_0001_0F01])
def test_a_long_chain_of_results_runs_in_wide_chunks(active):
    body = f"""v_lshlrev_b32 v6, 2, v0
        s_and_b64 exec, exec, s[8:9]
        global_load_dword v2, v6, s[6:7]
        global_load_dword v3, v6, s[6:7] offset:512
        s_waitcnt vmcnt(0)
        .rept 30
        v_mul_lo_u32 v2, v2, v3
        v_add_u32 v3, v3, v2
        v_cmp_lt_u32 vcc, v2, v3
        v_cndmask_b32 v2, v2, v0, vcc
        .endr
        s_barrier
        v_mov_b32 v4, vcc_lo
        v_mov_b32 v5, vcc_hi
        s_mov_b64 exec, -1{OUTPUTS}"""
    kernel = kernel_of(body)
    assert agree_compiled(kernel, None, active & 0xFFFFFFFF, active >> 32)
    assert active != -1 or "wide=True" in kernel.python()


def test_only_active_lanes_must_be_within_scratch():
    """The lanes of the mask pass their numbers through scratch, at one offset."""
    code = """v_lshlrev_b32 v1, 2, v0
        s_mov_b64 exec, s[10:11]
        v_mov_b32 v2, s8
        buffer_store_dword v0, v2, s[0:3], 0 offen
        buffer_load_dword v3, v2, s[0:3], 0 offen
        s_waitcnt vmcnt(0)
        global_store_dword v1, v3, s[4:5]
        s_endpgm"""
    kernel = load(code, "gfx900", user_sgprs=["scratch_descriptor", "arguments:8"], scratch_bytes=16)
    source = np.arange(4, dtype=np.uint32)
    for offset, mask in itertools.product((0, 12, 16, 1 << 20, -4, -1), (-1, 0xF0F0 << 24, 0)):
        finishes = agree(kernel, source, offset, 0, mask, mask >> 32, items=64)
        assert finishes or (mask and offset not in (0, 12))
        assert not (finishes and mask and offset in (16, 1 << 20))
    assert "strided_store(" in kernel.python()


@pytest.mark.parametrize("operand", ["s8", "v3"])
def test_the_greatest_word_is_not_below_itself(operand):
    kernel = kernel_of(f"""v_mov_b32 v3, s8
        s_barrier
        v_cmp_lt_u32 s[12:13], {operand}, -1
        v_cndmask_b32 v2, 5, 6, s[12:13]{OUTPUTS}""")
    for word, expected in ((7, 6), (2**32 - 1, 5), (2**32 - 2, 6)):
        out, _ = outcome(kernel, "jit", np.zeros(1, np.uint32), (word,), 64)
        assert out[:256:4] == [expected] * 64
