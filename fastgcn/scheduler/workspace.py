"""The memory that a launch works in. It is kept for the next launch, which then allocates nothing."""

import contextlib
import ctypes
import mmap
import sys
from collections.abc import Iterable

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.machine.layouts import BITS_IN_ENTRY, Launch, Mapping, Worker
from fastgcn.machine.structs import pointer_to, size_of
from fastgcn.native.code_loader import Library

_MAP_NORESERVE = 0x4000  # Python names it only from 3.13 on
_FIRST_ARENA_BYTES = 1 << 20
_MAP_OFFSET, _MAPPING_BYTES = Worker.layout["memory_map"].offset, size_of(Mapping)
_PER_LAUNCH = slice(Worker.layout["group"].offset, Worker.layout["low"].offset)
_CLEAN = bytes(_PER_LAUNCH.stop - _PER_LAUNCH.start)
_BITS = np.arange(1 << BITS_IN_ENTRY)[:, None] >> np.arange(BITS_IN_ENTRY) & 1
_TABLES = {
    "active_lanes": np.argsort(-_BITS, kind="stable"),
    "lanes_before": _BITS.cumsum(axis=1) - _BITS,
}
_NO_MAPPING = bytes(_MAPPING_BYTES)

Slots = list[tuple[int, bytes]]  # slot numbers with their packed Mapping


class Pages:
    """Zeroed memory that costs nothing until it is touched."""

    def __init__(self, size: int, sparse: bool = False) -> None:
        """If little of it will be touched, `sparse` asks Linux to reserve none, and to use small pages."""
        try:
            if sparse and sys.platform == "linux":
                self.bytes = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
                with contextlib.suppress(OSError):
                    self.bytes.madvise(mmap.MADV_NOHUGEPAGE)
            else:
                self.bytes = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)  # private: a fork does not share it
        except (OSError, OverflowError) as error:
            raise ArgumentError(
                f"the launch needs {size:,} more bytes than the host gives: {error}"
            ) from error
        self.size = size
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.bytes))


class Seat:
    """One thread's Worker."""

    def __init__(self, launch: Launch, library: Library) -> None:
        self._pages = Pages(size_of(Worker))
        self._slots: Slots = []
        self.address = self._pages.address
        self.worker = Worker.from_address(self.address)
        self.worker.launch = pointer_to(launch)
        self.worker.access_routine = library.code.address_of("access_routine")
        self.worker.scalar_load_routine = library.code.address_of("scalar_load_routine")
        self.worker.matrix_routines = ctypes.addressof(library.matrix_routines)
        for name, table in _TABLES.items():
            self._pages.bytes.seek(Worker.layout[name].offset)
            self._pages.bytes.write(table.astype(np.int32).tobytes())
        self.windows: Iterable[tuple[int, int, int]] = ()

    def prepare(self, slots: Slots, windows: Iterable[tuple[int, int, int]]) -> None:
        """`windows` are the space, host address and size of those that outlive a workgroup."""
        memory = self._pages.bytes
        memory[_PER_LAUNCH] = _CLEAN
        if slots != self._slots:
            for slot, mapping in (dict.fromkeys(dict(self._slots), _NO_MAPPING) | dict(slots)).items():
                start = _MAP_OFFSET + slot * _MAPPING_BYTES
                memory[start : start + _MAPPING_BYTES] = mapping
            self._slots = slots
        if windows != self.windows:
            for space, address, size in windows:
                self.worker.window_address[space], self.worker.window_size[space] = address, size
            self.windows = windows


class Workspace:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._launch_pages = Pages(size_of(Launch))
        self.launch = Launch.from_address(self._launch_pages.address)
        self.seats = [Seat(self.launch, library)]
        self._arenas = [Pages(_FIRST_ARENA_BYTES)]

    def begin(self, plan: bytes) -> None:
        self._launch_pages.bytes[:] = plan
        first = self._arenas[0]
        self.launch.arena, self.launch.arena_end = first.address, first.address + first.size

    def seats_for(self, threads: int) -> list[Seat]:
        self.seats += [Seat(self.launch, self.library) for _ in range(threads - len(self.seats))]
        return self.seats[:threads]

    def grow_arena(self) -> None:
        """Make room for as many resident groups again, or at least one."""
        pages = Pages(max(self.launch.group_bytes, sum(arena.size for arena in self._arenas)))
        self._arenas.append(pages)
        self.library.extend_arena(pointer_to(self.launch), pages.address, pages.size)

    def end(self) -> None:
        del self._arenas[1:]
