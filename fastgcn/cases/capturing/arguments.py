"""Spells a launch's argument segment as the `arguments` of a case file."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastgcn.cases.capturing.memory import Snapshot, Uncapturable
from fastgcn.cases.pointers import POINTER_BYTES
from fastgcn.cases.scalars import TYPE_NAMES, value_of
from fastgcn.loaders.model import KernelInfo, Parameter, ParameterKind, end_of


def explicit_bytes(kernel: KernelInfo) -> int:
    """How much of the argument segment is the caller's. Hand-written metadata may list only some of it."""
    if kernel.parameters is None:
        raise Uncapturable("its code object has no metadata")
    return kernel.argument_bytes if kernel.hand_written else end_of(kernel.parameters)


def spelled(kernel: KernelInfo, segment: bytes, lds_bytes: int, snapshot: Snapshot) -> list[Any]:
    parameters = kernel.parameters or ()
    kinds = {parameter.kind for parameter in parameters}
    if kinds & {ParameterKind.IMAGE, ParameterKind.SAMPLER, ParameterKind.UNSUPPORTED}:
        raise Uncapturable("it takes an image, a sampler or a pipe")
    if kernel.hand_written and ParameterKind.LOCAL_POINTER not in kinds and end_of(parameters) < len(segment):
        return [list(_members(segment, "argument", snapshot))]
    fields = [(each, segment[each.offset : each.offset + each.size]) for each in parameters]
    starts = [_number(data) for each, data in fields if each.kind is ParameterKind.LOCAL_POINTER]
    local_sizes = iter(np.diff([*starts, lds_bytes]).tolist())
    words: list[Any] = []
    for position, (parameter, data) in enumerate(fields):
        name = parameter.name or f"argument{position}"
        if parameter.kind is ParameterKind.LOCAL_POINTER:
            words.append(f"local:{next(local_sizes)}")
        elif parameter.kind is ParameterKind.VALUE:
            words.append(_scalar(parameter, data) or list(_members(data, name, snapshot)))
        else:
            address = _number(data)
            raw = f"address:{address:#x}" if address else "null"
            words.append(_pointer(address, name, snapshot, parameter.element) or raw)
    return words


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _pointer(address: int, name: str, snapshot: Snapshot, element: str | None = None) -> str | None:
    if not (piece := snapshot.piece_at(address)):
        return None
    offset, piece.element = address - piece.address, piece.element or element
    return snapshot.name(piece, name) + (f"{offset:+}" if offset else "")


def _scalar(parameter: Parameter, data: bytes) -> str | None:
    """If it is a number that its text gives back bit for bit."""
    if parameter.dtype not in TYPE_NAMES or np.dtype(parameter.dtype).itemsize != len(data):
        return None
    word = f"{parameter.dtype}:{np.frombuffer(data, parameter.dtype)[0]!s}"
    return word if np.asarray(value_of(word)).tobytes() == data else None


def _members(data: bytes, name: str, snapshot: Snapshot) -> Iterator[str]:
    """Of a structure with just these bytes."""
    unit, type_name = (1, "uchar") if len(data) % 4 else (4, "uint")
    offset = 0
    while offset < len(data):
        is_aligned = not (offset | len(data)) % POINTER_BYTES
        address = _number(data[offset : offset + POINTER_BYTES])
        pointer = is_aligned and _pointer(address, f"{name}_at_{offset}", snapshot)
        yield pointer or f"{type_name}:{_number(data[offset : offset + unit]):#x}"
        offset += POINTER_BYTES if pointer else unit
