import pytest

import fastgcn
from tests.scheduler.programs import ENGINES, THREADS, needs_assembler, run

pytestmark = needs_assembler

MEET = "only 0, armed\n gws init, 6, s4\n armed: sleep 1\n gws barrier, 6, s4\n output 1"


def report(error, *args, **options):
    with pytest.raises(error) as failure:
        run(*args, **options)
    return str(failure.value)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("threads", THREADS)
def test_it_says_who_waits_where_and_for_what(threads, engine):
    text = report(fastgcn.Deadlock, MEET, 5, 7, threads=threads, engine=engine, timeout=None)
    assert "5 wavefront(s) waiting at `ds_gws_barrier v6 offset:6 gds` (offset 0x" in text
    assert "on GWS resource 6, a barrier: expected 8 wavefronts, 5 arrived" in text
    assert "workgroup (0, 0, 0), wavefront 0; workgroup (1, 0, 0), wavefront 0;" in text
    assert "fit" not in text


def test_it_points_out_a_count_that_is_one_too_many():
    assert "minus one" in report(fastgcn.Deadlock, MEET, 5, 5)


@pytest.mark.parametrize(
    ("setup", "resident", "why"),
    [
        ({}, 1280, "limited by wavefront slots"),
        ({"vgprs": 256}, 128, "holds 4, limited by VGPRs: a wavefront takes 256 of a SIMD's 256"),
        ({"sgprs": 104}, 512, "holds 16, limited by SGPRs: a wavefront takes 104 of a SIMD's 512"),
        ({"lds_bytes": 20000}, 96, "holds 3, limited by LDS: a workgroup takes 20,224"),
    ],
)
def test_it_says_why_the_grid_does_not_fit(setup, resident, why):
    assert run(MEET, resident, resident - 1, setup=setup.items()).all()
    text = report(fastgcn.Deadlock, MEET, 1500, 1499, setup=setup.items())
    assert f"expected 1,500 wavefronts, {resident:,} arrived" in text
    assert (
        f"the grid does not fit on tahiti: it has 1,500 workgroups (1,500 wavefronts), and only {resident:,}"
        in text
    )
    assert why in text


def test_it_lists_semaphores_and_group_barriers():
    body = "s_cmp_eq_u32 s8, 0\n s_cbranch_scc0 rest\n gws sema_p, 2\n rest: s_barrier"
    text = report(fastgcn.Deadlock, body, 2, group_size=256)
    assert "2 wavefront(s) waiting at `ds_gws_sema_p offset:2 gds`" in text
    assert "resource 2, a semaphore at 0: expected 2 signal(s), 0 arrived" in text
    assert "6 wavefront(s) waiting at the barrier" in text


@pytest.mark.parametrize("threads", THREADS)
def test_the_device_is_usable_afterwards_and_still_armed(threads):
    device, meet = fastgcn.Device("tahiti"), "gws barrier, 6, s4\n output 1"
    report(fastgcn.Deadlock, MEET, 5, 7, device=device, threads=threads)
    assert "expected 8 wavefronts, 7 arrived" in report(fastgcn.Deadlock, meet, 7, device=device)
    assert run(meet, 8, device=device, threads=threads).all()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("threads", [1, 2])
def test_a_timeout_says_where_wavefronts_spin_and_wait(threads, engine):
    body = "only 2, wait\n spin: s_xor_b32 s9, s9, 1\n s_branch spin\n wait: gws sema_p, 1"
    text = report(fastgcn.Timeout, body, 4, threads=threads, engine=engine, timeout=0.3)
    assert "1 wavefront(s) running at `s_xor_b32 s9, s9, 1`" in text
    assert "workgroup (2, 0, 0), wavefront 0" in text
    assert "3 wavefront(s) waiting at `ds_gws_sema_p offset:1 gds`" in text


def test_a_timeout_says_when_spinners_keep_other_groups_out():
    body = "spin: s_sleep 1\n s_branch spin"
    text = report(fastgcn.Timeout, body, 200, setup={"vgprs": 256}.items(), timeout=0.3)
    assert "128 wavefront(s) running at `s_sleep 1`" in text
    assert "72 cannot start until others end" in text


def test_endless_requests_time_out():
    text = report(fastgcn.Timeout, "again: gws sema_v, 0\n s_branch again", 3, timeout=0.1)
    assert "0 of 3 workgroups finished" in text
