"""Gives arrays device addresses, without copying them."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Iterator
from ctypes import addressof, c_char, string_at
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from fastgcn.machine.memory import ARRAYS
from fastgcn.memory.table import Allocation, Table

WIDEST_GAP = 1 << 32
_LIST_SPANS = 512
View = tuple[int, int, bool]  # host address, size and writability
Passed = Collection[tuple[int, np.ndarray]]  # a launch's arrays, with their device addresses
_host = attrgetter("host")
_first_byte: Any = c_char.from_buffer


def host_address(array: np.ndarray) -> int:
    try:  # far quicker, but only for writable, contiguous arrays
        return addressof(_first_byte(array))
    except (TypeError, ValueError, BufferError):
        return array.__array_interface__["data"][0]


def bytes_at(address: int, data: bytearray) -> Allocation:
    """Read-only. The data must outlive its use."""
    host = addressof(_first_byte(data)) if data else 0
    return Allocation(address, address + len(data), address, address, host - address)


def owner_of(array: np.ndarray) -> np.ndarray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class Buffer(NamedTuple):
    """An array that was passed to a launch, as messages name it."""

    label: str
    address: int
    size: int


@dataclass(slots=True, eq=False)
class Span:
    """Overlapping views of one array, which keep their distances on the device."""

    host: int
    first: range  # the device addresses of its first view
    mapped: Allocation

    def grown(self, host: int, size: int, writable: bool, alignment: int) -> Allocation | None:
        """To cover that view, if it belongs here."""
        old, start = self.mapped, host - self.mapped.to_host
        end, write_start, write_end = start + size, old.write_start, old.write_end
        overlaps = (start < old.end and end > old.start) or old.start <= start == end <= old.end
        fits = self.first.start - WIDEST_GAP <= start and end <= self.first.stop + WIDEST_GAP
        if not (overlaps and fits) or start % (alignment if start >= self.first.start else max(alignment, 4)):
            return None
        if writable:
            if write_start == write_end:
                write_start = write_end = start
            elif start > write_end or end < write_start:
                return None
            write_start, write_end = min(write_start, start), max(write_end, end)
        return Allocation(min(old.start, start), max(old.end, end), write_start, write_end, old.to_host)


@dataclass(slots=True)
class Owner:
    """The memory of an array or another buffer, and the views of it that are mapped."""

    keeps: list[object] = field(default_factory=list)  # a buffer that is no array, and views that pin it
    views: dict[View, int] = field(default_factory=dict)  # their device addresses
    # Its spans, by host address. They are cut into lists at the bounds, so that adding one moves few.
    lists: list[list[Span]] = field(default_factory=lambda: [[]])
    bounds: list[int] = field(default_factory=list)
    longest: int = 0
    references: object = None  # on a device, weak ones to the array

    def spans(self) -> Iterator[Span]:
        return chain.from_iterable(self.lists)

    def spans_near(self, host: int, size: int) -> Iterator[Span]:
        """At least those that touch these bytes."""
        first, last = host - self.longest, host + size
        for index in range(bisect_right(self.bounds, first), bisect_right(self.bounds, last) + 1):
            spans = self.lists[index]
            yield from spans[bisect_left(spans, first, key=_host) : bisect_right(spans, last, key=_host)]

    def add(self, span: Span) -> None:
        spans = self.lists[index := bisect_right(self.bounds, span.host)]
        insort(spans, span, key=_host)
        self.longest = max(self.longest, span.mapped.end - span.mapped.start)
        if len(spans) > _LIST_SPANS and (cut := bisect_left(spans, spans[len(spans) // 2].host, key=_host)):
            self.lists[index : index + 1] = spans[:cut], spans[cut:]
            self.bounds[index:index] = [spans[cut].host]


class Arrays:
    """The arrays of one launch that has no device, which must outlive it."""

    table = Table()  # stays empty
    has_slack = False  # whether an allocation has had any

    def __init__(self) -> None:
        self._owners: dict[int, Owner] = {}
        self._next = ARRAYS.start

    def map(self, array: np.ndarray, exporter: object = None) -> int:
        """The array's device address.

        `exporter` is the user's own object, if the array was made only to wrap it; it is kept alive.
        """
        view = host_address(array), array.nbytes, array.flags.writeable
        key = id(owner_of(array) if exporter is None else exporter)
        if (owner := self._owners.get(key)) and view in owner.views:
            return owner.views[view]
        return self._add(key, view, array, exporter)

    def _add(self, key: int, view: View, array: np.ndarray, exporter: object) -> int:
        owner = self._owners.get(key) or self._owners.setdefault(key, Owner())
        if view not in owner.views:
            if exporter is not None:
                owner.keeps += exporter, array  # while a view exists, a bytearray cannot move its memory
            owner.views[view] = self._place(owner, *view, array.dtype.alignment)
        return owner.views[view]

    def _place(self, owner: Owner, host: int, size: int, writable: bool, alignment: int) -> int:
        for span in owner.spans_near(host, size):
            grown = span.grown(host, size, writable, min(alignment, 8))
            if grown and self._has_room(span.mapped, grown):
                self._put(span.mapped.start, grown)
                owner.lists[bisect_right(owner.bounds, span.host)].remove(span)
                span.host, span.mapped = grown.start + grown.to_host, grown
                break
        else:
            start = self._free_address(size)
            mapped = Allocation(start, start + size, start, start + size * writable, host - start)
            span = Span(host, range(start, start + size), mapped)
            self._put(start, mapped)
        owner.add(span)
        return host - span.mapped.to_host

    def _has_room(self, old: Allocation, new: Allocation) -> bool:
        return True

    def _put(self, address: int, allocation: Allocation) -> None:
        pass

    def _free_address(self, size: int) -> int:
        start = self._next + WIDEST_GAP
        self._next = start + size + -size % WIDEST_GAP + WIDEST_GAP
        return start

    def find(self, address: int) -> Allocation | None:
        """In the table."""
        return self.table.overlapping(address, address + 1)

    def read(self, address: int, size: int) -> bytes:
        """As much of it as lies in the first byte's allocation."""
        found = self.find(address)
        return string_at(address + found.to_host, min(size, found.end - address)) if found else b""

    def label_at(self, start: int) -> str:
        """What messages call the allocation in the table that starts there."""
        return "an array of the device"

    def own_mappings(self, passed: Passed) -> list[Allocation]:
        """What a launch that is passed these arrays sees besides the table, and in preference to it."""
        return [span.mapped for owner in self._owners.values() for span in owner.spans()]
