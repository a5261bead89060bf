"""Does what the kernels would with which ROCm copies and fills buffers, at the speed of the host's memory.

Each is known by its name and the sizes of its parameters. Any other version is emulated, and so is one that
would leave its allocation, so that it faults as it should.
"""

import ctypes
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastgcn.hsa.locks import Locks
from fastgcn.hsa.process import Process
from fastgcn.hsa.protocol import LONG_COPY_BYTES, Command
from fastgcn.loaders.model import KernelInfo
from fastgcn.memory.allocations import Memory

_TILE_BYTES = 1 << 16


class _Blit(NamedTuple):
    to: int
    size: int
    source: int
    source_size: int  # if it is less, the source is a pattern to repeat


def _copy_dwords(source: int, to: int, source_offset: int, offset: int, count: int, remainder: int) -> _Blit:
    """The last item copies the remainder, unless that is 8, and then each copies a byte."""
    size = count if remainder == 8 else 4 * (count - 1) + remainder
    return _Blit(to + offset, size, source + source_offset, size)


def _copy_bytes(source: int, to: int, size: int, *_schedule: int) -> _Blit:
    return _Blit(to, size, source, size)


def _fill_items(*arguments: int) -> _Blit:
    """Of four pointers, to elements of 1, 2, 4 and 8 bytes, the widest that is not null counts."""
    *pointers, pattern, elements, offset, count = arguments
    width, to = max(((1 << index, each) for index, each in enumerate(pointers) if each), default=(0, 0))
    return _Blit(to + offset * width, count * elements * width, pattern, elements * width)


def _fill_to_end(to: int, pattern: int, elements: int, width: int, end: int, *_schedule: int) -> _Blit:
    return _Blit(to, end - to, pattern, elements * width)


_VERSIONS: dict[tuple[str, str], Callable[..., _Blit]] = {
    # Up to ROCm 6.0.
    ("copyBuffer", "QQQQQI"): _copy_dwords,
    ("fillBufferAligned", "QQQQQIQQ"): _fill_items,
    # From 6.2 on. ROCm 7's copy also takes the workgroup's size.
    ("copyBuffer", "QQQIIQI"): _copy_bytes,
    ("copyBuffer", "QQQIIQII"): _copy_bytes,
    ("fillBufferAligned", "QQIIQI"): _fill_to_end,
}


class Blits:
    def __init__(self, process: Process, memory: Memory, locks: Locks) -> None:
        self._process, self._memory, self._locks = process, memory, locks

    def run(self, kernel: KernelInfo, arguments: int) -> bool:
        """For one of the runtime's kernels. Gives whether it could."""
        layout = "".join({4: "I", 8: "Q"}.get(each.size, "?") for each in kernel.parameters or ())
        version = _VERSIONS.get((kernel.name.rpartition("_")[2], layout))
        if not (version and self._is_shared(arguments, struct.calcsize(layout))):
            return False
        blit = version(*struct.unpack(layout, ctypes.string_at(arguments, struct.calcsize(layout))))
        to, source = self._in_process(blit.to, blit.size), self._in_process(blit.source, blit.source_size)
        if not (to and source):
            return False
        if blit.source_size == blit.size:
            self._copy(to, source, blit.size)
        elif self._is_shared(to, blit.size) and (pattern := self._pattern(blit)):
            _fill(to, blit.size, pattern)
        else:
            return False
        return True

    def _copy(self, to: int, source: int, size: int) -> None:
        if size < LONG_COPY_BYTES and self._is_shared(to, size) and self._is_shared(source, size):
            ctypes.memmove(to, source, size)
        else:
            self._process.order(Command.COPY, to, source, size)

    def _pattern(self, blit: _Blit) -> bytes | None:
        addresses = range(blit.source, blit.source + blit.source_size)
        return self._memory.read(blit.source, blit.source_size) or self._locks.read(addresses)

    def _is_shared(self, address: int, size: int) -> bool:
        found = self._memory.find(address)
        return bool(found and 0 < size <= found.end - address)

    def _in_process(self, address: int, size: int) -> int | None:
        if self._is_shared(address, size):
            return address
        lock = self._locks.find(address)
        if lock and 0 < size <= lock.address + lock.size - address:
            return address - lock.address + lock.host
        return None


def _fill(address: int, size: int, pattern: bytes) -> None:
    if pattern == pattern[:1] * len(pattern):
        ctypes.memset(address, pattern[0], size)
        return
    tile = np.frombuffer(pattern * max(min(size, _TILE_BYTES) // len(pattern), 1), np.uint8)
    memory, whole = (
        np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address)),
        size - size % tile.size,
    )
    memory[:whole].reshape(-1, tile.size)[:] = tile
    memory[whole:] = tile[: size - whole]
