"""Barriers and semaphores across workgroups. The expected values follow from the rules in docs/sharing.md."""

import threading

import numpy as np
import pytest

import fastgcn
from tests.scheduler.programs import ENGINES, THREADS, needs_assembler, run

pytestmark = needs_assembler

# In each of s5 rounds, all take a ticket, meet, and add up how many tickets had been taken by then.
ROUNDS = """
    only 0, armed
    gws init, 1, s4
armed:
    sleep 1
    s_mov_b32 s9, 0
again:
    ticket s10
    gws barrier, 1, s4
    v_mov_b32 v2, 0
    ds_read_b32 v2, v2 gds
    s_waitcnt lgkmcnt(0)
    v_readfirstlane_b32 s10, v2
    s_add_u32 s9, s9, s10
    gws barrier, 1, s4
    s_sub_u32 s5, s5, 1
    s_cmp_eq_u32 s5, 0
    s_cbranch_scc0 again
    output s9
"""
ARM = "gws init, 3, s4"
MEET = "gws barrier, 3, s4\n output 1"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("threads", THREADS)
@pytest.mark.parametrize(("groups", "group_size"), [(2, 64), (1280, 64), (320, 256), (7, 130)])
def test_a_barrier_holds_every_wavefront_in_every_round(groups, group_size, threads, engine):
    waves = groups * -(-group_size // 64)
    seen = run(ROUNDS, groups, waves - 1, 5, group_size=group_size, threads=threads, engine=engine)
    assert (seen == waves * (1 + 2 + 3 + 4 + 5)).all()


@pytest.mark.parametrize(
    ("name", "target", "waves"),
    [
        ("tahiti", "gfx600", 32 * 40),
        ("hawaii", "gfx701", 44 * 40),
        ("fiji", "gfx803", 64 * 40),
        ("polaris10", "gfx803", 36 * 40),
        ("vega10", "gfx900", 64 * 40),
        ("vega20", "gfx906", 60 * 40),
    ],
)
def test_a_barrier_spans_as_many_wavefronts_as_the_device_holds(name, target, waves):
    assert (run(ROUNDS, waves, waves - 1, 1, target=target, device=fastgcn.Device(name)) == waves).all()
    with pytest.raises(fastgcn.Deadlock, match=f"does not fit on {name}"):
        run(ROUNDS, waves + 1, waves, 1, target=target, device=fastgcn.Device(name))


@pytest.mark.parametrize("threads", THREADS)
def test_one_wavefront_can_arrive_for_its_group(threads):
    """As ROCm's grid sync does, between two `s_barrier`."""
    body = """
        only 0, armed
        gws init, 0, s4
    armed:
        sleep 1
        ticket s9
        s_barrier
        s_cmp_eq_u32 s8, 0
        s_cbranch_scc0 met
        gws barrier, 0, s4
    met:
        s_barrier
        v_mov_b32 v2, 0
        ds_read_b32 v2, v2 gds
        s_waitcnt lgkmcnt(0)
        output v2
    """
    assert (run(body, 50, 49, group_size=256, threads=threads) == 200).all()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("threads", THREADS)
@pytest.mark.parametrize("arms", [0, 39])
def test_a_long_sleep_orders_an_init(arms, threads, engine):
    """The wavefront that arms takes far longer on the host, and fewer cycles."""
    body = """
        only s5, sleeper
        s_mov_b32 s9, 30000
    busy:
        s_sub_u32 s9, s9, 1
        s_cmp_eq_u32 s9, 0
        s_cbranch_scc0 busy
        gws init, 1, s4
        s_branch meet
    sleeper:
        sleep 50
    meet:
        ticket s9
        gws barrier, 1, 0
        ticket s9
        output s9
    """
    assert sorted(run(body, 40, 39, arms, threads=threads, engine=engine)[:, 0]) == list(range(40, 80))


@pytest.mark.parametrize("threads", THREADS)
def test_an_init_that_comes_too_late_always_does(threads):
    body = "only 0, meet\n sleep 2\n gws init, 1, 2\n meet: gws barrier, 1, 0"
    with pytest.raises(fastgcn.Deadlock, match="expected 3 wavefronts, 1 arrived; it has let 2 through"):
        run(body, 3, threads=threads)


def test_only_the_last_arrival_arms_the_next_round():
    """Wavefront 1 comes last, with 0, so that afterwards one wavefront passes alone."""
    body = """
        only 0, late
        gws init, 1, 1
        gws barrier, 1, 9
        gws barrier, 1, 0
        output 1
        s_endpgm
    late:
        sleep 1
        gws barrier, 1, s4
    """
    assert run(body, 2, 0)[0, 0] == 1
    with pytest.raises(fastgcn.Deadlock, match="expected 5 wavefronts, 1 arrived"):
        run(body, 2, 4)


def test_an_init_frees_those_who_wait_for_the_flag_to_change():
    body = """
        only 0, second
        gws barrier, 1, 5
        gws barrier, 1, 5
        output 1
        s_endpgm
    second:
        sleep 1
        gws init, 1, 5
    """
    assert run(body, 2)[0, 0] == 1


def test_one_launch_arms_the_next():
    device = fastgcn.Device("tahiti")
    run(ARM, 1, 5, device=device)
    assert run(MEET, 6, 3, device=device).all()
    with pytest.raises(fastgcn.Deadlock, match="expected 4 wavefronts, 2 arrived"):
        run(MEET, 2, device=device)


def test_a_semaphore_keeps_its_count_between_launches():
    device = fastgcn.Device("tahiti")
    run("gws sema_v, 9", 5, device=device)
    run("gws sema_p, 9", 3, device=device)
    with pytest.raises(fastgcn.Deadlock, match=r"expected 3 signal\(s\), 2 arrived"):
        run("gws sema_p, 9", 3, device=device)


def test_without_a_device_resources_are_clean():
    run(ARM, 1, 5)
    assert run(MEET, 1).all()


@pytest.mark.parametrize(
    ("base", "m0", "offset", "resource"),
    [(0, 0xFFFF, 1, 1), (0, -1, 2, 1), (0, 5 << 16, 3, 8), (10, 0, 1, 11), (60, 2 << 16, 7, 5)],
)
def test_the_resource_is_base_plus_m0_plus_offset(base, m0, offset, resource):
    device = fastgcn.Device("tahiti", gws_base=base)
    with pytest.raises(fastgcn.Deadlock, match=rf"GWS resource {resource}\b"):
        run(f"s_mov_b32 m0, s4\n gws sema_p, {offset}", 1, m0, device=device)


@pytest.mark.parametrize("base", [-1, 64, 1.0, "1", None])
def test_a_bad_base_is_refused(base):
    with pytest.raises(fastgcn.ArgumentError, match="gws_base must be from 0 to 63"):
        fastgcn.Device("tahiti", gws_base=base)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("threads", THREADS)
def test_a_semaphore_is_a_lock_for_a_grid_larger_than_the_device(threads, engine):
    """Groups come to it in an order of their own, which is the same on any number of threads."""
    body = """
        only 0, armed
        gws init, 2, 1
    armed:
        s_mul_i32 s9, s6, 37
        s_and_b32 s9, s9, 15
    dawdle:
        s_sleep 9
        s_sub_u32 s9, s9, 1
        s_cbranch_scc0 dawdle
        gws sema_p, 2
        buffer_load_dword v2, off, s[0:3], 0 glc
        s_waitcnt vmcnt(0)
        v_mad_u32_u24 v2, v2, 1, 1
        output v2
        buffer_store_dword v2, off, s[0:3], 0
        s_waitcnt vmcnt(0)
        gws sema_v, 2
    """
    setup = {"vgprs": 256}.items()
    places = run(body, 500, setup=setup, threads=threads, engine=engine)[:, 1]
    assert sorted(places) == list(range(1, 501))
    # 128 fit. Of those, the groups that sleep least come first, in launch order. But the init holds
    # group 0 up for 256 cycles, which is less than one sleep.
    arrivals = sorted(range(128), key=lambda group: group * 37 % 16 * 9 * 64 + (256 if group == 0 else 0))
    order = list(np.argsort(places))
    assert [group for group in order if group < 128] == arrivals
    # The others start as slots come free, so they can get ahead of those that still sleep.
    assert all(places[group] > group - 127 for group in range(128, 500))
    assert order.index(128) < order.index(arrivals[-1])
    assert (places == run(body, 500, setup=setup, threads=1)[:, 1]).all()


@pytest.mark.parametrize("group_size", [64, 192])
def test_every_wavefronts_clock_is_the_same_on_any_number_of_threads(group_size):
    """Work of uneven length, a semaphore of five and `s_barrier`, in a grid that does not fit."""
    body = """
        only 0, again
        gws init, 2, 5
    again:
        s_add_u32 s9, s7, s4
        s_mul_i32 s9, s9, 1237
        s_and_b32 s9, s9, 511
        gws sema_p, 2
    busy:
        s_sub_u32 s9, s9, 1
        s_cbranch_scc0 busy
        gws sema_v, 2
        s_barrier
        s_sub_u32 s4, s4, 1
        s_cbranch_scc0 again
        s_memtime s[10:11]
        s_waitcnt lgkmcnt(0)
        output s10
    """
    options = {"group_size": group_size, "setup": {"vgprs": 256}.items()}
    clocks = {run(body, 300, 3, threads=threads, **options).tobytes() for threads in (1, 2, 3, 5, 8)}
    assert len(clocks) == 1


@pytest.mark.parametrize("threads", THREADS)
def test_a_fault_while_others_wait_leaves_the_barrier_armed(threads):
    device = fastgcn.Device("tahiti")
    run(ARM, 1, 9, device=device)
    with pytest.raises(fastgcn.Error, match="s_trap"):
        run(
            f"only 9, meet\n gws sema_v, 0\n sleep 2\n s_trap 2\n meet: {MEET}",
            10,
            device=device,
            threads=threads,
        )
    with pytest.raises(fastgcn.Deadlock, match="expected 10 wavefronts, 9 arrived"):
        run(MEET, 9, device=device, threads=threads)


@pytest.mark.parametrize("threads", THREADS)
@pytest.mark.parametrize("group_size", [64, 128])
def test_a_spinning_wavefront_does_not_hold_up_requests(group_size, threads):
    body = """
        only 0, other
    spin:
        buffer_load_dword v2, off, s[0:3], 0 offset:256 glc
        s_waitcnt vmcnt(0)
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz spin
        output v2
        s_endpgm
    other:
        sleep 30
        gws sema_v, 0
        gws sema_p, 0
        output 7
    """
    assert (run(body, 128 // group_size, group_size=group_size, threads=threads) == 7).all()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("target", ["gfx600", "gfx803"])
def test_llvms_retry_loop_runs_once(target, engine):
    body = """
        s_setreg_imm32_b32 hwreg(HW_REG_TRAPSTS, 8, 1), 1
    retry:
        s_setreg_imm32_b32 hwreg(HW_REG_TRAPSTS, 8, 1), 0
        s_add_u32 s4, s4, 1
        gws barrier, 0, 0
        s_getreg_b32 s9, hwreg(HW_REG_TRAPSTS, 8, 1)
        s_cmp_lg_u32 s9, 0
        s_cbranch_scc1 retry
        output s4
    """
    assert (run(body, 2, target=target, engine=engine) == 1).all()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_called_function_can_use_gws(engine):
    body = """
        s_getpc_b64 s[10:11]
    here:
        s_add_u32 s10, s10, function - here
        s_addc_u32 s11, s11, 0
        s_swappc_b64 s[10:11], s[10:11]
        s_endpgm
    function:
        gws sema_p, 4
        s_setpc_b64 s[10:11]
    """
    with pytest.raises(fastgcn.Deadlock, match="GWS resource 4"):
        run(body, 2, engine=engine)


def test_concurrent_launches_on_one_device_lose_no_signal():
    body = "again: gws sema_v, 5\n s_sub_u32 s4, s4, 1\n s_cbranch_scc0 again"
    device = fastgcn.Device("tahiti")
    callers = [
        threading.Thread(target=run, args=(body, 20, 999), kwargs={"device": device}) for _ in range(4)
    ]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    with pytest.raises(fastgcn.Deadlock, match=r"expected 80,001 signal\(s\), 80,000 arrived"):
        run("again: gws sema_p, 5\n s_branch again", 1, device=device)


def test_gws_without_the_gds_bit_is_refused():
    with pytest.raises(fastgcn.UnsupportedInstruction):
        run(".long 0xD8740001, 0", 1)
