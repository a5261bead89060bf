"""`python -m kernels.write_cases [NAME]...`: write each workload's `case.toml` and `data.npz`.

Expected outputs come from the NumPy references. Nothing is emulated.
"""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import typer

import kernels
from fastgcn.cases.data import Data
from fastgcn.cases.scalars import C_TYPES
from kernels.selection import Names
from kernels.workload import Local, Workload

# In place of the test sizes, whose arrays would be large to keep.
SMALLER = {
    "compaction": 1500,
    "convolution": 37,
    "fir_filter": 1000,
    "gemm_blocked": 64,
    "lennard_jones": 5,
    "look_back_scan": 1500,
    "producer_consumer": 20,
    "saxpy": 1000,
    "spmv": 200,
    "stencil": 11,
}
TYPE_NAMES = {numpy_name: name for name, numpy_name in C_TYPES.items()}


class DescribableDraws:
    """A random generator whose uniform draws are those of a case file, which then need not store them."""

    def __init__(self) -> None:
        self._others = np.random.default_rng(0)
        self._draws: list[dict[str, Any]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._others, name)

    def random(self, shape: Any, dtype: Any = np.float64) -> np.ndarray:
        return self.integers(0, 1, shape, dtype)

    def uniform(self, low: float, high: float, shape: Any) -> np.ndarray:
        return self.integers(low, high, shape, np.float64)

    def integers(self, low: float, high: float, shape: Any, dtype: Any = np.int64) -> np.ndarray:
        self._draws.append({"random": [low, high], "seed": len(self._draws) + 1})
        return _generated(self._draws[-1] | _layout(np.empty(shape, dtype)))

    def table_for(self, array: np.ndarray) -> dict[str, Any] | None:
        """What generates this array, if it is constant or came straight from a draw."""
        for origin in ({"fill": array.flat[0].item()}, *self._draws):
            try:
                if np.array_equal(_generated(origin | _layout(array)), array):
                    return origin | _layout(array)
            except ValueError:  # that draw does not fit the array's type
                continue
        return None


def _layout(array: np.ndarray) -> dict[str, Any]:
    return {"type": TYPE_NAMES[array.dtype.name], "shape": array.shape if array.ndim > 1 else array.size}


def _generated(table: dict[str, Any]) -> np.ndarray:
    return Data(**table).array("", Path)


def _inline(table: dict[str, Any]) -> str:
    return f"{{ {', '.join(f'{key} = {json.dumps(value)}' for key, value in table.items())} }}"


def _argument(name: str, value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f'"{name}"'
    return f'"local:{value.nbytes}"' if isinstance(value, Local) else str(value)


def _size(axes: tuple[int, ...]) -> object:
    return list(axes) if len(axes) > 1 else axes[0]


def write_case(workload: Workload) -> Path:
    draws, stored = DescribableDraws(), {}
    launch = workload.make_launch(SMALLER.get(workload.name, workload.test_size), draws)
    lines = [
        f"# {import_module(f'kernels.{workload.name}').__doc__.splitlines()[0]}",
        "# Written by `python -m kernels.write_cases`.",
        "version = 1",
        'file = "{target}.hsaco"',
        f'source = "{workload.source.name}"',
        f"arguments = [{', '.join(_argument(*item) for item in launch.arguments.items())}]",
        f"global_size = {_size(launch.global_size)}",
        f"local_size = {_size(launch.local_size)}",
        "\n[buffers]",
    ]
    for name, value in launch.arguments.items():
        if isinstance(value, np.ndarray):
            table = draws.table_for(value)
            if table is None:
                stored[name], table = value, {"file": "data.npz"}
            lines.append(f"{name} = {_inline(table)}")
    lines.append("\n[expect]")
    bounds = {key: bound for key in ("absolute", "relative") if (bound := getattr(workload.tolerance, key))}
    if bounds:
        lines.append(f"# The tolerance: {workload.tolerance.reason}.")
    for name, values in workload.expected(launch).items():
        dtype, key = launch.arguments[name].dtype, f"expected_{name}"
        stored[key] = values if dtype.kind == "f" else values.astype(dtype)
        order = {"unordered": True} if name in workload.unordered else {}
        lines.append(f"{name} = {_inline({'file': 'data.npz', 'key': key, **bounds, **order})}")
    np.savez_compressed(workload.case.with_name("data.npz"), **stored)
    workload.case.write_text("\n".join([*lines, ""]))
    return workload.case


def main(names: Names = None) -> None:
    """Write the cases of these workloads, by default of all."""
    for name in names or kernels.ALL_NAMES:
        print(write_case(kernels.workload(name)))


if __name__ == "__main__":
    typer.run(main)
