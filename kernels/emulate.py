"""Running a workload on fastgcn."""

from pathlib import Path
from typing import Any

import fastgcn
from kernels.workload import Launch, Local, Workload


def run(kernel: fastgcn.Kernel, launch: Launch, **options: Any) -> fastgcn.Result:
    """Run in place on the launch's arrays. `options` go to `Kernel.run`."""
    arguments = [
        fastgcn.LocalMemory(value.nbytes) if isinstance(value, Local) else value
        for value in launch.arguments.values()
    ]
    return kernel.run(*arguments, global_size=launch.global_size, local_size=launch.local_size, **options)


def run_checked(
    workload: Workload, code: Path | bytes, size: int, **options: Any
) -> tuple[Launch, fastgcn.Result]:
    """Run a build of the workload, and raise AssertionError unless it matches the reference."""
    launch = workload.launch(size)
    expected = workload.expected(launch)
    result = run(fastgcn.load(code)[workload.name], launch, **options)
    workload.check(launch, expected)
    return launch, result
