"""One wavefront's turn: it runs until a barrier, its end or the end of its quantum."""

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
from fastgcn.native.primitives import call_region, larger, read64, read_shared
from fastgcn.native.references import Elements, address, viewer
from fastgcn.native.shuffle import shuffled
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT, SAMPLE_WEIGHT
from fastgcn.scheduler.native.groups import QUANTUM, STATE_OFFSET, forget_rows, wave_of

# Ordinary code takes a few cycles an instruction; sleeping and polling memory take many more.
_POLLING_CYCLES = 32
# Some instructions take microseconds to interpret. They burn extra fuel, so that Ctrl-C is not kept waiting.
_WEIGHT_PER_FUEL = 64
STOPPED = -1  # what a turn gives in place of a Status, once it is over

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
def interpret(worker: Worker, wave: Wave, microcode: int) -> int:
    """Run one block, and give the next key. Microcode starts with the interpreter's address."""
    return call_region(read64(microcode), address(worker), address(wave), microcode)


@native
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
def end_turn(launch: Launch, group: Group, wave: Wave, key: int) -> int:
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
        return Status.STEP if is_stepped(launch, wave) else Status.UNTRANSLATED
    elif stop == Stop.HOST:
        return Status.HOST_CALL
    elif stop != Stop.PAUSE:
        group.preempted = 1
        if stop == Stop.SLEEP or (wave.instructions - wave.instructions_at_turn) * _POLLING_CYCLES < QUANTUM:
            group.polling = 1
        wave.instructions_at_turn = wave.instructions
        wave.deadline = wave.cycles + QUANTUM
    return STOPPED


@inlined
def map_lds(worker: Worker, launch: Launch, group: Group) -> None:
    lds = worker.window_address[Space.LDS] = address(group) + launch.lds_offset
    worker.window_address[Space.LDS_SHADOW] = lds + launch.lds_bytes


@inlined
def map_scratch(worker: Worker, launch: Launch, wave: Wave) -> None:
    if launch.scratch_bytes:
        worker.scratch[0].to_host = address(wave) + launch.scratch_offset - SCRATCH


@inlined
def take_turn(worker: Worker, group: Group, wave: Wave) -> int:
    launch, before = worker.launch, wave.instructions
    map_scratch(worker, launch, wave)
    key = step_wave(worker, launch, wave) if is_stepped(launch, wave) else run_wave(worker, wave, wave.key, 0)
    worker.fuel -= wave.instructions - before
    return end_turn(launch, group, wave, key)


@native
def next_turn(worker: Worker, launch: Launch, group: Group) -> int:
    group.is_out_of_step = 1
    group.cursor = shuffled(group.served, group.waves, group.order) if launch.seed else group.served
    wave = wave_of(launch, group, group.cursor)
    state = read_shared(address(wave) + STATE_OFFSET)  # another thread may have just woken it
    if state == WaveState.WAITING:
        group.preempted = 1
    return take_turn(worker, group, wave) if state == WaveState.READY else STOPPED


@inlined
def leave_barrier(wave: Wave, cycle: int) -> None:
    """All leave at the cycle when the last arrived. Waiting does not use up their quantum."""
    wave.deadline += cycle - wave.cycles
    wave.cycles = cycle


@native
def release_barrier(launch: Launch, group: Group) -> None:
    latest = number = 0
    while number < group.waves:
        latest = larger(latest, wave_of(launch, group, number).cycles)
        number += 1
    number = group.at_barrier = 0
    group.is_out_of_step, key = group.waves - group.live, wave_of(launch, group, 0).key
    while number < group.waves:
        wave = wave_of(launch, group, number)
        if wave.state == WaveState.AT_BARRIER:
            wave.state = WaveState.READY
            leave_barrier(wave, latest)
            group.is_out_of_step |= wave.key ^ key
        number += 1
