"""Looking inside a launch: traces, the stepper, profiles, and who stored what."""

from fastgcn.errors import ArgumentError
from fastgcn.runtime.kernel import Kernel


def require_kernel(kernel: object) -> None:
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"the first argument must be a Kernel, such as module[name], not {kernel!r}")
