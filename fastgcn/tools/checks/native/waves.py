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
    GroupWatch,
    Queue,
    RegisterWatch,
    ResourceWatch,
    Rule,
    Watch,
    WaveWatch,
)
from fastgcn.tools.checks.native.counters import last_ticket, require_lds_written
from fastgcn.tools.checks.native.definedness import fill_with_ones
from fastgcn.tools.checks.native.log import report, tally
from fastgcn.tools.checks.native.ordering import (
    OWN_GROUP,
    from_afar,
    group_bit,
    hear,
    is_unordered,
    report_against,
    set_stamp,
    stamp_read,
)
from fastgcn.tools.checks.native.races import place_history

_WAVE_BYTES, _REGISTER_BYTES, _GROUP_BYTES = size_of(WaveWatch), size_of(RegisterWatch), size_of(GroupWatch)


@inlined
def start_watching(worker: Worker, wave: Wave, watch: Watch) -> None:
    launch, started, number = worker.launch, 0, 0
    while number < worker.group.waves:
        other = wave_of(launch, worker.group, number)
        started |= other.scalars[Register.IS_WATCHED] if other.state != WaveState.NEW else 0
        number += 1
    wave.scalars[Register.IS_WATCHED] = 1
    if not started:
        zero_bytes(address(watch.group), _GROUP_BYTES)
        fill_with_ones(address(watch.group.undefined), launch.lds_bytes)
        zero_bytes(watch.windows[Space.LDS].writes, launch.lds_bytes // 4 * HISTORY_BYTES)
    zero_bytes(address(watch.wave), _WAVE_BYTES + (VECTOR + watch.rows) * _REGISTER_BYTES)
    if watch.finds_undefined:
        copy_bytes(address(watch.wave.undefined), address(watch.undefined), 4 * SCALARS)
        shadows, id_bytes = address(wave.vectors) + watch.rows * ROW_BYTES, launch.id_rows * ROW_BYTES
        zero_bytes(shadows, id_bytes)
        fill_with_ones(shadows + id_bytes, watch.rows * ROW_BYTES - id_bytes)


@inlined
def arrive_at_barrier(worker: Worker, watch: Watch) -> None:
    wave, group = watch.wave, watch.group
    if worker.group.waves > 1:
        require_lds_written(watch)
    wave.barriers += 1
    wave.at_barrier = 1
    group.arriving_horizon = larger(group.arriving_horizon, wave.horizon)
    group.arriving_known |= wave.known & ~OWN_GROUP
    group.most_arrivals, group.barrier, group.waiting_wave = wave.barriers, watch.at, watch.me
    if group.fewest_at_end and wave.barriers == group.fewest_at_end:
        report(watch, Rule.MISSED_BARRIER, group.end, group.ended_wave, -1, 0, 0)


@inlined
def pass_barrier(watch: Watch) -> None:
    wave, group = watch.wave, watch.group
    if group.barriers < wave.barriers:
        group.barriers, group.barrier_time = wave.barriers, watch.now
        group.horizon, group.known = group.arriving_horizon, group.arriving_known
    wave.at_barrier, wave.horizon, wave.known = 0, group.horizon, group.known


@inlined
def end_wave(watch: Watch) -> None:
    wave, group, end, me = watch.wave, watch.group, watch.at, watch.me
    if not group.fewest_at_end:
        group.fewest_at_end, group.end, group.ended_wave = wave.barriers + 1, end, me
    if group.most_arrivals > wave.barriers:
        watch.at, watch.me = group.barrier, group.waiting_wave
        report(watch, Rule.MISSED_BARRIER, end, me, -1, 0, 0)


@inlined
def check_resource(launch: Launch, watch: Watch, number: int, kind: int, value: int) -> None:
    """An init is to a resource what a write is to memory, and any other operation is a read."""
    resource = watch.resources[number]
    init, last_use, other_use = resource.init[0], resource.uses[0], resource.uses[1]
    if kind == Request.INIT:
        rival = last_use if is_unordered(watch, last_use) else other_use
        if is_unordered(watch, rival):
            report_against(watch, Rule.GWS_INIT_RACE, rival, -1, number, 1)
        set_stamp(watch, init, 0)
        resource.armed = value + 1
        return
    armed = resource.armed if resource.armed else launch.sync.resources[number].armed
    if not armed:
        report(watch, Rule.GWS_BEFORE_INIT, watch.at, -1, -1, number, 0)
    elif kind == Request.BARRIER and value != armed - 1:
        other_at = init.who & (1 << ADDRESS_BITS) - 1 if init.when else watch.at
        report(watch, Rule.GWS_COUNT_CHANGE, other_at, -1, -1, number, armed - 1 << 32 | value)
    if is_unordered(watch, init):
        report_against(watch, Rule.GWS_INIT_RACE, init, -1, number, 0)
    stamp_read(watch, last_use, other_use, 0)


@native
def make_request(launch: Launch, wave: Wave, watch: Watch) -> None:
    here, request = watch.wave, wave.scalars[Register.REQUEST + 1]
    kind, number = request & KIND_MASK, RESOURCES + (request >> COUNTER_SHIFT & ORDERED_COUNTERS - 1)
    watch.now += 1
    if kind < Request.ORDERED_ADD:
        number = launch.sync.base + (request >> TARGET_SHIFT) & RESOURCES - 1
        check_resource(launch, watch, number, kind, wave.scalars[Register.REQUEST])
        here.gws, here.gws_user = last_ticket(here, Queue.GDS), watch.at
    resource = watch.resources[number]
    resource.horizon = watch.now
    resource.known |= here.known | group_bit(watch.me)
    if kind == Request.BARRIER or kind == Request.WAIT or kind >= Request.ORDERED_ADD:
        here.resource = number + 1


@inlined
def leave_resource(launch: Launch, watch: Watch, resource: ResourceWatch, number: int) -> None:
    """The first to leave a barrier settles what all hear, before any can arrive for the next round."""
    released = launch.sync.resources[number].released if number < RESOURCES else resource.released + 1
    if resource.released != released:
        resource.released, resource.settled_horizon, resource.settled_known = (
            released,
            resource.horizon,
            resource.known,
        )
    hear(watch, resource.settled_horizon, from_afar(watch, resource.settled_known))
    watch.wave.resource = 0


@native
def enter_block(worker: Worker, wave: Wave, watch: Watch) -> None:
    launch, here = worker.launch, watch.wave
    lds_history = address(watch.group.undefined) + launch.lds_bytes
    place_history(watch.windows[Space.LDS], lds_history, launch.lds_bytes // 4)
    if not wave.scalars[Register.IS_WATCHED]:
        start_watching(worker, wave, watch)
    here.load_blame = 0
    if here.at_barrier:
        pass_barrier(watch)
    if here.resource:
        leave_resource(launch, watch, watch.resources[here.resource - 1], here.resource - 1)
    if watch.logs_edges:
        tally(watch, Rule.EDGE, here.block << ADDRESS_BITS | watch.at)
    here.block = watch.at + 1


@native
def leave_block(worker: Worker, wave: Wave, watch: Watch, stop: int) -> None:
    if stop == Stop.BARRIER:
        arrive_at_barrier(worker, watch)
    elif stop == Stop.REQUEST:
        make_request(worker.launch, wave, watch)
    elif stop == Stop.END:
        end_wave(watch)
