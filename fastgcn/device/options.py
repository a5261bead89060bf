"""How a launch is to be run, beside what it computes."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.machine.layouts import MAX_THREADS
from fastgcn.scheduler.execution import Progress
from fastgcn.scheduler.translations import ENGINES

_MATRIX_SUMS = "exact", "quick"
_INTEGERS = (int, np.integer)
_NUMBERS = (float, int, np.floating, np.integer)


class Options(NamedTuple):
    threads: int | None = None
    engine: str = "auto"
    timeout: float | None = None
    seed: int | None = None
    progress: Progress | None = None
    matrix_sums: str = "exact"

    def validate(self) -> None:
        threads, engine, timeout, seed, progress, matrix_sums = self
        if engine not in ENGINES:
            raise ArgumentError(f"engine must be one of {', '.join(map(repr, ENGINES))}, not {engine!r}")
        if threads is not None and not (is_count(threads) and 1 <= threads <= MAX_THREADS):
            raise ArgumentError(f"threads must be None or from 1 to {MAX_THREADS}, not {threads!r}")
        if timeout is not None and not (isinstance(timeout, _NUMBERS) and 0 < timeout <= math.inf):
            raise ArgumentError(f"timeout must be None or a positive number of seconds, not {timeout!r}")
        if seed is not None and not is_count(seed):
            raise ArgumentError(f"seed must be None or a whole number from 0 up, not {seed!r}")
        if progress is not None and not callable(progress):
            raise ArgumentError(f"progress must be None or a function, not {progress!r}")
        if matrix_sums not in _MATRIX_SUMS:
            raise ArgumentError(f"matrix_sums must be 'exact' or 'quick', not {matrix_sums!r}")


DEFAULTS = Options()


def is_count(value: Any) -> bool:
    return isinstance(value, _INTEGERS) and int(value) >= 0
