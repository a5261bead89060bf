"""A fixed-point filter whose coefficients are LDS-direct operands."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up

TAPS = 31


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "filtered": np.zeros(n, np.int32),
        "samples": rng.integers(-(1 << 15), 1 << 15, n, np.int16),
        "coefficients": rng.integers(-2000, 2000, TAPS, np.int16),
        "n": np.uint32(n),
        "taps": np.uint32(TAPS),
    }
    return Launch(arguments, (round_up(n, 256),), (256,))


def reference(samples: np.ndarray, coefficients: np.ndarray, **_: object) -> Outputs:
    padded = np.pad(samples.astype(np.int64), (0, coefficients.size - 1))
    return {"filtered": np.correlate(padded, coefficients)}


WORKLOAD = Workload("fir_filter", make_launch, reference, EXACT, test_size=3000, benchmark_size=1 << 20)
