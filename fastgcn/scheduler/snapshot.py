"""Looks at the groups and wavefronts of a launch whose workers are standing still."""

from collections.abc import Iterator
from ctypes import c_uint32
from typing import Any

from fastgcn.machine.layouts import Group, Launch, Wave, register_offset
from fastgcn.machine.registers import LANES, VECTOR
from fastgcn.machine.structs import pointer_to
from fastgcn.machine.sync import Resource


def _wave(launch: Launch, group: Group, number: int) -> Wave:
    return Wave.from_address(pointer_to(group) + launch.waves_offset + number * launch.wave_bytes)


def current_group(worker: Any) -> Group:
    return Group.from_address(worker.group)


def current_wave(worker: Any) -> Wave:
    group = current_group(worker)
    return _wave(Launch.from_address(worker.launch), group, group.cursor)


def resident_waves(launch: Launch) -> Iterator[tuple[Group, int, Wave]]:
    """Each with its group and its number there."""
    groups, address = [], launch.newest_group
    while address:
        groups.append(Group.from_address(address))
        address = groups[-1].older
    for group in sorted(groups, key=lambda group: group.index):
        for number in range(group.waves if group.live else 0):
            yield group, number, _wave(launch, group, number)


def vector_register(wave: Wave, number: int) -> list[int]:
    return list((c_uint32 * LANES).from_address(pointer_to(wave) + register_offset(VECTOR + number)))


def queued_waves(resource: Resource) -> list[Wave]:
    waves, address = [], resource.first
    while address:
        waves.append(Wave.from_address(address))
        address = waves[-1].next
    return waves
