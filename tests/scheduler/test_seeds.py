import numpy as np
import pytest

import fastgcn
from tests.scheduler.programs import ENGINES, needs_assembler, run

pytestmark = needs_assembler

LDS = {"lds_bytes": 256}.items()
# All lanes write their id to the same two dwords. Lanes 0 and 1 then output those.
CLASH = """
    s_mov_b32 m0, 0xffff
    v_mov_b32 v2, v0
    v_mov_b32 v3, v0
    v_mov_b32 v4, 0
    v_mov_b32 v5, 0
    s_mov_b32 exec_hi, 0xffff
    {write}
    s_waitcnt vmcnt(0) lgkmcnt(0)
    v_lshlrev_b32 v4, 2, v0
    ds_read_b32 v2, v4 {space}
    s_waitcnt lgkmcnt(0)
    output v2
"""
WRITES = {
    "lds": CLASH.format(write="ds_write_b64 v4, v[2:3]", space=""),
    "gds": CLASH.format(write="ds_write_b64 v4, v[2:3] gds", space="gds"),
    "exchange": CLASH.format(write="ds_wrxchg2_rtn_b32 v[2:3], v4, v2, v3 offset1:1", space=""),
    "bytes": CLASH.format(write="ds_write_b8 v4, v2\n ds_write_b16 v4, v2 offset:4", space=""),
    "flat": CLASH.format(
        write="s_mov_b64 s[10:11], src_shared_base\n v_mov_b32 v5, s11\n flat_store_dwordx2 v[4:5], v[2:3]",
        space="",
    ),
}
TICKETS = "ticket s9\n output s9"


def winners(write, **options):
    return tuple(run(WRITES[write], 1, target="gfx900", setup=LDS, **options)[0, :3])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("write", WRITES)
def test_the_highest_active_lane_wins_without_a_seed(write, engine):
    assert winners(write, engine=engine) == (47, 47, 0)


@pytest.mark.parametrize("write", WRITES)
def test_with_seeds_any_active_lane_wins_dword_by_dword(write):
    first, second, untouched = zip(*(winners(write, seed=seed) for seed in range(500)), strict=True)
    assert set(first) == set(second) == set(range(48))
    assert set(untouched) == {0}
    assert sum(a == b for a, b in zip(first, second, strict=True)) < 30  # about 500 / 48


@pytest.mark.parametrize("write", ["lds", "gds", "flat"])
def test_a_seed_picks_the_same_lanes_in_both_engines(write):
    for seed in range(5):
        assert winners(write, seed=seed, engine="jit") == winners(write, seed=seed)


def test_a_seed_shuffles_the_wavefronts_of_a_group():
    orders = {tuple(run(TICKETS, 1, group_size=256, seed=seed)[0, ::64]) for seed in range(300)}
    assert len(orders) == 24
    assert all(sorted(order) == [0, 1, 2, 3] for order in orders)


@pytest.mark.parametrize("groups", [2, 50, 3000])
def test_a_seed_shuffles_the_groups_that_fit_together(groups):
    orders = [run(TICKETS, groups, seed=seed)[:, 0] for seed in range(8)]
    assert len({order.tobytes() for order in orders}) == (2 if groups == 2 else 8)
    for order in orders:
        assert sorted(order) == list(range(groups))
        assert (order // 1280 == np.arange(groups) // 1280).all()


@pytest.mark.parametrize("start", ["", "gws sema_v, 0\n gws sema_p, 0\n"])
def test_a_seed_replays_whatever_the_engine_and_threads(start):
    body = (
        start
        + "s_mov_b32 s4, 200\n again: ticket s9\n s_sub_u32 s4, s4, 1\n s_cbranch_scc0 again\n output s9"
    )
    outputs = {
        run(body, 30, group_size=128, seed=7, engine=engine, threads=threads).tobytes()
        for engine in (*ENGINES, "auto")
        for threads in (None, 1, 4)
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("seed", [-1, 1.5, "1"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(fastgcn.ArgumentError, match="seed must be"):
        run(TICKETS, 1, seed=seed)
