"""The program of a compiler process. It takes tasks from its standard input, and ends when that does.

Most of a short job's wait for compiled code is this program's start, so it imports as little as it can.
"""

import gc
import os
import pickle
import sys
import threading
import time
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from itertools import count
from queue import SimpleQueue
from typing import Any, BinaryIO, cast

# These would be imported for arrays, parallel loops, numba's dispatcher and NumPy's documentation.
_UNUSED = (
    "numba.core.decorators",
    "numba.core.registry",
    "numba.parfors",
    "numpy._core._add_newdocs",
    "numpy.polynomial",
    "numpy.random",
    *(["numpy.linalg"] if sys.platform == "linux" else []),  # on macOS, NumPy tries it out
)
_TASKS_BETWEEN_COLLECTIONS = 16


class _Placeholder(type):
    """Stands for anything in an unused module. It is a class, since some are inherited from."""

    def __getattr__(cls, name: str) -> Any:
        return _placeholder(cls, name)


def _placeholder(owner: Any, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    setattr(owner, name, _Placeholder(name, (dict,), {"__module__": owner.__name__}))
    return getattr(owner, name)


class _UnusedModules:
    """A finder and loader that leaves them empty."""

    def find_spec(self, name: str, *_where: Any) -> ModuleSpec | None:
        return ModuleSpec(name, cast(Any, self), is_package=True) if name.startswith(_UNUSED) else None

    def create_module(self, _spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: Any) -> None:
        module.__getattr__ = partial(_placeholder, module)


def _bare_package(name: str) -> Any:
    """Its modules can be imported, but its `__init__` does not run."""
    spec = find_spec(name)
    assert spec
    return sys.modules.setdefault(name, module_from_spec(spec))


def _import_compiler() -> None:
    """Only numba's bytecode reader, type inference and lowering are needed."""
    _, numba = map(_bare_package, ("fastgcn", "numba"))
    sys.meta_path.insert(0, _UnusedModules())
    sys.modules["yaml"] = None  # type: ignore[assignment]
    numba.__version__ = ""
    numba.prange = import_module("numba.misc.special").prange
    import_module("numba.core.ir_utils")  # first, since its imports form a circle
    import_module("fastgcn.native.compiler")
    import_module("fastgcn.native.host").host_target()  # which sets LLVM up


def _listen(calls: SimpleQueue[Any]) -> None:
    """The input ends when the parent does, however that comes about."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _outcome(module: str, name: str, arguments: tuple[Any, ...]) -> tuple[bytes | None, float]:
    """The parent runs a call that fails again, and so gets the error."""
    started = time.process_time()
    try:
        return getattr(import_module(module), name)(*arguments), time.process_time() - started
    except Exception:
        return None, 0.0


def _serve(calls: SimpleQueue[Any], answers: BinaryIO) -> None:
    gc.disable()  # what a task makes lives to its end
    _import_compiler()
    from fastgcn.native import cache

    answer: Any = cache.generator_digest()
    gc.freeze()
    for number in count(1):
        pickle.dump(answer, answers)
        answers.flush()
        if number % _TASKS_BETWEEN_COLLECTIONS == 0:
            gc.collect()
        answer = _outcome(*calls.get())


def main() -> None:
    sys.path[:] = sys.argv[1:]
    calls: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    try:
        with open(os.dup(1), "wb") as answers:
            os.dup2(2, 1)  # numba's variables can make it print
            _serve(calls, answers)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
