"""Runs the wavefronts of one workgroup in turn."""

from fastgcn.engine.directory import HASH_FACTOR, HASH_SHIFT, SAMPLE_WEIGHT
from fastgcn.engine.native.chance import draw, shuffled
from fastgcn.engine.native.compiler import inlined, native
from fastgcn.engine.native.interpreter import interpret
from fastgcn.engine.native.primitives import call_region, copier, larger, read_shared, smaller, zero_bytes
from fastgcn.engine.native.references import Elements, address, viewer
from fastgcn.machine.layouts import (
    ALL_KEPT,
    FIRST_ID_KEPT,
    ID_ROWS,
    NOTHING_WRITTEN,
    Entry,
    Group,
    Launch,
    Status,
    Wave,
    WaveState,
    Worker,
)
from fastgcn.machine.memory import SLOT_SHIFT, Slot, Space
from fastgcn.machine.registers import FIRST_STATE, INPUT_SCALARS, LANES, ROW_BYTES, RUN, SCALARS, Register
from fastgcn.machine.sites import SITE_MASK, STOP_SHIFT, Stop

# A wavefront runs this many cycles before others get a turn. It is a count, not a time, and both engines
# check it at the same branches, so a launch on one thread repeats exactly.
QUANTUM = 1 << 16
# Ordinary code takes a few cycles an instruction; sleeping and polling memory take many more.
_POLLING_CYCLES = 32
# Some instructions take microseconds to interpret. They burn extra fuel, so that Ctrl-C is not kept waiting.
_WEIGHT_PER_FUEL = 64
# What `run_group` gives besides a Status.
FINISHED, YIELDED, _STOPPED = -1, -2, -3

STATE_OFFSET = Wave.layout["state"].offset

copy_row, copy_scalars = copier(ROW_BYTES), copier(4 * SCALARS)
copy_inputs, copy_state = copier(4 * INPUT_SCALARS), copier(4 * (SCALARS - FIRST_STATE))
as_group = viewer(Group)
as_wave = viewer(Wave)
as_entries = viewer(Elements(Entry))


@inlined
def wave_of(launch: Launch, group: Group, index: int) -> Wave:
    return as_wave(address(group) + launch.waves_offset + index * launch.wave_bytes)


@inlined
def enqueue(launch: Launch, group: Group) -> None:
    """With the lock held: put it at the back of the run queue."""
    group.next = 0
    if launch.queue_head:
        as_group(launch.queue_tail).next = address(group)
    else:
        launch.queue_head = address(group)
    launch.queue_tail = address(group)


