"""Drives the native dispatch loop on one or several threads until a launch has ended.

Workers come back to Python every few milliseconds, and when they need code or memory. None of that
changes the order in which wavefronts run.
"""

import _thread
import threading
import time
from collections.abc import Callable, Iterable

from fastgcn.machine.layouts import Status
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.snapshot import current_wave
from fastgcn.scheduler.translations import TranslationCache
from fastgcn.scheduler.workspace import Seat, Slots, Workspace

Progress = Callable[[int, int], None]

_IDLE = int(Status.IDLE)  # looking up a member would be a share of a short launch
_FIRST_FUEL = 20_000  # instructions; a launch that needs no more never starts a thread
_SLICE_SECONDS = 0.01
_MAX_FUEL = 4_000_000
_IDLE_SECONDS = 0.001
_REVIEW_WEIGHT = 2_000_000


class Faulted(Exception):
    """A worker's fault record says why the launch ended."""

    def __init__(self, seat: Seat) -> None:
        self.worker = seat.worker


class Overdue(Exception):
    pass


class Deadlocked(Exception):
    pass


class Execution:
    """One launch, in a workspace that has been given its plan."""

    __slots__ = (
        "_ended",
        "_engine",
        "_failure",
        "_program",
        "_reviewed",
        "_space",
        "_table",
        "answer_host_calls",
        "delays",
    )

    def __init__(self, space: Workspace, program: TranslationCache, engine: str, delays: Delays) -> None:
        self._space, self._program, self._engine, self.delays = space, program, engine, delays
        self._table = program.tables[engine]
        self.answer_host_calls: Callable[[], None] = lambda: None
        self._reviewed = 0  # groups finished at the last review
        program.sample = program.sample or bytes(space.launch)

    def run(
        self,
        slots: Slots,
        windows: Iterable[tuple[int, int, int]],
        deadline: float | None,
        progress: Progress | None,
    ) -> None:
        """`deadline` is on the `perf_counter` clock, and moves on by the time spent translating."""
        space, first = self._space, self._space.seats[0]
        first.prepare(slots, windows)
        fuel = _FIRST_FUEL
        while self._work(first, fuel) > _IDLE:
            fuel = first.worker.fuel
        if space.launch.finished < space.launch.groups:
            helpers = space.seats_for(space.launch.threads)[1:]
            for seat in helpers:
                seat.prepare(slots, windows)
            self._run_long(first, helpers, deadline, progress)
        self._review()
        if progress:
            progress(space.launch.groups, space.launch.groups)

    def _work(self, seat: Seat, fuel: int) -> int:
        if start := self._program.start:
            self._space.launch.rows_to_clear, self._space.launch.reads_only_inputs = start
        status = self._space.library.work(seat.address, fuel, *self._table.view)
        self._program.executed += fuel - seat.worker.fuel
        if status > _IDLE:
            if status == Status.FAULT:
                raise Faulted(seat)
            if status == Status.DEADLOCK:
                raise Deadlocked
            if status == Status.HOST_CALL:
                self.answer_host_calls()
                return status
            if status == Status.UNTRANSLATED and self._program.takes_over(seat.worker, self.delays):
                return status
            with self.delays.translating():
                launch = self._space.launch
                if status == Status.UNTRANSLATED:
                    self._program.translate(current_wave(seat.worker).key, self._engine, self.delays)
                elif launch.arena + launch.group_bytes > launch.arena_end:
                    self._space.grow_arena()
        return status

    def _run_long(
        self, first: Seat, helpers: list[Seat], deadline: float | None, progress: Progress | None
    ) -> None:
        launch = self._space.launch

        def attend() -> None:
            if deadline is not None and time.perf_counter() - self.delays.total > deadline:
                raise Overdue
            if progress:
                progress(launch.finished, launch.groups)
            self._review()

        self._ended = threading.Event()
        self._failure: BaseException | None = None
        working = [threading.Lock() for _ in helpers]
        try:
            for seat, lock in zip(helpers, working, strict=True):
                # `Thread.start` would wait for each to run, which takes as long as a small launch.
                _thread.start_new_thread(self._help, (seat, lock))
            self._serve(first, attend)
        finally:
            self._ended.set()
            for lock in working:
                lock.acquire()
                lock.release()
        if self._failure:
            raise self._failure

    def _help(self, seat: Seat, working: _thread.LockType) -> None:
        """One that starts after the launch has ended does nothing, so it need not be waited for."""
        with working:
            try:
                self._serve(seat, lambda: None)
            except BaseException as failure:
                self._failure = failure
                self._ended.set()

    def _serve(self, seat: Seat, attend: Callable[[], None]) -> None:
        launch, fuel = self._space.launch, _FIRST_FUEL
        while not self._ended.is_set():
            started = time.perf_counter()
            status = self._work(seat, fuel)
            if launch.finished == launch.groups:
                self._ended.set()
                return
            if status == Status.BUSY:
                elapsed = time.perf_counter() - started + 1e-6
                fuel = max(_FIRST_FUEL, min(_MAX_FUEL, 8 * fuel, int(fuel * _SLICE_SECONDS / elapsed)))
            elif status == Status.IDLE:
                self._ended.wait(_IDLE_SECONDS)
            attend()

    def _review(self) -> None:
        """Consider compiling, if enough has been interpreted since the last time."""
        launch, program = self._space.launch, self._program
        if self._engine == "interpreter":
            return
        for seat in self._space.seats:
            if weight := seat.worker.interpreted:
                seat.worker.interpreted = 0
                program.unreviewed += weight
        if program.unreviewed < _REVIEW_WEIGHT:
            return
        program.unreviewed = 0
        finished, self._reviewed = launch.finished - self._reviewed, launch.finished
        outlook = (launch.groups - launch.finished) / finished if finished > launch.threads else 0.0
        with self.delays.translating():
            program.review(self._engine, outlook, self.delays)
