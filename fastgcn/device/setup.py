"""What a launch starts from: its plan, argument segment and memory map. Kernels keep their recent ones."""

import struct
from collections.abc import Hashable, Sequence
from ctypes import addressof, c_char
from typing import Any, NamedTuple

import numpy as np

from fastgcn.api.arguments import Arguments, LocalMemory
from fastgcn.device import abi
from fastgcn.device.device import Device
from fastgcn.device.geometry import Sizes, geometry_for
from fastgcn.device.image import Image
from fastgcn.device.models import Model, default_model
from fastgcn.device.plan import Plan
from fastgcn.errors import LoadError
from fastgcn.loaders.model import KernelInfo
from fastgcn.machine.registers import LANES
from fastgcn.machine.structs import aligned
from fastgcn.memory.allocations import AddressSpace, Buffer, host_address
from fastgcn.scheduler.workspace import Slots

_KEPT = 16
_first_byte = c_char.from_buffer
_float_bytes = struct.Struct("d").pack
_LOCAL_ALIGNMENT = 128  # of the widest vector type


class Setup(NamedTuple):
    plan: Plan
    segment: bytearray
    launch: bytes
    slots: Slots
    buffers: list[Buffer]
    lds_bytes: int
    kept_alive: list[object]  # a device's arrays, which the kernel may reach though they are no arguments


def _fingerprint(args: Sequence[Any]) -> tuple[Hashable, ...] | None:
    """Equal for arguments that give the same set-up. It holds no array."""
    marks: list[Any] = []
    for value in args:
        kind = type(value)
        if kind is np.ndarray:
            try:
                start = addressof(_first_byte(value))  # far quicker, but only for writable arrays
            except (TypeError, ValueError, BufferError):
                start = host_address(value)
            marks.append((start, value.nbytes, value.dtype, value.flags.num))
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


def _keep(recent: dict[Any, Any], key: Hashable, value: object) -> None:
    if len(recent) >= _KEPT:
        recent.clear()
    recent[key] = value


class Setups:
    def __init__(self, image: Image, kernel: KernelInfo) -> None:
        self._image, self._kernel = image, kernel
        self._default_model = default_model(kernel, image.code.target)
        self._plans: dict[Hashable, Plan] = {}
        self._recent: dict[Hashable, Setup] = {}

    def get(self, args: Sequence[Any], sizes: Sizes, lds_bytes: int, device: Device | None) -> Setup:
        if device:
            return self._make(args, sizes, lds_bytes, device.memory, device.model)
        key = (fingerprint := _fingerprint(args), sizes, lds_bytes)
        known = self._recent.get(key)
        if known is None:
            known = self._make(args, sizes, lds_bytes, AddressSpace(), self._default_model)
            if fingerprint is not None:
                _keep(self._recent, key, known._replace(kept_alive=[]))
        return known

    def typical_plan(self) -> Plan:
        kernel = self._kernel
        geometry = geometry_for(kernel, kernel.required_group_size or (LANES,), None, None)
        return Plan(self._image, kernel, self._default_model, geometry, kernel.lds_bytes)

    def _make(
        self, args: Sequence[Any], sizes: Sizes, lds_bytes: int, memory: AddressSpace, model: Model
    ) -> Setup:
        image, kernel = self._image, self._kernel
        if kernel.refusal:
            raise LoadError(f"kernel {kernel.name} cannot be launched: {kernel.refusal}")
        lds_bytes = lds_bytes or _default_lds_bytes(kernel, args, model)
        arguments = Arguments(kernel, args, memory, kernel.lds_bytes + lds_bytes)
        key = (model.name, sizes, arguments.lds_bytes)
        plan = self._plans.get(key)
        if plan is None:
            plan = Plan(image, kernel, model, geometry_for(kernel, *sizes), arguments.lds_bytes)
            _keep(self._plans, key, plan)
        segment, launch = plan.bind(arguments)
        slots, owners = memory.snapshot(arguments.arrays.values())
        buffers = [
            *arguments.buffers(memory),
            Buffer("the argument segment", abi.ARGUMENTS_ADDRESS, len(segment)),
            Buffer("the code object's code and data", image.base, image.memory.nbytes),
        ]
        return Setup(
            plan, segment, launch, slots + plan.slots, buffers, arguments.lds_bytes, [*owners, memory]
        )
