"""Runs a launch that uses shared registers, with the wavefronts of each SIMD in even and odd pairs.

Groups go to the SIMDs round-robin. There, consecutive wavefronts pair up, and one pair runs at a time, in
step: a wavefront stops before each access to a shared register, and the one that is behind in cycles goes
on, or the even one if neither is. One thread does all of this, so the order is always the same.
"""

from fastgcn.machine.layouts import Group, Launch, Status, WaveState, Worker
from fastgcn.machine.registers import Register
from fastgcn.machine.simds import SHARED_BYTES
from fastgcn.native.compiler import inlined, native
from fastgcn.native.references import address
from fastgcn.scheduler.native.groups import QUANTUM, as_group, start_group, wave_of
from fastgcn.scheduler.native.turns import map_lds, release_barrier, take_turn


@inlined
def member_of_team(launch: Launch, member: int) -> Group:
    simds = launch.simds
    return as_group(simds.groups + (simds.place * simds.team + member) * launch.group_bytes)


@inlined
def choose_wave(launch: Launch) -> Group:
    """From the first pair that can run. Gives its group, with the cursor on it, or none."""
    simds, chosen, slot = launch.simds, as_group(0), 0
    earliest = simds.horizon[simds.place]
    while slot < simds.team * launch.group_waves and (slot & 1 or not address(chosen)):
        member = 0 if slot < launch.group_waves else 1
        group, number = member_of_team(launch, member), slot - member * launch.group_waves
        wave = wave_of(launch, group, number)
        if (
            number < group.waves
            and wave.state == WaveState.READY
            and wave.cycles & simds.clock_mask < earliest
        ):
            earliest, chosen = wave.cycles & simds.clock_mask, group
            group.cursor = number
        slot += 1
    return chosen


@inlined
def start_team(worker: Worker, launch: Launch) -> None:
    """A seed must not move groups to other SIMDs."""
    simds, seed, member = launch.simds, launch.seed, 0
    simds.horizon[simds.place] = QUANTUM
    launch.seed = 0
    while member < simds.team:
        group, index = member_of_team(launch, member), simds.started[simds.place] * simds.count + simds.place
        if index >= launch.groups:
            break
        if not group.waves:  # its first use
            group.older = launch.newest_group
            launch.newest_group = address(group)
        start_group(worker, launch, group, index)
        number, base = 0, (simds.first + simds.place) % simds.count * SHARED_BYTES
        while number < group.waves:
            wave_of(launch, group, number).scalars[Register.SHARED_BASE] = base
            number += 1
        simds.started[simds.place] += 1
        launch.claimed += 1
        member += 1
    launch.seed = seed


@native
def end_pass(worker: Worker, launch: Launch) -> None:
    """No pair of this SIMD can run. Let them go on, or start the next team, and turn to the next SIMD."""
    simds, live, late, member = launch.simds, 0, 0, 0
    while member < simds.team:
        group = member_of_team(launch, member)
        live += group.live
        late += group.live - group.at_barrier
        if group.live and group.at_barrier == group.live:
            release_barrier(launch, group)
        member += 1
    if late:
        simds.horizon[simds.place] += QUANTUM
    if not live:
        start_team(worker, launch)
    simds.place = (simds.place + 1) % simds.count


@native
def run_pairs(worker: Worker, launch: Launch) -> int:
    while launch.finished < launch.groups:
        if worker.fuel < 0:
            return Status.BUSY
        if not address(worker.group):
            worker.group = choose_wave(launch)
        group = worker.group
        if not address(group):
            end_pass(worker, launch)
            continue
        map_lds(worker, launch, group)
        status = take_turn(worker, group, wave_of(launch, group, group.cursor))
        if status >= Status.BUSY:
            return status
        worker.group = as_group(0)
        if not group.live:
            launch.finished += 1
            launch.instructions += group.instructions
            launch.wavefronts += group.waves
    return Status.IDLE
