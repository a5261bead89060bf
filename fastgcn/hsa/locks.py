"""Memory of the process's own that it has locked, or registered, for kernels to use.

Its pages stay where they are, since they may hold a stack or other threads' data. Kernels find no allocation
there, and `native/locked.py` then reads and writes the process itself.
"""

import ctypes
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

from fastgcn.hsa.abi import PoolFlag
from fastgcn.hsa.calls import Refusal
from fastgcn.hsa.layouts import LockedMemory
from fastgcn.hsa.libc import address_of, libc
from fastgcn.hsa.process import Process
from fastgcn.hsa.protocol import ALIASES, Command, Control
from fastgcn.hsa.routines import Routines
from fastgcn.hsa.window import Window
from fastgcn.machine.memory import PAGE_BYTES
from fastgcn.machine.structs import aligned, pointer_to
from fastgcn.memory.allocations import Memory
from fastgcn.memory.table import Allocation, Table

_GAP = 1 << 20  # between aliases


class Lock(NamedTuple):
    address: int  # on the device
    host: int
    size: int
    flags: int  # of the pool


class Locks:
    def __init__(self, process: Process, window: Window, memory: Memory, routines: Routines) -> None:
        self._process, self._memory, self._table = process, memory, Table()
        self._by_address: dict[int, Lock] = {}
        self._by_host: dict[int, list[Lock]] = defaultdict(list)
        self._counts: Counter[int] = Counter()  # by host address
        self._managed_sizes: set[int] = set()
        self._control = Control.from_address(window.addresses.start)
        self._listed: dict[int, Any] = {}  # by host address, its Range there
        self._next_alias = ALIASES.start
        self._compare_swap = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 5)(
            lambda *words: process.order(Command.COMPARE_SWAP, *words)
        )
        self._state = LockedMemory(
            table=self._table.address,
            file=process.memory_file,
            pread=address_of(libc.pread),
            pwrite=address_of(libc.pwrite),
            compare_swap=address_of(self._compare_swap),
        )
        memory.table.header.outside_routine = routines.access_locked
        memory.table.header.outside = pointer_to(self._state)

    def add(self, host: int, size: int, flags: int) -> int:
        """Gives its address on the device, an alias.

        What a program registers is fine-grained, and kernels reach that by the host's address too, as with
        recent drivers. What HIP locks for a copy, and leaves so, must not let a stray pointer work by luck.
        """
        self._counts[host] += 1
        if (found := self._memory.find(host)) and host + size <= found.end:
            return host
        lock = Lock(self._new_alias(host, size), host, size, flags)
        if flags & PoolFlag.FINE_GRAINED or self._is_managed(lock):
            self._map_at_host(lock)
        self._map(lock)
        self._list(host)
        return lock.address

    def expect_managed(self, sizes: set[int]) -> None:
        """HIP 7 locks a `__managed__` variable as for a copy, but gives kernels its host address.

        It may do so before it loads the code that has the variable.
        """
        if sizes - self._managed_sizes:
            self._managed_sizes |= sizes
            for lock in list(filter(self._is_managed, self._by_address.values())):
                self._map_at_host(lock)

    def _is_managed(self, lock: Lock) -> bool:
        return lock.size in self._managed_sizes and not lock.host % PAGE_BYTES

    def _map_at_host(self, lock: Lock) -> None:
        if not self._table.overlapping(lock.host, lock.host + lock.size):
            self._map(lock._replace(address=lock.host))

    def remove(self, host: int) -> None:
        """Nothing says which of the locks from one address is meant, so they all go with the last."""
        if host not in self._counts:
            raise Refusal
        self._counts[host] -= 1
        if not self._counts[host]:
            del self._counts[host]
            for lock in self._by_host.pop(host, ()):
                self._put(self._by_address.pop(lock.address).address, None)
            self._list(host)

    def _list(self, host: int) -> None:
        """Update the process's list for the locks from that address. Other entries stay in place."""
        entry = self._listed.pop(host, None) or next(
            (each for each in self._control.locks if not each.end), None
        )
        end = max((host + lock.size for lock in self._by_host.get(host, ())), default=0)
        if entry:
            entry.start, entry.end = host, end
            if end:
                self._listed[host] = entry
        self._control.unlisted_locks = len(self._by_host) - len(self._listed)

    def _map(self, lock: Lock) -> None:
        mapping = Allocation.of(lock.address, lock.size, lock.host, range(lock.size))
        self._put(lock.address, mapping._replace(slack=-mapping.end % PAGE_BYTES))
        self._by_host[lock.host].append(lock)
        self._by_address[lock.address] = lock

    def find(self, address: int) -> Lock | None:
        found = self._table.overlapping(address, address + 1)
        return self._by_address[found.start] if found else None

    def find_by_host(self, host: int) -> Lock | None:
        """The newest that has that address, by its alias."""
        locks = reversed(self._by_address.values())
        return next((each for each in locks if 0 <= host - each.host < each.size), None)

    def ranges(self) -> list[range]:
        """Of device addresses."""
        return [range(each.start, each.end) for each in self._table]

    def read(self, addresses: range) -> bytes | None:
        """None if it is no longer there."""
        with suppress(Refusal):
            if lock := self.find(addresses.start):
                return self._process.read(addresses.start - lock.address + lock.host, len(addresses))
        return None

    def _put(self, address: int, mapping: Allocation | None) -> None:
        self._memory.table.change(self._table.put, address, mapping)  # workers stop only for that table

    def _new_alias(self, host: int, size: int) -> int:
        while True:
            start = aligned(self._next_alias, _GAP) + _GAP + host % PAGE_BYTES
            if start + size > ALIASES.stop:
                self._next_alias = ALIASES.start
            elif other := self._table.overlapping(start - _GAP // 2, start + size + _GAP // 2):
                self._next_alias = other.end
            else:
                self._next_alias = start + size
                return start
