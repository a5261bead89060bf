"""A device's allocations, sorted by address. Python changes the table, and `lookup.py` searches it.

It has two levels, so that a change copies little: leaves of allocations, and a root with a row for each
leaf. Workers read it without a lock, and pause while it changes.
"""

import os
import struct
import threading
import time
import weakref
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import count, starmap
from typing import Any, NamedTuple, TypeVar

from fastgcn.machine.layouts import Launch, Leaf, Mapping, TableHeader
from fastgcn.machine.structs import pointer_to

T = TypeVar("T")
_LEAF_ROWS = 128
_FIELDS, _ROOT_FIELDS = len(Mapping.layout), len(Leaf.layout)
_pack = struct.Struct(f"{_FIELDS}q").pack
_SERIALS = count(1)


class Allocation(NamedTuple):
    """The fields of a Mapping."""

    start: int
    end: int
    write_start: int
    write_end: int
    to_host: int
    slack: int = 0

    @classmethod
    def of(cls, address: int, size: int, host: int, writable: range = range(0)) -> "Allocation":
        """`writable` is offsets in it."""
        return cls(address, address + size, address + writable.start, address + writable.stop, host - address)

    @property
    def writable_bytes(self) -> int:
        return self.write_end - self.write_start


class _Leaf(NamedTuple):
    starts: list[int]
    rows: "array[int]"

    def allocation(self, index: int) -> Allocation:
        return Allocation._make(self.rows[index * _FIELDS : (index + 1) * _FIELDS])

    def halves(self) -> "list[_Leaf]":
        starts, rows, half = self.starts, self.rows, len(self.starts) // 2
        return [_Leaf(starts[:half], rows[: half * _FIELDS]), _Leaf(starts[half:], rows[half * _FIELDS :])]


_NO_LEAF = _Leaf([], array("q"))


class Table:
    """Allocations are never empty and never overlap. Any thread may read it; only `change` may edit it."""

    # One for all, since the garbage collector can change any table while another is locked.
    lock = threading.RLock()

    def __init__(self) -> None:
        self.header = TableHeader(version=1)
        self.address = pointer_to(self.header)
        self.count = self.writable_bytes = 0
        self._index: tuple[list[int], list[_Leaf]] = [], []  # the leaves, after where each starts
        self._root = array("q")
        self._edits: list[Callable[[], object]] = []  # deferred
        _TABLES.add(self)

    def __iter__(self) -> Iterator[Allocation]:
        return (leaf.allocation(index) for leaf in self._index[1] for index in range(len(leaf.starts)))

    def overlapping(self, start: int, end: int) -> Allocation | None:
        """The last that has any of those addresses."""
        starts, leaves = self._index
        if not (index := bisect_left(starts, end)):
            return None
        leaf = leaves[index - 1]
        at = bisect_left(leaf.starts, end)  # 0 if another thread has just removed the first
        return found if at and (found := leaf.allocation(at - 1)).end > start else None

    def change(self, edit: Callable[..., T], *args: Any) -> T:
        """Call `edit` while no worker uses the table. The garbage collector may do so within another edit."""
        header = self.header
        with self.lock:
            is_nested = header.paused
            try:
                header.paused = 1
                with self.lock:  # a fence
                    header.version += 1
                while header.readers:
                    time.sleep(1e-5)
                return edit(*args)
            finally:
                try:
                    while self._edits and not is_nested:
                        self._edits.pop(0)()
                finally:
                    header.paused = is_nested

    def defer(self, edit: Callable[[], object]) -> None:
        """From within a change, to the end of the outermost one."""
        self._edits.append(edit)

    def await_readers(self) -> None:
        """Returns once each worker that is running now has stopped for a moment."""
        self.change(bool)

    def put(self, address: int, new: Allocation | None) -> None:
        """Add, replace or remove the allocation that has this address, in one step."""
        firsts, leaves = self._index
        index = max(bisect_right(firsts, address) - 1, 0)
        starts, rows = leaf = leaves[index] if leaves else _NO_LEAF
        last = bisect_right(starts, address)
        old = before if last and address < (before := leaf.allocation(last - 1)).end else None
        first = last - bool(old)
        starts, rows = starts[:], rows[:]  # other threads may be searching these
        starts[first:last] = [new.start] if new else []
        rows[first * _FIELDS : last * _FIELDS] = array("q", new or ())
        self._replace(index, _Leaf(starts, rows))
        self.count += bool(new) - bool(old)
        self.writable_bytes += (new.writable_bytes if new else 0) - (old.writable_bytes if old else 0)

    def _replace(self, index: int, leaf: _Leaf) -> None:
        parts = leaf.halves() if len(leaf.starts) > _LEAF_ROWS else [leaf] if leaf.starts else []
        (firsts, leaves), root, words = self._index, self._root, array("q")
        if len(parts) != 1 or not leaves:  # seldom; other threads may be searching the old ones
            firsts, leaves, root = firsts[:], leaves[:], root[:]
        for starts, rows in parts:
            words.extend((starts[0], rows.buffer_info()[0], len(starts)))
        # No call comes between these, so neither can Ctrl-C, unless they change copies.
        firsts[index : index + 1], leaves[index : index + 1] = words[::_ROOT_FIELDS], parts
        root[index * _ROOT_FIELDS : (index + 1) * _ROOT_FIELDS] = words
        if root is not self._root:
            self.header.root, self.header.leaves = root.buffer_info()[0], len(leaves)
            self._index, self._root = (firsts, leaves), root


def set_own_mappings(launch: Launch, allocations: Sequence[Allocation]) -> object:
    """Make them the launch's own. They last as long as the object that this gives."""
    rows = array("q", b"".join(starmap(_pack, allocations)))
    launch.own_mappings, launch.own_count = rows.buffer_info()[0], len(allocations)
    launch.own_serial = next(_SERIALS)
    return rows


_TABLES: "weakref.WeakSet[Table]" = weakref.WeakSet()


def _forget_other_threads() -> None:
    Table.lock = threading.RLock()
    for table in _TABLES:
        table.header.readers = table.header.paused = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
