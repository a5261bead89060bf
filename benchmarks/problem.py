"""A workload at its benchmark size."""

from collections.abc import Callable

import numpy as np

import fastgcn
import kernels
from kernels.emulate import run


class Problem:
    def __init__(self, name: str) -> None:
        self.name, self.workload = name, kernels.workload(name)
        self.original = self.workload.launch(self.workload.benchmark_size)
        self.expected = self.workload.expected(self.original)
        self.launch = self.original.copy()

    def kernel(self, target: str) -> fastgcn.Kernel:
        return fastgcn.load(self.workload.code_for(target), arch=target)[self.name]

    def restore(self) -> None:
        for name in self.expected:
            np.copyto(self.launch.arguments[name], self.original.arguments[name])

    def time(
        self,
        shortest: Callable[..., float],
        kernel: fastgcn.Kernel,
        rounds: int | None = None,
        **options: object,
    ) -> float:
        seconds = shortest(lambda: run(kernel, self.launch, **options), self.restore, rounds)
        self.workload.check(self.launch, self.expected)
        return seconds
