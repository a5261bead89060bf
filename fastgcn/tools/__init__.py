"""Looking inside a launch: traces, the stepper, profiles, and who stored what."""

from fastgcn.api.kernel import Kernel
from fastgcn.errors import ArgumentError


def require_kernel(kernel: object) -> None:
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"the first argument must be a Kernel, such as module[name], not {kernel!r}")
