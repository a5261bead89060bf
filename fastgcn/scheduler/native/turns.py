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
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import call_region, larger, read_shared
from fastgcn.native.references import Elements, address, viewer
from fastgcn.native.shuffle import draw, shuffled
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT, SAMPLE_WEIGHT
from fastgcn.scheduler.native.groups import QUANTUM, STATE_OFFSET, forget_rows, wave_of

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
def function_for(worker: Worker, key: int) -> int:
    """The compiled code that a turn can start with, or 0."""
    entry = entry_for(worker, key)
    return entry.function if entry.tag == key + 1 and not worker.launch.stepped_wave else 0


@inlined
def run_wave(worker: Worker, wave: Wave, key: int, function: int) -> int:
    """Go on from the key that the function gave, until it has a stop or is not translated yet."""
    while key >> STOP_SHIFT == Stop.NONE or key >> STOP_SHIFT == Stop.DEOPT:
        failed, key = function if key >> STOP_SHIFT else 0, key & KEY_MASK
        entry = entry_for(worker, key)
        if entry.tag != key + 1:
            break
        if failed:
            record_deopt(worker, entry, failed)
        function = entry.fallback if failed else entry.function
        if function and function != failed:
            key = call_region(function, address(worker), address(wave), key)
        elif entry.microcode:
            before = wave.instructions
            key = interpret(worker, wave, entry.microcode)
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
def is_stepped(launch: Launch, wave: Wave) -> int:
    return 1 if launch.stepped_wave == wave.scalars[Register.WAVE_IN_LAUNCH] + 1 else 0


@native
def finish_turn(worker: Worker, wave: Wave, key: int, function: int) -> int:
    if is_stepped(worker.launch, wave):
        return step_wave(worker, worker.launch, wave)
    return run_wave(worker, wave, key, function)


@inlined
def is_usual(key: int) -> int:
    return 1 if key >> STOP_SHIFT == Stop.END or key >> STOP_SHIFT == Stop.BARRIER else 0


@inlined
def take_turn(worker: Worker, group: Group, wave: Wave, function: int) -> int:
    """Most turns are one call of that function, which ends at a barrier or at the end."""
    launch, key, before = worker.launch, wave.key, wave.instructions
    if launch.scratch_bytes:
        worker.scratch[0].to_host = address(wave) + launch.scratch_offset - SCRATCH
    if function:
        key = call_region(function, address(worker), address(wave), key)
    if not is_usual(key):
        key = finish_turn(worker, wave, key, function)
    worker.fuel -= wave.instructions - before
    if not is_usual(key):
        return suspend_wave(launch, group, wave, key)
    group.latest = larger(group.latest, wave.cycles)
    if key >> STOP_SHIFT == Stop.END:
        wave.state = WaveState.DONE
        group.live -= 1
        group.instructions += wave.instructions
    else:
        wave.key, wave.state = key & KEY_MASK, WaveState.AT_BARRIER
        group.at_barrier += 1
    return _STOPPED


@native
def suspend_wave(launch: Launch, group: Group, wave: Wave, key: int) -> int:
    stop = key >> STOP_SHIFT
    if stop == Stop.FAULT:
        return Status.FAULT
    wave.key = key & KEY_MASK
    if stop == Stop.REQUEST:
        wave.state = WaveState.WAITING
        forget_rows(wave)  # the answer goes to a register
        group.preempted = 1
    elif stop == Stop.NONE:
        return Status.STEP if is_stepped(launch, wave) else Status.UNTRANSLATED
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
    latest = group.latest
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
    launch, known_key, function = worker.launch, -1, 0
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
        group.cursor = cursor = (
            shuffled(group.served, group.waves, group.order) if launch.seed else group.served
        )
        wave = wave_of(launch, group, cursor)
        state = read_shared(address(wave) + STATE_OFFSET)  # another thread may have just woken it
        if state == WaveState.READY:
            if wave.key != known_key:
                known_key, function = wave.key, function_for(worker, wave.key)
            status = take_turn(worker, group, wave, function)
            if status != _STOPPED:
                return status
        elif state == WaveState.WAITING:
            group.preempted = 1
        group.served += 1
    return FINISHED
