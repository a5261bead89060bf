"""Saving the arrays that a kernel wrote, and pages."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from fastgcn.cases.files import bytes_of
from fastgcn.cases.outputs import Kind, Outputs, replacing, starts_with
from fastgcn.errors import ArgumentError
from fastgcn.loaders.model import KernelInfo

DEFAULT_FOLDER = "fastgcn-out"
ARRAY = Kind("a NumPy array", starts_with(rb"\x93NUMPY"))
PAGE = Kind(
    "a page by fastgcn", starts_with(rb"<!doctype html>.{0,999}?<title>[^<]* \xc2\xb7 fastgcn</title>")
)

HtmlPage = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one self-contained page.")]


class Destination(NamedTuple):
    """Where a launch's arrays go."""

    folder: Path | None
    overwrite: bool
    outputs: Outputs


class ArrayFolder:
    """Holds NAME.npy for each array."""

    def __init__(self, path: Path, outputs: Outputs) -> None:
        self._path, self._outputs = path, outputs
        self._files: dict[str, Path] = {}

    def reserve(self, name: str, read_from: Path | None = None) -> Path:
        if name not in self._files:
            self._files[name] = self._path / f"{name}.npy"
            self._outputs.reserve(self._files[name], ARRAY, updates=read_from)
        return self._files[name]


def argument_names(info: KernelInfo, count: int) -> Sequence[str]:
    """The parameters' names where all of them make safe, distinct file names, or else arg0, arg1, ..."""
    names = [parameter.name for parameter in info.parameters or ()]
    if all(name.isidentifier() for name in names) and len({name.lower() for name in names}) == count:
        return names
    return [f"arg{position}" for position in range(count)]


def fingerprint(array: np.ndarray) -> bytes:
    return hashlib.sha256(bytes_of(array).data).digest()


@contextmanager
def array_folder(destination: Destination) -> Iterator[ArrayFolder]:
    """The default folder is made at once, to claim its name, and removed again if it stays empty."""
    folder, overwrite, outputs = destination
    if folder is None:
        folder = _new_folder()
        try:
            yield ArrayFolder(folder, outputs)
        finally:
            with suppress(OSError):
                folder.rmdir()
        return
    if folder.exists() and not folder.is_dir():
        raise ArgumentError(f"--output takes a folder, and {folder} is a file")
    outputs.require_folder(folder)
    if not overwrite and any(folder.glob("*.npy")):
        raise ArgumentError(f"{folder} already holds .npy files; choose another folder, or pass --overwrite")
    yield ArrayFolder(folder, outputs)


def save(array: np.ndarray, path: Path) -> None:
    with replacing(path, ARRAY) as file:
        np.save(file, array)


def saved_line(path: Path, array: np.ndarray) -> str:
    preview = np.array2string(array.reshape(-1), threshold=8, max_line_width=200)
    return f"saved {path}: {array.dtype} {'x'.join(map(str, array.shape))} {preview}"


def save_page(page: str, path: Path) -> None:
    with replacing(path, PAGE) as file:
        file.write(page.encode(errors="replace"))


def _new_folder() -> Path:
    folder, numbers = Path(DEFAULT_FOLDER), itertools.count(2)
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = Path(f"{DEFAULT_FOLDER}-{next(numbers)}")
        else:
            return folder
