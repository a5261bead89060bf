"""Compiles `@triton.jit` functions for an AMD target, with no GPU, and runs their machine code."""

import inspect
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastgcn.api import tensors
from fastgcn.api.elements import Misfit, require_pointee
from fastgcn.api.kernel import Kernel
from fastgcn.api.module import load
from fastgcn.device.geometry import axes
from fastgcn.device.result import Result
from fastgcn.errors import ArgumentError, LoadError
from fastgcn.isa.targets import target_named
from fastgcn.loaders.type_names import SCALARS
from fastgcn.memory.arrays import host_address, owner_of

# The keywords of `Kernel.run` that Triton does not decide.
_RUN_OPTIONS = {
    name
    for name, parameter in inspect.signature(Kernel.run).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
} - {"global_size", "local_size", "global_offset", "lds_bytes"}
_SCALARS: dict[str, Callable[[Any], Any]] = {
    "fp16": float,
    "fp32": float,
    "fp64": float,
    "bf16": lambda value: np.float32(value).tobytes()[2:],
}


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
    if type(value) is tuple:
        return tuple(map(_for_triton, value))
    if isinstance(value, np.generic):
        return value.item()
    return _Array(value) if isinstance(value, np.ndarray) else value


def _for_kernel(type_name: Any, value: Any) -> Iterator[Any]:
    """The machine code's arguments for one of the function's."""
    if isinstance(type_name, tuple):
        for part in zip(type_name, value, strict=True):
            yield from _for_kernel(*part)
    elif isinstance(value, _Array):
        _require_type(type_name, value.array)
        yield _extent(value.array)
    elif type_name.startswith("*") and tensors.is_tensor(value):
        _require_type(type_name, tensors.array_of(value))
        yield value if value.is_contiguous() else _extent(tensors.array_of(value))
    elif type_name.startswith("tensordesc"):
        raise Misfit("is a tensor descriptor; make it in the kernel, with tl.make_tensor_descriptor")
    elif type_name != "constexpr":
        if not isinstance(value, int | float) and not type_name.startswith("*"):
            raise Misfit(f"is a number ({type_name}), not {type(value).__name__}")
        yield _SCALARS.get(type_name, _integer)(value)


def _integer(value: Any) -> Any:
    if isinstance(value, float) and not value.is_integer():
        raise Misfit(f"is an integer, but {value!r} is not")
    return int(value) if isinstance(value, float) else value


def _require_type(type_name: str, array: np.ndarray) -> None:
    """Only a parameter with an annotation can have another type than its argument."""
    if not type_name.startswith("*"):
        raise Misfit(f"is a number ({type_name}), not an array")
    element = type_name.removeprefix("*").removeprefix("k").replace("fp", "f").replace("bf16", "__bf16")
    if element in SCALARS:
        require_pointee(array, SCALARS[element][0])


class TritonKernel:
    """A `@triton.jit` function on a CDNA target. `kernel[grid](*args, **keywords)` launches, as in Triton."""

    def __init__(self, function: Any, arch: str = "gfx942") -> None:
        try:
            from triton.backends.compiler import GPUTarget
            from triton.compiler import make_backend
            from triton.runtime import jit
        except ImportError as error:
            raise LoadError(f"Triton kernels need Triton: pip install 'triton==3.9.*' ({error})") from None
        self.target = target_named(arch)
        if not self.target.has("cdna1"):
            raise LoadError(f"Triton compiles for gfx908, gfx90a and gfx942, not for {self.target}")
        self._wrappers = []
        while hasattr(function, "configs") or (hasattr(function, "fn") and hasattr(function, "values")):
            self._wrappers.append(function)
            function = function.fn
        if not isinstance(function, jit.JITFunction):
            raise LoadError(f"{function!r} is not a @triton.jit function (is TRITON_INTERPRET set?)")
        self._function = function
        self._backend = make_backend(GPUTarget("hip", self.target.name, 64))
        self._bind = jit.create_function_from_signature(function.signature, function.params, self._backend)
        self._compiled: dict[str, Compiled] = {}

    @property
    def name(self) -> str:
        return self._function.__name__

    def __repr__(self) -> str:
        return f"<Triton kernel {self.name} for {self.target}>"

    def __getitem__(self, grid: Any) -> Callable[..., Result]:
        return partial(self._launch, grid)

    def compile(self, *args: Any, **keywords: Any) -> Compiled:
        """The code that a launch with these arguments runs."""
        return self._specialised(args, self._completed(args, keywords))[0]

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

    def _specialised(
        self, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Compiled, dict[str, Any], list[Any]]:
        """The code, the arguments by name, and their types."""
        import triton

        function = self._function
        keywords = {"debug": function.debug or triton.knobs.runtime.debug} | keywords
        try:
            bound, traits, options = self._bind(
                *map(_for_triton, args), **{name: _for_triton(value) for name, value in keywords.items()}
            )
            key = repr((function.cache_key, traits, options))
            if key not in self._compiled:
                description = function._pack_args(self._backend, keywords, bound, traits, options)
        except (TypeError, KeyError, OverflowError) as error:
            message = str(error).replace("dynamic_func()", "it")
            raise ArgumentError(f"{self.name} cannot take these arguments: {message}") from None
        if key not in self._compiled:
            self._compiled[key] = self._compile(*description)
        return self._compiled[key], bound, [trait[0] for trait in traits]

    def _compile(self, options: Any, *description: Any) -> Compiled:
        import triton

        source = triton.compiler.ASTSource(self._function, *description)
        try:
            result = triton.compile(source, target=self._backend.target, options=options.__dict__)
        except (triton.errors.TritonError, RuntimeError) as error:
            raise LoadError(f"Triton cannot compile {self.name} for {self.target}:\n{error}") from error
        code_object = result.asm["hsaco"]
        return Compiled(code_object, load(code_object)[result.metadata.name], result.metadata)

    def _launch(self, grid: Any, *args: Any, **keywords: Any) -> Result:
        own = _RUN_OPTIONS.difference(self._function.arg_names)
        options = {name: keywords.pop(name) for name in own.intersection(keywords)}
        keywords = self._completed(args, keywords)
        (_, kernel, metadata), bound, types = self._specialised(args, keywords)
        arguments: list[Any] = []
        for (name, value), type_name in zip(bound.items(), types, strict=True):
            try:
                arguments += _for_kernel(type_name, value)
            except Misfit as error:
                raise ArgumentError(f"argument {name} of {self.name} {error}") from None
        programs = axes(grid(bound) if callable(grid) else grid, "grid")
        # Triton's own two buffers, which most kernels do not use.
        for size in (metadata.global_scratch_size, metadata.profile_scratch_size):
            arguments.append(np.zeros(size * math.prod(programs), np.uint8) if size else None)
        options.setdefault("cooperative", metadata.launch_cooperative_grid)
        return kernel[programs, 64 * metadata.num_warps](*arguments, lds_bytes=metadata.shared, **options)
