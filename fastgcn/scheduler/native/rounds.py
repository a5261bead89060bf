"""Applies requests in the order of their cycles, so that the outcome does not depend on threads.

A group hands in its requests, and the ends of its wavefronts, after each turn; if none of its wavefronts
can run it is then parked. A round is over when every other group has had a turn. The least cycle at which
a wavefront could still run is then known without a search. No request can yet arrive from before that
horizon, so those up to it are applied. Callers hold the launch's lock.
"""

from fastgcn.machine.layouts import Group, Launch, Wave, WaveState, Worker
from fastgcn.machine.sync import NEVER
from fastgcn.native.compiler import inlined
from fastgcn.native.primitives import smaller
from fastgcn.native.references import address
from fastgcn.native.shuffle import draw
from fastgcn.scheduler.native.groups import QUANTUM, as_group, as_wave, enqueue, start_group, wave_of
from fastgcn.scheduler.native.requests import LATENCY, meld, take_earliest
from fastgcn.scheduler.native.wave_sync import ALL_RELEASED, apply_request, serve_counters


@inlined
def suspend_group(launch: Launch, group: Group) -> None:
    sync, earliest, number = launch.sync, NEVER, 0
    while number < launch.group_waves:
        wave, in_launch = wave_of(launch, group, number), group.index * launch.group_waves + number
        if number >= group.waves:
            sync.tickets[in_launch] = ALL_RELEASED
        elif wave.state == WaveState.READY:
            earliest = smaller(earliest, wave.cycles)
        elif wave.state != WaveState.AT_BARRIER and not wave.group:
            wave.group, wave.number, wave.child = address(group), in_launch, 0
            wave.rank = draw(launch) if launch.seed else in_launch
            sync.requests = meld(as_wave(sync.requests), wave)
        number += 1
    group.preempted = 0
    if group.round != sync.round:
        group.round = sync.round
        sync.unseen -= 1
    if earliest == NEVER:
        group.parked = 1
        sync.active -= 1
    else:
        sync.horizon = smaller(sync.horizon, earliest)
        enqueue(launch, group)


@inlined
def apply_end(worker: Worker, launch: Launch, wave: Wave) -> None:
    """A wavefront that ends releases the ordered counters. A group that ends gives its slot to the next."""
    sync, group, now = launch.sync, as_group(wave.group), wave.cycles
    sync.tickets[wave.number] = ALL_RELEASED
    serve_counters(worker, now)
    group.ends_applied += 1
    if group.ends_applied < group.waves:
        return
    launch.instructions += group.instructions
    launch.wavefronts += group.waves
    launch.finished += 1
    if launch.claimed < launch.groups:
        start_group(worker, launch, group, launch.claimed)
        launch.claimed += 1
        number = 0
        while number < launch.group_waves:
            wave = wave_of(launch, group, number)
            wave.group, wave.cycles, wave.deadline = 0, now + LATENCY, now + LATENCY + QUANTUM
            number += 1
        sync.horizon = smaller(sync.horizon, now + LATENCY)
        sync.active += 1
        enqueue(launch, group)


@inlined
def end_round(worker: Worker, launch: Launch) -> None:
    sync = launch.sync
    if not sync.active:
        sync.horizon = NEVER
    while sync.requests and as_wave(sync.requests).cycles <= sync.horizon:
        wave = take_earliest(sync)
        if wave.state == WaveState.DONE:
            apply_end(worker, launch, wave)
        else:
            apply_request(worker, wave)
    sync.round += 1
    sync.unseen, sync.horizon = sync.active, NEVER
    if not sync.active and launch.finished < launch.groups:
        sync.deadlocked = 1
