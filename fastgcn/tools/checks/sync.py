"""The events of a wavefront's life: its start, barriers, GWS operations and its end."""

from fastgcn.machine.keys import Stop
from fastgcn.machine.layouts import Launch, Wave, WaveState, Worker
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import ROW_BYTES, SCALARS, VECTOR, Register
from fastgcn.machine.structs import size_of
from fastgcn.machine.sync import COUNTER_SHIFT, KIND_MASK, ORDERED_COUNTERS, RESOURCES, TARGET_SHIFT, Request
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import copy_bytes, larger, zero_bytes
from fastgcn.native.references import address
from fastgcn.scheduler.native.groups import wave_of
from fastgcn.tools.checks.layouts import (
    ADDRESS_BITS,
    HISTORY_BYTES,
    CheckState,
    GroupCheck,
    Queue,
    RegisterCheck,
    ResourceCheck,
    Rule,
    WaveCheck,
)
from fastgcn.tools.checks.log import report, tally
from fastgcn.tools.checks.race.history import place_history
from fastgcn.tools.checks.race.ordering import (
    OWN_GROUP,
    from_afar,
    group_bit,
    hear,
    is_unordered,
    report_against,
    set_stamp,
    stamp_read,
)
from fastgcn.tools.checks.uninit.definedness import fill_with_ones
from fastgcn.tools.checks.waitcnt.counters import last_ticket, require_lds_written

_WAVE_BYTES, _REGISTER_BYTES, _GROUP_BYTES = size_of(WaveCheck), size_of(RegisterCheck), size_of(GroupCheck)


