"""Follows barriers and GWS operations: how they order wavefronts, and how they are misused."""

from fastgcn.machine.keys import Stop
from fastgcn.machine.layouts import Launch, Wave, Worker
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import Register
from fastgcn.machine.sync import COUNTER_SHIFT, KIND_MASK, ORDERED_COUNTERS, RESOURCES, TARGET_SHIFT, Request
from fastgcn.native.compiler import inlined, native
from fastgcn.scheduler.native.sleeping import lock_launch, unlock_launch
from fastgcn.tools.checks.layouts import CheckState, Queue, Rule
from fastgcn.tools.checks.log import report
from fastgcn.tools.checks.race.clocks import copy_clock, known_time
from fastgcn.tools.checks.race.deferred_reads import forget_settled
from fastgcn.tools.checks.race.ordering import (
    hear_group,
    learn_from_afar,
    open_barrier,
    release_into,
    tell_group,
    tick,
)
from fastgcn.tools.checks.race.stamps import author_of, name_of, present, time_of
from fastgcn.tools.checks.race.starting import end_order, hear_ended
from fastgcn.tools.checks.race_layouts import Level, Use
from fastgcn.tools.checks.waitcnt.counters import last_ticket, require_lds_written


@inlined
def arrive_at_barrier(worker: Worker, state: CheckState) -> None:
    wave, group = state.wave, state.group
    if worker.group.waves > 1 and state.finds_early_uses:
        require_lds_written(state)
    wave.barriers += 1
    wave.at_barrier = 1
    if group.most_arrivals == wave.barriers and group.barrier != state.at:
        report(state, Rule.DIFFERENT_BARRIERS, group.barrier, group.waiting_wave, -1, 0, 0)
    group.most_arrivals, group.barrier, group.waiting_wave = wave.barriers, state.at, state.me
    if group.fewest_at_end and wave.barriers == group.fewest_at_end:
        report(state, Rule.MISSED_BARRIER, group.end, group.ended_wave, -1, 0, 0)
    if state.finds_races:
        tell_group(state, 0)


@native
def pass_barrier(state: CheckState) -> None:
    if state.group.barriers < state.wave.barriers:
        state.group.barriers = state.wave.barriers
        hear_ended(state)
        open_barrier(state.race)
        forget_settled(state.race)
    state.wave.at_barrier = 0
    hear_group(state.race)


@inlined
def end_wave(state: CheckState) -> None:
    wave, group, end, me = state.wave, state.group, state.at, state.me
    if state.finds_races:
        tell_group(state, 1)
        end_order(state)
    if not group.fewest_at_end:
        group.fewest_at_end, group.end, group.ended_wave = wave.barriers + 1, end, me
    if group.most_arrivals > wave.barriers:
        state.at, state.me = group.barrier, group.waiting_wave
        report(state, Rule.MISSED_BARRIER, end, me, -1, 0, 0)


@native
def is_unordered(state: CheckState, use: Use) -> int:
    race = state.race
    return 1 if time_of(race, use.stamp) > known_time(state, Level.ORDERED, author_of(race, use.stamp)) else 0


@inlined
def report_init_race(state: CheckState, use: Use, number: int) -> None:
    if is_unordered(state, use):
        other = name_of(state.race, author_of(state.race, use.stamp))
        report(state, Rule.GWS_INIT_RACE, use.at, other, -1, number, 0)


@inlined
def check_resource(launch: Launch, state: CheckState, number: int, kind: int, value: int) -> None:
    """An init is to a resource what a write is to memory, and any other operation is a read."""
    resource = state.race.launch.resources[number]
    init, last_use, other_use = resource.init[0], resource.uses[0], resource.uses[1]
    if kind == Request.INIT:
        report_init_race(state, last_use if is_unordered(state, last_use) else other_use, number)
        init.stamp, init.at, resource.armed = present(state.race), state.at, value + 1
        return
    armed = resource.armed if resource.armed else launch.sync.resources[number].armed
    if not armed:
        report(state, Rule.GWS_BEFORE_INIT, state.at, -1, -1, number, 0)
    elif kind == Request.BARRIER and value != armed - 1:
        other_at = init.at if init.stamp else state.at
        report(state, Rule.GWS_COUNT_CHANGE, other_at, -1, -1, number, armed - 1 << 32 | value)
    report_init_race(state, init, number)
    if is_unordered(state, last_use) and not is_unordered(state, other_use):
        other_use.stamp, other_use.at = last_use.stamp, last_use.at
    last_use.stamp, last_use.at = present(state.race), state.at


@native
def make_request(worker: Worker, wave: Wave, state: CheckState) -> None:
    here, request = state.wave, wave.scalars[Register.REQUEST + 1]
    kind, number = request & KIND_MASK, RESOURCES + (request >> COUNTER_SHIFT & ORDERED_COUNTERS - 1)
    if kind < Request.ORDERED_ADD:
        number = worker.launch.sync.base + (request >> TARGET_SHIFT) & RESOURCES - 1
        here.gws, here.gws_user = last_ticket(here, Queue.GDS), state.at
    if not state.finds_races:
        return
    tick(state, Queue.NONE)
    lock_launch(worker)
    if kind < Request.ORDERED_ADD:
        check_resource(worker.launch, state, number, kind, wave.scalars[Register.REQUEST])
    release_into(state, state.race.launch.resources[number].clocks[0], Space.GDS)
    unlock_launch(worker)
    if kind == Request.BARRIER or kind == Request.WAIT or kind >= Request.ORDERED_ADD:
        here.resource = number + 1


@native
def leave_resource(state: CheckState, number: int) -> None:
    """The first to leave a barrier settles what all learn, before any can arrive for the next round."""
    race, worker = state.race, state.worker
    resource = race.launch.resources[number]
    lock_launch(worker)
    released = worker.launch.sync.resources[number].released if number < RESOURCES else resource.released + 1
    if resource.released != released:
        resource.released = released
        copy_clock(race, resource.clocks[1], resource.clocks[0])
    learn_from_afar(race, resource.clocks[1])
    unlock_launch(worker)
    state.wave.resource = 0


@inlined
def resume_wave(state: CheckState) -> None:
    """In a launch that finds races."""
    if state.wave.at_barrier:
        pass_barrier(state)
    if state.wave.resource:
        leave_resource(state, state.wave.resource - 1)


@native
def stop_wave(worker: Worker, wave: Wave, state: CheckState, stop: int) -> None:
    if stop == Stop.BARRIER:
        arrive_at_barrier(worker, state)
    elif stop == Stop.REQUEST:
        make_request(worker, wave, state)
    elif stop == Stop.END:
        end_wave(state)
