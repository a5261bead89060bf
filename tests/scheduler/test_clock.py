"""`s_memtime`, and LDS-direct operands."""

import pytest

from tests.scheduler.programs import ENGINES, needs_assembler, run

pytestmark = [needs_assembler, pytest.mark.parametrize("engine", ENGINES)]


def cycles(code, engine, **options):
    body = f"""
        s_mov_b32 m0, 0x20000
        s_memtime s[10:11]
        {code}
        s_memtime s[12:13]
        s_waitcnt lgkmcnt(0)
        s_sub_u32 s9, s12, s10
        output s9
    """
    (elapsed,) = set(run(body, 8, setup={"lds_bytes": 256}.items(), engine=engine, **options).flat)
    return elapsed


def test_lds_direct_costs_what_a_register_does(engine):
    costs = {
        cycles(f"v_add_f32 v2, {source}, v2\n" * 10, engine) for source in ("v3", "s4", "src_lds_direct")
    }
    assert costs == {cycles("", engine) + 10 * 4}


def test_sleep_adds_64_cycles_a_unit(engine):
    assert cycles("s_sleep 7", engine) - cycles("s_sleep 0", engine) == 7 * 64


def test_the_clock_goes_on_while_a_wavefront_waits_whatever_the_threads(engine):
    meet = "only 0, wait\n sleep 10\n gws sema_br, 0, 8\n wait: gws sema_p, 0\n s_memtime s[10:11]\n"
    body = meet + "s_waitcnt lgkmcnt(0)\n output s10"
    alone, together = (run(body, 8, engine=engine, threads=threads) for threads in (1, 3))
    assert (alone == together).all()
    assert alone.min() > 10 * 127 * 64
