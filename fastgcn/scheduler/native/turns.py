"""Runs the wavefronts of one workgroup in turn."""

from fastgcn.interpreter.handlers import interpret
from fastgcn.machine.keys import KEY_MASK, STOP_SHIFT, Stop
from fastgcn.machine.layouts import (
    Entry,
    Group,
    Launch,
    Status,
    Wave,
    WaveState,
    Worker,
)
from fastgcn.machine.memory import SCRATCH, Space
from fastgcn.machine.registers import Register
from fastgcn.native.compiler import inlined
from fastgcn.native.primitives import call_region, larger, read_shared
from fastgcn.native.references import Elements, address, viewer
from fastgcn.native.shuffle import draw, shuffled
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT, SAMPLE_WEIGHT
from fastgcn.scheduler.native.groups import QUANTUM, STATE_OFFSET, forget_rows, start_wave, wave_of

# Ordinary code takes a few cycles an instruction; sleeping and polling memory take many more.
_POLLING_CYCLES = 32
# Some instructions take microseconds to interpret. They burn extra fuel, so that Ctrl-C is not kept waiting.
_WEIGHT_PER_FUEL = 64
# What `run_group` gives besides a Status.
FINISHED, YIELDED, _STOPPED = -1, -2, -3

as_entries = viewer(Elements(Entry))


@inlined
def entry_for(worker: Worker, key: int) -> Entry:
    """The key's entry, or the free one where it would go."""
    entries = as_entries(worker.table)
    slot = key * HASH_FACTOR >> HASH_SHIFT & worker.table_mask
    while entries[slot].tag != key + 1 and entries[slot].tag != 0:
        slot = slot + 1 & worker.table_mask
    return entries[slot]


@inlined
def record_deopt(worker: Worker, entry: Entry, function: int) -> None:
    """Only a guard's first failure writes to the entry, which all threads read."""
    worker.deoptimisations += 1
    guard = 1 << worker.failed_guard
    if function == entry.fallback:
        if not entry.failed_fallback_guards & guard:
            entry.failed_fallback_guards |= guard
    elif function == entry.function and not entry.failed_guards & guard:
        entry.failed_guards |= guard


@inlined
def run_wave(worker: Worker, wave: Wave) -> int:
    """Run until the wavefront stops, and give its key. One without a stop is not translated yet."""
    key, failed = wave.key, 0  # the function whose guard has just failed, if any
    while key >> STOP_SHIFT == 0:
        entry = entry_for(worker, key)
        if entry.tag != key + 1:
            break
        function = entry.fallback if failed else entry.function
        if function and function != failed:
            key, failed = call_region(function, address(worker), address(wave), key), 0
            if key >> STOP_SHIFT == Stop.DEOPT:
                key, failed = key & KEY_MASK, function
                record_deopt(worker, entry_for(worker, key), function)
        elif entry.microcode:
            before = wave.instructions
            key, failed = interpret(worker, wave, entry.microcode), 0
            worker.interpreted_instructions += wave.instructions - before
            forget_rows(wave)
            # Sampling keeps threads from fighting over the entry's cache line.
            worker.until_sample -= entry.weight
            while worker.until_sample < 0:
                weight = SAMPLE_WEIGHT * worker.queue.crew
                worker.until_sample += weight
                worker.interpreted += weight
                entry.heat += weight
                worker.fuel -= weight // _WEIGHT_PER_FUEL
        else:
            break
    return key


@inlined
def step_wave(worker: Worker, launch: Launch, wave: Wave) -> int:
    """Run what Python has chosen, if it has, and give the next key."""
    key, before = wave.key, wave.instructions
    if launch.step:
        key, launch.step = interpret(worker, wave, launch.step), 0
        worker.interpreted_instructions += wave.instructions - before
        forget_rows(wave)
    return key


@inlined
def take_turn(worker: Worker, group: Group, wave: Wave) -> int:
    launch = worker.launch
    worker.scratch[0].to_host = address(wave) + launch.scratch_offset - SCRATCH
    before = wave.instructions
    is_stepped = launch.stepped_wave == wave.scalars[Register.WAVE_IN_LAUNCH] + 1
    key = step_wave(worker, launch, wave) if is_stepped else run_wave(worker, wave)
    worker.fuel -= wave.instructions - before
    stop = key >> STOP_SHIFT
    if stop == Stop.FAULT:
        return Status.FAULT
    wave.key = key & KEY_MASK
    if stop == Stop.END:
        wave.state = WaveState.DONE
        group.live -= 1
        group.instructions += wave.instructions
    elif stop == Stop.BARRIER:
        wave.state = WaveState.AT_BARRIER
        group.at_barrier += 1
    elif stop == Stop.REQUEST:
        wave.state = WaveState.WAITING
        forget_rows(wave)  # the answer goes to a register
        group.preempted = 1
    elif stop == Stop.NONE:
        return Status.STEP if is_stepped else Status.UNTRANSLATED
    elif stop == Stop.HOST:
        return Status.HOST_CALL
    elif stop != Stop.PAUSE:
        group.preempted = 1
        if stop == Stop.SLEEP or (wave.instructions - wave.instructions_at_turn) * _POLLING_CYCLES < QUANTUM:
            group.polling = 1
        wave.instructions_at_turn = wave.instructions
        wave.deadline = wave.cycles + QUANTUM
    return _STOPPED


@inlined
def release_barrier(launch: Launch, group: Group) -> None:
    """All leave at the cycle when the last arrived. Waiting does not use up their quantum."""
    latest = number = 0
    while number < group.waves:
        latest = larger(latest, wave_of(launch, group, number).cycles)
        number += 1
    number = group.at_barrier = 0
    while number < group.waves:
        wave = wave_of(launch, group, number)
        if wave.state == WaveState.AT_BARRIER:
            wave.state = WaveState.READY
            wave.deadline += latest - wave.cycles
            wave.cycles = latest
        number += 1


@inlined
def run_group(worker: Worker, group: Group) -> int:
    """Gives FINISHED, YIELDED, or a Status after which it can go on where it was."""
    launch = worker.launch
    worker.window_address[Space.LDS] = address(group) + launch.lds_offset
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
        group.cursor = shuffled(group.served, group.waves, group.order) if launch.seed else group.served
        wave = wave_of(launch, group, group.cursor)
        if wave.state == WaveState.NEW:
            start_wave(launch, group, wave, group.cursor)
        state = read_shared(address(wave) + STATE_OFFSET)  # another thread may have just woken it
        if state == WaveState.WAITING:
            group.preempted = 1
        elif state == WaveState.READY:
            status = take_turn(worker, group, wave)
            if status != _STOPPED:
                return status
        group.served += 1
    return FINISHED
