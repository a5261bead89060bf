"""Has Triton specialise and compile a function for a target, whichever driver the process has."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import triton
from triton.compiler import make_backend
from triton.runtime.jit import create_function_from_signature

from fastgcn.api.device import Device
from fastgcn.errors import ArgumentError, LoadError
from fastgcn.isa.targets import Target
from fastgcn.triton.binary import Binary, Entry
from fastgcn.triton.driver import Driver
from fastgcn.triton.signature import Leaf, leaves_of

_SWITCHING = threading.RLock()


class Code(NamedTuple):
    code_object: bytes
    metadata: Any
    leaves: list[Leaf]
    binary: Binary


Bound = tuple[Code, dict[str, Any]]  # with the arguments by name


class _CompilingDriver(Driver):
    def get_current_device(self) -> Any:
        """Each function keeps its target and its kernels under this."""
        return self.get_current_target().arch


class _InOneThread:
    """Triton has one driver for the whole process, and other threads may be using a real GPU."""

    def __init__(self, ours: Driver, others: Any) -> None:
        self._ours, self._others, self._thread = ours, others, threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        is_ours = threading.get_ident() == self._thread
        return getattr(self._ours if is_ours else self._others or triton.runtime.driver.default, name)


@contextmanager
def _active(driver: Driver) -> Iterator[None]:
    drivers = triton.runtime.driver
    with _SWITCHING:
        drivers.set_active(_InOneThread(driver, before := drivers._active))
        try:
            yield
        finally:
            drivers.set_active(before)


class Compiler:
    def __init__(self, function: Any, target: Target) -> None:
        self._function, self._driver = function, _CompilingDriver(Device(target.name))
        backend = make_backend(self._driver.get_current_target())
        self._bind = create_function_from_signature(function.signature, function.params, backend)
        self._codes: dict[str, Code] = {}

    def bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Bound:
        try:
            named, traits, options = self._bind(*args, **keywords)
            key = repr((self._function.cache_key, traits, options, triton.knobs.runtime.debug))
            if key not in self._codes:
                self._codes[key] = self._compile(args, keywords)
        except (TypeError, KeyError, OverflowError) as error:
            message = str(error).replace("dynamic_func()", "it")
            raise ArgumentError(f"{self._function.__name__} cannot take these arguments: {message}") from None
        return self._codes[key], named

    def _compile(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Code:
        try:
            with _active(self._driver):
                compiled = self._function.run(*args, grid=None, warmup=True, **keywords)
        except (triton.errors.TritonError, RuntimeError) as error:
            what = f"{self._function.__name__} for {self._driver.get_current_target().arch}"
            raise LoadError(f"Triton cannot compile {what}:\n{error}") from error
        leaves, metadata = leaves_of(compiled.src.signature), compiled.metadata
        binary = Binary(Entry.of(compiled.kernel, metadata.name), metadata, leaves)
        return Code(compiled.kernel, metadata, leaves, binary)