@inlined
def start_checking(worker: Worker, wave: Wave, state: CheckState) -> None:
    launch, started, number = worker.launch, 0, 0
    while number < worker.group.waves:
        other = wave_of(launch, worker.group, number)
        started |= other.scalars[Register.IS_CHECKED] if other.state != WaveState.NEW else 0
        number += 1
    wave.scalars[Register.IS_CHECKED] = 1
    if not started:
        zero_bytes(address(state.group), _GROUP_BYTES)
        fill_with_ones(address(state.group.undefined), launch.lds_bytes)
        zero_bytes(state.windows[Space.LDS].writes, launch.lds_bytes // 4 * HISTORY_BYTES)
    zero_bytes(address(state.wave), _WAVE_BYTES + (VECTOR + state.rows) * _REGISTER_BYTES)
    if state.finds_undefined:
        copy_bytes(address(state.wave.undefined), address(state.undefined), 4 * SCALARS)
        shadows, id_bytes = address(wave.vectors) + state.rows * ROW_BYTES, launch.id_rows * ROW_BYTES
        zero_bytes(shadows, id_bytes)
        fill_with_ones(shadows + id_bytes, state.rows * ROW_BYTES - id_bytes)


@inlined
def arrive_at_barrier(worker: Worker, state: CheckState) -> None:
    wave, group = state.wave, state.group
    if worker.group.waves > 1:
        require_lds_written(state)
    wave.barriers += 1
    wave.at_barrier = 1
    group.arriving_horizon = larger(group.arriving_horizon, wave.horizon)
    group.arriving_known |= wave.known & ~OWN_GROUP
    group.most_arrivals, group.barrier, group.waiting_wave = wave.barriers, state.at, state.me
    if group.fewest_at_end and wave.barriers == group.fewest_at_end:
        report(state, Rule.MISSED_BARRIER, group.end, group.ended_wave, -1, 0, 0)


@inlined
def pass_barrier(state: CheckState) -> None:
    wave, group = state.wave, state.group
    if group.barriers < wave.barriers:
        group.barriers, group.barrier_time = wave.barriers, state.now
        group.horizon, group.known = group.arriving_horizon, group.arriving_known
    wave.at_barrier, wave.horizon, wave.known = 0, group.horizon, group.known


@inlined
def end_wave(state: CheckState) -> None:
    wave, group, end, me = state.wave, state.group, state.at, state.me
    if not group.fewest_at_end:
        group.fewest_at_end, group.end, group.ended_wave = wave.barriers + 1, end, me
    if group.most_arrivals > wave.barriers:
        state.at, state.me = group.barrier, group.waiting_wave
        report(state, Rule.MISSED_BARRIER, end, me, -1, 0, 0)


@inlined
def check_resource(launch: Launch, state: CheckState, number: int, kind: int, value: int) -> None:
    """An init is to a resource what a write is to memory, and any other operation is a read."""
    resource = state.resources[number]
    init, last_use, other_use = resource.init[0], resource.uses[0], resource.uses[1]
    if kind == Request.INIT:
        rival = last_use if is_unordered(state, last_use) else other_use
        if is_unordered(state, rival):
            report_against(state, Rule.GWS_INIT_RACE, rival, -1, number, 1)
        set_stamp(state, init, 0)
        resource.armed = value + 1
        return
    armed = resource.armed if resource.armed else launch.sync.resources[number].armed
    if not armed:
        report(state, Rule.GWS_BEFORE_INIT, state.at, -1, -1, number, 0)
    elif kind == Request.BARRIER and value != armed - 1:
        other_at = init.who & (1 << ADDRESS_BITS) - 1 if init.when else state.at
        report(state, Rule.GWS_COUNT_CHANGE, other_at, -1, -1, number, armed - 1 << 32 | value)
    if is_unordered(state, init):
        report_against(state, Rule.GWS_INIT_RACE, init, -1, number, 0)
    stamp_read(state, last_use, other_use, 0)


@native
def make_request(launch: Launch, wave: Wave, state: CheckState) -> None:
    here, request = state.wave, wave.scalars[Register.REQUEST + 1]
    kind, number = request & KIND_MASK, RESOURCES + (request >> COUNTER_SHIFT & ORDERED_COUNTERS - 1)
    state.now += 1
    if kind < Request.ORDERED_ADD:
        number = launch.sync.base + (request >> TARGET_SHIFT) & RESOURCES - 1
        check_resource(launch, state, number, kind, wave.scalars[Register.REQUEST])
        here.gws, here.gws_user = last_ticket(here, Queue.GDS), state.at
    resource = state.resources[number]
    resource.horizon = state.now
    resource.known |= here.known | group_bit(state.me)
    if kind == Request.BARRIER or kind == Request.WAIT or kind >= Request.ORDERED_ADD:
        here.resource = number + 1


@inlined
def leave_resource(launch: Launch, state: CheckState, resource: ResourceCheck, number: int) -> None:
    """The first to leave a barrier settles what all hear, before any can arrive for the next round."""
    released = launch.sync.resources[number].released if number < RESOURCES else resource.released + 1
    if resource.released != released:
        resource.released, resource.settled_horizon, resource.settled_known = (
            released,
            resource.horizon,
            resource.known,
        )
    hear(state, resource.settled_horizon, from_afar(state, resource.settled_known))
    state.wave.resource = 0


@native
def enter_block(worker: Worker, wave: Wave, state: CheckState) -> None:
    launch, here = worker.launch, state.wave
    lds_history = address(state.group.undefined) + launch.lds_bytes
    place_history(state.windows[Space.LDS], lds_history, launch.lds_bytes // 4)
    if not wave.scalars[Register.IS_CHECKED]:
        start_checking(worker, wave, state)
    here.load_blame = 0
    if here.at_barrier:
        pass_barrier(state)
    if here.resource:
        leave_resource(launch, state, state.resources[here.resource - 1], here.resource - 1)
    if state.logs_edges and not here.is_cut:
        tally(state, Rule.EDGE, here.block << ADDRESS_BITS | state.at)
        here.block = state.at + 1


@native
def leave_block(worker: Worker, wave: Wave, state: CheckState, stop: int) -> None:
    if stop == Stop.BARRIER:
        arrive_at_barrier(worker, state)
    elif stop == Stop.REQUEST:
        make_request(worker.launch, wave, state)
    elif stop == Stop.END:
        end_wave(state)
