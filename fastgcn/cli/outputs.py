"""Saving the arrays that a kernel wrote, without harm to files that are already there."""

import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fastgcn.cases.files import replacing
from fastgcn.errors import ArgumentError
from fastgcn.loaders.model import KernelInfo

DEFAULT_FOLDER = "fastgcn-out"

HtmlPage = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one self-contained page.")]


def argument_names(info: KernelInfo, count: int) -> Sequence[str]:
    """The parameters' names where all of them make safe, distinct file names, or else arg0, arg1, ..."""
    names = [parameter.name for parameter in info.parameters or ()]
    if all(name.isidentifier() for name in names) and len({name.lower() for name in names}) == count:
        return names
    return [f"arg{position}" for position in range(count)]


def fingerprint(array: np.ndarray) -> bytes:
    return hashlib.sha256(array.reshape(-1).view(np.uint8).data).digest()


@contextmanager
def output_folder(chosen: Path | None, overwrite: bool) -> Iterator[Path]:
    """Made before the launch, so that a bad path costs no work, and removed again if it stays empty."""
    is_new = chosen is None or not chosen.exists()
    folder = _new_folder() if chosen is None else _prepared(chosen, overwrite)
    try:
        yield folder
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def save(array: np.ndarray, path: Path) -> None:
    with replacing(path) as file:
        np.save(file, array)


def saved_line(path: Path, array: np.ndarray) -> str:
    preview = np.array2string(array.reshape(-1), threshold=8, max_line_width=200)
    return f"saved {path}: {array.dtype} {'x'.join(map(str, array.shape))} {preview}"


def prepare_file(path: Path) -> None:
    """Before the work, so that a bad path costs none."""
    if path.is_dir():
        raise ArgumentError(f"{path} is a folder; name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ArgumentError(f"cannot write {path}")


def prepare_page(path: Path | None) -> None:
    """A slip on the command line must not replace an input."""
    if path and path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise ArgumentError(f"--html would replace {path}, which is not an .html file")
    if path:
        prepare_file(path)


def save_page(page: str, path: Path) -> None:
    with replacing(path) as file:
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


def _prepared(folder: Path, overwrite: bool) -> Path:
    if folder.exists() and not folder.is_dir():
        raise ArgumentError(f"--output takes a folder, and {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise ArgumentError(f"cannot write in the output folder {folder}")
    if not overwrite and any(folder.glob("*.npy")):
        raise ArgumentError(f"{folder} already holds .npy files; choose another folder, or pass --overwrite")
    return folder
