"""Gets native code: from the disk cache if it is there, and otherwise from numba."""

from __future__ import annotations

import gc
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

from fastgcn.native import cache

if TYPE_CHECKING:
    from fastgcn.native.host import LoadedCode

# A fork takes these, in order, since a thread that holds one would not exist in the child.
_FORK_LOCKS: list[threading.RLock] = []
_LLVM_LOCK: list[Any] = []  # once llvmlite is in use


def _before_fork() -> None:
    for lock in chain(_FORK_LOCKS, _LLVM_LOCK):
        lock.acquire()


def _after_fork() -> None:
    for lock in chain(_FORK_LOCKS, _LLVM_LOCK):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


def fork_safe_lock() -> threading.RLock:
    _FORK_LOCKS.append(threading.RLock())
    return _FORK_LOCKS[-1]


TRANSLATION = fork_safe_lock()  # held while lifting, compiling or changing a block table


@dataclass(slots=True)
class _Background:
    """What goes on beside launches. It is kept here so that looking imports nothing."""

    is_optimising: bool = False  # and so holds the translation lock for long
    processes: int = 0  # that compile, or are ready to
    tasks: int = 0  # that they have not finished


background = _Background()


@dataclass(slots=True)
class Delays:
    """Seconds that one launch lost to translation."""

    compiling: float = 0.0
    total: float = 0.0
    beside: float = 0.0  # not lost: spent in the background, on the code that it took up

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Hold the lock. Time that several of a launch's threads wait together counts once."""
        started, before = time.perf_counter(), self.total
        with TRANSLATION:
            collects, locked, compiling = gc.isenabled(), time.perf_counter(), self.compiling
            gc.disable()  # translating makes many objects that all live to its end
            try:
                yield
            except BaseException:
                _release_llvm()
                raise
            finally:
                if collects:
                    gc.enable()
                if self.compiling > compiling:  # then the optimiser's time counts too
                    self.compiling = compiling + time.perf_counter() - locked
                self.total = max(self.total, before + time.perf_counter() - started)


def _release_llvm() -> None:
    """Ctrl-C can come between llvmlite's taking its lock and its promise to release it."""
    for lock in _LLVM_LOCK:
        while lock._is_owned():
            lock.release()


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


def guard_llvm_against_forks() -> None:
    """Any thread takes llvmlite's lock when it frees native code, whatever else it holds."""
    from llvmlite.binding import ffi

    _LLVM_LOCK[:] = [ffi.lib._lock._lock]
