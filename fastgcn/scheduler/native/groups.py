"""Sets up a workgroup and its wavefronts, in memory that earlier ones have used."""

from fastgcn.machine.layouts import (
    ALL_PRISTINE,
    FRESH_WAVE_BYTES,
    ID_ROWS,
    Group,
    Launch,
    Wave,
    WaveState,
    Worker,
)
from fastgcn.machine.registers import FIRST_STATE, INPUT_SCALARS, LANES, ROW_BYTES, RUN, SCALARS, Register
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import call_region, copier, smaller, zero_bytes
from fastgcn.native.references import address, viewer
from fastgcn.native.shuffle import draw, shuffled

# A wavefront runs this many cycles before others get a turn. It is a count, not a time, and both engines
# check it at the same branches, so a launch on one thread repeats exactly.
QUANTUM = 1 << 16

STATE_OFFSET = Wave.layout["state"].offset
_ZEROED, _ZEROED_END = Group.layout["served"].offset, Group.layout["position"].offset

copy_row, copy_scalars = copier(ROW_BYTES), copier(4 * SCALARS)
copy_inputs, copy_state = copier(4 * INPUT_SCALARS), copier(4 * (SCALARS - FIRST_STATE))
copy_fresh_wave = copier(FRESH_WAVE_BYTES)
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


@inlined
def fill_ids(launch: Launch, group: Group, width: int, height: int) -> int:
    """Gives a bit for each register of ids that is affine in all wavefronts."""
    if launch.group_size[1] * launch.group_size[2] == 1:
        width = group.waves * LANES  # the spare lanes count on, so that the ids stay affine
    item = x = y = z = 0
    while item < group.waves * LANES:
        first = item // LANES * ID_ROWS * LANES + item % LANES
        group.ids[first] = x | y << 10 | z << 20 if launch.packed_ids else x
        group.ids[first + LANES] = y
        group.ids[first + 2 * LANES] = z
        item, x = item + 1, x + 1
        if x == width:
            x, y = 0, y + 1
        if y == height:
            y, z = 0, z + 1
    affine, lane = (1 << launch.id_rows) - 1, 0
    while lane < group.waves * ID_ROWS * LANES:
        row = lane - lane % LANES
        first = group.ids[row]
        expected = first + lane % RUN * (group.ids[row + 1] - first)
        expected += group.ids[row + (lane & RUN)] + group.ids[row + (lane & 2 * RUN)] - 2 * first
        if group.ids[lane] != expected:
            affine &= ~(1 << row // LANES % ID_ROWS)
        lane += 1
    return affine


@inlined
def extent(launch: Launch, group: Group, axis: int) -> int:
    """The last group along an axis may be partial."""
    full = launch.group_size[axis]
    return smaller(full, launch.global_size[axis] - group.position[axis] * full)


@native
def place_group(launch: Launch, group: Group, index: int) -> None:
    if launch.seed:
        # Only groups that the device can hold together change places, so one can still wait for a lower.
        first = index - index % launch.max_resident
        count = smaller(launch.max_resident, launch.groups - first)
        index = first + shuffled(index - first, count, launch.seed + first)
        group.order = draw(launch)
    row, group.index = index // launch.group_count[0], index
    group.position[0] = index - row * launch.group_count[0]
    group.position[2] = row // launch.group_count[1]
    group.position[1] = row - group.position[2] * launch.group_count[1]
    width, height, depth = extent(launch, group, 0), extent(launch, group, 1), extent(launch, group, 2)
    shape = width | height << 16 | depth << 32
    if group.shape == shape:
        return
    group.items = width * height * depth
    group.waves = (group.items + LANES - 1) // LANES
    fresh = as_wave(address(group.fresh_wave))
    fresh.key, fresh.state, fresh.deadline = launch.entry_key, WaveState.READY, QUANTUM
    fresh.instructions = fresh.instructions_at_turn = fresh.cycles = number = 0
    fresh.affine_rows, fresh.pristine_rows = fill_ids(launch, group, width, height), -1
    while number < launch.group_waves:
        wave = wave_of(launch, group, number)
        forget_rows(wave)
        if not group.shape:
            wave.group = 0
            zero_bytes(address(wave) + launch.scratch_offset, launch.scratch_bytes)
        number += 1
    group.shape = shape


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


@native
def start_group(worker: Worker, launch: Launch, group: Group, index: int) -> None:
    """Its memory has often just held its neighbour, whose shape and registers may still serve."""
    x = group.position[0] + 1
    if group.shape and index == group.index + 1 and x + 1 < launch.group_count[0] and not launch.seed:
        group.index, group.position[0] = index, x
    else:
        place_group(launch, group, index)
    zero_bytes(address(group) + _ZEROED, _ZEROED_END - _ZEROED)
    if launch.lds_bytes:
        zero_bytes(address(group) + launch.lds_offset, launch.lds_bytes)
    group.live = waves = group.waves
    wave, first, number = wave_of(launch, group, 0), group.index * launch.group_waves, 0
    while number < waves:
        if not wave.pristine_rows & ALL_PRISTINE:
            reset_registers(launch, group, wave, number)
        copy_fresh_wave(address(wave), address(group.fresh_wave))
        scalars = wave.scalars
        scalars[launch.group_id_registers[0]] = group.position[0]
        if launch.groups > launch.group_count[0]:  # or else those of y and z stay zero
            scalars[launch.group_id_registers[1]] = group.position[1]
            scalars[launch.group_id_registers[2]] = group.position[2]
        scalars[Register.WAVE_IN_LAUNCH] = first + number
        wave, number = as_wave(address(wave) + launch.wave_bytes), number + 1
    if launch.announces_groups:
        call_region(
            worker.probe_routines[0], address(worker), 0, worker.probe_states[0], 0, address(group), 0, 0
        )
