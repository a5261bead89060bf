"""Gives a workgroup and its wavefronts their first state, and finds it again at each probe."""

from fastgcn.machine.layouts import Group, Launch
from fastgcn.machine.structs import size_of
from fastgcn.native.compiler import inlined
from fastgcn.native.primitives import zero_bytes
from fastgcn.native.references import address
from fastgcn.scheduler.native.groups import wave_of
from fastgcn.tools.checks.layouts import WAVE_BITS, CheckState
from fastgcn.tools.checks.race.history import lines_in
from fastgcn.tools.checks.race.layouts import CELL_BYTES, GroupOrder, WaveOrder
from fastgcn.tools.checks.race.ordering import catch_up
from fastgcn.tools.checks.views import as_group_order, as_wave_order

_WAVE_BYTES, _GROUP_BYTES = size_of(WaveOrder), size_of(GroupOrder)


@inlined
def start_order(state: CheckState, launch: Launch, group: Group) -> None:
    race, number = state.race, 0
    order = address(group) + race.group_offset
    zero_bytes(order, _GROUP_BYTES)
    zero_bytes(order + race.lds_offset, lines_in(launch.lds_bytes) * CELL_BYTES)
    while number < group.waves:
        zero_bytes(
            address(wave_of(launch, group, number)) + state.wave_offset + race.wave_offset, _WAVE_BYTES
        )
        number += 1


@inlined
def locate_order(state: CheckState) -> None:
    race = state.race
    race.me = state.me >> WAVE_BITS << race.group_shift | state.me & (1 << WAVE_BITS) - 1
    race.wave = as_wave_order(address(state.wave) + race.wave_offset)
    race.group = as_group_order(address(state.worker.group) + race.group_offset)
    if race.wave.acquiring | race.wave.writing_back:
        catch_up(state)
