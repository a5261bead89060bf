"""Native code on disk. Whatever goes wrong here costs a recompile and nothing else."""

import contextlib
import hashlib
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fastgcn.errors import ArgumentError

DEFAULT_LIMIT_MB = 512
PRELOADED = "fastgcn-hsa"  # a folder of libraries that programs may have in use, so it is never trimmed
_ENTRY, _UNFINISHED = ".fastgcn", ".fastgcn-part"
_OUR_NAMES = re.compile(rf"[0-9a-f]{{64}}\{_ENTRY}|[0-9a-f]{{16}}\{_UNFINISHED}")
_DIGEST_BYTES = hashlib.sha256().digest_size
# All that the modules with native code import, as a test checks. Other routines add their own folder.
_PRODUCERS = ("scheduler", "jit", "interpreter", "codegen", "memory", "numerics", "native", "ir", "machine")
_written_since_trim: int | None = None


class Description(NamedTuple):
    folder: Path
    entries: int
    bytes: int
    limit: int


def folder() -> Path:
    if chosen := os.environ.get("FASTGCN_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("fastgcn", appauthor=False)


def limit() -> int:
    text = os.environ.get("FASTGCN_CACHE_LIMIT_MB", str(DEFAULT_LIMIT_MB))
    try:
        return int(float(text) * 2**20)
    except (ValueError, OverflowError):
        raise ArgumentError(f"FASTGCN_CACHE_LIMIT_MB must be a number, not {text!r}") from None


def digest_of_folders(*names: str) -> bytes:
    """Of the source in those of the package. Every process needs it, and `pathlib` would double its time."""
    digest = hashlib.sha256()
    for name in names:
        for parent, folders, files in os.walk(Path(__file__).parent.parent / name):
            folders[:] = sorted(each for each in folders if each != "__pycache__")
            for file in sorted(each for each in files if each.endswith(".py")):
                with open(f"{parent}/{file}", "rb", buffering=0) as source:
                    digest.update(source.read())
    return digest.digest()


@cache
def generator_digest() -> bytes:
    """Of all that decides what native code comes out of a given source for a given processor."""
    import llvmlite

    numba = importlib.util.find_spec("numba")
    assert numba and numba.origin
    versions = llvmlite.__version__, sys.version, Path(numba.origin).with_name("_version.py").read_bytes()
    return hashlib.sha256(repr(versions).encode() + digest_of_folders(*_PRODUCERS)).digest()


@cache
def _producer() -> bytes:
    from fastgcn.native.host import host_target

    return hashlib.sha256(repr(host_target()).encode() + generator_digest()).digest()


def name_of(source: str) -> str:
    return hashlib.sha256(_producer() + source.encode()).hexdigest() + _ENTRY


def _checksum(path: Path, object_code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + object_code).digest()


def fetch(source: str) -> bytes | None:
    return fetch_named(name_of(source))


def fetch_named(name: str) -> bytes | None:
    path = folder() / name
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    if entry[:_DIGEST_BYTES] != _checksum(path, entry[_DIGEST_BYTES:]):
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return entry[_DIGEST_BYTES:]


def keep(source: str, object_code: bytes, is_note: bool = False) -> None:
    """A note is small, and may be written by a process that is too short to list the folder."""
    path = folder() / name_of(source)
    unfinished = path.with_name(os.urandom(8).hex() + _UNFINISHED)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished.write_bytes(_checksum(path, object_code) + object_code)
        unfinished.replace(path)
    except OSError:
        _remove(unfinished)
    else:
        _trim_now_and_then(len(object_code), is_note)


@contextlib.contextmanager
def building_alone() -> Iterator[None]:
    """Keeps processes that start together from all compiling the same thing."""
    import filelock

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):
            folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(folder() / "fastgcn.lock", timeout=120))
        yield


def _files() -> list[tuple[float, int, Path]]:
    """Our files, least recently used first, with their sizes."""
    found = []
    with contextlib.suppress(OSError):
        for path in folder().iterdir():
            if _OUR_NAMES.fullmatch(path.name):
                with contextlib.suppress(OSError):
                    status = path.stat()
                    found.append((status.st_mtime, status.st_size, path))
    return sorted(found)


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _trim_now_and_then(written: int, by_chance: bool) -> None:
    """Listing the folder is slow, so each trim makes room for a sixteenth of the limit."""
    global _written_since_trim
    room = limit() // 16
    if by_chance and _written_since_trim is None and int.from_bytes(os.urandom(8)) % (room or 1) > written:
        return
    if _written_since_trim is not None and _written_since_trim + written <= room:
        _written_since_trim += written
        return
    _written_since_trim = 0
    files = _files()
    excess = sum(size for _, size, _ in files) - (limit() - room)
    for _, size, path in files:
        if excess <= 0:
            break
        _remove(path)
        excess -= size


def describe() -> Description:
    files = _files()
    return Description(folder(), len(files), sum(size for _, size, _ in files), limit())


def clear() -> None:
    for _, _, path in _files():
        path.unlink(missing_ok=True)
    shutil.rmtree(folder() / PRELOADED, ignore_errors=True)
