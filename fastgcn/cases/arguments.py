"""A case's arguments as a launch takes them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastgcn.api.arguments import DeviceAddress
from fastgcn.cases.model import ImageOf, Named, Pointer, Structure
from fastgcn.machine.structs import aligned


def bound(argument: Any, buffers: dict[str, Any], address_of: Callable[[str], int]) -> Any:
    """An array without dimensions passes its one element by value, as on the command line."""
    if isinstance(argument, Named):
        buffer = buffers[argument.buffer]
        return buffer[()] if getattr(buffer, "ndim", 1) == 0 else buffer
    if isinstance(argument, ImageOf):
        return argument.over(buffers[argument.buffer])
    if isinstance(argument, Pointer):
        return DeviceAddress(_address(argument, address_of))
    return _packed(argument, address_of)[0] if isinstance(argument, Structure) else argument


def _address(pointer: Named | Pointer | None, address_of: Callable[[str], int]) -> int:
    start = address_of(pointer.buffer) if pointer and pointer.buffer else 0
    return (start + getattr(pointer, "offset", 0)) % 2**64


def _packed(member: Any, address_of: Callable[[str], int]) -> tuple[bytes, int]:
    """The bytes and their alignment, by OpenCL C's rules."""
    if member is None or isinstance(member, Named | Pointer):
        return _address(member, address_of).to_bytes(8, "little"), 8
    if not isinstance(member, Structure):
        data = np.asarray(member).tobytes()
        return data, len(data) & -len(data)
    data, widest = b"", 1
    for part, alignment in (_packed(each, address_of) for each in member.members):
        data, widest = data.ljust(aligned(len(data), alignment), b"\0") + part, max(widest, alignment)
    return data.ljust(aligned(len(data), widest), b"\0"), widest
