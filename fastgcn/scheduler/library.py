"""Loads the native code that every launch needs: the dispatch loop, the interpreter and the routines."""

import ctypes
import marshal
import mmap
import sys
from typing import Any

from fastgcn.interpreter.microcode import Handlers
from fastgcn.machine.matrix import PRODUCTS, Product
from fastgcn.native import cache
from fastgcn.native.code_loader import Delays, compiled, guard_llvm_against_forks, load, routines
from fastgcn.scheduler.pool import available_cores

PARTS = (  # the function that compiles each
    "fastgcn.scheduler.native.library.dispatch_loop",
    "fastgcn.interpreter.handlers.compile_interpreter",
    "fastgcn.scheduler.native.library.memory_routines",
)
_KEY = "library"
_WORKER_ROUTINES = ("access_routine", "scalar_load_routine", "lookup_routine")  # fields of a Worker


def _tell(message: str) -> None:
    print(f"fastgcn: {message}", file=sys.stderr)


def _compiled_parts() -> list[bytes]:
    from fastgcn.native.compiler_pool import POOL, Task
    from fastgcn.native.host import host_target

    tasks = [Task(part, host_target()) for part in PARTS]
    POOL.grow(len(tasks) if available_cores() > 1 else 1)
    for task in tasks:
        POOL.submit(task)
    return [task.result() for task in tasks]


def _build(delays: Delays) -> bytes:
    _tell(f"compiling its interpreter for this processor, once; it is kept in {cache.folder()}")
    entry = compiled(_KEY, lambda: marshal.dumps(_compiled_parts()), delays)
    if cache.fetch(_KEY) is None:
        _tell(
            f"{cache.folder()} is read-only or full, so every process will compile again; "
            "set FASTGCN_CACHE_DIR or FASTGCN_CACHE_LIMIT_MB"
        )
    return entry


class Library:
    """Calls release the GIL."""

    def __init__(self, delays: Delays) -> None:
        entry = cache.fetch(_KEY)
        if entry is None:
            with cache.building_alone():
                entry = cache.fetch(_KEY) or _build(delays)
        self.code = code = load(*marshal.loads(entry))
        self.handlers = Handlers.at(code.address_of("interpret"), code.address_of("handlers"))
        guard_llvm_against_forks()
        self.drive, self.extend_arena = self._function("drive", 3), self._function("extend_arena", 3)
        self.assist, self.dismiss = self._function("assist", 1), self._function("dismiss", 1)
        self.routines = {name: code.address_of(name) for name in _WORKER_ROUTINES}
        table = ctypes.c_int64 * PRODUCTS  # few of its pages are ever touched
        self.matrix_routines = table.from_buffer(mmap.mmap(-1, ctypes.sizeof(table), access=mmap.ACCESS_COPY))

    def provide(self, product: Product, delays: Delays) -> None:
        """Make sure that `matrix_routines` has this one."""

        def compiler() -> bytes:
            from fastgcn.codegen.products import compile_product
            from fastgcn.native.host import host_target

            return compile_product(product, host_target())

        self.matrix_routines[product.number] = routines(repr(product), compiler, delays).address_of("product")

    def _function(self, name: str, arguments: int) -> Any:
        return ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + arguments))(self.code.address_of(name))


_library: Library | None = None


def library(delays: Delays) -> Library:
    global _library
    with delays.translating():
        _library = _library or Library(delays)
    return _library
