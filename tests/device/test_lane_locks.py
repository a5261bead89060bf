import numpy as np
import pytest

import fastgcn
from tests.workloads.test_builds import choose

SOURCE = """
#define CRITICAL(lock) { out[2] += 1; atomic_xchg(lock, 0); }
kernel void swapped(global int *out) { while (atomic_xchg(out, 1)) {} CRITICAL(out) }
kernel void in_lds(global int *out) {
    local int lock;
    lock = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (atomic_cmpxchg(&lock, 0, 1)) {}
    CRITICAL(&lock)
}
kernel void tickets(volatile global int *out) {
    int ticket = atomic_inc(out);
    while (out[1] != ticket) {}
    atomic_inc(out + 1);
}
kernel void one_lane_and_never_freed(global int *out) {
    if (get_local_id(0) == 0) while (atomic_xchg(out, 1)) {}
}
kernel void a_flag_that_never_comes(volatile global int *out) { while (!out[get_local_id(0) % 2]) {} }
"""


@pytest.mark.parametrize(("target", "engine"), [("gfx803", "interpreter"), ("gfx942", "auto")])
def test_a_timeout_says_when_lanes_contend_for_a_lock(target, engine, monkeypatch):
    choose("default", monkeypatch)
    blamed, module = [], fastgcn.load(SOURCE.encode(), target)
    module["swapped"][1, 1](np.zeros(4, np.int32))  # one lane gets through, and the engine is ready
    for name, kernel in module.kernels.items():
        with pytest.raises(fastgcn.Timeout) as caught:
            kernel[2, 64](np.zeros(4, np.int32), timeout=0.2, engine=engine, threads=1)
        blamed += [name] * ("contend for a lock" in str(caught.value))
    assert sorted(blamed) == ["in_lds", "swapped", "tickets"]
