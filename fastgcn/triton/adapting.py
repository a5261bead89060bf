"""All that is patched in Triton: the parts that time kernels, and that no driver has a say in."""

from types import ModuleType

import triton
from triton.runtime.autotuner import Autotuner

from fastgcn.torch.dynamo import never_traced
from fastgcn.triton import autotuning, benchmarking
from fastgcn.triton.launcher import Launcher
from fastgcn.triton.support import require_release


def adapt(testing: ModuleType) -> None:
    require_release(triton.__version__)
    never_traced(Launcher.__call__)
    autotuning.adapt(Autotuner)
    benchmarking.adapt(testing)
