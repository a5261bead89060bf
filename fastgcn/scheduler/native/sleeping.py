"""How workers wait without the GIL: they spin briefly, and then sleep on one of Python's own locks."""

from fastgcn.machine.layouts import Signal, Worker
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import call_region, compare_swap64, read_shared, relax, swap64, write_shared
from fastgcn.native.references import address

FOREVER = -1
_SIGNAL = Worker.layout["signal"].offset
_LOCK_POLLS, _LOCK_MICROSECONDS = 2_000, 50


@native
def rest(worker: Worker, microseconds: int) -> None:
    """Until it is woken, or for that long. It first spins, if it has earned `polls` by working."""
    signal, queue = address(worker) + _SIGNAL, worker.queue
    while worker.polls > 0 and read_shared(signal) == Signal.NONE:
        worker.polls -= 1
        relax()
    if compare_swap64(signal, Signal.NONE, Signal.ASLEEP) == Signal.NONE:
        is_woken = call_region(queue.acquire_lock, worker.wakeup, microseconds, 0) & 1
        if not is_woken and compare_swap64(signal, Signal.ASLEEP, Signal.NONE) != Signal.ASLEEP:
            call_region(queue.acquire_lock, worker.wakeup, FOREVER, 0)  # its waker is about to release it
    swap64(signal, Signal.NONE)


@native
def wake_worker(worker: Worker) -> int:
    """End its rest, or else its next one. Gives whether that took a system call."""
    if swap64(address(worker) + _SIGNAL, Signal.WOKEN) != Signal.ASLEEP:
        return 0
    call_region(worker.queue.release_lock, worker.wakeup)
    return 1


@native
def lock_launch(worker: Worker) -> None:
    lock, polls = address(worker.launch.lock), 0
    while read_shared(lock) or compare_swap64(lock, 0, 1):
        relax()
        polls += 1
        if polls > _LOCK_POLLS:  # its holder seems to have lost its core
            worker.polls = 0
            rest(worker, _LOCK_MICROSECONDS)


@inlined
def unlock_launch(worker: Worker) -> None:
    write_shared(address(worker.launch.lock), 0)
