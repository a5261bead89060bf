"""Integer division: 64-bit and 32-bit remainders, in loops of uneven length."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "sums": np.zeros((n, 2), np.uint64),
        "left": rng.integers(1, 1 << 24, (n, 2), np.uint32),
        "right": rng.integers(1, 1 << 24, (n, 2), np.uint32),
        "n": np.uint32(n),
    }
    return Launch(arguments, (round_up(n, 64),), (64,))


def reference(left: np.ndarray, right: np.ndarray, **_: object) -> Outputs:
    (a, b), (c, d) = left.T.astype(np.uint64), right.T.astype(np.uint64)
    sums = np.stack([a * d + c * b, b * d])
    return {"sums": (sums // np.gcd(*sums)).T}


WORKLOAD = Workload("fractions", make_launch, reference, EXACT, test_size=150, benchmark_size=1 << 17)
