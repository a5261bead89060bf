"""The memory that a queue's launches work in, one after another, so that most allocate nothing."""

import contextlib
import ctypes
import mmap
import sys
from threading import Lock

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.machine.layouts import BITS_IN_ENTRY, Launch, QueueState, Worker
from fastgcn.machine.structs import pointer_to, size_of
from fastgcn.scheduler.library import Library

_MAP_NORESERVE = 0x4000  # Python names it only from 3.13 on
_FIRST_ARENA_BYTES = 1 << 20
_IDLE_SECONDS = 0.001
SPARE_GDS_BYTES = 1 << 16  # for launches without a device
_BITS = np.arange(1 << BITS_IN_ENTRY)[:, None] >> np.arange(BITS_IN_ENTRY) & 1
_TABLES = {
    "active_lanes": np.argsort(-_BITS, kind="stable"),
    "lanes_before": _BITS.cumsum(axis=1) - _BITS,
}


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


class WorkerSlot:
    """A Worker. A thread holds `taken` while it has the slot, and `working` while it may touch a launch."""

    def __init__(self, number: int, queue: QueueState, library: Library) -> None:
        self._pages, self._queue = Pages(size_of(Worker)), queue
        self.number, self.address = number, self._pages.address
        self.worker = Worker.from_address(self.address)
        self.worker.number, self.worker.queue = number, pointer_to(queue)
        for name, address in library.routines.items():
            setattr(self.worker, name, address)
        self.worker.matrix_routines = ctypes.addressof(library.matrix_routines)
        for name, table in _TABLES.items():
            self._pages.bytes.seek(Worker.layout[name].offset)
            self._pages.bytes.write(table.astype(np.int32).tobytes())
        self.taken, self.working, self._wakeup = Lock(), Lock(), Lock()

    def sleep(self) -> None:
        self._wakeup.acquire(timeout=_IDLE_SECONDS)

    def wake(self) -> None:
        with contextlib.suppress(RuntimeError):
            self._wakeup.release()


class Workspace:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._arena, self._gds = Pages(_FIRST_ARENA_BYTES), Pages(SPARE_GDS_BYTES)
        start = self._arena.address
        self.state = QueueState(arena=start, arena_end=start + _FIRST_ARENA_BYTES, gds=self._gds.address)
        self.slots = [WorkerSlot(0, self.state, library)]

    def slots_for(self, threads: int) -> list[WorkerSlot]:
        self.slots += [
            WorkerSlot(number, self.state, self.library) for number in range(len(self.slots), threads)
        ]
        return self.slots[:threads]

    def grow_arena(self, launch: Launch, arenas: list[Pages]) -> None:
        """Add to the launch's own `arenas` room for as many resident groups again, or at least one."""
        arenas.append(Pages(max(launch.group_bytes, _FIRST_ARENA_BYTES + sum(each.size for each in arenas))))
        self.library.extend_arena(pointer_to(launch), arenas[-1].address, arenas[-1].size)

    def clear_gds(self) -> None:
        self._gds.bytes[:] = bytes(SPARE_GDS_BYTES)
