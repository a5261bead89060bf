"""Packs a launch's arguments into a Dispatch. Recent ones are kept, to use again."""

import struct
import weakref
from collections.abc import Hashable, Sequence
from ctypes import addressof, c_char
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fastgcn.api.arguments import Arguments, LocalMemory
from fastgcn.api.device import Device
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.geometry import Sizes, geometry_for
from fastgcn.device.models import Model
from fastgcn.device.program import RECENT, Program
from fastgcn.errors import LoadError
from fastgcn.loaders.model import KernelInfo
from fastgcn.machine.structs import aligned
from fastgcn.memory.arrays import Arrays, host_address, owner_of

_first_byte = c_char.from_buffer
_float_bytes = struct.Struct("d").pack
_LOCAL_ALIGNMENT = 128  # of the widest vector type


def _fingerprint(args: Sequence[Any]) -> tuple[Hashable, ...] | None:
    """Equal for arguments that give the same dispatch. It holds no array."""
    marks: list[Any] = []
    for value in args:
        kind = type(value)
        if kind is np.ndarray:
            try:  # far quicker, but only for writable, contiguous arrays
                marks.append((addressof(_first_byte(value)), value.nbytes, value.dtype))
            except (TypeError, ValueError, BufferError):
                marks.append((host_address(value), value.nbytes, value.dtype, value.flags.num))
        elif kind is float:
            marks.append((kind, _float_bytes(value)))
        elif kind is int or kind is bytes or kind is LocalMemory or value is None:
            marks.append(value)
        elif isinstance(value, np.number):
            marks.append((kind, value.data.tobytes()))
        else:
            return None
    return tuple(marks)


def _default_lds_bytes(kernel: KernelInfo, args: Sequence[Any], model: Model) -> int:
    """Local arguments come after it, so it leaves room for them."""
    if not kernel.default_lds_bytes:
        return 0
    local = sum(aligned(each.nbytes, _LOCAL_ALIGNMENT) for each in args if isinstance(each, LocalMemory))
    return max(0, min(kernel.default_lds_bytes, model.group_lds_bytes - kernel.lds_bytes - local))


class Dispatches:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._geometry = lru_cache(RECENT)(partial(geometry_for, program.info))
        self._recent: dict[Hashable, Dispatch] = {}

    def get(
        self,
        args: Sequence[Any],
        sizes: Sizes,
        lds_bytes: int,
        stack_bytes: int | None,
        device: Device | None,
        cooperative: bool = False,
    ) -> Dispatch:
        fingerprint, recent = _fingerprint(args), self._recent
        key: Hashable = fingerprint, sizes, lds_bytes, stack_bytes, cooperative
        if device:  # there an address belongs to an array, and not to the host memory that it has
            owners = [id(owner_of(value)) for value in args if type(value) is np.ndarray]
            memory, recent = device.memory, device._recent
            key = key, self._program, memory.version() if owners else memory.has_slack, *owners
        if (dispatch := recent.get(key)) is None:
            dispatch = self._make(args, sizes, lds_bytes, stack_bytes, device, cooperative)
            if len(recent) >= RECENT:
                recent.clear()
            if fingerprint is not None:
                recent[key] = dispatch
        return dispatch

    def _make(
        self,
        args: Sequence[Any],
        sizes: Sizes,
        lds_bytes: int,
        stack_bytes: int | None,
        device: Device | None,
        cooperative: bool,
    ) -> Dispatch:
        program, kernel = self._program, self._program.info
        if kernel.refusal:
            raise LoadError(f"kernel {kernel.name} cannot be launched: {kernel.refusal}")
        memory, model = (device.memory, device.model) if device else (Arrays(), program.default_model)
        lds_bytes = lds_bytes or _default_lds_bytes(kernel, args, model)
        arguments = Arguments(kernel, args, memory, kernel.lds_bytes + lds_bytes, program.image.code.target)
        device = device and weakref.proxy(device)  # or its own dispatches would keep it alive
        geometry, lds_bytes = self._geometry(*sizes), arguments.lds_bytes
        return Dispatch(
            program, geometry, arguments, lds_bytes, stack_bytes, device=device, cooperative=cooperative
        )
