"""Function calls under divergence, and 64-bit integer division: a primality test."""

import math

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up

FIRST = 4_000_000_001


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    candidates = (FIRST + 2 * rng.permutation(n)).astype(np.uint32)
    arguments = {"prime": np.full(n, 255, np.uint8), "candidates": candidates, "n": np.uint32(n)}
    return Launch(arguments, (round_up(n, 64),), (64,))


def reference(candidates: np.ndarray, **_: object) -> Outputs:
    last = int(candidates.max())
    sieve = np.ones(last - FIRST + 1, np.uint8)
    for divisor in range(3, math.isqrt(last) + 1, 2):
        sieve[-FIRST % divisor :: divisor] = 0
    return {"prime": sieve[candidates - FIRST]}


WORKLOAD = Workload("miller_rabin", make_launch, reference, EXACT, test_size=200, benchmark_size=1 << 17)
