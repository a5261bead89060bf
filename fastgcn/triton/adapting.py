"""All that is patched in Triton: the parts that time kernels, and that no driver has a say in."""

from types import ModuleType

import triton
from triton.runtime.autotuner import Autotuner

from fastgcn.triton import autotuning, benchmarking
from fastgcn.triton.support import require_release


def adapt(testing: ModuleType) -> None:
    require_release(triton.__version__)
    autotuning.adapt(Autotuner)
    benchmarking.adapt(testing)
