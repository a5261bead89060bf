"""Writing files. An output replaces nothing but an empty file or an earlier output of its kind."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from fastgcn.errors import ArgumentError

_HEAD_BYTES = 1 << 16


class Kind(NamedTuple):
    name: str
    recognises: Callable[[Path], bool]


def starts_with(pattern: bytes) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(rb"(?s)(?:\xef\xbb\xbf)?" + pattern, file.read(_HEAD_BYTES)))

    return recognises


class Outputs:
    """The files that one run will write. Each is reserved before the work, so that a bad path costs none."""

    def __init__(self, inputs: Iterable[Path] = ()) -> None:
        self._inputs = list(inputs)
        self._reserved: dict[Path, Path] = {}  # by where they really are

    def reserve(self, path: Path | None, kind: Kind, updates: Path | None = None) -> None:
        """`updates` is an input whose new contents this output is, and which it may therefore replace."""
        if path is None or is_stream(path):
            return
        _require_replaceable(path, kind)
        if _is_among(path, self._inputs) and not (updates and _is_among(path, [updates])):
            raise ArgumentError(f"{path} is an input of this run, so no output may replace it")
        real = Path(os.path.realpath(path))
        for place, other in self._reserved.items():
            if place.is_relative_to(real) or real.is_relative_to(place):
                raise ArgumentError(f"two outputs, {other} and {path}, would take one place; rename one")
        self._reserved[real] = path

    def require_folder(self, folder: Path) -> None:
        """One that outputs go into."""
        real = Path(os.path.realpath(folder))
        for place, other in self._reserved.items():
            if real.is_relative_to(place):
                raise ArgumentError(f"two outputs, {other} and {folder}, would take one place; rename one")
        _require_writable(real, folder)


def _is_among(path: Path, files: Iterable[Path]) -> bool:
    return path.is_file() and any(os.path.exists(each) and path.samefile(each) for each in files)


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", os.path.abspath(path))
    for descriptor in [int(numbered[1])] if numbered else (1, 2) if path.is_symlink() else ():
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Writing to one replaces nothing."""
    return path.is_char_device() or path.is_fifo() or _descriptor(path) is not None


def open_stream(path: Path) -> IO[bytes]:
    if (descriptor := _descriptor(path)) is None:
        return path.open("wb")
    sys.stdout.flush()
    return open(os.dup(descriptor), "wb")  # opened afresh, a redirected file would lose what it holds


def _require_replaceable(path: Path, kind: Kind) -> None:
    real = Path(os.path.realpath(path))
    if real.is_dir():
        raise ArgumentError(f"{path} is a folder; name a file")
    if os.path.lexists(real):
        if not os.access(real, os.R_OK | os.W_OK):
            raise ArgumentError(f"cannot write {path}")
        if not real.is_file() or (real.stat().st_size and not kind.recognises(real)):
            raise ArgumentError(
                f"the output would replace {path}, which holds something other than {kind.name}; "
                "choose another file"
            )
    _require_writable(real.parent, path)


def _require_writable(folder: Path, output: Path) -> None:
    there = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not there.is_dir():
        raise ArgumentError(f"cannot write {output}, since {there} is not a folder")
    if not os.access(there, os.W_OK | os.X_OK):
        raise ArgumentError(f"cannot write {output}, since the folder {there} is read-only")


@contextmanager
def replacing(path: Path, kind: Kind) -> Iterator[IO[bytes]]:
    """All or nothing: a full disk or Ctrl-C leaves the earlier file as it was. A link stays a link."""
    if is_stream(path):
        with open_stream(path) as file:
            yield file
        return
    _require_replaceable(path, kind)
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    earlier = real.stat() if real.exists() else None
    partial = real.with_name(f".fastgcn-{os.urandom(8).hex()}.partial")
    mode = 0o600 if earlier else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            if earlier:
                _inherit(file.fileno(), earlier)
            os.fsync(file.fileno())
        partial.replace(real)
    finally:
        partial.unlink(missing_ok=True)


def _inherit(descriptor: int, earlier: os.stat_result) -> None:
    with suppress(OSError):  # users may choose among their groups, and only root gives a file away
        os.fchown(descriptor, -1, earlier.st_gid)
        os.fchown(descriptor, earlier.st_uid, -1)
    with suppress(OSError):  # some file systems have no modes
        os.fchmod(descriptor, stat.S_IMODE(earlier.st_mode))
