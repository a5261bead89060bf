"""The range of addresses that a process and its session share, and handing it out in blocks."""

import ctypes
import mmap
import os
from collections import defaultdict, deque

from fastgcn.errors import Error
from fastgcn.hsa.abi import Status
from fastgcn.hsa.calls import Refusal
from fastgcn.hsa.libc import MAP_FIXED_NOREPLACE, libc
from fastgcn.hsa.protocol import HEAP_OFFSET
from fastgcn.machine.keys import CODE_REACH
from fastgcn.machine.structs import aligned

_SMALLEST_SPAN = 1 << 20
_CODE_GAP = 1 << 14
_KEPT_BYTES = 1 << 30  # of freed blocks, whose pages would be slow to get again
_CLEARED_BY_WRITING = 1 << 18
# Freed blocks wait before they are used again, so that a stale pointer faults: this many of each size, if
# they take no more than that many bytes.
_WAITING_BLOCKS, _WAITING_BYTES = 16, 1 << 26


def _capacity(size: int) -> int:
    return max(1 << (size - 1).bit_length(), mmap.PAGESIZE)


class Window:
    """It is one sparse file. Both sides map it once, at the same address, so a block costs no system call."""

    def __init__(self, file: int, start: int, size: int) -> None:
        protection, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | MAP_FIXED_NOREPLACE
        if libc.mmap(start, size, protection, flags, file, 0) != start:
            raise Error(f"cannot map the devices' memory at {start:#x}: {os.strerror(ctypes.get_errno())}")
        libc.madvise(start, size, mmap.MADV_DONTDUMP)
        os.close(file)
        self.addresses, self._unused = range(start, start + size), start + HEAP_OFFSET
        self._freed: dict[int, deque[int]] = defaultdict(deque)  # by capacity
        self._kept: dict[int, int] = {}  # the capacities of those that still have pages, oldest first
        self._kept_bytes, self._code_room = 0, range(0)

    def take_unused(self, size: int) -> int:
        """Zeroed, where nothing has been before. At least as many unused bytes follow it."""
        span = max(2 * _capacity(size), _SMALLEST_SPAN)
        start = aligned(self._unused, span)
        if start + span > self.addresses.stop:
            raise Refusal(Status.ERROR_OUT_OF_RESOURCES)
        self._unused = start + span
        return start

    def take_for_code(self, size: int) -> int:
        """Zeroed and unused too, but close to the other code, so that kernels can call its functions."""
        span = aligned(size, mmap.PAGESIZE) + _CODE_GAP
        if span > len(self._code_room):
            room = max(min(CODE_REACH, len(self.addresses) // 8), span)
            self._code_room = range(start := self.take_unused(room), start + room)
        start, self._code_room = self._code_room.start, self._code_room[span:]
        return start

    def take(self, size: int, zeroed: bool = True) -> int:
        capacity = _capacity(size)
        freed = self._freed[capacity]
        if len(freed) <= min(_WAITING_BLOCKS, _WAITING_BYTES // capacity):
            return self.take_unused(size)
        address = freed.popleft()
        if self._kept.pop(address, 0):
            self._kept_bytes -= capacity
            if zeroed and capacity <= _CLEARED_BY_WRITING:
                ctypes.memset(address, 0, capacity)
            elif zeroed:
                self.discard(address, capacity)
        return address

    def give_back(self, address: int, size: int) -> None:
        capacity = self._kept[address] = _capacity(size)
        self._freed[capacity].append(address)
        self._kept_bytes += capacity
        while self._kept_bytes > _KEPT_BYTES:
            victim = address if capacity > _KEPT_BYTES and address in self._kept else next(iter(self._kept))
            self.discard(victim, self._kept[victim])
            self._kept_bytes -= self._kept.pop(victim)

    def discard(self, address: int, size: int) -> None:
        """Return a block's pages to the host. They then read as zeros."""
        libc.madvise(address, aligned(size, mmap.PAGESIZE), mmap.MADV_REMOVE)

    def holding(self, data: bytes) -> int:
        """A new block with a copy of it."""
        address = self.take(len(data), zeroed=False)
        ctypes.memmove(address, data, len(data))
        return address
