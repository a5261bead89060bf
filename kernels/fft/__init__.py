"""A batch of Fourier transforms, with strided exchanges through LDS."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload

POINTS = 256


def make_launch(batch: int, rng: np.random.Generator) -> Launch:
    signals = 2 * rng.random((batch, 2 * POINTS), np.float32) - 1
    twiddles = np.exp(-2j * np.pi * np.arange(POINTS) / POINTS).astype(np.complex64).view(np.float32)
    arguments = {"spectra": np.zeros_like(signals), "signals": signals, "twiddles": twiddles}
    return Launch(arguments, (batch * POINTS // 4,), (POINTS // 4,))


def reference(signals: np.ndarray, **_: object) -> Outputs:
    return {"spectra": np.fft.fft(signals.astype(np.float64).view(np.complex128)).view(np.float64)}


TOLERANCE = Tolerance(
    "five roundings in each of four passes, of values near 16", absolute=20 * 16 * F32_ROUNDING
)
WORKLOAD = Workload(
    "fft",
    make_launch,
    reference,
    TOLERANCE,
    test_size=6,
    benchmark_size=1 << 13,
    rounding=Rounding.FUSED | Rounding.CANCELLING,
)
