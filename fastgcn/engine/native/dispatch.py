"""The dispatch loop: hands workgroups to the threads.

A worker normally runs one group after another in the same memory. A group that outlasts its quantum
goes to the back of a shared queue. If it was polling, or if nothing has finished for a while, another
group becomes resident, up to what the device holds: that is how groups that wait for each other get on.
"""

from fastgcn.engine.native.compiler import inlined, native
from fastgcn.engine.native.groups import FINISHED, YIELDED, run_group, start_group, wave_of
from fastgcn.engine.native.primitives import (
    compare_swap64,
    default_floats,
    larger,
    read_shared,
    restore_floats,
    smaller,
    write_shared,
    zero_bytes,
)
from fastgcn.engine.native.references import address, viewer
from fastgcn.machine.layouts import Group, Launch, Status, Worker
from fastgcn.machine.memory import SLOT_SHIFT, Slot, Space

_PATIENCE = 4  # turns in which nothing finishes, before another group is let in
# Short groups are claimed several at a time, so that threads seldom meet at the lock.
_BATCH_INSTRUCTIONS, _MAX_BATCH = 16384, 64

as_group = viewer(Group)


@native
def acquire(launch: Launch) -> None:
    while read_shared(address(launch.lock)) or compare_swap64(address(launch.lock), 0, 1):
        pass


@inlined
def unlock(launch: Launch) -> None:
    write_shared(address(launch.lock), 0)


@inlined
def enqueue(launch: Launch, group: Group) -> None:
    group.next = 0
    if launch.queue_head:
        as_group(launch.queue_tail).next = address(group)
    else:
        launch.queue_head = address(group)
    launch.queue_tail = address(group)


@inlined
def report_progress(worker: Worker, launch: Launch) -> None:
    if worker.finished:
        launch.stalled_turns = 0
    launch.finished += worker.finished
    launch.instructions += worker.instructions
    launch.wavefronts += worker.wavefronts
    worker.finished = worker.instructions = worker.wavefronts = 0


@inlined
def claim(worker: Worker, launch: Launch) -> None:
    """Claimed groups count as resident, so groups become resident in order, as on hardware."""
    available = smaller(launch.groups, launch.finished + launch.max_resident) - launch.claimed
    count = smaller(available, larger(1, smaller(worker.batch, available // (2 * launch.threads))))
    worker.next_group = launch.claimed
    launch.claimed += count
    worker.end_group = launch.claimed


@native
def reserve_state(worker: Worker, launch: Launch) -> None:
    """Give the worker memory for a group, if the free list or the arena has any."""
    if launch.free_groups:
        worker.spare_group = launch.free_groups
        launch.free_groups = as_group(launch.free_groups).next
    elif launch.arena + launch.group_bytes <= launch.arena_end:
        group = as_group(launch.arena)
        launch.arena += launch.group_bytes
        worker.spare_group = address(group)
        group.shape = number = 0
        while number < launch.group_waves:
            zero_bytes(address(wave_of(launch, group, number)) + launch.scratch_offset, launch.scratch_bytes)
            number += 1


@inlined
def choose_group(worker: Worker, launch: Launch) -> None:
    """With the lock held: resume a queued group, or else prepare to start a new one."""
    report_progress(worker, launch)
    wants_new = worker.admit or not launch.queue_head
    if wants_new and worker.next_group == worker.end_group:
        claim(worker, launch)
    if wants_new and worker.next_group < worker.end_group:
        if not worker.spare_group:
            reserve_state(worker, launch)
    elif launch.queue_head:
        worker.group = as_group(launch.queue_head)
        launch.queue_head = worker.group.next


@inlined
def take_group(worker: Worker, launch: Launch) -> int:
    if launch.queue_head or worker.next_group == worker.end_group or not worker.spare_group:
        acquire(launch)
        choose_group(worker, launch)
        unlock(launch)
    if not address(worker.group):
        if worker.next_group == worker.end_group:
            return Status.IDLE
        if not worker.spare_group:
            return Status.OUT_OF_MEMORY
        worker.group = as_group(worker.spare_group)
        start_group(launch, worker.group, worker.next_group)
        worker.spare_group = 0
        worker.next_group += 1
    worker.admit = 0
    return Status.BUSY


@inlined
def retire(worker: Worker, launch: Launch, group: Group) -> None:
    worker.finished += 1
    worker.instructions += group.instructions
    worker.wavefronts += group.waves
    worker.batch = smaller(_MAX_BATCH, _BATCH_INSTRUCTIONS // larger(group.instructions, 1))
    if worker.spare_group:
        acquire(launch)
        group.next = launch.free_groups
        launch.free_groups = address(group)
        unlock(launch)
    else:
        worker.spare_group = address(group)


@inlined
def requeue(worker: Worker, launch: Launch, group: Group) -> None:
    acquire(launch)
    launch.stalled_turns += 1
    # A group's first turn lets no other in, or a grid of pollers would all be started before any resumed.
    if (group.polling and group.turns) or launch.stalled_turns >= _PATIENCE:
        worker.admit = 1
        launch.stalled_turns = 0
    worker.batch = group.preempted = group.polling = 0
    group.turns += 1
    enqueue(launch, group)
    unlock(launch)


@inlined
def run_groups(worker: Worker, launch: Launch) -> int:
    while True:
        if not address(worker.group):
            status = take_group(worker, launch)
            if status != Status.BUSY:
                return status
        status = run_group(worker, worker.group)
        if status == FINISHED:
            retire(worker, launch, worker.group)
        elif status == YIELDED:
            requeue(worker, launch, worker.group)
        else:
            return status
        worker.group = as_group(0)


@native
def work(worker: Worker, fuel: int, directory: int, directory_mask: int) -> int:
    """Run about `fuel` instructions of the worker's launch, and give a Status."""
    launch = worker.launch
    worker.fuel = fuel
    worker.directory = directory
    worker.directory_mask = directory_mask
    worker.window_size[Space.LDS] = launch.lds_bytes
    scratch = worker.memory_map[Slot.SCRATCH]
    scratch.start = scratch.write_start = Slot.SCRATCH << SLOT_SHIFT
    scratch.end = scratch.write_end = scratch.start + launch.scratch_bytes
    saved = default_floats()
    worker.float_environment = 0
    status = run_groups(worker, launch)
    restore_floats(saved)
    return status


@native
def extend_arena(launch: Launch, start: int, size: int) -> None:
    acquire(launch)
    launch.arena = start
    launch.arena_end = start + size
    unlock(launch)
