"""Transcendental functions: option prices through log, exp, sqrt and erfc."""

import math

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "call": np.zeros(n, np.float32),
        "put": np.zeros(n, np.float32),
        "spot": rng.uniform(10, 60, n).astype(np.float32),
        "strike": rng.uniform(10, 60, n).astype(np.float32),
        "years": rng.uniform(0.25, 10, n).astype(np.float32),
        "rate": np.float32(0.02),
        "volatility": np.float32(0.3),
        "n": np.uint32(n),
    }
    return Launch(arguments, (round_up(n, 256),), (256,))


def normal_cdf(x: np.ndarray) -> np.ndarray:
    return 0.5 * np.vectorize(math.erfc)(-x / math.sqrt(2))


def reference(
    spot: np.ndarray, strike: np.ndarray, years: np.ndarray, rate: float, volatility: float, **_: object
) -> Outputs:
    s, k, t, r, v = (np.asarray(x, np.float64) for x in (spot, strike, years, rate, volatility))
    d1 = (np.log(s / k) + (r + v * v / 2) * t) / (v * np.sqrt(t))
    d2 = d1 - v * np.sqrt(t)
    discounted = k * np.exp(-r * t)
    n1, n2 = normal_cdf(d1), normal_cdf(d2)
    return {"call": s * n1 - discounted * n2, "put": discounted * (1 - n2) - s * (1 - n1)}


TOLERANCE = Tolerance(
    "a difference of terms of up to 60, and OpenCL allows erfc 16 ULP", absolute=60 * 16 * 2 * F32_ROUNDING
)
WORKLOAD = Workload(
    "black_scholes",
    make_launch,
    reference,
    TOLERANCE,
    test_size=1000,
    benchmark_size=1 << 21,
    rounding=Rounding.APPROXIMATED | Rounding.CANCELLING,
)
