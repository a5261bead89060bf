"""Loops that stay inside their block, read ahead along rows, or take a few lanes one at a time."""

import numpy as np
import pytest

import fastgcn
from tests.jit.comparing import (
    ITEMS,
    OUTPUTS,
    PROLOGUE,
    agree,
    agree_compiled,
    block_with,
    kernel_of,
    launch,
    pointer,
)
from tests.loaders.samples import needs_assembler
from tests.semantics.harness import load

pytestmark = needs_assembler

COUNT_PASSES = """
    s_add_u32 s12, s12, 1
    s_cmp_lt_u32 s12, s8
    s_cbranch_scc1 1b"""
# Each lane sums s8 words of the input, from s9 times its number on, and s10 apart.
SUM_BY_INDEX = f"""
    v_mul_lo_u32 v6, v0, s9
1:  {pointer(6, 2, True)}
    global_load_dword v3, v[8:9], off
    v_add_u32 v6, s10, v6
    s_waitcnt vmcnt(0)
    v_add_u32 v2, v2, v3{COUNT_PASSES}
    v_mov_b32 v3, v6{OUTPUTS}"""
# The same along a row, with each sum so far stored in the input, s10 bytes in.
SUM_ALONG_A_ROW = f"""
    v_mul_lo_u32 v6, v0, s9
    {pointer(6, 2, False)}
    v_lshl_add_u32 v7, v0, 2, s10
1:  global_load_dword v3, v[8:9], off
    v_add_co_u32 v8, vcc, 4, v8
    v_addc_co_u32 v9, vcc, 0, v9, vcc
    s_waitcnt vmcnt(0)
    v_add_u32 v2, v2, v3
    global_store_dword v7, v2, s[6:7]{COUNT_PASSES}{OUTPUTS}"""


def passes_of(kernel):
    return block_with("in passes(", kernel).partition("in passes(")[2].partition("until(")[0]


@pytest.mark.parametrize(("passes", "step"), [(1, 128), (20, 128), (3000, 1), (20, 0)])
def test_an_index_that_advances_is_tested_once_and_written_back(passes, step):
    kernel = kernel_of(SUM_BY_INDEX.replace("v_mul_lo_u32 v6, v0, s9", "v_mov_b32 v6, v0"))
    assert "affine_guard(" not in passes_of(kernel) and "v[6][chunk] =" not in passes_of(kernel)
    source = np.arange(4096, dtype=np.uint32) ** 2
    out, stats = launch(kernel, "jit", source, (passes, 1, step), ITEMS)
    indices = np.arange(ITEMS)[:, None] + step * np.arange(passes + 1)
    assert out[: 4 * ITEMS : 4].tolist() == source[indices[:, :-1]].sum(1, np.uint32).tolist()
    assert out[1 : 4 * ITEMS : 4].tolist() == indices[:, -1].tolist()
    assert stats.deoptimisations == 0


@pytest.mark.parametrize("step", [128, -1, 2**31 - 1])
def test_a_later_pass_that_leaves_the_buffer_faults_as_in_the_interpreter(step):
    assert not agree(kernel_of(SUM_BY_INDEX), None, 33, 1, step)


@pytest.mark.parametrize(
    ("length", "stored_at"),
    [(30, 30 * ITEMS), (7, 2000), (30, 40), (30, 30 * 64 - 5)],
    ids=["after the rows", "short rows", "within the rows", "across two wavefronts"],
)
def test_reading_ahead_sees_the_loops_own_stores(length, stored_at):
    kernel = kernel_of(SUM_ALONG_A_ROW)
    assert "buffered_load(" in passes_of(kernel)
    source = np.arange(31 * ITEMS, dtype=np.uint32) * 3
    expected, sums = source.copy(), np.zeros(ITEMS, np.uint32)
    for lanes in np.arange(ITEMS).reshape(-1, 64):
        for column in range(length):
            sums[lanes] += expected[lanes * length + column]
            expected[stored_at + lanes] = sums[lanes]
    out, stats = launch(kernel, "jit", source, (length, length, 4 * stored_at), ITEMS)
    assert out[: 4 * ITEMS : 4].tolist() == sums.tolist() and source.tolist() == expected.tolist()
    assert stats.deoptimisations == 0


def test_a_load_that_stays_in_place_for_a_pass_sees_the_store_between():
    """It reads words 0, 0, 2 and 2 of its row, and stores each sum so far in word 0."""
    kernel = kernel_of(f"""v_lshlrev_b32 v6, 6, v0
    1:  s_and_b32 s14, s13, -8
        v_add_u32 v7, s14, v6
        global_load_dword v3, v7, s[6:7]
        s_add_u32 s13, s13, 4
        s_waitcnt vmcnt(0)
        v_add3_u32 v2, v2, v3, 1
        global_store_dword v6, v2, s[6:7]{COUNT_PASSES}{OUTPUTS}""")
    assert "buffered_load(" in passes_of(kernel)
    rows = np.arange(16 * ITEMS, dtype=np.uint32).reshape(ITEMS, 16)
    out, _ = launch(kernel, "jit", rows.copy(), (4,), ITEMS)
    assert out[: 4 * ITEMS : 4].tolist() == (2 * rows[:, 0] + 2 * rows[:, 2] + 5).tolist()


