"""Gives arrays device addresses, without copying them. A kernel never sees a host pointer."""

import struct
import weakref
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.machine.memory import SLOT_SHIFT, Slot
from fastgcn.native.code_loader import fork_safe_lock
from fastgcn.scheduler.workspace import Slots

_pack_mapping = struct.Struct("<5q").pack
_FIRST_SLOT, _END_SLOT = int(Slot.FIRST_ARRAY), int(Slot.FIRST_IMAGE)
_SLOT_BYTES = 1 << SLOT_SHIFT
Passed = Collection[tuple[int, np.ndarray]]  # a launch's arrays, with their device addresses

# One for all devices, so that a child is never forked while another thread holds it.
_LOCK = fork_safe_lock()


def mapping(start: int, size: int, host: int, writable: range = range(0)) -> tuple[int, bytes]:
    """The slot for memory of the runtime's own. `writable` is offsets in it."""
    packed = _pack_mapping(start, start + size, start + writable.start, start + writable.stop, host - start)
    return start >> SLOT_SHIFT, packed


def host_address(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


class Buffer(NamedTuple):
    """An array that was passed to a launch, as messages name it."""

    label: str
    address: int
    size: int


class _Span:
    """Overlapping views of one allocation, which keep their distances on the device."""

    __slots__ = ("end", "origin", "room", "start", "to_host", "write_end", "write_start")

    def __init__(self, room: range, host: int, size: int, writable: bool) -> None:
        self.room = room  # its slots: one is spare at each end, so that it can grow
        self.origin = self.start = self.write_start = (room.start + 1) << SLOT_SHIFT
        self.end = self.start + size
        self.write_end = self.end if writable else self.start
        self.to_host = host - self.start

    def take(self, start: int, end: int, writable: bool, alignment: int) -> bool:
        """Grow to cover a view at these device addresses, if it belongs here."""
        overlaps = (start < self.end and end > self.start) or self.start <= start == end <= self.end
        fits = start >= self.room.start << SLOT_SHIFT and end <= self.room.stop << SLOT_SHIFT
        if not (overlaps and fits) or start % (alignment if start >= self.origin else max(alignment, 4)):
            return False
        if writable:
            if self.write_start == self.write_end:
                self.write_start = self.write_end = start
            elif start > self.write_end or end < self.write_start:
                return False
            self.write_start, self.write_end = min(self.write_start, start), max(self.write_end, end)
        self.start, self.end = min(self.start, start), max(self.end, end)
        return True

    def is_frozen_by(self, passed: Passed) -> bool:
        """Whether a launch has read-only views of all that earlier ones could write, and no other view."""
        own = [(start, array) for start, array in passed if start >> SLOT_SHIFT in self.room]
        return not any(array.flags.writeable for _, array in own) and any(
            start <= self.write_start and start + array.nbytes >= self.write_end for start, array in own
        )

    def slots(self, frozen: bool) -> Slots:
        write_end = self.write_start if frozen else self.write_end
        packed = _pack_mapping(self.start, self.end, self.write_start, write_end, self.to_host)
        return [(slot, packed) for slot in range(self.start >> SLOT_SHIFT, (self.end >> SLOT_SHIFT) + 1)]


class _Allocation(NamedTuple):
    owner: Callable[[], Any]  # gives None once the memory is gone
    spans: list[_Span]
    views: dict[tuple[int, int, bool], int]  # device addresses by host address, size and writability
    pins: list[np.ndarray]  # while these exist, an exporter such as a bytearray cannot move its memory


def owner_of(array: np.ndarray) -> np.ndarray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class AddressSpace:
    """An array stays mapped, at the same address, for as long as its memory lives."""

    def __init__(self) -> None:
        self._allocations: dict[int, _Allocation] = {}
        self._next_slot = _FIRST_SLOT
        self._wrapped = False

    def map(self, array: np.ndarray, exporter: object = None) -> int:
        """`exporter` is the user's own object, if the array was made only to wrap it; it is kept alive."""
        owner = owner_of(array)
        host, read_only = array.__array_interface__["data"]
        view = (host, array.nbytes, not read_only)
        with _LOCK:
            key = id(owner if exporter is None else exporter)
            known = self._allocations.get(key)
            if known is None or known.owner() is None:
                keeper = weakref.ref(owner) if exporter is None else lambda: exporter
                known = self._allocations[key] = _Allocation(keeper, [], {}, [])
            if exporter is not None and view not in known.views:
                known.pins.append(array)
            if view not in known.views:
                known.views[view] = self._place(known.spans, *view, alignment=min(array.dtype.alignment, 8))
            return known.views[view]

    def _place(self, spans: list[_Span], host: int, size: int, writable: bool, alignment: int) -> int:
        for span in spans:
            start = host - span.to_host
            if span.take(start, start + size, writable, alignment):
                return start
        spans.append(_Span(self._free_slots(size // _SLOT_BYTES + 3), host, size, writable))
        return spans[-1].start

    def _free_slots(self, count: int) -> range:
        """Slots are reused as late as can be, so that a stale pointer faults."""
        taken = set()
        if self._wrapped or self._next_slot + count > _END_SLOT:
            self._wrapped = True
            live = [known for known in self._allocations.values() if known.owner() is not None]
            taken = {slot for known in live for span in known.spans for slot in span.room}
        for _ in range(_END_SLOT):
            if self._next_slot + count > _END_SLOT:
                self._next_slot = _FIRST_SLOT
            room = range(self._next_slot, self._next_slot + count)
            if taken.isdisjoint(room):
                self._next_slot = room.stop
                return room
            self._next_slot += 1
        raise ArgumentError(
            f"a device can hold about {(_END_SLOT - _FIRST_SLOT) // 3:,} live arrays at a time"
        )

    def extents(self) -> list[range]:
        """The device addresses of each live array."""
        with _LOCK:
            live = [known for known in self._allocations.values() if known.owner() is not None]
            return [range(span.start, span.end) for known in live for span in known.spans]

    def snapshot(self, passed: Passed) -> tuple[Slots, list[object]]:
        """The memory map for one launch, and what must be kept alive while it runs."""
        slots: Slots = []
        owners = []
        any_read_only = not all(array.flags.writeable for _, array in passed)
        with _LOCK:
            for key, known in list(self._allocations.items()):
                if (owner := known.owner()) is None:
                    del self._allocations[key]
                else:
                    owners.append(owner)
                    for span in known.spans:
                        slots += span.slots(any_read_only and span.is_frozen_by(passed))
        return slots, owners
