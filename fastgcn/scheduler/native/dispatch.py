"""The dispatch loop: hands workgroups to the threads.

A worker claims a batch of groups, and runs one after another in the same memory. A group that polls, or
outlasts several quanta, goes to the back of a shared queue. If it was polling, or if nothing has finished for
a while, another group becomes resident, up to what the device holds: that is how groups that wait for each
other get on.

If the kernel can make requests, all groups that fit start at once, and each turn ends in `rounds.py`.
"""

from fastgcn.machine.layouts import Group, Launch, Status, Worker
from fastgcn.machine.memory import PAGE_BYTES
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read_shared, smaller
from fastgcn.native.references import address
from fastgcn.scheduler.native.groups import as_group, enqueue, start_group
from fastgcn.scheduler.native.passes import FINISHED, run_group
from fastgcn.scheduler.native.rounds import end_round, suspend_group
from fastgcn.scheduler.native.sleeping import lock_launch, unlock_launch

_TURNS_IN_A_ROW = 8  # for a group that is not polling: its state is in this core's cache
_STALL_LIMIT = 4  # runs of those, for each thread, in which nothing finishes, before another group is let in
# Short groups are claimed several at a time, so that threads seldom meet, at the lock or in a cache line.
# Even long ones go in pairs, since neighbours that run at once often store to the same lines.
# Batches shrink towards the end, so that the threads finish together.
_BATCH_INSTRUCTIONS, _MIN_BATCH, _MAX_BATCH, _BATCHES_LEFT = 1 << 17, 2, 1024, 3
# Sleeping would cost more than most rounds take, so a worker first polls this often.
_POLLS, _POLLS_PER_SWAP = 200_000, 2_000
# Threads that take shorter turns than this, in instructions, only hold each other up at the lock.
_SHORT_TURN = 48
_MAX_CREDIT, _MIN_CREDIT = 8192 * _SHORT_TURN, -32 * _SHORT_TURN
_QUEUE_OFFSET = Launch.layout["queue_head"].offset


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
    """While no group waits, a worker may claim beyond what the device holds."""
    left = launch.groups - launch.claimed
    if launch.queue_head or address(launch.sync):
        batch = 1 if launch.claimed < launch.finished + launch.max_resident else 0
    else:
        batch = _BATCH_INSTRUCTIONS // worker.group_instructions if worker.group_instructions else 0
        batch = larger(_MIN_BATCH, smaller(batch, _MAX_BATCH))
    count = smaller(batch, -(-left // (_BATCHES_LEFT * launch.threads)))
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
        # Prefetchers stop at a page's end. But a whole device of groups would then share a few cache sets.
        alignment = 1 if address(launch.sync) else PAGE_BYTES
        launch.arena += launch.group_bytes + alignment - 1 & -alignment
        worker.spare_group = address(group)
        group.older = launch.newest_group
        launch.newest_group = address(group)
        group.shape = group.live = 0


@native
def free_group(worker: Worker, group: Group) -> None:
    lock_launch(worker)
    group.next = worker.launch.free_groups
    worker.launch.free_groups = address(group)
    unlock_launch(worker)


@native
def choose_group(worker: Worker, launch: Launch) -> None:
    """With the lock held: resume a queued group, or else prepare to start a new one."""
    report_progress(worker, launch)
    wants_new = worker.admit or not launch.queue_head
    if wants_new and worker.next_group == worker.end_group:
        claim(worker, launch)
    # While any group waits, others become resident only in order and as slots come free, as on hardware.
    has_slot = worker.next_group < launch.finished + launch.max_resident or not launch.queue_head
    if wants_new and has_slot and worker.next_group < worker.end_group:
        if not worker.spare_group:
            reserve_state(worker, launch)
    elif launch.queue_head:
        worker.group = as_group(launch.queue_head)
        launch.queue_head = worker.group.next


@native
def swap_group(worker: Worker, launch: Launch) -> int:
    """Hand in the worker's group, if it has one, and choose another. Gives 0 if one thread is enough."""
    lock_launch(worker)
    sync = launch.sync
    if not sync.leader:
        sync.leader = address(worker)
    if address(worker.group):
        suspend_group(launch, worker.group)
        worker.group = as_group(0)
        if not sync.unseen:
            end_round(worker, launch)
    goes_on = worker.turn_credit > _MIN_CREDIT or sync.leader == address(worker)
    if goes_on:
        worker.admit = 1
        choose_group(worker, launch)
    else:
        worker.turn_credit = 0
    unlock_launch(worker)
    return 1 if goes_on else 0


@inlined
def await_group(worker: Worker, launch: Launch) -> None:
    polls = 0
    while polls < _POLLS and not address(worker.group) and worker.next_group == worker.end_group:
        polls += 1
        if read_shared(address(launch) + _QUEUE_OFFSET) or launch.claimed < launch.sync.first_groups:
            polls += _POLLS_PER_SWAP if swap_group(worker, launch) else _POLLS
        elif launch.sync.deadlocked or launch.finished == launch.groups:
            return


@inlined
def take_group(worker: Worker, launch: Launch) -> int:
    if address(launch.sync) and worker.next_group == worker.end_group:
        await_group(worker, launch)
        if launch.sync.deadlocked:
            return Status.DEADLOCK
    elif launch.queue_head or worker.next_group == worker.end_group or not worker.spare_group:
        lock_launch(worker)
        choose_group(worker, launch)
        unlock_launch(worker)
    if not address(worker.group):
        if worker.next_group == worker.end_group:
            return Status.IDLE
        if not worker.spare_group:
            return Status.OUT_OF_MEMORY
        worker.group = as_group(worker.spare_group)
        start_group(worker, launch, worker.group, worker.next_group)
        worker.spare_group = 0
        worker.next_group += 1
    worker.admit = 0
    return Status.BUSY


@inlined
def retire(worker: Worker, launch: Launch, group: Group) -> int:
    """Gives whether it has started the next of its batch in the same memory."""
    worker.finished += 1
    worker.instructions += group.instructions
    worker.wavefronts += group.waves
    worker.group_instructions = 0 if group.turns else group.instructions
    if worker.next_group < worker.end_group and not launch.queue_head:
        start_group(worker, launch, group, worker.next_group)
        worker.next_group += 1
        return 1
    if worker.spare_group:
        free_group(worker, group)
    else:
        worker.spare_group = address(group)
    return 0


@inlined
def requeue(worker: Worker, launch: Launch, group: Group) -> None:
    lock_launch(worker)
    launch.stalled_turns += 0 if group.polling else 1
    # A group's first turn lets no other in, or a grid of pollers would all be started before any resumed.
    if (group.polling and group.turns) or launch.stalled_turns >= _STALL_LIMIT * launch.threads:
        worker.admit = 1
        launch.stalled_turns = 0
    worker.group_instructions = group.preempted = group.polling = 0
    group.turns += 1
    enqueue(launch, group)
    unlock_launch(worker)


@inlined
def run_groups(worker: Worker, launch: Launch) -> int:
    while True:
        if not address(worker.group):
            status = take_group(worker, launch)
            if status != Status.BUSY:
                return status
        fuel = worker.fuel
        status = run_group(worker, worker.group)
        if status >= Status.BUSY:
            return status
        if address(launch.sync):
            worker.turn_credit = smaller(worker.turn_credit + fuel - worker.fuel - _SHORT_TURN, _MAX_CREDIT)
            if not swap_group(worker, launch):
                return Status.IDLE
            continue
        if status == FINISHED:
            if retire(worker, launch, worker.group):
                continue
        elif not worker.group.polling and (worker.group.turns + 1) % _TURNS_IN_A_ROW:
            worker.group.turns += 1
            worker.group.preempted = 0
            continue
        else:
            requeue(worker, launch, worker.group)
        worker.group = as_group(0)


@native
def extend_arena(worker: Worker, start: int, size: int) -> None:
    lock_launch(worker)
    worker.launch.arena, worker.launch.arena_end = start, start + size
    unlock_launch(worker)
