"""A dispatch that has been submitted, from then to its result or its error."""

import time
from collections.abc import Sequence
from typing import Any, Protocol

from fastgcn.device import faults, waits
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.options import Options
from fastgcn.device.result import Result, Stats
from fastgcn.device.simds import SimdArray
from fastgcn.errors import Error
from fastgcn.machine.layouts import MAX_THREADS
from fastgcn.memory.allocations import Memory
from fastgcn.memory.table import Allocation, set_own_mappings
from fastgcn.native.code_loader import Delays, background
from fastgcn.scheduler.execution import Deadlocked, Execution, Faulted, TimedOut
from fastgcn.scheduler.executor import Executor
from fastgcn.scheduler.pool import available_cores
from fastgcn.scheduler.workspace import Workspace

_NO_STATS = Stats(0, 0, 0.0, 0.0)


def _free_cores() -> int:
    """Compiled code is worth more than what one more thread would interpret meanwhile."""
    return max(available_cores() - min(background.tasks, background.processes), 1)


class Service(Protocol):
    """Something that a launch needs besides its code and memory. Each launch has its own object."""

    def attach(self, run: "Completion") -> None:
        """Before the first wavefront starts. It may change `run.launch`, and map memory."""

    def finish(self, run: "Completion") -> None:
        """After the last has stopped, however it did, if `attach` returned."""


class Completion(Execution):
    """Comes from `Queue.submit`. Services add to `result`."""

    rewriters: dict[Any, Any]  # of its instruments
    simds: SimdArray | None = None  # whose shared registers it uses
    follows_undefined = False  # in those

    def __init__(self, dispatch: Dispatch, options: Options, executor: Executor, delays: Delays) -> None:
        Execution.__init__(
            self, dispatch.launch, dispatch.memory.table, dispatch.program.translations, delays
        )
        self.dispatch, self._executor, self.own_mappings = dispatch, executor, dispatch.own_mappings
        threads, self.engine, self.timeout, self.seed, self.progress, self.matrix_sums = options
        if (groups := dispatch.plan.groups) > 1:
            self.launch.threads = min(threads or _free_cores(), groups, MAX_THREADS)
        self.services: Sequence[Service] = ()
        self.result, self._attached = Result(_NO_STATS, "", []), 0

    def wait(self) -> Result:
        """If no other thread is running the queue, this one does. Ctrl-C abandons the launch."""
        self._executor.wait(self)
        if self.failure is None:
            return self.result
        raise self.failure

    def map(self, allocation: Allocation) -> None:
        """For this launch alone, which must not have started."""
        self.own_mappings = [*self.own_mappings, allocation]
        self._rows = set_own_mappings(self.launch, self.own_mappings)

    def start(self) -> None:
        while self._attached < len(self.services):
            self.services[self._attached].attach(self)
            self._attached += 1
        self.launch.group_cost = self.dispatch.program.group_cost
        Execution.start(self)

    def end(self, space: Workspace) -> None:
        dispatch, launch, compiling = self.dispatch, self.launch, self.delays.compiling
        if isinstance(dispatch.memory, Memory):  # after Ctrl-C the device itself may be gone
            dispatch.memory.leave(self)
        elif dispatch.program.code.uses_gds:
            space.clear_gds()
        dispatch.program.group_cost = launch.group_cost
        error = self._explained(self.failure) if self.failure else None
        while self._attached:
            self._attached -= 1
            try:
                self.services[self._attached].finish(self)
            except BaseException as failure:  # the others must still finish
                self.failure, error = failure, failure if isinstance(failure, Error) else None
        if error:
            self.failure, error.findings = error, self.result.findings
            if self.result.printed:
                error.add_note(f"The kernel printed:\n{self.result.printed}")
            for finding in self.result.findings:
                error.add_note(finding.message)
        seconds = time.perf_counter() - self.started - compiling
        self.result.stats = Stats(
            launch.instructions,
            launch.wavefronts,
            seconds,
            compiling + self.delays.beside,
            launch.interpreted_instructions,
            launch.deoptimisations,
        )

    def _explained(self, failure: BaseException) -> Error | None:
        """The kernel's own error, if it is one."""
        if isinstance(failure, Faulted):
            return faults.fault_error(self.dispatch, failure.worker)
        if isinstance(failure, Deadlocked):
            return waits.deadlock_error(self.dispatch, self.launch)
        if isinstance(failure, TimedOut):
            return waits.timeout_error(self.dispatch, self.launch, self.timeout or 0)
        return None
