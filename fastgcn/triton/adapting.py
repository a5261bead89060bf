"""All that is patched in Triton: the order of its drivers, and the parts that time kernels."""

from types import ModuleType

import triton
from triton.runtime.autotuner import Autotuner

from fastgcn.torch.dynamo import never_traced
from fastgcn.triton import BACKEND, autotuning, benchmarking
from fastgcn.triton.launcher import Launcher
from fastgcn.triton.support import require_release


def adapt(testing: ModuleType) -> None:
    require_release(triton.__version__)
    # AMD's driver would believe in PyTorch's GPU, and Inductor takes the first driver that does.
    backends = triton.backends.backends
    for name in [name for name in backends if name != BACKEND]:
        backends[name] = backends.pop(name)
    never_traced(Launcher.__call__)
    autotuning.adapt(Autotuner)
    benchmarking.adapt(testing)
