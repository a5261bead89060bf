"""The files of captured launches. They hold a program's memory, so only their owner may read them."""

import hashlib
import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from fastgcn.cases.capturing.memory import Piece
from fastgcn.cases.files import write_npz
from fastgcn.cases.loader import VERSION
from fastgcn.cases.scalars import TYPE_NAMES
from fastgcn.loaders.model import KernelInfo
from fastgcn.loaders.names import without_last_group

_NAME_LENGTH = 60
_ADDRESS_KEYS = ("address", "code_address", "variable")


def _create(path: Path) -> IO[bytes]:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


class CaseFolder:
    """NAME.N, with the first number that is free. The code objects lie beside such folders."""

    def __init__(self, parent: Path, kernel: KernelInfo) -> None:
        name = without_last_group(
            without_last_group(kernel.demangled_name or kernel.name, "(", ")"), "<", ">"
        )
        stem = "_".join(re.findall(r"[A-Za-z0-9_]+", name.removeprefix("void ")))[-_NAME_LENGTH:] or "kernel"
        parent.mkdir(0o700, parents=True, exist_ok=True)
        for number in itertools.count(1):
            self.path = parent / f"{stem}.{number}"
            with suppress(FileExistsError):
                self.path.mkdir(0o700)
                break

    def save_code(self, code: bytes) -> str:
        """Gives its name in the case file."""
        name = f"{hashlib.sha256(code).hexdigest()[:16]}.hsaco"
        if not (self.path.parent / name).exists():
            with _create(self.path / name) as file:
                file.write(code)
            (self.path / name).replace(self.path.parent / name)
        return f"../{name}"

    def save(self, remark: str, keys: Mapping[str, Any], pieces: Sequence[Piece]) -> Path:
        """Write the case, or add what the launch has left in the pieces since."""
        inputs = {piece.name: _typed(piece.before, piece) for piece in pieces}
        outputs = {piece.name: _typed(piece.after, piece) for piece in pieces if piece.after is not None}
        lines = [f"# {remark}", *_assignments({"version": VERSION, **keys}), "", "[buffers]"]
        for piece in pieces:
            place = {"address": piece.address} if piece.variable is None else {"variable": piece.variable}
            lines += _assignments({piece.name: self._saved(inputs[piece.name], piece.name, "in") | place})
        if outputs:
            expected = {name: self._saved(array, name, "out") for name, array in outputs.items()}
            lines += "", "[expect]", *_assignments(expected)
        with _create(partial := self.path / "case.partial") as file:
            file.write("\n".join([*lines, ""]).encode(errors="replace"))
        return partial.replace(self.path / "case.toml")

    def _saved(self, array: np.ndarray, name: str, suffix: str) -> dict[str, Any]:
        if not array.view(np.uint8).max():
            return {"fill": 0, "type": array.dtype.name, "shape": array.size}
        with suppress(FileExistsError), _create(self.path / f"{name}.{suffix}.npz") as file:
            write_npz(file, {name: array})
        return {"file": f"{name}.{suffix}.npz"}


def _typed(data: np.ndarray, piece: Piece) -> np.ndarray:
    dtype = np.dtype(piece.element if piece.element in TYPE_NAMES else np.uint8)
    return data if data.size % dtype.itemsize else data.view(dtype)


def _assignments(table: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {_toml(key, value)}" for key, value in table.items()]


def _toml(key: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_assignments(value))} }}"
    if key in _ADDRESS_KEYS and isinstance(value, int):
        return hex(value)
    return json.dumps(value, ensure_ascii=False)  # for strings, numbers and lists, TOML is JSON
