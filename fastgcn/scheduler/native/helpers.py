"""The workers that help the driver with a long launch. Between launches they sleep here, in native code.

A helper may join while its number is below the queue's `crew`, and is then counted as `inside`. The driver
ends a launch only when it has shut them out and none is inside.
"""

from fastgcn.machine.layouts import QueueState, Status, Worker
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import compare_swap64, default_floats, fetch_add64, read_shared, restore_floats
from fastgcn.native.references import address, viewer
from fastgcn.scheduler.native.bursts import BURST, IDLE_MICROSECONDS, join, run_burst
from fastgcn.scheduler.native.dispatch import free_group
from fastgcn.scheduler.native.groups import as_group
from fastgcn.scheduler.native.sleeping import FOREVER, rest, wake_worker

CREW, INSIDE, _WOKEN = (QueueState.layout[name].offset for name in ("crew", "inside", "woken"))
_WAKES_EACH = 3  # a system call each, so those that are woken share the task
as_worker = viewer(Worker)


@native
def wake_crew(queue: QueueState) -> None:
    calls, number = 0, read_shared(address(queue) + _WOKEN)
    while calls < _WAKES_EACH and number < queue.crew:
        if compare_swap64(address(queue) + _WOKEN, number, number + 1) == number:
            calls += wake_worker(as_worker(queue.workers[number]))
        number = read_shared(address(queue) + _WOKEN)


@inlined
def leave(worker: Worker, queue: QueueState) -> None:
    """Python may free the launch at once."""
    worker.is_inside = 0
    if fetch_add64(address(queue) + INSIDE, -1) == 1:
        wake_worker(as_worker(queue.workers[0]))


@native
def assist(worker: Worker) -> int:
    """Gives a Status that Python must see to, or IDLE once it is dismissed."""
    queue, saved, worker.float_environment = worker.queue, default_floats(), 0
    status: int = Status.IDLE
    while status <= Status.IDLE and not queue.dismissed:
        if worker.is_inside:
            status = run_burst(worker, BURST)
            if status == Status.IDLE:
                has_groups = address(worker.group) or worker.next_group < worker.end_group
                if worker.launch.abandoned or not has_groups:
                    if worker.spare_group:
                        free_group(worker, as_group(worker.spare_group))
                    leave(worker, queue)
                rest(worker, IDLE_MICROSECONDS)
        elif worker.number < read_shared(address(queue) + CREW):
            fetch_add64(address(queue) + INSIDE, 1)
            # Joining an abandoned launch again would wipe the record of the fault that ended it.
            if worker.number < fetch_add64(address(queue) + CREW, 0) and not queue.current.abandoned:
                worker.is_inside = 1
                wake_crew(queue)
                join(worker, queue.current)
            else:
                leave(worker, queue)
                rest(worker, IDLE_MICROSECONDS)
        else:
            rest(worker, FOREVER)
    restore_floats(saved)
    return status if status > Status.IDLE else Status.IDLE


@native
def dismiss(queue: QueueState) -> None:
    queue.dismissed = number = 1
    while number < queue.hired:
        wake_worker(as_worker(queue.workers[number]))
        number += 1
