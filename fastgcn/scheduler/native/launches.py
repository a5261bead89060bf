"""Takes a worker from one launch of its queue to the next.

A worker joins the current launch, and leaves it when that has no group for it. The last to leave a
finished launch begins the next.
"""

from fastgcn.machine.layouts import MASK_BITS, PROBE_SLOTS, Launch, QueueState, Status, Worker
from fastgcn.machine.memory import SCRATCH, Space
from fastgcn.machine.simds import SHARED_BYTES
from fastgcn.memory.lookup import start_reading, stop_reading
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import (
    default_floats,
    read_shared,
    restore_floats,
    smaller,
    write_shared,
    zero_bytes,
)
from fastgcn.native.references import address, viewer
from fastgcn.scheduler.native.dispatch import acquire, run_groups, unlock
from fastgcn.scheduler.native.groups import as_group
from fastgcn.scheduler.native.pairs import run_pairs

_BURST = 100_000  # instructions, after which a worker looks whether it should pause or stop
_JOINING_FUEL = 100
_POLLS = 50_000  # for the next launch, while others finish this one
_FRESH, _FRESH_END = Worker.layout["group"].offset, Worker.layout["low"].offset
_CURRENT, _DONE = QueueState.layout["current"].offset, Launch.layout["done"].offset
as_launch = viewer(Launch)


@native
def begin(queue: QueueState, launch: Launch) -> None:
    """With the queue's lock held. It may be none."""
    queue.current, queue.threads = address(launch), launch.threads if address(launch) else 0
    if address(launch):
        launch.arena, launch.arena_end, launch.begun = queue.arena, queue.arena_end, 1


@inlined
def join(worker: Worker, queue: QueueState) -> int:
    acquire(address(queue.lock))
    launch = as_launch(queue.current)
    if address(launch) and worker.number < launch.threads and not launch.abandoned:
        launch.workers += 1
        worker.launch = launch
    unlock(address(queue.lock))
    if not address(worker.launch):
        return 0
    zero_bytes(address(worker) + _FRESH, _FRESH_END - _FRESH)
    worker.window_size[Space.LDS], worker.window_size[Space.GDS] = launch.lds_bytes, launch.gds_bytes
    worker.window_address[Space.GDS] = launch.gds if launch.gds else queue.gds
    if address(launch.simds):
        worker.window_address[Space.SHARED_REGISTERS] = launch.simds.registers
        worker.window_size[Space.SHARED_REGISTERS] = launch.simds.count * SHARED_BYTES
    scratch = worker.scratch[0]
    scratch.start = scratch.write_start = SCRATCH
    scratch.end = scratch.write_end = SCRATCH + launch.scratch_bytes
    slot = 0
    while slot < PROBE_SLOTS:
        probes = launch.probes[slot]
        worker.probe_routines[slot] = probes.routine
        worker.probe_states[slot] = probes.states + worker.number * probes.state_bytes
        slot += 1
    return 1


@inlined
def leave(worker: Worker, queue: QueueState, launch: Launch) -> int:
    """Gives whether another launch has begun. Python may free this one as soon as it is done."""
    if worker.spare_group:
        acquire(address(launch.lock))
        as_group(worker.spare_group).next = launch.free_groups
        launch.free_groups = worker.spare_group
        unlock(address(launch.lock))
    acquire(address(queue.lock))
    worker.launch, following = as_launch(0), launch.next
    launch.workers -= 1
    if not launch.workers and launch.finished == launch.groups:
        begin(queue, as_launch(following))
        write_shared(address(launch) + _DONE, 1)
    unlock(address(queue.lock))
    polls = _POLLS if following else 0
    while polls and read_shared(address(queue) + _CURRENT) == address(launch):
        polls -= 1
    return polls


@inlined
def run_burst(worker: Worker, launch: Launch, fuel: int) -> int:
    worker.fuel = fuel
    if not start_reading(worker):
        return Status.PAUSED
    table = launch.table
    worker.table, worker.table_mask = table >> MASK_BITS, (1 << (table & (1 << MASK_BITS) - 1)) - 1
    status: int = Status.BUSY
    if not launch.abandoned:  # whoever abandons it then waits only for the table's readers
        status = run_pairs(worker, launch) if address(launch.simds) else run_groups(worker, launch)
    stop_reading(worker)
    acquire(address(launch.lock))
    launch.fuel_used += fuel - worker.fuel
    launch.interpreted += worker.interpreted
    launch.interpreted_instructions += worker.interpreted_instructions
    launch.deoptimisations += worker.deoptimisations
    unlock(address(launch.lock))
    worker.interpreted = worker.interpreted_instructions = worker.deoptimisations = 0
    return status


@native
def work(worker: Worker, fuel: int, head: Launch) -> int:
    """Run about `fuel` instructions of the queue's launches, and give a Status.

    `head` is none, or a launch to begin unless it has. All before it must have ended.
    """
    queue = worker.queue
    status: int = Status.BUSY
    if address(head) and not head.begun:
        acquire(address(queue.lock))
        begin(queue, head)
        unlock(address(queue.lock))
    saved = default_floats()
    worker.float_environment = 0
    while status == Status.BUSY and fuel >= 0:
        if not (address(worker.launch) or join(worker, queue)) or worker.launch.abandoned:
            status = Status.IDLE
            break
        burst = smaller(fuel, _BURST)
        status = run_burst(worker, worker.launch, burst)
        fuel -= burst - worker.fuel
        has_groups = address(worker.group) or worker.next_group < worker.end_group
        if status == Status.IDLE and not has_groups and leave(worker, queue, worker.launch):
            status, fuel = Status.BUSY, fuel - _JOINING_FUEL
    worker.fuel = fuel
    restore_floats(saved)
    return status
