"""Matrix multiplication through tiles in LDS, one element to a work-item."""

import numpy as np

from kernels.gemm import TOLERANCE, make_arguments, reference
from kernels.workload import Launch, Rounding, Workload


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    return Launch(make_arguments(n, rng), (n, n), (16, 16))


WORKLOAD = Workload(
    "gemm_tiled", make_launch, reference, TOLERANCE, test_size=48, benchmark_size=512, rounding=Rounding.FUSED
)
