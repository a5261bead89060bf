"""Gets versions of regions beside the launches: a thread optimises, and other processes compile."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue

from fastgcn.jit.opt.passes import Speculation
from fastgcn.native import cache
from fastgcn.native.code_loader import TRANSLATION, background
from fastgcn.native.compiler_pool import POOL, Task
from fastgcn.native.host import host_target
from fastgcn.scheduler import pool
from fastgcn.scheduler.units import Unit, Version

_COMPILER = "fastgcn.jit.lowering.compile_region"


@contextmanager
def _optimising() -> Iterator[None]:
    try:
        background.is_optimising = True
        yield
    finally:
        background.is_optimising = False


class Order:
    """For one version. When it has ended, it has a `failure`, or else a `version` that may lack its code."""

    version: Version

    def __init__(self, unit: Unit, speculation: Speculation, on_end: Callable[[Order], None]) -> None:
        self.unit, self.speculation, self._on_end = unit, speculation, on_end
        self.failure: Exception | None = None
        self.seconds = 0.0  # of optimising and compiling, if it was not in the disk cache
        self.has_ended = threading.Event()
        self._process = os.getpid()

    @property
    def is_lost(self) -> bool:
        """To a fork, or because the program is ending."""
        return self._process != os.getpid() or POOL.is_closed

    def start(self, generate: Callable[[], Version]) -> None:
        """Returns at once. The caller holds the translation lock."""
        _OPTIMISER.add(self, generate)

    def start_here(self, generate: Callable[[], Version]) -> None:
        """Returns when it is optimised."""
        try:
            with TRANSLATION, _optimising():
                started = time.thread_time()
                self.version, optimising = generate(), time.thread_time() - started
            if entry := cache.fetch(self.version.text):
                self.version = Version.unpacked(entry)
            else:
                task = Task(_COMPILER, self.version.text, host_target())
                task.seconds = optimising
                task.on_end = partial(self._receive_aside, task)
                return POOL.submit(task)
        except Exception as failure:
            self.failure = failure
            return self.has_ended.set()
        self._receive(None)

    def _receive_aside(self, task: Task) -> None:
        """On another thread, so that the process gets its next task at once."""
        try:
            pool.start(partial(self._receive, task))
        except RuntimeError:  # no thread can be started while the program ends
            self._receive(task)

    def _receive(self, task: Task | None) -> None:
        try:
            if task and task.object_code:
                self.version, self.seconds = self.version._replace(object_code=task.object_code), task.seconds
                cache.keep(self.version.text, self.version.packed())
            self._on_end(self)
        except Exception as failure:
            self.failure = failure
        self.has_ended.set()


class _OptimiserThread:
    def __init__(self) -> None:
        self._waiting: SimpleQueue[tuple[Order, Callable[[], Version]]] = SimpleQueue()
        self._has_started = False

    def add(self, order: Order, generate: Callable[[], Version]) -> None:
        if not self._has_started:
            pool.start(self._serve)
            self._has_started = True
        self._waiting.put((order, generate))

    def _serve(self) -> None:
        while not POOL.is_closed:
            Order.start_here(*self._waiting.get())


_OPTIMISER = _OptimiserThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=partial(_OptimiserThread.__init__, _OPTIMISER))
