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
from kernels import triton_kernels
from kernels.selection import Names
from kernels.workload import Launch, Local, Outputs, Tolerance, Workload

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
TRITON_SIZES = {
    "vector_add": [1503],
    "softmax": [2],
    "layer_norm": [2],
    "matmul": [128, 128, 128],
    "attention": [1, 70],
}
WIDER = {"float16": np.float32, "float32": np.float64}  # a bound is to the reference before its rounding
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
    if isinstance(value, Local):
        return f'"local:{value.nbytes}"'
    return '"null"' if value is None else str(value)


def _write(
    path: Path,
    title: str,
    keys: dict[str, Any],
    launch: Launch,
    draws: DescribableDraws,
    expected: Outputs,
    tolerance: Tolerance,
    unordered: tuple[str, ...] = (),
) -> None:
    data = path.with_name(path.name.replace("case.toml", "data.npz"))
    sizes = {"global_size": launch.global_size, "local_size": launch.local_size}
    keys = {"version": 1} | keys | {key: axes if len(axes) > 1 else axes[0] for key, axes in sizes.items()}
    lines = [f"# {title}", "# Written by `python -m kernels.write_cases`."]
    lines += [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    lines += [
        f"arguments = [{', '.join(_argument(*item) for item in launch.arguments.items())}]",
        "\n[buffers]",
    ]
    stored = {}
    for name, value in launch.arguments.items():
        if isinstance(value, np.ndarray):
            table = draws.table_for(value)
            if table is None:
                stored[name], table = value, {"file": data.name}
            lines.append(f"{name} = {_inline(table)}")
    lines.append("\n[expect]")
    bounds = {key: bound for key in ("absolute", "relative") if (bound := getattr(tolerance, key))}
    if bounds:
        lines.append(f"# The tolerance: {tolerance.reason}.")
    for name, values in expected.items():
        dtype, key = launch.arguments[name].dtype, f"expected_{name}"
        stored[key] = values.astype(WIDER.get(dtype.name, dtype) if bounds else dtype)
        order = {"unordered": True} if name in unordered else {}
        lines.append(f"{name} = {_inline({'file': data.name, 'key': key, **bounds, **order})}")
    np.savez_compressed(data, **stored)
    path.write_text("\n".join([*lines, ""]))
    print(path)


def write_workload(workload: Workload) -> None:
    draws, title = DescribableDraws(), import_module(f"kernels.{workload.name}").__doc__.splitlines()[0]
    launch = workload.make_launch(SMALLER.get(workload.name, workload.test_size), draws)
    keys = {"file": "{target}.hsaco", "source": workload.source.name}
    if workload.name in kernels.EXAMPLES:  # their source suits no others
        keys["targets"] = kernels.targets_for(workload.name)
    _write(
        workload.case,
        title,
        keys,
        launch,
        draws,
        workload.expected(launch),
        workload.tolerance,
        workload.unordered,
    )


def write_triton(name: str) -> None:
    draws = DescribableDraws()
    problem = triton_kernels.PROBLEMS[name](
        *TRITON_SIZES[name],
        draw=lambda dtype, *shapes: [draws.integers(-2, 2, each, dtype) for each in shapes],
    )
    values = (*problem.arguments, None, None)  # Triton adds two pointers
    arguments = {f"in{number}" if number else "out": value for number, value in enumerate(values)}
    threads = triton_kernels.THREADS
    launch = Launch(arguments, (problem.grid[0] * threads, *problem.grid[1:]), (threads,))
    keys = {"file": f"{name}.{{target}}.hsaco"}
    tolerance = Tolerance("see __init__.py", problem.absolute, problem.relative)
    path = triton_kernels.FOLDER / f"{name}.case.toml"
    _write(
        path,
        f"Triton's code for `{name}` in source.py.",
        keys,
        launch,
        draws,
        {"out": problem.expected},
        tolerance,
    )


def main(names: Names = None) -> None:
    """Write the cases of these workloads, by default of all and of the Triton kernels."""
    for name in names or kernels.ALL_NAMES:
        write_workload(kernels.workload(name))
    for name in () if names else triton_kernels.PROBLEMS:
        write_triton(name)


if __name__ == "__main__":
    typer.run(main)
