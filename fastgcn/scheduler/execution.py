"""One launch, as the scheduler sees it, and what Python does for it while workers run it."""

import time
from _thread import LockType
from collections.abc import Callable
from ctypes import addressof

from fastgcn.machine.layouts import Launch, Status, Worker
from fastgcn.memory.table import Table
from fastgcn.native.code_loader import Delays, background
from fastgcn.scheduler.pool import available_cores
from fastgcn.scheduler.snapshot import current_wave
from fastgcn.scheduler.translations import TranslationCache
from fastgcn.scheduler.workspace import Pages, Workspace

Progress = Callable[[int, int], None]
_REVIEW_WEIGHT = 2_000_000
_copy_launch = Launch.from_buffer_copy


class Faulted(Exception):
    """A worker's fault record says why the launch ended."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker


class TimedOut(Exception):
    pass


class Deadlocked(Exception):
    pass


class Execution:
    """A subclass says what happens at its start and at its end."""

    on_step: Callable[[Worker], None]  # sets `launch.step`, if the launch has a stepped wavefront
    on_host_call: Callable[[], None] | None = None
    _was_reviewed = False
    _clock = _counted = 0.0

    def __init__(self, plan: Launch, table: Table, program: TranslationCache, delays: Delays) -> None:
        self.launch = launch = _copy_launch(plan)
        self.address = addressof(launch)
        self.table, self.program, self.delays = table, program, delays
        self.engine = "auto"
        self.timeout: float | None = None
        self.progress: Progress | None = None
        self.started = 0.0  # on the `perf_counter` clock, once it is first in its queue
        self.is_exclusive = False  # if so, Python starts it after the one before, and ends it before the next
        self.has_ended = False
        self.failure: BaseException | None = None
        self._reviewed = self._fuel_used = self._interpreted = 0  # its counts, when they were last looked at
        self.waiters: list[LockType] = []  # to release at its end
        self.arenas: list[Pages] = []

    def start(self) -> None:
        """Called when it is submitted or, if it is exclusive, when its turn comes."""
        self.program.sample = self.program.sample or bytes(self.launch)
        self.publish()

    def go_on_with(self, launch: Launch) -> None:
        """In place of its own: one like it, which native code has begun."""
        self.launch, self.address = launch, addressof(launch)

    def credit(self, fuel_used: int, interpreted: int) -> None:
        """Have the work of launches that Python never saw count towards compiling."""
        self._fuel_used -= fuel_used
        self._interpreted -= interpreted

    def end(self, space: Workspace) -> None:
        """Called once, when no worker has it any more. It may replace `failure`."""
        raise NotImplementedError

    def abandon(self, failure: BaseException) -> None:
        """Workers stop at once. The first failure counts, unless Ctrl-C follows."""
        if self.failure is None or not isinstance(failure, Exception):
            self.failure = failure
        self.launch.abandoned = 1

    def publish(self) -> None:
        """Show workers the latest translations."""
        self.launch.table = self.program.tables[self.engine].packed
        # A stepped wavefront shows its dead registers too, so it needs them all set up.
        if (start := self.program.start) and not self.launch.stepped_wave:
            self.launch.rows_to_clear, self.launch.reads_only_inputs = start

    def serve(self, status: int, worker: Worker, space: Workspace) -> None:
        """Give a worker what it came back for. None of that changes the order in which wavefronts run."""
        launch = self.launch
        if status == Status.FAULT:
            raise Faulted(worker)
        if status == Status.DEADLOCK:
            raise Deadlocked
        if status == Status.HOST_CALL:
            if self.on_host_call:
                self.on_host_call()
        elif status == Status.OUT_OF_MEMORY:
            with self.delays.translating():
                if launch.arena + launch.group_bytes > launch.arena_end:
                    space.grow_arena(worker, launch, self.arenas)
        elif status == Status.STEP:
            self.on_step(worker)
        else:
            with self.delays.translating():
                self.program.translate(current_wave(worker).key, self.engine, self.delays)
                self.publish()

    def poll(self) -> None:
        """Called every few milliseconds, and once when it is done."""
        launch, timeout = self.launch, self.timeout
        if timeout is not None and self._seconds_counted() > timeout and launch.finished < launch.groups:
            raise TimedOut
        self._review()
        if self.progress:
            self.progress(launch.finished, launch.groups)

    def _seconds_counted(self) -> float:
        """Against the timeout: not those of translating, nor those in which its code was being compiled."""
        before, self._clock = self._clock, time.perf_counter() - self.delays.total - self.started
        if not self.program.is_compiling:
            self._counted += self._clock - before
        return self._counted

    def _review(self) -> None:
        """Consider compiling, if enough has been interpreted since the last time."""
        launch, program = self.launch, self.program
        fuel_used, interpreted = launch.fuel_used, launch.interpreted
        program.executed += fuel_used - self._fuel_used
        program.unreviewed += interpreted - self._interpreted
        self._fuel_used, self._interpreted = fuel_used, interpreted
        if program.unreviewed >= _REVIEW_WEIGHT and not background.is_optimising:
            with self.delays.translating():
                program.review(self.engine, self._outlook(), launch.threads, self.delays)
        if not launch.done:
            self.publish()

    def _outlook(self) -> float:
        """How many times the part since the last review is still to come. The policy learns from it too."""
        launch, policy = self.launch, self.program.policy
        policy.launches += not self._was_reviewed
        self._was_reviewed = True
        if launch.interpreted >= _REVIEW_WEIGHT and 2 * launch.interpreted_instructions > launch.fuel_used:
            elapsed = time.perf_counter() - self.started - self.delays.total
            policy.note_interpreting(launch.interpreted, elapsed * min(launch.threads, available_cores()))
        finished, self._reviewed = launch.finished - self._reviewed, launch.finished
        return (launch.groups - launch.finished) / finished if finished > launch.threads else 0.0
