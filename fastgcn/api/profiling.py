"""Profiling a launch."""

from typing import Any

from fastgcn.api.kernel import Kernel, require_kernel
from fastgcn.tools.profile.profiler import Profiler
from fastgcn.tools.profile.report import Profile


def profile(kernel: Kernel, *args: Any, **launch: Any) -> Profile:
    """Run a launch, with the arguments of `Kernel.run`, and count what each instruction does."""
    require_kernel(kernel)
    profiler = Profiler()
    result = kernel.run(*args, instruments=[*launch.pop("instruments", ()), profiler], **launch)
    return Profile(kernel.name, str(kernel.target), result, profiler.rows(kernel.instructions()))
