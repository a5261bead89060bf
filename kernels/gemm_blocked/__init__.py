"""Matrix multiplication with a 4 x 4 block in each work-item's registers."""

import numpy as np

from kernels.gemm import TOLERANCE, make_arguments, reference
from kernels.workload import Launch, Rounding, Workload


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    return Launch(make_arguments(n, rng), (n // 4, n // 4), (16, 16))


WORKLOAD = Workload(
    "gemm_blocked",
    make_launch,
    reference,
    TOLERANCE,
    test_size=128,
    benchmark_size=640,
    rounding=Rounding.FUSED,
)
