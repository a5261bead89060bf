"""Where dispatches are submitted."""

from collections.abc import Sequence

from fastgcn.device.completion import Completion
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.instruments import Instrument, QuickSums, Shuffle
from fastgcn.device.options import DEFAULTS, Options
from fastgcn.device.services import services_for
from fastgcn.machine.layouts import Launch
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.executor import Executor
from fastgcn.scheduler.library import library


class Queue:
    """Its launches run in order, each to its end, even after one has failed. Queues run side by side."""

    def __init__(self) -> None:
        self._delays = Delays()  # which count to its first launch
        self._executor = Executor(library(self._delays))

    def submit(
        self,
        dispatch: Dispatch,
        options: Options = DEFAULTS,
        instruments: Sequence[Instrument] = (),
        awaited_since: float = 0.0,
    ) -> Completion:
        """Returns at once. The timeout counts from when the launch is first in the queue.

        A caller that is about to wait gives the `perf_counter` time at which it began to set the launch up.
        Then the clock runs from there, and no thread is woken, since the caller's will do the work.
        """
        delays, self._delays = self._delays, Delays()
        run = Completion(dispatch, options, self._executor, delays)
        if options.matrix_sums == "quick":
            instruments = (*instruments, QuickSums())
        if options.seed is not None:
            instruments = (*instruments, Shuffle(options.seed))
        run.started = awaited_since
        if dispatch.needs_services:
            run.services = services_for(run)
        if instruments:
            run.services = [*instruments, *run.services]
            with delays.translating():
                for each in instruments:
                    each.prepare(dispatch)
                if makers := tuple(each.rewriter for each in instruments if each.rewriter):
                    run.program, run.rewriters = dispatch.program.rewritten(makers)
        if dispatch.device:
            dispatch.device.memory.enter(run)
        if instruments or not dispatch.device:  # or else it would share the queue's spare GDS
            run.is_exclusive = True
        self._executor.submit(run, wake=not awaited_since)
        return run

    # While it is empty, native code may run launches in it, if they have no instruments or services.

    def native_driver(self) -> tuple[int, int]:
        return self._executor.native_driver()

    def prepared(self, dispatch: Dispatch, options: Options) -> Launch:
        """Ready for the driver, with the translations that there are now."""
        run = Completion(dispatch, options, self._executor, Delays())
        run.publish()
        return run.launch

    def take_over(
        self, dispatch: Dispatch, options: Options, launch: Launch, status: int, started: float
    ) -> Completion:
        """A launch for which the driver has come back with that Status. The caller waits for it."""
        run = Completion(dispatch, options, self._executor, Delays())
        run.go_on_with(launch)
        run.started, run.on_host_call = started, dispatch.device.interrupt if dispatch.device else None
        self._executor.submit(run, wake=False)
        self._executor.serve_driver(status)
        return run
