"""Packs the arguments of a launch that comes from Triton's own launch path."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from operator import index
from typing import Any

from fastgcn.errors import ArgumentError
from fastgcn.loaders.model import Parameter
from fastgcn.torch import graphs
from fastgcn.triton.binary import Binary, Entry, Grid
from fastgcn.triton.session import current
from fastgcn.triton.signature import Leaf, bfloat16_bytes, leaves_of

Launch = Callable[[], None]
INTERCEPTOR: ContextVar[Callable[[Launch], None] | None] = ContextVar("interceptor", default=None)
"""Gets each launch, to run or to leave out."""

_UNSIGNED = {1: "B", 2: "H", 4: "I", 8: "Q"}
_FLOATS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "16": ("e", float),
    "32": ("f", lambda value: ctypes.c_float(value).value),  # which overflows to infinity
    "64": ("d", float),
}
_SCRATCH_ALIGNMENT = 128


class Launcher:
    """One for each compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._leaves, self._metadata, self._session = leaves_of(source.signature), metadata, current()
        self._memory = self._session.device.memory
        self._binary: Binary | None = None

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        entry: Entry,
        packed_metadata: Any,
        launch_metadata: Any,
        on_enter: Callable[[Any], None] | None,
        on_exit: Callable[[Any], None] | None,
        *values: Any,
    ) -> None:
        if on_enter is not None:
            on_enter(launch_metadata)
        binary, grid = self._binary or self._load(entry), (index(x), index(y), index(z))
        fields = [convert(value_of(values)) for value_of, convert in self._steps]
        if 0 not in grid:
            scratch = _scratch(binary, grid, stream) if binary.has_scratch else (None, None)
            arguments = self._pack(*fields, *map(_address_of, scratch))
            launch = partial(self._session.launch, binary, grid, arguments)
            if intercept := INTERCEPTOR.get():
                intercept(launch)
            else:
                launch()
                if graphs.is_capturing():
                    graphs.record(partial(_replay, launch, values, scratch))
        if on_exit is not None:
            on_exit(launch_metadata)

    def _load(self, entry: Entry) -> Binary:
        binary = Binary(entry, self._metadata, self._leaves)
        parameters = binary.kernel.info.parameters or ()
        fields = [self._field(*each) for each in zip(self._leaves, parameters, strict=False)]
        self._steps = [(leaf.of, convert) for leaf, (_, convert) in zip(self._leaves, fields, strict=True)]
        self._pack = _layout(parameters, [*(code for code, _ in fields), "Q", "Q"]).pack
        self._binary = binary
        return binary

    def _field(self, leaf: Leaf, parameter: Parameter) -> tuple[str, Callable[[Any], Any]]:
        """Its code for `struct`, and what makes a value fit for that, as Triton's own launcher would."""
        if leaf.is_pointer:
            return "Q", partial(self._reachable_address, leaf.name)
        if leaf.is_float:
            return ("2s", bfloat16_bytes) if leaf.type == "bf16" else _FLOATS[leaf.type[-2:]]
        mask = (1 << 8 * parameter.size) - 1
        return _UNSIGNED[parameter.size], lambda value: index(value) & mask

    def _reachable_address(self, name: str, value: Any) -> int:
        if getattr(value, "is_cuda", False):
            return value.data_ptr()
        if value is None or isinstance(value, int):
            return value or 0
        if not hasattr(value, "data_ptr"):
            raise TypeError(f"Pointer argument {name} must be either uint64 or have data_ptr method")
        address = value.data_ptr()
        if address and not self._memory.find(address) and not _is_empty(value):
            raise ValueError(f"Pointer argument {name} cannot be accessed from Triton (cpu tensor?)")
        return address


def _replay(launch: Launch, *kept_alive: object) -> None:
    launch()


def _is_empty(tensor: Any) -> bool:
    return 0 in getattr(tensor, "shape", ())


def _address_of(buffer: Any) -> int:
    return 0 if buffer is None else buffer.data_ptr()


def _layout(parameters: Sequence[Parameter], codes: Sequence[str]) -> struct.Struct:
    layout = "<"
    for parameter, code in zip(parameters, codes, strict=True):
        if struct.calcsize(code) != parameter.size:
            raise ArgumentError(f"parameter {parameter.name} has {parameter.size} bytes, unlike its type")
        layout += f"{parameter.offset - struct.calcsize(layout)}x{code}"
    return struct.Struct(layout)


def _scratch(binary: Binary, grid: Grid, stream: int) -> list[Any]:
    """From the program's allocators, as on a GPU."""
    from triton.runtime import _allocation

    for_profile = _allocation._profile_allocator.get()
    allocators = (
        _allocation._allocator.get(),
        _zeroed if isinstance(for_profile, _allocation.NullAllocator) else for_profile,
    )
    sizes = zip(binary.scratch_sizes(grid), allocators, strict=True)
    return [allocate(size, _SCRATCH_ALIGNMENT, stream) if size else None for size, allocate in sizes]


def _zeroed(size: int, alignment: int, stream: int) -> Any:
    import torch

    return torch.zeros(size, dtype=torch.int8, device="cuda")
