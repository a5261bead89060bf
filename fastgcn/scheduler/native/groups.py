"""Sets up a workgroup and its wavefronts, in memory that earlier ones have used."""

from fastgcn.machine.layouts import ALL_PRISTINE, ID_ROWS, Group, Launch, Wave, WaveState
from fastgcn.machine.registers import FIRST_STATE, INPUT_SCALARS, LANES, ROW_BYTES, RUN, SCALARS, Register
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import copier, smaller, zero_bytes
from fastgcn.native.references import address, viewer
from fastgcn.native.shuffle import draw, shuffled

# A wavefront runs this many cycles before others get a turn. It is a count, not a time, and both engines
# check it at the same branches, so a launch on one thread repeats exactly.
QUANTUM = 1 << 16

STATE_OFFSET = Wave.layout["state"].offset

copy_row, copy_scalars = copier(ROW_BYTES), copier(4 * SCALARS)
copy_inputs, copy_state = copier(4 * INPUT_SCALARS), copier(4 * (SCALARS - FIRST_STATE))
as_group = viewer(Group)
as_wave = viewer(Wave)


@inlined
def wave_of(launch: Launch, group: Group, index: int) -> Wave:
    return as_wave(address(group) + launch.waves_offset + index * launch.wave_bytes)


@inlined
def forget_rows(wave: Wave) -> None:
    wave.affine_rows = wave.pristine_rows = 0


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
    group.affine_ids, lane = (1 << launch.id_rows) - 1, 0
    while lane < group.waves * ID_ROWS * LANES:
        row, across, down = lane - lane % LANES, lane % RUN, lane % LANES // RUN
        first = group.ids[row]
        if group.ids[lane] != first + across * (group.ids[row + 1] - first) + down * (
            group.ids[row + RUN] - first
        ):
            group.affine_ids &= ~(1 << row // LANES % ID_ROWS)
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
        fill_ids(launch, group, width, height)
        number = 0
        while number < launch.group_waves:
            wave = wave_of(launch, group, number)
            forget_rows(wave)
            if not group.shape:  # its first use in this launch
                zero_bytes(address(wave) + launch.scratch_offset, launch.scratch_bytes)
            number += 1
        group.shape = shape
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
        if not wave.pristine_rows >> row & 1:
            copy_row(address(wave.vectors) + row * ROW_BYTES, ids + row * ROW_BYTES)
        row += 1
    if launch.rows_to_clear > row:
        zero_bytes(address(wave.vectors) + row * ROW_BYTES, (launch.rows_to_clear - row) * ROW_BYTES)


@inlined
def start_wave(launch: Launch, group: Group, wave: Wave, number: int) -> None:
    """Its memory last held the same wavefront of another group, whose registers may still serve."""
    if not wave.pristine_rows & ALL_PRISTINE:
        reset_registers(launch, group, wave, number)
    wave.key = launch.entry_key
    wave.state = WaveState.READY
    wave.instructions = wave.instructions_at_turn = wave.group = 0
    wave.affine_rows, wave.pristine_rows = group.affine_ids, -1
    wave.cycles = group.first_cycle
    wave.deadline = wave.cycles + QUANTUM
    scalars = wave.scalars
    scalars[launch.group_id_registers[0]] = group.position[0]
    scalars[launch.group_id_registers[1]] = group.position[1]
    scalars[launch.group_id_registers[2]] = group.position[2]
    scalars[Register.WAVE_IN_LAUNCH] = group.index * launch.group_waves + number
