"""Runs one queue's launches in order.

One thread at a time *drives* the queue: one that waits for a launch, or else one from the pool. It works in
the first slot, watches the clock, and ends each launch. Threads from the pool help with long launches,
and stay with the queue for as long as it lasts.
"""

import atexit
import os
import time
import weakref
from collections import deque
from contextlib import suppress
from functools import partial
from threading import Lock

from fastgcn.errors import Error
from fastgcn.machine.layouts import Status
from fastgcn.native.code_loader import TRANSLATION, background
from fastgcn.scheduler import pool
from fastgcn.scheduler.execution import Execution
from fastgcn.scheduler.library import Library
from fastgcn.scheduler.workspace import WorkerSlot, Workspace

_IDLE = int(Status.IDLE)  # looking up a member would be a share of a short launch
_FIRST_FUEL = 20_000  # instructions
_SLICE_SECONDS = 0.01
_TAKE_OVER_SECONDS = 0.0001
_MAX_FUEL = 4_000_000


class Executor:
    def __init__(self, library: Library) -> None:
        self._reset(library)
        _EXECUTORS.add(self)

    def _reset(self, library: Library) -> None:
        self._space = Workspace(library)
        self._pending: deque[Execution] = deque()
        self._submitting, self._driving = Lock(), Lock()
        weakref.finalize(self, self._space.dismiss_helpers).atexit = False

    def submit(self, execution: Execution, wake: bool) -> None:
        """Without `wake`, it may not start until it is waited for."""
        if not execution.is_exclusive:
            try:
                execution.start()
            except Exception as failure:
                execution.abandon(failure)
        with self._submitting:
            if self._pending and not execution.is_exclusive:
                with suppress(IndexError):  # it may have just ended
                    last = self._pending[-1]
                    last.launch.next = 0 if last.is_exclusive else execution.address
            self._pending.append(execution)
        if wake:
            self._wake()

    def wait(self, execution: Execution) -> None:
        """An exception here, such as Ctrl-C, abandons it."""
        try:
            if self._driving.acquire(False):
                self._drive(execution)
            if not execution.has_ended:
                (waiter := Lock()).acquire()
                execution.waiters.append(waiter)
                waiter.acquire(blocking=not execution.has_ended)
        except BaseException as failure:
            if not execution.has_ended:
                execution.abandon(failure)
                execution.table.await_readers()
                self._wake()
            raise

    def _wake(self) -> None:
        if self._pending and self._driving.acquire(False):
            pool.start(partial(self._drive, None))

    def _drive(self, until: Execution | None) -> None:
        try:
            while self._pending and not (until and until.has_ended):
                head = self._pending[0]
                try:
                    self._run(head)
                except BaseException as failure:
                    if until not in (None, head) and not isinstance(failure, Exception):
                        raise
                    head.abandon(failure)
                self._retire(head)
        finally:
            self._driving.release()
            if self._pending:
                self._wake()

    def _run(self, head: Execution) -> None:
        launch = head.launch
        head.started = head.started or time.perf_counter()
        if head.is_exclusive and not (launch.begun or launch.abandoned):
            head.start()
        # A launch like the kernel's last needs the GIL only at its end, unless it is very long.
        is_long, fuel = False, _FIRST_FUEL + min(2 * launch.group_cost * launch.groups, _MAX_FUEL // 2)
        while not launch.abandoned:
            if launch.done:
                return head.poll()
            status, fuel = self._work(head, fuel)
            # Steps and host calls take much time for little fuel.
            is_long = is_long or status <= _IDLE or time.perf_counter() - head.started > _SLICE_SECONDS
            if is_long and not launch.done:
                head.poll()

    def _retire(self, head: Execution) -> None:
        space = self._space
        while not head.launch.done:  # then it is abandoned, and helpers have only to leave it
            self._work(head, 0)
        try:
            if not head.has_ended:  # Ctrl-C may have cut this method short before
                head.end(space)
        except BaseException as failure:
            head.failure = failure
        head.arenas.clear()
        head.has_ended = True
        self._pending.popleft()
        for waiter in head.waiters:
            waiter.release()

    def _work(self, head: Execution, fuel: int) -> tuple[int, int]:
        """Gives a Status, and the fuel to go on with."""
        space, started = self._space, time.perf_counter()
        slot = space.slots[0]
        status = space.library.drive(slot.address, fuel, head.address)
        if status == _IDLE:
            return status, fuel
        if status < _IDLE:
            fitting = int(fuel * _SLICE_SECONDS / (time.perf_counter() - started + 1e-6))
            return status, max(_FIRST_FUEL, min(_MAX_FUEL, 8 * fuel, fitting))
        self.serve_driver(status)
        return status, slot.worker.fuel

    def serve_driver(self, status: int) -> None:
        space = self._space
        if status == Status.SHORT_OF_THREADS:
            while space.state.hired < space.state.wanted:
                pool.start(partial(_help, space.add_slot(), space, self._pending))
        elif status > _IDLE:
            _serve(status, space.slots[0], space, self._pending)

    def native_driver(self) -> tuple[int, int]:
        """The addresses of `drive` and of the worker to pass it."""
        return self._space.library.code.address_of("drive"), self._space.slots[0].address

    def _after_fork(self) -> None:
        """The threads that were running its launches do not exist in the child."""
        lost, space = self._pending, self._space
        if lost or len(space.slots) > 1 or self._driving.locked() or self._submitting.locked():
            self._reset(space.library)
        for execution in lost:
            execution.abandon(Error("the launch was in flight when this process was forked"))
            execution.end(self._space)
            execution.has_ended = True


def _serve(status: int, slot: WorkerSlot, space: Workspace, pending: deque[Execution]) -> None:
    execution = next(each for each in pending.copy() if each.address == slot.worker.launch)
    try:
        execution.serve(status, slot.worker, space)
    except Exception as failure:
        execution.abandon(failure)


def _help(slot: WorkerSlot, space: Workspace, pending: deque[Execution]) -> None:
    """It must not hold the Executor, whose end dismisses it."""
    while (status := space.library.assist(slot.address)) != _IDLE:
        # A launch that native code has begun cannot end without it, so Python is about to take that over.
        while not any(each.address == slot.worker.launch for each in pending.copy()):
            time.sleep(_TAKE_OVER_SECONDS)
        _serve(status, slot, space, pending)


_EXECUTORS: "weakref.WeakSet[Executor]" = weakref.WeakSet()


def _after_fork() -> None:
    for executor in _EXECUTORS:
        executor._after_fork()


@atexit.register
def _before_exit() -> None:
    """No thread may be in native code, or compiling, when the interpreter frees their memory."""
    if in_flight := [each for executor in list(_EXECUTORS) for each in executor._pending.copy()]:
        for execution in in_flight:
            execution.abandon(SystemExit())
            execution.table.await_readers()
        if not background.is_optimising:  # which needs no LLVM
            with TRANSLATION:
                pass


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
