"""Gets native code: from the disk cache if it is there, and otherwise from numba."""

from __future__ import annotations

import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastgcn.native import cache

if TYPE_CHECKING:
    from fastgcn.native.host import LoadedCode

# A fork takes these, in order, since a thread that holds one would not exist in the child.
_FORK_LOCKS: list[threading.RLock] = []


def _before_fork() -> None:
    for lock in _FORK_LOCKS:
        lock.acquire()


def _after_fork() -> None:
    for lock in _FORK_LOCKS:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


def fork_safe_lock() -> threading.RLock:
    _FORK_LOCKS.append(threading.RLock())
    return _FORK_LOCKS[-1]


TRANSLATION = fork_safe_lock()  # held while lifting, compiling or changing a block table


@dataclass(slots=True)
class Delays:
    """Seconds that one launch lost to translation."""

    compiling: float = 0.0
    total: float = 0.0

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Hold the lock. Time that several of a launch's threads wait together counts once."""
        started, before = time.perf_counter(), self.total
        with TRANSLATION:
            collects, locked, compiling = gc.isenabled(), time.perf_counter(), self.compiling
            gc.disable()  # translating makes many objects that all live to its end
            try:
                yield
            finally:
                if collects:
                    gc.enable()
                if self.compiling > compiling:  # then the optimiser's time counts too
                    self.compiling = compiling + time.perf_counter() - locked
                self.total = max(self.total, before + time.perf_counter() - started)


def load(*objects: bytes) -> LoadedCode:
    from fastgcn.native.host import LoadedCode

    return LoadedCode(*objects)


def compiled(source: str, compiler: Callable[[], bytes], delays: Delays) -> bytes:
    started = time.perf_counter()
    object_code = compiler()
    cache.keep(source, object_code)
    delays.compiling += time.perf_counter() - started
    return object_code


_routines: dict[str, LoadedCode] = {}


def routines(key: str, compiler: Callable[[], bytes], delays: Delays) -> LoadedCode:
    """Native code that only some launches need, so that the library is built without it."""
    with delays.translating():
        if key not in _routines:
            _routines[key] = load(cache.fetch(key) or compiled(key, compiler, delays))
    return _routines[key]


def compiler_is_loaded() -> bool:
    return "fastgcn.native.compiler" in sys.modules


def guard_llvm_against_forks() -> None:
    """Any thread takes llvmlite's lock when it frees native code, whatever else it holds."""
    from llvmlite.binding import ffi

    _FORK_LOCKS.append(ffi.lib._lock._lock)
