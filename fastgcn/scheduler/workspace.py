"""The memory that a queue's launches work in, one after another, so that most allocate nothing."""

import contextlib
import ctypes
import mmap
import sys
import weakref
from typing import Any

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.machine.layouts import BITS_IN_ENTRY, Launch, QueueState, Worker
from fastgcn.machine.structs import pointer_to, size_of
from fastgcn.scheduler.library import Library

_MAP_NORESERVE = 0x4000  # Python names it only from 3.13 on
_FIRST_ARENA_BYTES = 16 << 20
SPARE_GDS_BYTES = 1 << 16  # for launches without a device
_BITS = np.arange(1 << BITS_IN_ENTRY)[:, None] >> np.arange(BITS_IN_ENTRY) & 1
_TABLES = {
    "active_lanes": np.argsort(-_BITS, kind="stable"),
    "lanes_before": _BITS.cumsum(axis=1) - _BITS,
}


def _c_function(name: str, *types: Any) -> Any:
    return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))


# Python's C locks are the same on every system, and need no GIL.
_new_lock = _c_function("PyThread_allocate_lock", ctypes.c_void_p)
_acquire_lock = _c_function(
    "PyThread_acquire_lock_timed", ctypes.c_int, ctypes.c_void_p, ctypes.c_longlong, ctypes.c_int
)
_release_lock = _c_function("PyThread_release_lock", None, ctypes.c_void_p)
_free_lock = _c_function("PyThread_free_lock", None, ctypes.c_void_p)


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
    """A Worker, and the memory that it lies in."""

    def __init__(self, number: int, queue: QueueState, library: Library) -> None:
        self._pages, self._queue = Pages(size_of(Worker)), queue
        self.address = queue.workers[number] = self._pages.address
        self.worker = Worker.from_address(self.address)
        self.worker.number, self.worker.queue = number, pointer_to(queue)
        for name, address in library.routines.items():
            setattr(self.worker, name, address)
        self.worker.matrix_routines = ctypes.addressof(library.matrix_routines)
        for name, table in _TABLES.items():
            self._pages.bytes.seek(Worker.layout[name].offset)
            self._pages.bytes.write(table.astype(np.int32).tobytes())
        self.worker.wakeup = wakeup = _new_lock()
        _acquire_lock(wakeup, 0, 0)
        weakref.finalize(self, _free_lock, wakeup).atexit = False


class Workspace:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._arena, self._gds = Pages(_FIRST_ARENA_BYTES), Pages(SPARE_GDS_BYTES)
        start = self._arena.address
        self.state = QueueState(arena=start, arena_end=start + _FIRST_ARENA_BYTES, gds=self._gds.address)
        self.state.hired = self.state.crew = 1
        self.state.acquire_lock, self.state.release_lock = (
            ctypes.c_int64.from_buffer(function).value for function in (_acquire_lock, _release_lock)
        )
        self.slots = [WorkerSlot(0, self.state, library)]

    def add_slot(self) -> WorkerSlot:
        self.slots.append(WorkerSlot(len(self.slots), self.state, self.library))
        self.state.hired = len(self.slots)
        return self.slots[-1]

    def dismiss_helpers(self) -> None:
        self.library.dismiss(pointer_to(self.state))

    def grow_arena(self, worker: Worker, launch: Launch, arenas: list[Pages]) -> None:
        """Add to the launch's own `arenas` room for as many resident groups again, or at least one."""
        arenas.append(Pages(max(launch.group_bytes, _FIRST_ARENA_BYTES + sum(each.size for each in arenas))))
        self.library.extend_arena(pointer_to(worker), arenas[-1].address, arenas[-1].size)

    def clear_gds(self) -> None:
        self._gds.bytes[:] = bytes(SPARE_GDS_BYTES)
