"""A device's memory: what is mapped at which address, and unmapping arrays before their memory goes."""

import sys
import weakref
from collections import deque
from typing import Any

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.machine.memory import ARRAYS, PAGE_BYTES, RESERVED
from fastgcn.machine.structs import aligned
from fastgcn.memory.arrays import WIDEST_GAP, Arrays, Owner, Passed, View, host_address, owner_of
from fastgcn.memory.table import Allocation, Table

_NARROWEST_GAP = 1 << 12


class _Ignore:
    """Is called as an array is freed. No Python runs, since a Ctrl-C would get lost there."""

    __call__: Any = id
    memory: "weakref.ref[Memory]"


class _UnmapAtOnce(_Ignore):
    """What that turns into while launches are in flight."""

    _is_exiting = staticmethod(sys.is_finalizing)

    def __call__(self, _: object) -> None:
        # At exit all launches have been stopped, and a thread may have ended with the lock in its hands.
        if not self._is_exiting() and (memory := self.memory()):
            memory.table.change(memory.table.defer, memory._unmap_freed)


class Memory(Arrays):
    """An array keeps its address for as long as it lives.

    Any thread may map and unmap at any time, and launches that are running see the change.
    """

    def __init__(self) -> None:
        super().__init__()
        self.table = Table()
        self._at_host: dict[int, object] = {}
        self._labels: dict[int, str] = {}
        self._launches: set[weakref.ref[object]] = set()  # in flight, unless Ctrl-C kept one from leaving
        self._freed: deque[weakref.KeyedRef] = deque()  # arrays that are gone, but still mapped
        self._on_free = _Ignore()
        self._on_free.memory = weakref.ref(self)

    def find(self, address: int) -> Allocation | None:
        self._sweep()
        return super().find(address)

    def label_at(self, start: int) -> str:
        return self._labels.get(start) or super().label_at(start)

    def map_at_host(
        self,
        address: int,
        size: int,
        writable: bool = True,
        owner: object = None,
        *,
        whole_pages: bool = False,
        label: str = "",
    ) -> None:
        """Give host memory its own address on the device. `owner` is kept alive until `unmap`.

        With `whole_pages` the rest of its last page is slack: kernels may touch it, and that is recorded.
        """
        self.map_at(address, address, size, writable, owner, PAGE_BYTES * whole_pages)
        self._labels[address] = label

    def map_at(
        self,
        address: int,
        host: int,
        size: int,
        writable: bool = True,
        owner: object = None,
        spare_bytes: int = 0,
    ) -> None:
        """At an address that a host or an array could have. The host's spare bytes after it are slack."""

        def edit() -> None:
            what = f"{size:,} bytes at {address:#x}"
            reserved_end = RESERVED.stop if address == host else ARRAYS.start
            if not 0 < address < address + size <= 1 << 48 or RESERVED.start - size < address < reserved_end:
                raise ArgumentError(f"{what} are no host memory that can be mapped")
            if other := self.table.overlapping(address, address + size):
                raise ArgumentError(f"{what} overlap those that are mapped at {other.start:#x}")
            self._at_host[address] = owner
            self.has_slack |= bool(spare_bytes)
            allocation = Allocation.of(address, size, host, range(size * writable))
            self.table.put(address, allocation._replace(slack=min(-allocation.end % PAGE_BYTES, spare_bytes)))

        self.table.change(edit)

    def unmap(self, address: int) -> None:
        """Undo `map_at_host`. Once this returns no launch touches the memory, so it may be freed."""

        def edit() -> object:
            if address not in self._at_host:
                raise ArgumentError(f"no host memory is mapped from {address:#x} on")
            self.table.put(address, None)
            self._labels.pop(address, None)
            return self._at_host.pop(address)  # to be dropped when the workers are running again

        self.table.change(edit)

    def map(self, array: np.ndarray, exporter: object = None) -> int:
        if self._at_host:
            found = self.find(host := host_address(array))
            if (
                found
                and not found.to_host
                and found.start in self._at_host
                and host + array.nbytes <= found.end
            ):
                return host
        if self._freed:
            self._sweep()
        return Arrays.map(self, array, exporter)

    def _add(self, key: int, view: View, array: np.ndarray, exporter: object) -> int:
        if exporter is None and key not in self._owners:
            whole = owner_of(array)
            # The later one calls back first.
            references = weakref.ref(whole, self._on_free), weakref.KeyedRef(whole, self._freed.append, key)
            self._owners.setdefault(key, Owner(references=references))
        return self.table.change(Arrays._add, self, key, view, array, exporter)

    def _has_room(self, old: Allocation, new: Allocation) -> bool:
        before, after = (new.start - _NARROWEST_GAP, old.start), (old.end, new.end + _NARROWEST_GAP)
        return not self.table.overlapping(*before) and not self.table.overlapping(*after)

    def _put(self, address: int, allocation: Allocation) -> None:
        if allocation.end > allocation.start:
            self.table.put(address, allocation)

    def _free_address(self, size: int) -> int:
        """Gaps narrow as arrays multiply. Addresses are reused as late as can be, so stale pointers fault."""
        gap = max(min(len(ARRAYS) >> (8 * self.table.count).bit_length(), WIDEST_GAP), _NARROWEST_GAP)
        has_wrapped = False
        while True:
            start = aligned(self._next + gap, gap)
            if start + size + WIDEST_GAP > ARRAYS.stop:
                if has_wrapped:
                    raise ArgumentError(f"the device has no {size:,} free addresses in a row")
                self._next, has_wrapped = ARRAYS.start, True
            elif other := self.table.overlapping(start - gap, start + size + gap):
                self._next = other.end
            else:
                self._next = start + size + gap
                return start

    def own_mappings(self, passed: Passed) -> list[Allocation]:
        """A read-only view of all that is writable in an allocation protects it, if no other is passed."""
        frozen = []
        for start, array in passed:
            found = None if array.flags.writeable else self.find(start)
            if found and start <= found.write_start < found.write_end <= start + array.nbytes:
                others = (other for at, other in passed if found.start <= at < found.end)
                if not any(other.flags.writeable for other in others):
                    frozen.append(found._replace(write_end=found.write_start))
        return frozen

    def enter(self, launch: object) -> None:
        """Until `leave`, an array is unmapped as it is freed, and not merely before the next launch."""
        with self.table.lock:
            self._launches.add(weakref.ref(launch, self._launches.discard))
            self._on_free.__class__ = _UnmapAtOnce
            self._sweep()

    def leave(self, launch: object) -> None:
        with self.table.lock:
            self._launches.discard(weakref.ref(launch))
            if not self._launches:
                self._on_free.__class__ = _Ignore

    def version(self) -> int:
        """Changes whenever an array has been mapped or freed."""
        self._sweep()
        return self.table.header.version

    def _sweep(self) -> None:
        if self._freed:
            self.table.change(self._unmap_freed)

    def _unmap_freed(self) -> None:
        while self._freed:
            if owner := self._owners.get(key := self._freed[0].key):
                for span in owner.spans():
                    if span.mapped.end > span.mapped.start:
                        self.table.put(span.mapped.start, None)
                del self._owners[key]
            self._freed.popleft()
