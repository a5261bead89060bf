"""The driver's loop: takes a queue from one launch to the next, and calls helpers to the long ones."""

from fastgcn.machine.layouts import Launch, QueueState, Signal, Status, Worker
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import default_floats, fetch_add64, larger, restore_floats, smaller, swap64
from fastgcn.native.references import address, viewer
from fastgcn.scheduler.native.bursts import BURST, IDLE_MICROSECONDS, join, run_burst
from fastgcn.scheduler.native.helpers import CREW, INSIDE, wake_crew
from fastgcn.scheduler.native.sleeping import rest

_SAMPLE = 2_000  # instructions, after which the driver judges again how much of the launch is left
_NANOSECONDS_PER_HELPER = 30_000  # several times what it costs to wake one
_COUNTLESS = 1 << 20  # groups; it keeps the estimate from overflowing
_JOINING_FUEL = 100
as_launch = viewer(Launch)


@inlined
def cost_so_far(launch: Launch) -> int:
    """A compiled instruction takes about a nanosecond, and the interpreter's weight is in those too."""
    return launch.fuel_used + launch.interpreted


@inlined
def recruit(worker: Worker, queue: QueueState, launch: Launch) -> int:
    """Wake as many helpers as the rest of the launch is worth. Gives 0 if it lacks the threads."""
    finished = launch.finished + worker.finished
    each = cost_so_far(launch) // larger(finished, 1) if launch.fuel_used else launch.group_cost
    left = each * smaller(launch.groups - finished, _COUNTLESS)
    queue.wanted = smaller(smaller(launch.threads, launch.max_resident), 1 + left // _NANOSECONDS_PER_HELPER)
    if queue.wanted > queue.hired:
        return 0
    if queue.wanted > queue.crew:
        swap64(address(queue) + CREW, queue.wanted)
        wake_crew(queue)
    return 1


@native
def close(queue: QueueState, launch: Launch) -> int:
    """If it has no more to run, shut the helpers out. Gives whether it is done."""
    if launch.finished < launch.groups and not launch.abandoned:
        return 0
    if queue.crew > 1:
        swap64(address(queue) + CREW, 1)
    launch.group_cost = cost_so_far(launch) // larger(launch.groups, 1)
    launch.done = 0 if fetch_add64(address(queue) + INSIDE, 0) else 1
    return launch.done


@native
def drive(worker: Worker, fuel: int, launch: Launch) -> int:
    """Run about `fuel` instructions of this launch and those that follow, and give a Status.

    All before it must be done, and it must not be.
    """
    queue, saved, worker.float_environment = worker.queue, default_floats(), 0
    status: int = Status.BUSY
    while status == Status.BUSY and fuel >= 0:
        if not launch.begun:
            launch.arena, launch.arena_end, launch.begun = queue.arena, queue.arena_end, 1
            queue.current, queue.woken, worker.signal = launch, 1, Signal.NONE
            join(worker, launch)
        if queue.crew < launch.threads and not (launch.abandoned or recruit(worker, queue, launch)):
            status = Status.SHORT_OF_THREADS
            break
        burst = smaller(fuel, _SAMPLE if queue.crew < launch.threads else BURST)
        status = run_burst(worker, burst)
        fuel -= burst - worker.fuel
        if status == Status.IDLE:
            if not close(queue, launch):
                rest(worker, IDLE_MICROSECONDS)
                close(queue, launch)
            if launch.done and launch.next and not launch.abandoned:
                launch, status, fuel = as_launch(launch.next), Status.BUSY, fuel - _JOINING_FUEL
    worker.fuel = fuel
    restore_floats(saved)
    return status
