"""Looks at the groups and wavefronts of a launch whose workers are standing still."""

from collections.abc import Iterator
from typing import Any

from fastgcn.engine.workspace import Workspace
from fastgcn.machine.layouts import Group, Launch, Wave, Worker
from fastgcn.machine.structs import pointer_to


def _wave(launch: Launch, group: Group, number: int) -> Wave:
    return Wave.from_address(pointer_to(group) + launch.waves_offset + number * launch.wave_bytes)


def current_group(worker: Any) -> Group:
    return Group.from_address(worker.group)


def current_wave(worker: Any) -> Wave:
    group = current_group(worker)
    return _wave(Launch.from_address(worker.launch), group, group.cursor)


def resident_waves(space: Workspace) -> Iterator[tuple[Group, int, Wave]]:
    """Each with its group and its number there."""
    launch = space.launch
    workers: list[Worker] = [seat.worker for seat in space.seats[: launch.threads]]
    groups = [current_group(worker) for worker in workers if worker.group]
    address = launch.queue_head
    while address:
        groups.append(Group.from_address(address))
        address = groups[-1].next
    for group in sorted(groups, key=lambda group: group.index):
        for number in range(group.waves):
            yield group, number, _wave(launch, group, number)
