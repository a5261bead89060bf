"""What a workload consists of, and how its outputs are judged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Flag, auto
from pathlib import Path
from typing import Any

import numpy as np

F32_ROUNDING = 2.0**-24  # the largest relative error of one rounded operation
F64_ROUNDING = 2.0**-53

Outputs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Local:
    """The argument for a `__local` pointer, on any runtime."""

    nbytes: int


@dataclass(frozen=True)
class Launch:
    """Arguments by name, in the kernel's order, and sizes in work-items."""

    arguments: dict[str, Any]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]

    def copy(self) -> "Launch":
        arguments = {
            name: value.copy() if isinstance(value, np.ndarray) else value
            for name, value in self.arguments.items()
        }
        return replace(self, arguments=arguments)


@dataclass(frozen=True)
class Tolerance:
    """An element is right if it is within `absolute + relative * |expected|`."""

    reason: str
    absolute: float = 0.0
    relative: float = 0.0


EXACT = Tolerance("integer results")


class Rounding(Flag):
    """Why a workload's last bits may not be those of another vendor's GPU."""

    SAME = 0
    FUSED = auto()  # it has an a*b+c, which only some targets fuse
    APPROXIMATED = auto()  # it has functions that each vendor approximates in its own way
    CANCELLING = auto()  # a small output carries the error of the large terms that made it


@dataclass(frozen=True)
class Workload:
    name: str
    make_launch: Callable[[int, np.random.Generator], Launch]
    reference: Callable[..., Outputs]  # takes the arguments by name, before the launch
    tolerance: Tolerance
    test_size: int
    benchmark_size: int
    unordered: tuple[str, ...] = ()  # outputs whose elements may come in any order
    rounding: Rounding = Rounding.SAME

    @property
    def source(self) -> Path:
        opencl = Path(__file__).parent / self.name / f"{self.name}.cl"
        return opencl if opencl.exists() else opencl.with_suffix(".s")

    @property
    def case(self) -> Path:
        return self.source.with_name("case.toml")

    def code_object(self, target: str) -> Path:
        return self.source.with_name(f"{target}.hsaco")

    def code_for(self, target: str) -> Path:
        """The prebuilt code object, or else the source."""
        return self.code_object(target) if self.code_object(target).exists() else self.source

    def launch(self, size: int) -> Launch:
        """Fresh arguments, with the same contents on every call."""
        return self.make_launch(size, np.random.default_rng(0))

    def expected(self, launch: Launch) -> Outputs:
        return self.reference(**launch.arguments)

    def check(self, finished: Launch, expected: Outputs) -> None:
        """Raise AssertionError, with the first differences, if an output is wrong."""
        for name, values in expected.items():
            actual, label = finished.arguments[name], f"{self.name}: argument {name}"
            if name in self.unordered:
                actual, values = np.sort(actual), np.sort(values)
            if np.issubdtype(actual.dtype, np.integer):
                np.testing.assert_array_equal(actual, values, err_msg=label)
            else:
                np.testing.assert_allclose(
                    actual,
                    values,
                    rtol=self.tolerance.relative,
                    atol=self.tolerance.absolute,
                    equal_nan=False,
                    err_msg=label,
                )


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
