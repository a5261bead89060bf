"""GWS barriers across a whole Tahiti."""

import time

import numpy as np
import pytest

import fastgcn

WAVEFRONTS = (128, 256, 512, 1280)
ARRIVALS = 256_000  # in each launch, so that all are about as long

ARM = """
    s_mov_b32 m0, 0
    v_mov_b32 v1, s0
    ds_gws_init v1 gds
    s_waitcnt lgkmcnt(0)
    s_nop 0
    s_endpgm
"""
# s0 is the number of wavefronts less one, and s1 the number of rounds. Each adds its rounds to GDS.
MEET = """
    s_mov_b32 m0, 4
    v_mov_b32 v1, s0
    s_mov_b32 s2, 0
again:
    ds_gws_barrier v1 gds
    s_waitcnt lgkmcnt(0)
    s_add_u32 s2, s2, 1
    s_cmp_lt_u32 s2, s1
    s_cbranch_scc1 again
    s_mov_b64 exec, 1
    v_mov_b32 v1, s2
    ds_add_u32 v0, v1 gds
    s_endpgm
"""


def load(source):
    return fastgcn.load(source.encode(), "tahiti", user_sgprs=["arguments:2"], vgprs=4, sgprs=16)["main"]


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
def test_barrier_rounds(engine, pytestconfig, report):
    arm, meet, device = load(ARM), load(MEET), fastgcn.Device("tahiti")
    total = device.gds[:4].view(np.uint32)

    def seconds(wavefronts, rounds, threads):
        arm[1, 64](wavefronts - 1, 0, device=device)
        total[0] = 0
        started = time.perf_counter()
        meet[wavefronts, 64](wavefronts - 1, rounds, device=device, engine=engine, threads=threads)
        elapsed = time.perf_counter() - started
        assert total[0] == wavefronts * rounds
        return elapsed

    for threads in sorted({1, report.threads}):
        # The sizes take turns, so noise hits all alike. The time of a one-round launch is taken off.
        times = [
            [[seconds(size, rounds, threads) for rounds in (1, 1 + ARRIVALS // size)] for size in WAVEFRONTS]
            for _ in range(4 * pytestconfig.getoption("rounds"))
        ]
        costs = np.diff(np.min(times, axis=0)).ravel() / ARRIVALS
        setting = f"{engine}, threads: {threads}"
        report.add(
            f"GWS barrier of 1,280 wavefronts, {setting}", f"{1 / costs[-1] / WAVEFRONTS[-1]:,.0f} rounds/s"
        )
        report.add(
            f"Its cost per wavefront at {', '.join(map(str, WAVEFRONTS))}, {setting}",
            f"{', '.join(f'{cost * 1e9:.0f}' for cost in costs)} ns ({costs[-1] / costs[0]:.2f}x)",
            "flat",
        )
