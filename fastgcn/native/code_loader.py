"""Gets native code: from the disk cache if it is there, and otherwise from numba."""

from __future__ import annotations

import ctypes
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fastgcn.machine.matrix import PRODUCTS, Product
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


TRANSLATION = fork_safe_lock()  # held while lifting, compiling or changing a directory

_LIBRARY_KEY = "library"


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
            collects = gc.isenabled()
            gc.disable()  # translating makes many objects that all live to its end
            try:
                yield
            finally:
                if collects:
                    gc.enable()
                self.total = max(self.total, before + time.perf_counter() - started)


def _compile(source: str, compiler: Callable[[], bytes], delays: Delays) -> bytes:
    started = time.perf_counter()
    object_code = compiler()
    cache.keep(source, object_code)
    delays.compiling += time.perf_counter() - started
    return object_code


def _load(object_code: bytes) -> LoadedCode:
    from fastgcn.native.host import LoadedCode

    return LoadedCode(object_code)


def cached_region(source: str) -> LoadedCode | None:
    object_code = cache.fetch(source)
    return None if object_code is None else _load(object_code)


def compiled_region(source: str, delays: Delays) -> LoadedCode:
    def compiler() -> bytes:
        from fastgcn.jit.lowering import compile_region
        from fastgcn.native.host import host_target

        return compile_region(source, host_target())

    return _load(_compile(source, compiler, delays))


_routines: dict[str, LoadedCode] = {}


def routines(key: str, compiler: Callable[[], bytes], delays: Delays) -> LoadedCode:
    """Native code that only some launches need, so that the library is built without it."""
    with delays.translating():
        if key not in _routines:
            _routines[key] = _load(cache.fetch(key) or _compile(key, compiler, delays))
    return _routines[key]


def compiler_is_loaded() -> bool:
    return "fastgcn.native.compiler" in sys.modules


def _guard_llvm_against_forks() -> None:
    """Any thread takes llvmlite's lock when it frees native code, whatever else it holds."""
    from llvmlite.binding import ffi

    _FORK_LOCKS.append(ffi.lib._lock._lock)


def _tell(message: str) -> None:
    print(f"fastgcn: {message}", file=sys.stderr)


def _build_library() -> bytes:
    _tell(f"compiling its interpreter for this processor, once; it is kept in {cache.folder()}")
    from fastgcn.native.host import host_target
    from fastgcn.scheduler.native.library import compile_library

    return compile_library(host_target())


class Library:
    """The dispatch loop, the interpreter and the routines. Calls release the GIL."""

    def __init__(self, delays: Delays) -> None:
        object_code = cache.fetch(_LIBRARY_KEY)
        if object_code is None:
            with cache.building_alone():
                object_code = cache.fetch(_LIBRARY_KEY) or _compile(_LIBRARY_KEY, _build_library, delays)
            if cache.fetch(_LIBRARY_KEY) is None:
                _tell(
                    f"{cache.folder()} is read-only or full, so every process will compile again; "
                    "set FASTGCN_CACHE_DIR or FASTGCN_CACHE_LIMIT_MB"
                )
        self.code = _load(object_code)
        _guard_llvm_against_forks()
        self.work = self._function("work", 3)
        self.extend_arena = self._function("extend_arena", 3)
        self.matrix_routines = (ctypes.c_int64 * PRODUCTS)()
        self._products: dict[Product, LoadedCode] = {}

    def provide(self, product: Product, delays: Delays) -> None:
        """Make sure that `matrix_routines` has this one. The caller holds the translation lock."""

        def compiler() -> bytes:
            from fastgcn.codegen.products import compile_product
            from fastgcn.native.host import host_target

            return compile_product(product, host_target())

        if product not in self._products:
            code = self._products[product] = _load(
                cache.fetch(repr(product)) or _compile(repr(product), compiler, delays)
            )
            self.matrix_routines[product.number] = code.address_of("product")

    def _function(self, name: str, arguments: int) -> Any:
        return ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + arguments))(self.code.address_of(name))


_library: Library | None = None


def library(delays: Delays) -> Library:
    global _library
    with delays.translating():
        _library = _library or Library(delays)
    return _library
