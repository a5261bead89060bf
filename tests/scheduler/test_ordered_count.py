import numpy as np
import pytest

import fastgcn
from tests.scheduler.programs import ENGINES, THREADS, needs_assembler, run

pytestmark = needs_assembler

RELEASE, DONE, SWAP = 1 << 8, 2 << 8, 16 << 8
# Later wavefronts tend to come first. Each has its number plus one in v2.
SCRAMBLE = """
    s_andn2_b32 s9, 7, s7
dawdle:
    s_sleep 20
    s_sub_u32 s9, s9, 1
    s_cbranch_scc0 dawdle
    s_add_u32 s9, s7, 1
    v_mov_b32 v2, s9
    s_or_b32 m0, s7, 0x400000
"""


def count(offset, result="v3"):
    return f"ds_ordered_count {result}, v2 offset:{offset} gds\n s_waitcnt lgkmcnt(0)\n"


def sums_before(values):
    return np.cumsum(values) - values


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("threads", THREADS)
@pytest.mark.parametrize(("groups", "group_size"), [(3000, 64), (400, 256)])
def test_wavefronts_are_served_in_launch_order(groups, group_size, threads, engine):
    device, body = fastgcn.Device("tahiti"), SCRAMBLE + count(4 | RELEASE | DONE) + "output v3"
    old = run(body, groups, group_size=group_size, device=device, threads=threads, engine=engine)
    values = np.arange(1, old.size // 64 + 1)
    assert (sums_before(values) == old.reshape(-1, 64).T).all()
    assert device.gds.view(np.uint32)[0x44 // 4] == values.sum()


def test_a_wavefront_keeps_its_turn_until_it_releases():
    old = run(SCRAMBLE + count(0) + "sleep 3\n" + count(RELEASE) + "output v3", 20)[:, 0]
    values = np.arange(1, 21)
    assert (old == 2 * sums_before(values) + values).all()


def test_each_counter_has_its_own_turns():
    """Wavefront 0 still holds counter 1 while it waits for wavefront 1 to get past counter 0."""
    meet = "s_mov_b32 s10, m0\n s_mov_b32 m0, 0\n only 0, give\n gws sema_p, 0\n give: gws sema_v, 0\n"
    body = SCRAMBLE + count(RELEASE) + meet + "s_mov_b32 m0, s10\n" + count(4 | SWAP | RELEASE | DONE)
    assert list(run(body + "output v3", 4)[:, 0]) == [0, 1, 2, 3]


def test_a_wavefront_that_ends_gives_up_its_turn():
    body = SCRAMBLE + "s_bitcmp1_b32 s7, 0\n s_cbranch_scc0 end\n" + count(RELEASE) + "output v3\n end:"
    assert (run(body, 2000)[1::2, 0] == sums_before(np.arange(2, 2001, 2))).all()


def test_a_count_after_done_is_still_served():
    """Wavefront 0 holds counter 1 until long after wavefront 1 is done, and has asked for it all the same."""
    body = SCRAMBLE + count(RELEASE) + "only 0, second\n sleep 3\n s_endpgm\n second:"
    assert run(body + count(DONE) + count(4) + "output 1", 2)[1, 0] == 1


def test_a_counter_beyond_gds_reads_zero():
    device = fastgcn.Device("mi100")
    body = f"v_mov_b32 v2, 1\n s_mov_b32 m0, {device.gds.size << 16}\n" + count(RELEASE) + "output v3"
    assert not run(body, 3, target="gfx908", device=device).any()


def test_a_seed_keeps_the_order():
    old = run(SCRAMBLE + count(RELEASE | DONE) + "output v3", 3000, seed=1)
    assert (old[:, 0] == sums_before(np.arange(1, 3001))).all()


def test_ring_buffer_operations_are_refused():
    with pytest.raises(fastgcn.UnsupportedInstruction, match="only add and exchange"):
        run(count(3 * SWAP), 1)


def test_a_turn_that_never_comes_is_a_deadlock():
    body = "only 0, later\n gws sema_p, 0\n later:" + count(8 | RELEASE)
    with pytest.raises(fastgcn.Deadlock, match="ordered counter 2, which wavefront 0 of workgroup number 0"):
        run(body, 3)
