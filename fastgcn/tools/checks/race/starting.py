"""Gives a workgroup and its wavefronts their first state, finds it again at each probe, and frees it."""

from fastgcn.machine.layouts import Group, Launch
from fastgcn.machine.memory import Space
from fastgcn.machine.structs import size_of
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import lowest_bit, zero_bytes
from fastgcn.native.references import address
from fastgcn.scheduler.native.groups import wave_of
from fastgcn.tools.checks.layouts import WAVE_BITS, CheckState
from fastgcn.tools.checks.race.clocks import forget
from fastgcn.tools.checks.race.history import drop_spills, lds_history, lines_in, releases_of
from fastgcn.tools.checks.race.ordering import bring_news, catch_up
from fastgcn.tools.checks.race.release_nodes import drop_releases
from fastgcn.tools.checks.race.stamps import in_group
from fastgcn.tools.checks.race_layouts import (
    CELL_BYTES,
    NODES_AT_ONCE,
    OWN_TREE,
    SHARED_TREES,
    GroupOrder,
    WaveOrder,
)
from fastgcn.tools.checks.views import as_group_order, as_wave_order

_WAVE_BYTES, _GROUP_BYTES = size_of(WaveOrder), size_of(GroupOrder)


@inlined
def order_of(state: CheckState, launch: Launch, group: Group, number: int) -> WaveOrder:
    return as_wave_order(address(wave_of(launch, group, number)) + state.wave_offset + state.race.wave_offset)


@inlined
def start_order(state: CheckState, launch: Launch, group: Group) -> None:
    race, number = state.race, 0
    order = address(group) + race.group_offset
    zero_bytes(order, _GROUP_BYTES)
    zero_bytes(order + race.lds_offset, lines_in(launch.lds_bytes) * CELL_BYTES)
    if race.listens >> Space.LDS & 1:
        zero_bytes(releases_of(lds_history(race, as_group_order(order))), launch.lds_bytes + 3 & ~3)
    while number < group.waves:
        zero_bytes(address(order_of(state, launch, group, number)), _WAVE_BYTES)
        number += 1


@inlined
def locate_order(state: CheckState) -> None:
    race = state.race
    race.me = state.me >> WAVE_BITS << race.group_shift | state.me & (1 << WAVE_BITS) - 1
    race.wave = as_wave_order(address(state.wave) + race.wave_offset)
    race.group = as_group_order(address(state.worker.group) + race.group_offset)
    if race.wave.vector_poll | race.wave.scalar_poll | race.wave.writing_back:
        catch_up(state)


@inlined
def hear_ended(state: CheckState) -> None:
    """As a barrier opens. Most workgroups have none after a wavefront's end, and so never need its news."""
    waves = state.race.group.ended_waves
    while waves:
        bring_news(state.race, order_of(state, state.worker.launch, state.worker.group, lowest_bit(waves)))
        waves &= waves - 1


@native
def end_order(state: CheckState) -> None:
    """At a wavefront's end. The last of a workgroup frees all its nodes."""
    race, order, group = state.race, state.race.group, state.worker.group
    order.ended_waves |= 1 << in_group(race, race.me)
    if order.ended_waves + 1 != 1 << group.waves or race.launch.nodes_taken == NODES_AT_ONCE:
        return
    number = 0
    while number < group.waves:
        clocks = order_of(state, state.worker.launch, group, number).clocks
        forget(race, clocks[0], SHARED_TREES | OWN_TREE)
        forget(race, clocks[1], SHARED_TREES)
        forget(race, clocks[2], SHARED_TREES)
        number += 1
    forget(race, order.clocks[0], SHARED_TREES)
    forget(race, order.clocks[1], SHARED_TREES)
    forget(race, order.common[0], SHARED_TREES)
    if order.has_spills:
        drop_spills(race, lds_history(race, order))
    if race.listens >> Space.LDS & 1:
        drop_releases(race, lds_history(race, order))
