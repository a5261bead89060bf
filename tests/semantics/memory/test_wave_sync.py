"""Each GWS operation and `ds_ordered_count`, on every target. tests/scheduler has whole grids."""

import re

import numpy as np
import pytest

import fastgcn
from tests.scheduler.programs import run
from tests.semantics.harness import CDNA, TARGETS, WITH_CDNA, covers
from tests.semantics.memory.bench import bench_test
from tests.semantics.memory.wave import number, packed
from tests.semantics.state import ALL_LANES

RESOURCE = 5
# The EXEC mask, and the lane that supplies an operand (RDNA3 manual, 13.4.2, for the empty mask).
MASKS = {ALL_LANES: 0, 0b1011000: 3, 1 << 63: 63, 0: 0}


def on(targets):
    """On the interpreter, and the last also on the JIT."""
    runs = [*((target, "interpreter") for target in targets), (targets[-1], "jit")]
    return pytest.mark.parametrize(("target", "engine"), runs)


def under_mask(instruction):
    """EXEC is the two arguments. An operand is 10 plus the lane's number."""
    return f"""
        v_mad_u32_u24 v2, v0, 1, 10
        s_mov_b64 exec, s[4:5]
        {instruction} offset:{RESOURCE} gds
        s_waitcnt lgkmcnt(0)
        s_mov_b64 exec, -1
    """


def run_masked(body, groups, exec_mask, **options):
    return run(body, groups, np.uint32(exec_mask & 0xFFFFFFFF), np.uint32(exec_mask >> 32), **options)


def counter(device, target):
    """Measured as a user could: by how many `sema_p` get through."""
    with pytest.raises(fastgcn.Deadlock) as failure:
        run(f"again: gws sema_p, {RESOURCE}\n s_branch again", 1, target=target, device=device)
    return int(re.search(r"(\d+) arrived", str(failure.value))[1])


# From a counter of 2, given the operand and whether a lane is active (Vega manual, 12.13).
COUNTERS = {
    "ds_gws_init v2": lambda value, active: value,
    "ds_gws_sema_br v2": lambda value, active: 2 + value,
    "ds_gws_sema_v": lambda value, active: 2 + active,
    "ds_gws_sema_p": lambda value, active: 2 - active,
}


@covers(*(instruction.split()[0] for instruction in COUNTERS), targets=WITH_CDNA)
@on(WITH_CDNA)
@pytest.mark.parametrize("instruction", COUNTERS)
def test_what_becomes_of_the_counter(instruction, target, engine):
    for exec_mask, lane in MASKS.items():
        device, body = fastgcn.Device(target), f"gws init, {RESOURCE}, 2" + under_mask(instruction)
        run_masked(body, 1, exec_mask, target=target, device=device, engine=engine)
        assert counter(device, target) == COUNTERS[instruction](10 + lane, exec_mask != 0)


@covers("ds_gws_barrier", targets=WITH_CDNA)
@on(WITH_CDNA)
def test_a_barrier_counts_down_and_then_takes_its_operand(target, engine):
    body = f"only 0, meet\n gws init, {RESOURCE}, 2\n meet: sleep 1" + under_mask("ds_gws_barrier v2")
    for exec_mask, lane in MASKS.items():
        options = {"target": target, "device": fastgcn.Device(target), "engine": engine}
        with pytest.raises(fastgcn.Deadlock, match="expected 3 wavefronts, 2 arrived"):
            run_masked(body, 2, exec_mask, **options)
        run_masked(body, 3, exec_mask, **options)
        assert counter(options["device"], target) == 10 + lane


@covers("ds_gws_sema_release_all", targets=(*CDNA, *TARGETS[1:]))
@on((*CDNA, *TARGETS[1:]))
def test_release_all_frees_the_waiters_and_banks_nothing(target, engine):
    release = under_mask("ds_gws_sema_release_all")
    body = f"only 0, wait\n sleep 1 {release} s_endpgm\n wait: gws sema_p, {RESOURCE}"
    options = {"target": target, "device": fastgcn.Device(target), "engine": engine}
    run_masked(body, 4, 1 << 40, **options)
    assert counter(options["device"], target) == 0
    with pytest.raises(fastgcn.Deadlock, match=r"expected 3 signal\(s\), 0 arrived"):
        run_masked(body, 4, 0, **options)

    run(f"gws sema_v, {RESOURCE}", 2, **options)
    run_masked(body, 1, ALL_LANES, **options)
    assert counter(options["device"], target) == 2


@bench_test(["ds_ordered_count"], gds=True)
def test_an_ordered_count_adds_or_exchanges(bench, operation):
    """It takes the first active lane's value. M0[31:16] is the base (RDNA3 manual, 13.4.3)."""
    for exchanges in (False, True):
        for exec_mask, first in MASKS.items():
            wave = bench.wave()
            wave.exec, wave.m0 = exec_mask, 0x142 << 16
            wave.execute(f"{operation} v12, v4 offset:{exchanges << 12 | 0x308} gds")
            old = number(wave.gds[0x148:0x14C])
            if exec_mask:
                wave.gds[0x148:0x14C] = packed((wave.get(4, first) + (0 if exchanges else old)) % 2**32, 4)
            for lane in wave.active:
                wave.put(12, lane, old)


def test_an_operation_that_only_an_indirect_jump_reaches():
    body = f"""
        s_getpc_b64 s[20:21]
        s_add_u32 s20, s20, 12
        s_addc_u32 s21, s21, 0
        s_setpc_b64 s[20:21]
        gws sema_p, {RESOURCE}
    """
    with pytest.raises(fastgcn.Deadlock, match="sema_p"):
        run(body, 1)