@native
def fill_ids(launch: Launch, group: Group, width: int, height: int) -> None:
    item = 0
    while item < group.waves * LANES:
        x, y, z = item % width, item // width % height, item // (width * height)
        first = item // LANES * ID_ROWS * LANES + item % LANES
        group.ids[first] = x | y << 10 | z << 20 if launch.packed_ids else x
        group.ids[first + LANES] = y
        group.ids[first + 2 * LANES] = z
        item += 1
    group.first_notes, lane = NOTHING_WRITTEN | (1 << launch.id_rows) - 1, 0
    while lane < group.waves * ID_ROWS * LANES:
        row, across, down = lane - lane % LANES, lane % RUN, lane % LANES // RUN
        first = group.ids[row]
        if group.ids[lane] != first + across * (group.ids[row + 1] - first) + down * (
            group.ids[row + RUN] - first
        ):
            group.first_notes &= ~(1 << row // LANES % ID_ROWS)
        lane += 1


@inlined
def extent(launch: Launch, group: Group, axis: int) -> int:
    """The last group along an axis may be partial."""
    full = launch.group_size[axis]
    return smaller(full, launch.global_size[axis] - group.position[axis] * full)


@native
def start_group(launch: Launch, group: Group, index: int) -> None:
    if launch.seed:
        # Only groups that the device can hold together change places, so one can still wait for a lower.
        first = index - index % launch.max_resident
        count = smaller(launch.max_resident, launch.groups - first)
        index = first + shuffled(index - first, count, launch.seed + first)
        group.order = draw(launch)
    if group.shape and index == group.index + 1 and group.position[0] + 1 < launch.group_count[0]:
        group.position[0] += 1  # its memory last held its neighbour, which saves dividing
    else:
        row = index // launch.group_count[0]
        group.position[0] = index - row * launch.group_count[0]
        group.position[2] = row // launch.group_count[1]
        group.position[1] = row - group.position[2] * launch.group_count[1]
    group.index = index
    width, height, depth = extent(launch, group, 0), extent(launch, group, 1), extent(launch, group, 2)
    group.items = width * height * depth
    group.waves = group.live = (group.items + LANES - 1) // LANES
    group.at_barrier = group.served = group.preempted = group.polling = group.instructions = 0
    group.turns = group.first_cycle = group.round = group.parked = group.ends_applied = 0
    shape = width | height << 16 | depth << 32
    if group.shape != shape:
        group.shape = shape
        fill_ids(launch, group, width, height)
        number = 0
        while number < group.waves:
            wave_of(launch, group, number).notes = 0
            number += 1
    if launch.lds_bytes:
        zero_bytes(address(group) + launch.lds_offset, launch.lds_bytes)
    number = 0
    while number < group.waves:
        wave_of(launch, group, number).state = WaveState.NEW
        number += 1


@inlined
def reset_registers(launch: Launch, group: Group, wave: Wave, number: int) -> None:
    """Registers that the ABI leaves undefined are zero, so results never depend on earlier wavefronts."""
    scalars = wave.scalars
    if launch.reads_only_inputs:
        copy_inputs(address(scalars), address(launch.scalars))
        copy_state(address(scalars) + 4 * FIRST_STATE, address(launch.scalars) + 4 * FIRST_STATE)
    else:
        copy_scalars(address(scalars), address(launch.scalars))
    scalars[launch.group_info_register] = group.waves | (1 << 31 if number == 0 else 0)
    scalars[Register.WAVE_IN_GROUP] = number
    items = group.items - number * LANES
    active = -1 if items >= LANES else (1 << items) - 1
    scalars[Register.EXEC] = active
    scalars[Register.EXEC + 1] = active >> 32
    row, ids = 0, address(group.ids) + number * ID_ROWS * ROW_BYTES
    while row < launch.id_rows:
        if not wave.notes & FIRST_ID_KEPT << row:
            copy_row(address(wave.vectors) + row * ROW_BYTES, ids + row * ROW_BYTES)
        row += 1
    if launch.rows_to_clear > row:
        zero_bytes(address(wave.vectors) + row * ROW_BYTES, (launch.rows_to_clear - row) * ROW_BYTES)


@inlined
def start_wave(launch: Launch, group: Group, wave: Wave, number: int) -> None:
    """Its memory last held the same wavefront of another group, whose registers may still serve."""
    if not wave.notes & ALL_KEPT:
        reset_registers(launch, group, wave, number)
    wave.site = launch.entry_site
    wave.state = WaveState.READY
    wave.instructions = wave.instructions_at_turn = wave.group = 0
    wave.notes = group.first_notes
    wave.cycles = group.first_cycle
    wave.deadline = wave.cycles + QUANTUM
    scalars = wave.scalars
    scalars[launch.group_id_registers[0]] = group.position[0]
    scalars[launch.group_id_registers[1]] = group.position[1]
    scalars[launch.group_id_registers[2]] = group.position[2]
    scalars[Register.WAVE_IN_LAUNCH] = group.index * launch.group_waves + number


@inlined
def entry_for(worker: Worker, site: int) -> Entry:
    """The site's entry, or the free one where it would go."""
    entries = as_entries(worker.directory)
    slot = site * HASH_FACTOR >> HASH_SHIFT & worker.directory_mask
    while entries[slot].key != site + 1 and entries[slot].key != 0:
        slot = slot + 1 & worker.directory_mask
    return entries[slot]


@inlined
def run_wave(worker: Worker, wave: Wave) -> int:
    """Run until the wavefront stops, and give its site. One without a stop is not translated yet."""
    site, doubted = wave.site, 0  # the function whose assumptions have just failed, if any
    while site >> STOP_SHIFT == 0:
        entry = entry_for(worker, site)
        if entry.key != site + 1:
            break
        function = entry.fallback if doubted else entry.function
        if function and function != doubted:
            site, doubted = call_region(function, address(worker), address(wave), site), 0
            if site >> STOP_SHIFT == Stop.DOUBT:
                site, doubted = site & SITE_MASK, function
        elif entry.microcode:
            site, doubted = interpret(worker, wave, entry.microcode), 0
            wave.notes = 0
            # Sampling keeps threads from fighting over the entry's cache line.
            worker.until_sample -= entry.weight
            while worker.until_sample < 0:
                worker.until_sample += SAMPLE_WEIGHT
                worker.interpreted += SAMPLE_WEIGHT
                entry.heat += SAMPLE_WEIGHT
                worker.fuel -= SAMPLE_WEIGHT // _WEIGHT_PER_FUEL
        else:
            break
    return site


@inlined
def take_turn(worker: Worker, group: Group, wave: Wave) -> int:
    launch = worker.launch
    scratch = worker.memory_map[Slot.SCRATCH]
    scratch.to_host = address(wave) + launch.scratch_offset - (Slot.SCRATCH << SLOT_SHIFT)
    before = wave.instructions
    site = run_wave(worker, wave)
    worker.fuel -= wave.instructions - before
    stop = site >> STOP_SHIFT
    if stop == Stop.FAULT:
        return Status.FAULT
    wave.site = site & SITE_MASK
    if stop == Stop.END:
        wave.state = WaveState.DONE
        group.live -= 1
        group.instructions += wave.instructions
    elif stop == Stop.BARRIER:
        wave.state = WaveState.AT_BARRIER
        group.at_barrier += 1
    elif stop == Stop.REQUEST:
        wave.state = WaveState.WAITING
        wave.notes = 0  # the answer goes to a register
        group.preempted = 1
    elif stop == Stop.NONE:
        return Status.UNTRANSLATED
    elif stop == Stop.HOST:
        return Status.HOST_CALL
    else:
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
