"""Runs one `@triton.jit` function on arrays, and leaves the rest of the process as it is."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastgcn.api import tensors
from fastgcn.api.elements import Misfit, require_pointee
from fastgcn.api.kernel import Kernel
from fastgcn.device.geometry import axes, padded
from fastgcn.device.result import Result, Stats
from fastgcn.errors import ArgumentError, LoadError
from fastgcn.loaders.type_names import SCALARS
from fastgcn.memory.arrays import host_address, owner_of
from fastgcn.triton.signature import Leaf, bfloat16_bytes
from fastgcn.triton.support import INSTALLING, require_release, triton_target

if TYPE_CHECKING:
    from fastgcn.triton.compiling import Bound

# The keywords of `Kernel.run` that Triton does not decide.
_RUN_OPTIONS = {
    name
    for name, parameter in inspect.signature(Kernel.run).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
} - {"global_size", "local_size", "global_offset", "lds_bytes"}


class _Array:
    """What Triton asks of a tensor, to choose between its code for aligned and for small ones."""

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.dtype, self.shape = array, array.dtype.name, array.shape

    def data_ptr(self) -> int:
        """A GPU's allocations are aligned, whatever NumPy's are."""
        return host_address(self.array) - host_address(owner_of(self.array))

    def ptr_range(self) -> int:
        return owner_of(self.array).nbytes


class Compiled(NamedTuple):
    code_object: bytes
    kernel: Kernel
    metadata: Any
    """Triton's own: `num_warps`, `shared` for the bytes of LDS, and the options."""


def _extent(array: np.ndarray) -> np.ndarray:
    """All from the first element to the last, since a Triton kernel takes strides."""
    if array.flags.c_contiguous:
        return array
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        raise Misfit("has strides that are negative or no whole number of elements")
    length = (
        1
        + sum((size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True))
        // array.itemsize
    )
    elements = array.view(f"V{array.itemsize}")  # as_strided does not keep other libraries' types
    return np.lib.stride_tricks.as_strided(elements, (length,), (array.itemsize,))


def _for_triton(value: Any) -> Any:
    if isinstance(value, tuple):
        parts = map(_for_triton, value)
        return value._make(parts) if hasattr(value, "_make") else tuple(parts)
    if isinstance(value, np.generic):
        return value.item()
    return _Array(value) if isinstance(value, np.ndarray) else value


def _for_kernel(leaf: Leaf, value: Any) -> Any:
    if isinstance(value, _Array):
        _require_type(leaf, value.array)
        return _extent(value.array)
    if leaf.is_pointer:
        if tensors.is_tensor(value):
            _require_type(leaf, tensors.array_of(value))
        elif tensors.is_tensor(getattr(value, "base", None)):  # from `reinterpret`
            value = value.base
        else:
            return value
        return value if value.is_contiguous() else _extent(tensors.array_of(value))
    if not isinstance(value, int | float):
        raise Misfit(f"is a number ({leaf.type}), not {type(value).__name__}")
    if leaf.is_float:
        return bfloat16_bytes(value) if leaf.type == "bf16" else float(value)
    return _integer(value)


def _integer(value: Any) -> Any:
    if isinstance(value, float) and not value.is_integer():
        raise Misfit(f"is an integer, but {value!r} is not")
    return int(value) if isinstance(value, float) else value


def _require_type(leaf: Leaf, array: np.ndarray) -> None:
    """Only a parameter with an annotation can have another type than its argument."""
    if not leaf.is_pointer:
        raise Misfit(f"is a number ({leaf.type}), not an array")
    element = leaf.type.removeprefix("*").removeprefix("k").replace("fp", "f").replace("bf16", "__bf16")
    if element in SCALARS:
        require_pointee(array, SCALARS[element][0])


class TritonKernel:
    """A `@triton.jit` function on a CDNA target. `kernel[grid](*args, **keywords)` launches, as in Triton."""

    def __init__(self, function: Any, arch: str = "gfx942") -> None:
        try:
            import triton
        except ImportError as error:
            raise LoadError(f"Triton kernels need Triton: {INSTALLING} ({error})") from None
        from fastgcn.triton.compiling import Compiler

        require_release(triton.__version__)
        self.target = triton_target(arch)
        self._wrappers = []
        while hasattr(function, "configs") or (hasattr(function, "fn") and hasattr(function, "values")):
            self._wrappers.append(function)
            function = function.fn
        if not isinstance(function, triton.JITFunction):
            raise LoadError(f"{function!r} is not a @triton.jit function (is TRITON_INTERPRET set?)")
        self._function, self._compiler = function, Compiler(function, self.target)

    @property
    def name(self) -> str:
        return self._function.__name__

    def __repr__(self) -> str:
        return f"<Triton kernel {self.name} for {self.target}>"

    def __getitem__(self, grid: Any) -> Callable[..., Result]:
        return partial(self._launch, grid)

    def compile(self, *args: Any, **keywords: Any) -> Compiled:
        """The code that a launch with these arguments runs."""
        code, _ = self._specialised(args, self._completed(args, keywords))
        return Compiled(code.code_object, code.binary.kernel, code.metadata)

    def _completed(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        """With what `triton.heuristics` adds, and for `triton.autotune` the first configuration."""
        named = dict(zip(self._function.arg_names, args, strict=False))
        for wrapper in self._wrappers:
            if not hasattr(wrapper, "configs"):
                for name, heuristic in wrapper.values.items():
                    keywords = keywords | {name: heuristic(named | keywords)}
                continue
            prune = wrapper.early_config_prune
            config = (prune(wrapper.configs, named, **keywords) if prune else wrapper.configs)[0]
            keywords = config.all_kwargs() | keywords
            if config.pre_hook:
                config.pre_hook(named | keywords)
        return keywords

    def _specialised(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> "Bound":
        adapted = {name: _for_triton(value) for name, value in keywords.items()}
        return self._compiler.bind(_for_triton(args), adapted)

    def _launch(self, grid: Any, *args: Any, **keywords: Any) -> Result:
        own = _RUN_OPTIONS.difference(self._function.arg_names)
        options = {name: keywords.pop(name) for name in own.intersection(keywords)}
        code, named = self._specialised(args, self._completed(args, keywords))
        values, arguments = list(named.values()), []
        for leaf in code.leaves:
            try:
                arguments.append(_for_kernel(leaf, leaf.of(values)))
            except Misfit as error:
                raise ArgumentError(f"argument {leaf.name} of {self.name} {error}") from None
        programs = padded(axes(grid(named) if callable(grid) else grid, "grid"))
        if 0 in programs:
            return Result(Stats(0, 0, 0.0, 0.0))
        scratch = [np.zeros(size, np.uint8) if size else None for size in code.binary.scratch_sizes(programs)]
        return code.binary.run(programs, arguments + scratch, options)
