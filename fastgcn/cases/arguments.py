"""A case's arguments as a launch takes them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastgcn.cases.model import Named, Structure
from fastgcn.machine.structs import aligned


def bound(argument: Any, buffers: dict[str, Any], address_of: Callable[[Any], int]) -> Any:
    """An array without dimensions passes its one element by value, as on the command line."""
    if isinstance(argument, Named):
        buffer = buffers[argument.buffer]
        return buffer[()] if getattr(buffer, "ndim", 1) == 0 else buffer
    return _packed(argument, buffers, address_of)[0] if isinstance(argument, Structure) else argument


def _packed(member: Any, buffers: dict[str, Any], address_of: Callable[[Any], int]) -> tuple[bytes, int]:
    """The bytes and their alignment, by OpenCL C's rules."""
    if member is None or isinstance(member, Named):
        return (address_of(buffers[member.buffer]) if member else 0).to_bytes(8, "little"), 8
    if not isinstance(member, Structure):
        data = np.asarray(member).tobytes()
        return data, len(data) & -len(data)
    data, widest = b"", 1
    for part, alignment in (_packed(each, buffers, address_of) for each in member.members):
        data, widest = data.ljust(aligned(len(data), alignment), b"\0") + part, max(widest, alignment)
    return data.ljust(aligned(len(data), widest), b"\0"), widest
