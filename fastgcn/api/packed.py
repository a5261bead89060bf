"""One buffer that holds all the arguments of a launch, as `hipModuleLaunchKernel` takes."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.loaders.model import KernelInfo, ParameterKind, end_of
from fastgcn.machine.structs import aligned

_WIDEST_ALIGNMENT = 16


def packed_buffer(kernel: KernelInfo, args: Sequence[Any]) -> bytes | None:
    """None if these are separate arguments. What a kernel's only parameter takes is always that."""
    if len(args) != 1 or kernel.parameters is None:
        return None
    (value,), kinds = args, [parameter.kind for parameter in kernel.parameters]
    is_record = isinstance(value, np.ndarray) and value.dtype.names and value.size == 1
    has_memory = is_record or isinstance(value, bytearray | ctypes.Structure)  # for a pointer to point to
    if not (isinstance(value, bytes | np.void) or (has_memory and kinds != [ParameterKind.GLOBAL_POINTER])):
        return None
    data = value.tobytes() if isinstance(value, np.void | np.ndarray) else bytes(value)
    if kinds == [ParameterKind.VALUE] and len(data) == kernel.parameters[0].size and not has_memory:
        return None
    if not set(kinds) <= {ParameterKind.GLOBAL_POINTER, ParameterKind.VALUE}:
        if len(kinds) == 1:
            return None
        raise ArgumentError(
            f"{kernel.name} has parameters that are neither values nor plain global pointers, "
            f"so pass its {len(kinds)} arguments one by one"
        )
    if kernel.hand_written and kinds != [ParameterKind.GLOBAL_POINTER] and data:
        return data
    return _without_hidden_part(kernel, data)


def _without_hidden_part(kernel: KernelInfo, data: bytes) -> bytes:
    parameters = kernel.parameters or ()
    end = end_of(parameters)
    hidden = [each.offset for each in kernel.hidden if each.offset >= end]
    # Hand-written metadata may list only some of the arguments that its segment has room for.
    longest = aligned(end if hidden else max(end, kernel.argument_bytes), _WIDEST_ALIGNMENT)
    if not end <= len(data) <= longest and len(data) != kernel.argument_bytes:
        layout = ", ".join(f"{each.name or f'{each.size} bytes'} at {each.offset}" for each in parameters)
        padded = f", or up to {longest} with padding" * (longest > end)
        raise ArgumentError(
            f"{kernel.name} takes {len(parameters)} arguments ({layout}), or one packed buffer of {end} "
            f"bytes{padded}, but got {len(data)} bytes"
        )
    return data[: min(hidden, default=len(data))]