def test_reading_ahead_stops_at_the_end_of_the_buffer():
    kernel, source = kernel_of(SUM_ALONG_A_ROW), np.zeros(32 * ITEMS, np.uint32)
    assert agree_compiled(kernel, source, 32, 32)
    with pytest.raises(fastgcn.MemoryFault, match="global_load_dword"):
        launch(kernel, "jit", source, (33, 32), ITEMS)


def test_a_load_that_must_see_other_threads_reads_no_further_ahead():
    assert "buffered_load(" not in kernel_of(SUM_ALONG_A_ROW.replace(", off", ", off glc")).python()


def test_a_sum_keeps_its_nan_through_the_loop():
    kernel = kernel_of(f"""v_mov_b32 v2, 0xffa12345
        v_lshlrev_b32 v6, 2, v0
    1:  global_load_dword v7, v6, s[6:7]
        v_add_u32 v6, 4, v6
        s_waitcnt vmcnt(0)
        v_add_f32 v2, v2, v7{COUNT_PASSES}{OUTPUTS}""")
    assert "fadd(" in passes_of(kernel)
    out, _ = launch(kernel, "jit", np.zeros(4096, np.uint32), (3,), ITEMS)
    assert set(out[: 4 * ITEMS : 4]) == {0xFFE12345}


@pytest.mark.parametrize(
    ("addend", "expected"),
    [
        ("v_mfma_f32_16x16x4f32 v[8:11], v6, v6, 0", 4 * 2 * 2 + 4 * 3 * 2),
        (
            "s_load_dwordx4 s[16:19], s[6:7], 0\n.irp n, 0, 1, 2, 3\nv_mov_b32 v[8+\\n], s[16+\\n]\n.endr",
            3 + 4 * 3 * 2,
        ),
    ],
    ids=["made ahead of the loop", "loaded as scalars"],
)
def test_a_matrix_product_overwrites_only_an_addend_that_is_spent(addend, expected):
    code = f"""{PROLOGUE}
    1:  global_load_dword v7, v1, s[6:7]
        v_mov_b32 v6, 2.0
        {addend}
        s_waitcnt 0
        v_mfma_f32_16x16x4f32 v[2:5], v7, v6, v[8:11]{COUNT_PASSES}{OUTPUTS}s_endpgm"""
    out, _ = launch(load(code, "gfx90a", vgprs=16), "jit", np.full(1024, 3, np.float32), (3,), ITEMS)
    assert set(out[: 4 * ITEMS].view(np.float32)) == {expected}


@pytest.mark.parametrize("active", [1, 1 << 63, 0x8000_0100_0001_0001, 0xFFFF << 16, 0x5555 << 40, -1])
def test_a_few_lanes_follow_their_chains_one_at_a_time(active):
    """Each follows links through the input, and notes in the output who came by."""
    kernel = kernel_of(f"""v_lshlrev_b32 v2, 2, v0
        s_mov_b64 exec, s[10:11]
    1:  global_load_dword v2, v2, s[6:7]
        s_waitcnt vmcnt(0)
        global_store_dword v2, v0, s[4:5]
        v_cmp_gt_u32 vcc, 0x800, v2
        s_xor_b64 s[14:15], s[14:15], vcc{COUNT_PASSES}
        v_mov_b32 v3, s14
        global_store_dword v1, v3, s[4:5] offset:4092""")
    assert "Sparse(" in kernel.python()
    links = np.random.default_rng(0).integers(0, 1000, 1000, np.uint32)
    lanes = np.array([lane for lane in range(64) if active >> lane & 1])
    expected, places, flips = np.arange(4096), lanes, 0
    for _ in range(5):
        places = links[places]
        expected[places] = lanes
        flips ^= sum(1 << int(lane) for lane in lanes[places < 512])
    expected[1023 + 4 * lanes] = flips & 0xFFFFFFFF
    out, _ = launch(kernel, "jit", 4 * links, (5, 0, active & 0xFFFFFFFF, active >> 32), 64)
    assert out.tolist() == expected.tolist()


@pytest.mark.parametrize("active", [1, 0x8000_0100_0001_0001])
def test_lanes_that_one_loop_skips_stay_idle_in_the_next(active):
    """A gather's loop hands a mask and a count to a store's. Only the first of three passes has all lanes."""
    kernel = kernel_of(f"""v_lshlrev_b32 v2, 2, v0
    1:  global_load_dword v4, v2, s[6:7]
        s_waitcnt vmcnt(0)
        global_load_dword v4, v4, s[6:7]
        v_mov_b32 v5, v3
        v_add_u32 v3, 1, v3
        s_waitcnt vmcnt(0)
        v_cmpx_eq_u32 vcc, 0, v4
        global_store_dword v2, v5, s[4:5]
        s_mov_b64 exec, -1
        s_barrier
        v_add_u32 v3, 16, v3
        s_mov_b64 exec, s[10:11]{COUNT_PASSES}
        s_mov_b64 exec, -1
        global_store_dword v2, v3, s[4:5] offset:256""")
    assert "Sparse(" in kernel.python()
    out, _ = launch(kernel, "jit", np.zeros(64, np.uint32), (3, 0, active & 0xFFFFFFFF, active >> 32), 64)
    passes = [3 if active >> lane & 1 else 1 for lane in range(64)]
    assert out[:128].tolist() == [17 * (count - 1) for count in passes] + [48 + count for count in passes]
