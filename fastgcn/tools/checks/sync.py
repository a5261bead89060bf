"""Follows barriers and GWS operations: how they order wavefronts, and how they are misused."""

from fastgcn.machine.keys import Stop
from fastgcn.machine.layouts import Launch, Wave, Worker
from fastgcn.machine.registers import Register
from fastgcn.machine.sync import COUNTER_SHIFT, KIND_MASK, ORDERED_COUNTERS, RESOURCES, TARGET_SHIFT, Request
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger
from fastgcn.tools.checks.layouts import CODE_MASK, CheckState, Queue, Rule
from fastgcn.tools.checks.log import report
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
from fastgcn.tools.checks.waitcnt.counters import last_ticket, require_lds_written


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
        other_at = init.who & CODE_MASK if init.when else state.at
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
def leave_resource(launch: Launch, state: CheckState, number: int) -> None:
    """The first to leave a barrier settles what all hear, before any can arrive for the next round."""
    resource = state.resources[number]
    released = launch.sync.resources[number].released if number < RESOURCES else resource.released + 1
    if resource.released != released:
        resource.released = released
        resource.settled_horizon, resource.settled_known = resource.horizon, resource.known
    hear(state, resource.settled_horizon, from_afar(state, resource.settled_known))
    state.wave.resource = 0


@inlined
def resume_wave(launch: Launch, state: CheckState) -> None:
    if state.wave.at_barrier:
        pass_barrier(state)
    if state.wave.resource:
        leave_resource(launch, state, state.wave.resource - 1)


@native
def stop_wave(worker: Worker, wave: Wave, state: CheckState, stop: int) -> None:
    if stop == Stop.BARRIER:
        arrive_at_barrier(worker, state)
    elif stop == Stop.REQUEST:
        make_request(worker.launch, wave, state)
    elif stop == Stop.END:
        end_wave(state)
