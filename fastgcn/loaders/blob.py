"""Bounds-checked views of bytes, in memory or still in a file."""

import os
import struct
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from fastgcn.errors import LoadError

_CHUNK_BYTES = 1 << 17


def bits(word: int, low: int, count: int = 1) -> int:
    return word >> low & (1 << count) - 1


def c_string(table: bytes, offset: int = 0) -> str:
    end = table.find(b"\0", offset)
    return table[offset : end if end >= 0 else None].decode(errors="replace")


class _OpenFile:
    """Read with pread, since a mapping would kill the process if the file were rebuilt meanwhile."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._path = path
        self.stamp = self._current_stamp()

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def read(self, offset: int, size: int) -> bytes:
        data = os.pread(self._descriptor, size, offset)
        if self._current_stamp() != self.stamp:
            raise LoadError(f"{self._path} has changed since it was opened; load it again")
        return data


@dataclass(frozen=True)
class Blob:
    fetch: Callable[[int, int], bytes]  # offset, size
    start: int
    size: int

    @classmethod
    def of(cls, data: bytes) -> "Blob":
        return cls(lambda offset, size: data[offset : offset + size], 0, len(data))

    @classmethod
    def of_file(cls, path: str) -> "Blob":
        file = _OpenFile(path)
        return cls(file.read, 0, file.stamp[0])

    def part(self, offset: int, size: int, what: str) -> "Blob":
        if offset < 0 or size < 0 or offset + size > self.size:
            raise LoadError(
                f"truncated or corrupt: {what} should lie at bytes {offset:,} to {offset + size:,}, "
                f"but there are only {self.size:,}"
            )
        return Blob(self.fetch, self.start + offset, size)

    def after(self, offset: int) -> "Blob":
        offset = min(offset, self.size)
        return Blob(self.fetch, self.start + offset, self.size - offset)

    def read(self) -> bytes:
        return self.fetch(self.start, self.size)

    def head(self, size: int) -> bytes:
        return self.fetch(self.start, min(size, self.size))

    def chunks(self) -> Iterator[bytes]:
        for offset in range(0, self.size, _CHUNK_BYTES):
            yield self.after(offset).head(_CHUNK_BYTES)

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.part(offset, struct.calcsize(layout), what).read())

    def records(self, layout: str) -> Iterator[tuple[Any, ...]]:
        """As many whole records as fit."""
        return struct.iter_unpack(layout, self.head(self.size - self.size % struct.calcsize(layout)))
