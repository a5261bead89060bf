"""Telling whether anything that decided an outcome has changed since."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fastgcn.errors import LoadError
from fastgcn.loaders import dependencies


def stamp(files: Iterable[Path], *settings: object) -> str:
    """A copy may keep a file's size and time of modification, but not its time of change."""
    marks = list(settings)
    for path in files:
        marks.append(os.fspath(path.absolute()))
        with suppress(OSError):
            status = path.stat()
            marks.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.blake2b(ascii(marks).encode(), digest_size=12).hexdigest()


def has_changed_since(files: Iterable[Path], time_ns: int) -> bool:
    return any(os.path.exists(path) and path.stat().st_ctime_ns >= time_ns for path in files)


def emulator_stamp() -> str:
    return stamp(sorted(Path(__file__).parents[2].rglob("*.py")))


def toolchain_stamp() -> str:
    try:
        settings, files = dependencies.toolchain()
    except LoadError as error:  # a variable names a tool that is not there
        return str(error)
    return stamp(files, settings)
