"""Maps PyTorch's storages on a device where they lie, so that `data_ptr()` is a device address."""

import sys
import weakref
from functools import partial
from operator import attrgetter
from typing import Any

import torch

from fastgcn.device.agent import Agent

# The patched methods lead here.
_address_of, _size_of = torch._C.StorageBase.data_ptr, torch._C.StorageBase.nbytes


class _Extent(weakref.ref[Any]):
    """Where a storage lay when it was mapped."""

    __slots__ = "end", "key", "start"
    key: int
    start: int
    end: int

    def holds(self) -> bool:
        """Resizing moves a storage."""
        storage = self()
        return storage is not None and (self.start, self.end) == _bounds_of(storage)


def _bounds_of(storage: Any) -> tuple[int, int]:
    return (start := _address_of(storage)), start + _size_of(storage)


class _Storages:
    """Those that overlap, as views of one NumPy array do, share an allocation."""

    def __init__(self, device: Agent) -> None:
        self._device, self._memory, self._table = device, device.memory, device.memory.table
        self._extents: dict[int, _Extent] = {}  # by the storage's id
        self._sharing: dict[int, list[_Extent]] = {}  # by the allocation's address

    def map(self, storage: Any) -> None:
        start, end = _bounds_of(storage)
        old = self._extents.get(key := id(storage))
        if old and old.start == start and old.end == end and old() is storage:
            return
        new = _Extent(storage, self._on_free)
        new.key, new.start, new.end = key, start, end
        self._table.change(self._add, new)

    def follow(self, storage: Any) -> None:
        if getattr(storage, "_mapped_on", None) is self._device:
            self.map(storage)

    def _add(self, new: _Extent) -> None:
        if old := self._extents.get(new.key):
            self._remove(old)
        if 0 < new.start < new.end:
            self._extents[new.key] = new
            self._map_again(new, new)

    def _on_free(self, extent: _Extent, is_exiting: Any = sys.is_finalizing) -> None:
        """The garbage collector may call this in the middle of another change."""
        if not is_exiting():
            self._table.change(self._table.defer, partial(self._remove, extent))

    def _remove(self, extent: _Extent) -> None:
        if self._extents.get(extent.key) is extent:
            del self._extents[extent.key]
            self._map_again(extent)

    def _map_again(self, place: _Extent, *added: _Extent) -> None:
        """All the storages that are still there, of the allocations that overlap that place."""
        extents = list(added)
        while allocation := self._table.overlapping(place.start, place.end):
            self._memory.unmap(allocation.start)
            for each in self._sharing.pop(allocation.start):
                if self._extents.get(each.key) is not each:
                    continue
                if each.holds():
                    extents.append(each)
                else:
                    del self._extents[each.key]
        extents.sort(key=attrgetter("start"), reverse=True)
        while extents:
            sharing = [extents.pop()]
            start, end = sharing[0].start, sharing[0].end
            while extents and extents[-1].start < end:
                sharing.append(extents.pop())
                end = max(end, sharing[-1].end)
            self._memory.map_at_host(start, end - start, label="a tensor")
            self._sharing[start] = sharing


_OF_DEVICE: dict[Agent, _Storages] = {}


def map_storage(device: Agent, storage: Any) -> None:
    """Until it is freed."""
    if getattr(storage, "_mapped_on", None) is not device:
        (_OF_DEVICE.get(device) or _OF_DEVICE.setdefault(device, _Storages(device))).map(storage)
        if storage.is_cuda:  # a host storage may be resized without `follow_mapped`
            storage._mapped_on = device


def follow_mapped(storage: Any) -> None:
    """After it has been resized, since its old place is free memory then."""
    for storages in _OF_DEVICE.values():
        storages.follow(storage)
