"""Packs a launch's arguments into a Dispatch. Kernels keep their recent ones."""

import struct
from collections.abc import Hashable, Sequence
from ctypes import addressof, c_char
from typing import Any

import numpy as np

from fastgcn.api.arguments import Arguments, LocalMemory
from fastgcn.device.agent import Agent
from fastgcn.device.dispatch import Dispatch, Packed
from fastgcn.device.geometry import Geometry, Sizes, geometry_for
from fastgcn.device.models import Model
from fastgcn.device.plan import Plan
from fastgcn.device.program import Program, keep
from fastgcn.errors import LoadError
from fastgcn.loaders.model import KernelInfo
from fastgcn.machine.memory import ARGUMENTS
from fastgcn.machine.registers import LANES
from fastgcn.machine.structs import aligned
from fastgcn.memory.arrays import Arrays, host_address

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
        self._geometries: dict[Sizes, Geometry] = {}
        self._recent: dict[Hashable, Dispatch] = {}

    def get(
        self, args: Sequence[Any], sizes: Sizes, lds_bytes: int, stack_bytes: int | None, device: Agent | None
    ) -> Dispatch:
        if device:
            return self._make(args, sizes, lds_bytes, stack_bytes, device)
        key = (fingerprint := _fingerprint(args), sizes, lds_bytes, stack_bytes)
        known = self._recent.get(key)
        if known is None:
            known = self._make(args, sizes, lds_bytes, stack_bytes, None)
            if fingerprint is not None:
                keep(self._recent, key, known)
        return known

    def typical_plan(self) -> Plan:
        program, kernel = self._program, self._program.info
        geometry = geometry_for(kernel, kernel.required_group_size or (LANES,), None, None)
        return program.plan(program.default_model, geometry, kernel.lds_bytes)

    def _make(
        self, args: Sequence[Any], sizes: Sizes, lds_bytes: int, stack_bytes: int | None, device: Agent | None
    ) -> Dispatch:
        program, kernel = self._program, self._program.info
        if kernel.refusal:
            raise LoadError(f"kernel {kernel.name} cannot be launched: {kernel.refusal}")
        memory, model = (device.memory, device.model) if device else (Arrays(), program.default_model)
        lds_bytes = lds_bytes or _default_lds_bytes(kernel, args, model)
        arguments = Arguments(kernel, args, memory, kernel.lds_bytes + lds_bytes)
        if (geometry := self._geometries.get(sizes)) is None:
            keep(self._geometries, sizes, geometry := geometry_for(kernel, *sizes))
        plan = program.plan(model, geometry, arguments.lds_bytes, stack_bytes)
        address = ARGUMENTS[next(device.dispatches) % len(ARGUMENTS) if device else 0]
        segment = plan.segment(address, arguments.fields, arguments.arrays)
        if arguments.short_end is not None:  # so that a load of a missing argument faults
            del segment[arguments.short_end :]
        packed = Packed(segment, memory, arguments.arrays, arguments.buffers())
        return Dispatch(
            program, geometry, address, arguments.lds_bytes, stack_bytes, device=device, packed=packed
        )
