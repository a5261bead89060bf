"""Turns the arguments of a launch into the bytes of its argument segment."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastgcn.api import tensors
from fastgcn.api.elements import Misfit, require_pointee
from fastgcn.api.packed import packed_buffer
from fastgcn.api.values import value_bytes
from fastgcn.errors import ArgumentError
from fastgcn.isa.targets import AMD_IL, Target
from fastgcn.loaders.model import KernelInfo, Parameter, ParameterKind, end_of
from fastgcn.machine.structs import aligned
from fastgcn.memory.arrays import Arrays, Buffer

_BY_VALUE = (np.generic, bytes, int, float)
_DESCRIBED = {ParameterKind.IMAGE: "fastgcn.Image(array)", ParameterKind.SAMPLER: "fastgcn.Sampler()"}


@dataclass(frozen=True)
class LocalMemory:
    """An argument for a `__local` pointer: that many bytes of each workgroup's LDS."""

    nbytes: int

    def __post_init__(self) -> None:
        if not isinstance(self.nbytes, int | np.integer) or self.nbytes < 0:
            raise ArgumentError(f"LocalMemory takes a number of bytes, not {self.nbytes!r}")
        object.__setattr__(self, "nbytes", operator.index(self.nbytes))


class DeviceAddress(NamedTuple):
    """An argument for a global pointer, which is passed as it is."""

    value: int


class Described(ABC):
    """An argument that is passed as a pointer to its descriptor: an image or a sampler."""

    array: np.ndarray | None = None
    exporter: object = None  # see `as_array`

    @abstractmethod
    def descriptor(self, parameter: Parameter, target: Target, address: int) -> np.ndarray:
        """For its array at that address. It lives as long as this object."""


def label(parameters: Sequence[Parameter], index: int) -> str:
    parameter = parameters[index]
    declaration = f"{parameter.type_name} {parameter.name}".strip()
    return f"argument {index}" + (f" ({declaration})" if declaration else "")


def _natural_size(value: np.generic | bytes | int | float) -> int:
    if isinstance(value, np.generic):
        return value.nbytes
    return len(value) if isinstance(value, bytes) else 4


def inferred_parameters(args: Sequence[Any]) -> tuple[Parameter, ...]:
    """For a kernel without metadata: each argument at its natural alignment. Python numbers are 32-bit."""
    parameters, offset = [], 0
    for value in args:
        if isinstance(value, _BY_VALUE):
            size = _natural_size(value)
            kind, alignment = ParameterKind.VALUE, min(size & -size or 1, 8)
        elif isinstance(value, LocalMemory):
            kind, size, alignment = ParameterKind.LOCAL_POINTER, 4, 4
        else:
            kind, size, alignment = ParameterKind.GLOBAL_POINTER, 8, 8
        offset = aligned(offset, alignment)
        parameters.append(Parameter("", "", kind, offset, size, pointee_align=16))
        offset += size
    return tuple(parameters)


def as_array(value: Any) -> tuple[np.ndarray, object]:
    """An array over the value's memory, and the object that exports it if that is no array itself."""
    exporter = None
    if not isinstance(value, np.ndarray):
        value, exporter = _shared(value)
    if not value.flags.c_contiguous:
        raise Misfit("is an array that is not contiguous in C order; pass np.ascontiguousarray() of it")
    if value.dtype.hasobject or not value.dtype.isnative:
        raise Misfit(f"has dtype {value.dtype}, which is not plain little-endian data")
    return value, exporter


def _shared(value: Any) -> tuple[np.ndarray, object]:
    if tensors.is_tensor(value):
        return tensors.array_of(value), value.untyped_storage()
    if not isinstance(value, (*_BY_VALUE, LocalMemory)):
        with suppress(TypeError):
            view = memoryview(value)
            return tensors.from_buffer(view), view.obj
        if hasattr(value, "__dlpack__"):
            return tensors.from_dlpack(value), value
    raise Misfit(f"is a pointer and takes an array or None, not {type(value).__name__}")


