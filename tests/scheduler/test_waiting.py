"""Wavefronts that wait for each other through memory, and launches that repeat exactly."""

import numpy as np
import pytest

import fastgcn
from tests.api.samples import on_both_engines, opencl
from tests.loaders.samples import needs_opencl

pytestmark = needs_opencl
SOURCE = """
#define PEEK(at) atomic_load_explicit((global atomic_int *)at, memory_order_acquire, memory_scope_device)
kernel void backwards(global volatile int *links) {
    int own = get_global_id(0) / 64;
    while (!links[own + 1]);
    links[own] = links[own + 1] + 1;
}
kernel void rounds(global int *arrived, global volatile int *values, int count) {
    int own = get_group_id(0), groups = get_num_groups(0);
    for (int round = 1; round <= count; round++) {
        values[round * groups + own] = values[(round - 1) * groups + (own + 1) % groups] + 1;
        atomic_inc(arrived);
        while (PEEK(arrived) < round * groups) __builtin_amdgcn_s_sleep(1);
    }
}
kernel void late_meeting(global int *arrived, int first) {
    if (get_group_id(0) < first) return;
    atomic_inc(arrived);
    while (PEEK(arrived) < get_num_groups(0) - first);
}
kernel void locked(global int *lock, global volatile int *log, int work) {
    if (get_local_id(0) % 64) return;
    while (atomic_cmpxchg(lock, 0, 1));
    int position = log[0];
    for (volatile int n = 0; n < work; n++);
    log[position + 1] = get_global_id(0) / 64;
    log[0] = position + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}
kernel void racing(global volatile uint *shared, int steps) {
    for (int n = 0; n < steps * (1 + get_group_id(0) % 3); n++)
        shared[get_local_id(0) % 64] = 3 * shared[n % 64] + get_global_id(0);
}
"""
on_one_thread_or_more = pytest.mark.parametrize("threads", [1, 3])


@on_both_engines
@on_one_thread_or_more
def test_each_wavefront_waits_for_the_next(engine, threads):
    links = np.zeros(81, np.int32)
    links[80] = 1
    opencl(SOURCE)["backwards"][20, 256](links, engine=engine, threads=threads, timeout=100)
    assert links.tolist() == list(range(81, 0, -1))


@on_both_engines
@on_one_thread_or_more
def test_a_barrier_across_the_grid(engine, threads):
    values = np.zeros((6, 100), np.int32)
    values[0] = 10 * np.arange(100)
    kernel = opencl(SOURCE)["rounds"]
    kernel[100, 1](np.zeros(1, np.int32), values, 5, engine=engine, threads=threads, timeout=100)
    np.testing.assert_array_equal(values[5], np.roll(values[0], -5) + 5)


def lock_log(**options):
    """Each holder is preempted while it has the lock."""
    log = np.zeros(17, np.int32)
    result = opencl(SOURCE)["locked"][8, 128](np.zeros(1, np.int32), log, 3000, timeout=100, **options)
    return log.tolist(), result.stats.wave_instructions


@on_both_engines
@on_one_thread_or_more
def test_a_spin_lock_excludes(engine, threads):
    (count, *holders), _ = lock_log(engine=engine, threads=threads)
    assert (count, sorted(holders)) == (16, list(range(16)))


def race_outcome(**options):
    shared = np.zeros(64, np.uint32)
    result = opencl(SOURCE)["racing"][6, 128](shared, 3000, **options)
    return shared.tolist(), result.stats.wave_instructions


@pytest.mark.parametrize("outcome", [race_outcome, lock_log])
def test_one_thread_repeats_exactly_whatever_the_engine_and_the_clock(outcome, monkeypatch):
    from fastgcn.scheduler import executor

    first = outcome(threads=1, engine="interpreter")
    assert outcome(threads=1, engine="jit") == first
    monkeypatch.setattr(executor, "_MAX_FUEL", 0)
    assert outcome(threads=1, engine="interpreter") == outcome(threads=1) == first


@on_one_thread_or_more
def test_groups_that_are_claimed_in_batches_still_need_slots(threads):
    """Hawaii holds 44 of these. The quick ones ahead make the batches far longer than that."""
    kernel, arrived = opencl(SOURCE, "gfx700")["late_meeting"], np.zeros(1, np.int32)
    options = {"lds_bytes": 65536, "threads": threads, "engine": "interpreter"}
    kernel[1044, 1](arrived, 1000, timeout=100, **options)
    arrived[0] = 0
    with pytest.raises(fastgcn.Timeout):
        kernel[5000, 1](arrived, 10, timeout=0.3, **options)
    assert arrived[0] <= 44 + threads - 1


def test_waiting_for_a_group_that_cannot_start_is_explained():
    """Each of Hawaii's 44 compute units holds one group with this much LDS."""
    kernel, links = opencl(SOURCE, "gfx700")["backwards"], np.zeros(46, np.int32)
    links[-1] = 1
    with pytest.raises(fastgcn.Timeout, match=r"(?s)does not fit on hawaii.*only 44 .*limited by LDS"):
        kernel[45, 64](links, lds_bytes=65536, threads=1, engine="jit", timeout=0.5)
