"""The resources of an AMD IL shader, bound by name, as the arguments of a launch."""

import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.il.abi import MAX_GLOBAL_BYTES
from fastgcn.loaders.model import KernelInfo

RESOURCE = re.compile(r"g|(cb|uav|srv|counter)(0|[1-9][0-9]*)")


def in_order(kernel: KernelInfo, args: Sequence[Any], bindings: Mapping[str, Any]) -> dict[str, Any]:
    """A resource that the shader does not use may be bound all the same, as in a CAL context."""
    names = [parameter.name for parameter in kernel.parameters or ()]
    uses = f"the shader uses {', '.join(names) or 'no resource'}"
    for name in bindings:
        if not RESOURCE.fullmatch(name):
            raise ArgumentError(f"{kernel.name} takes no keyword {name!r}; {uses}")
        if name in names[: len(args)]:
            raise ArgumentError(f"{name} is bound twice, by position and by name")
    if len(args) > len(names):
        raise ArgumentError(f"there are {len(args)} arguments, but {uses}")
    values = dict(zip(names, args, strict=False)) | dict(bindings)
    if missing := [name for name in names if values.get(name) is None]:
        raise ArgumentError(f"{missing[0]} is not bound: pass an array as {missing[0]}=; {uses}")
    return {name: values[name] for name in names}


def bound(
    kernel: KernelInfo, args: Sequence[Any], bindings: Mapping[str, Any], offset: Any
) -> tuple[Any, ...]:
    if offset is not None and np.any(offset):
        raise ArgumentError("AMD IL has no global offset; pass one in a constant buffer")
    values = in_order(kernel, args, bindings)
    if getattr(values.get("g"), "nbytes", 0) >= MAX_GLOBAL_BYTES:
        raise ArgumentError(f"g must be smaller than {MAX_GLOBAL_BYTES >> 30} GiB")
    return tuple(
        _constants(name, value) if name.startswith("cb") else value for name, value in values.items()
    )


def _constants(name: str, value: Any) -> Any:
    """Besides an array: bytes, a structure, or numbers, of which Python's own take a dword each."""
    if isinstance(value, int | float | np.number | np.void | list | tuple):
        try:
            value = _packed(value)
        except (OverflowError, struct.error):
            raise ArgumentError(
                f"{name} takes an array, bytes, or numbers that fit in 32 bits each"
            ) from None
    return np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value


def _packed(number: Any) -> bytes:
    if isinstance(number, list | tuple):
        return b"".join(map(_packed, number))
    if isinstance(number, np.generic):
        return number.tobytes()
    if isinstance(number, int):
        return number.to_bytes(4, "little", signed=number < 0)
    return struct.pack("<f", number)