class Arguments:
    """The bytes for each parameter, the arrays among them, and the LDS that they take. See `Packed`."""

    def __init__(
        self, kernel: KernelInfo, args: Sequence[Any], memory: Arrays, lds_bytes: int, target: Target = AMD_IL
    ) -> None:
        """Local pointers get the LDS from `lds_bytes` on."""
        self.parameters = inferred_parameters(args) if kernel.parameters is None else kernel.parameters
        self.memory, self.lds_bytes, self._target = memory, lds_bytes, target
        self.arrays: dict[int, tuple[int, np.ndarray]] = {}
        self.fields: list[tuple[int, bytes]] = []
        self._extents: dict[int, tuple[int, int]] = {}  # the address and size of each array
        self._addresses: dict[int, int] = {}  # that were passed as they are
        self.short_end: int | None = None
        if kernel.parameters is None:
            self.short_end = end_of(self.parameters)
        if (packed := packed_buffer(kernel, args)) is not None:
            if end_of(self.parameters) > len(packed):
                self.short_end = len(packed)
            self.fields.append((0, packed))
            if self.short_end is None:  # or else the parameters' names would mislead
                self._follow_pointers(kernel, packed)
            return
        if len(args) != len(self.parameters):
            declared = ", ".join(
                f"{p.type_name} {p.name}".strip() or f"{p.size} bytes" for p in self.parameters
            )
            count = len(self.parameters)
            raise ArgumentError(f"{kernel.name} takes {count} arguments ({declared}), but got {len(args)}")
        try:
            for index, parameter in enumerate(self.parameters):
                self.fields.append((parameter.offset, self._convert(index, parameter, args[index])))
        except Misfit as misfit:
            raise ArgumentError(f"{label(self.parameters, index)} of {kernel.name} {misfit}") from None

    def _follow_pointers(self, kernel: KernelInfo, packed: bytes) -> None:
        for index, parameter in enumerate(self.parameters):
            address = int.from_bytes(packed[parameter.offset :][: parameter.size], "little")
            if parameter.kind is not ParameterKind.GLOBAL_POINTER or not address:
                continue
            self._addresses[index] = address
            if not self.memory.table.count and not self.memory.find(address):
                name = label(self.parameters, index)
                raise ArgumentError(
                    f"{name} of {kernel.name} is a pointer in a packed buffer, but the launch can reach no "
                    "array; take it from device.address_of(array), keep the array alive, and pass device="
                )

    def _convert(self, index: int, parameter: Parameter, value: Any) -> bytes:
        kind, address = parameter.kind, 0
        if kind is ParameterKind.VALUE:
            return value_bytes(parameter, value)
        if kind is ParameterKind.UNSUPPORTED:
            raise Misfit("is a pipe, a queue or another kind of argument that fastgcn does not emulate")
        if kind is ParameterKind.LOCAL_POINTER:
            if not isinstance(value, LocalMemory):
                raise Misfit(f"is a local pointer and takes LocalMemory(nbytes), not {type(value).__name__}")
            address = aligned(self.lds_bytes, parameter.pointee_align)
            self.lds_bytes = address + value.nbytes
            address &= 0xFFFFFFFF  # the launch refuses that much
        elif isinstance(value, Described) and kind is not ParameterKind.DESCRIBED_POINTER:
            if parameter.element and not parameter.is_type_doubtful:
                raise Misfit(f"points to {parameter.element} and takes an array, not {type(value).__name__}")
            start = 0 if value.array is None else self._map(index, value.array, value.exporter)
            address = self.memory.map(value.descriptor(parameter, self._target, start))
        elif kind in _DESCRIBED:
            raise Misfit(f"takes {_DESCRIBED[kind]}, not {type(value).__name__}")
        elif isinstance(value, DeviceAddress) and kind is ParameterKind.GLOBAL_POINTER:
            self._addresses[index] = address = value.value
        elif value is not None:
            array, exporter = as_array(value)
            if parameter.element:
                require_pointee(array, parameter.element, parameter.is_type_doubtful)
            start = self._map(index, array, exporter)
            address = start if kind is ParameterKind.GLOBAL_POINTER else 0
        return address.to_bytes(8, "little")[: parameter.size]

    def _map(self, index: int, array: np.ndarray, exporter: object) -> int:
        start = self.memory.map(array, exporter)
        self.arrays[index], self._extents[index] = (start, array), (start, array.nbytes)
        return start

    def buffers(self) -> Callable[[], list[Buffer]]:
        """Only messages need their labels, so those are made later. This holds no array."""
        return partial(_buffers, self.parameters, self._extents, self._addresses, self.memory)


def _buffers(
    parameters: Sequence[Parameter],
    extents: dict[int, tuple[int, int]],
    addresses: dict[int, int],
    memory: Arrays,
) -> list[Buffer]:
    """An allocation is named after the pointer into it."""
    found = {index: memory.find(address) for index, address in addresses.items()}
    extents = extents | {index: (each.start, each.end - each.start) for index, each in found.items() if each}
    return [Buffer(label(parameters, index), *extent) for index, extent in sorted(extents.items())]
