"""Takes a workgroup through one pass after another, in each of which its wavefronts have a turn."""

from fastgcn.machine.keys import KEY_MASK, STOP_SHIFT, Stop
from fastgcn.machine.layouts import Group, Launch, Status, Worker
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import call_region, larger
from fastgcn.native.references import address
from fastgcn.native.shuffle import draw
from fastgcn.scheduler.native.groups import as_wave, wave_of
from fastgcn.scheduler.native.turns import (
    STOPPED,
    end_turn,
    entry_for,
    leave_barrier,
    map_lds,
    map_scratch,
    next_turn,
    release_barrier,
    run_wave,
)

FINISHED, YIELDED = -2, -3  # what `run_group` gives besides a Status


@native
def fall_out_of_step(launch: Launch, group: Group, common: int, key: int) -> int:
    """Record the pass so far: the wavefront at the cursor stopped at `key`, and those before at `common`."""
    group.is_out_of_step = 1
    while group.served < group.cursor:
        end_turn(launch, group, wave_of(launch, group, group.served), common)
        group.served += 1
    return end_turn(launch, group, wave_of(launch, group, group.cursor), key)


@inlined
def is_meeting(key: int) -> int:
    return 1 if key >> STOP_SHIFT == Stop.BARRIER or key >> STOP_SHIFT == Stop.END else 0


@inlined
def run_in_step(worker: Worker, launch: Launch, group: Group) -> int:
    """Take turns with no bookkeeping, while all wavefronts go to the same barrier, and at last to their end.

    Gives FINISHED, or else what `take_turn` would for the wavefront at the cursor.
    """
    first = wave_of(launch, group, 0)
    start, end = first.key, address(first) + group.waves * launch.wave_bytes
    while True:
        entry = entry_for(worker, start)
        function = entry.function if entry.tag == start + 1 else 0
        common, wave, group.cursor = -1, first, 0
        while address(wave) < end:
            map_scratch(worker, launch, wave)
            before = wave.instructions
            key = call_region(function, address(worker), address(wave), start) if function else start
            if key != common and not is_meeting(key):
                key = run_wave(worker, wave, key, function)
            worker.fuel -= wave.instructions - before
            if key != common or worker.fuel < 0:
                if group.cursor or worker.fuel < 0 or not is_meeting(key):
                    return fall_out_of_step(launch, group, common, key)
                common = key
            wave = as_wave(address(wave) + launch.wave_bytes)
            group.cursor += 1
        latest, instructions, wave = 0, 0, first
        while address(wave) < end:
            latest, instructions = larger(latest, wave.cycles), instructions + wave.instructions
            wave = as_wave(address(wave) + launch.wave_bytes)
        if common >> STOP_SHIFT == Stop.END:
            group.live, group.instructions = 0, instructions
            return FINISHED
        start, wave = common & KEY_MASK, first
        while address(wave) < end:
            wave.key = start
            leave_barrier(wave, latest)
            wave = as_wave(address(wave) + launch.wave_bytes)


@inlined
def run_group(worker: Worker, group: Group) -> int:
    """Gives FINISHED, YIELDED, or a Status after which it can go on where it was."""
    launch = worker.launch
    map_lds(worker, launch, group)
    while group.live:
        if group.served == group.waves:
            group.served = 0
            if launch.seed:
                group.order = draw(launch)
            if group.at_barrier == group.live:
                release_barrier(launch, group)
            if group.preempted:
                return YIELDED
        if worker.fuel < 0:
            return Status.BUSY
        if group.is_out_of_step | launch.seed | launch.stepped_wave | address(launch.sync):
            status = next_turn(worker, launch, group)
        else:
            status = run_in_step(worker, launch, group)
        if status != STOPPED:
            return status
        group.served += 1
    return FINISHED
