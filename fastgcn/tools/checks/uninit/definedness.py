"""Moves the shadows that compiled code does not: those of scratch, the shared registers and flat accesses.

A shadow has a one for each undefined bit. `shadows.py` computes those of registers.
"""

from typing import Any

from numba.core import cgutils

from fastgcn.machine.layouts import Wave, Worker
from fastgcn.machine.memory import APERTURE_SHIFT, WINDOWS, Aperture, Space
from fastgcn.machine.registers import LANES, ROW_BYTES
from fastgcn.machine.structs import size_of
from fastgcn.memory.rows import copy_lanes, lanes_in, lanes_in_line
from fastgcn.memory.slow_path import lane_address
from fastgcn.native.compiler import inlined, native
from fastgcn.native.llvm import I8
from fastgcn.native.primitives import (
    lowest_bit,
    primitive,
    read8,
    read32,
    smaller,
    write8,
    write32,
    zero_bytes,
)
from fastgcn.native.references import address, viewer
from fastgcn.tools.checks.bounds import bytes_inside
from fastgcn.tools.checks.layouts import SIZE_SHIFT, TOUCH_SHIFT, CheckState, Fill, Touch
from fastgcn.tools.checks.log import is_new, tally

_SCRATCH_STEP = 4096
_FILL_BYTES = size_of(Fill)
as_fill = viewer(Fill)


@primitive
def fill_with_ones(build: Any, start: Any, size: Any) -> None:
    cgutils.memset(build, build.inttoptr(start, I8.as_pointer()), size, I8(-1))


@inlined
def undefine_registers(state: CheckState, wave: Wave) -> None:
    place = state.fills
    while place < state.end_of_fills:
        fill, word = as_fill(place), 0
        while word < fill.words:
            write32(address(wave) + fill.offset + 4 * word, fill.value)
            word += 1
        place += _FILL_BYTES


@native
def report_undefined(state: CheckState, rule: int, lanes: int, origin: int) -> None:
    """One finding for each origin, however many instructions its value reaches."""
    record = tally(state, rule, origin)
    if is_new(record):
        record.other_at, record.lane = state.at, -1 if lanes == -1 else lowest_bit(lanes)


@inlined
def exchange_shadow(worker: Worker, shadow: int, size: int, touch: int, lane: int, byte: int) -> None:
    """For a dword or a single byte of a lane's access, from `byte` on."""
    operand = address(worker.data) + (byte >> 2) * ROW_BYTES + 4 * lane + (byte & 3)
    old = read32(shadow) if size == 4 else read8(shadow)
    new = read32(operand) if size == 4 else read8(operand)
    if touch > Touch.WRITE and touch != Touch.SWAP:
        new |= old
    if size == 4:
        write32(operand, old)
        write32(shadow, new if touch >= Touch.WRITE else old)
    else:
        write8(operand, old)
        write8(shadow, new if touch >= Touch.WRITE else old)


@inlined
def scratch_shadow(worker: Worker, wave: Wave, state: CheckState, offset: int, size: int) -> int:
    """0 past the end. It is set up as the stack grows, since most of a dynamic stack is never used."""
    here, limit, shadow = state.wave, worker.launch.scratch_bytes, address(wave) + state.scratch_shadow_offset
    if offset + size > limit:
        return 0
    if offset + size > here.scratch_ready:
        ready = smaller(offset + _SCRATCH_STEP, limit)
        fill_with_ones(shadow + here.scratch_ready, ready - here.scratch_ready)
        here.scratch_ready = ready
    return shadow + offset


@native
def touch_scratch(
    worker: Worker, wave: Wave, state: CheckState, location: int, size: int, touch: int, lane: int
) -> None:
    done = 0
    while done < size:
        offset = (location & 0xFFFFFFFF) + done
        piece = 4 if size - done >= 4 and (offset | done) & 3 == 0 else 1
        if location >> APERTURE_SHIFT == Aperture.PRIVATE:
            offset = (offset >> 2) * ROW_BYTES + 4 * lane + (offset & 3)
        shadow = scratch_shadow(worker, wave, state, offset, piece)
        if shadow:
            exchange_shadow(worker, shadow, piece, touch, lane, done)
        done += piece


@inlined
def moves_a_row(worker: Worker, wave: Wave, state: CheckState, touch: int, base: int, mask: int) -> int:
    """Takes a dword for each lane at once, if they are all at the same place in their scratch."""
    lane = lowest_bit(mask)
    start, first_low = lane_address(worker, Space.GLOBAL, base, lane) - 4 * lane, worker.low[lane] - 4 * lane
    if start >> APERTURE_SHIFT != Aperture.SCRATCH or mask & ~lanes_in_line(
        address(worker.low), first_low, 4
    ):
        return 0
    shadow, data = scratch_shadow(worker, wave, state, start & 0xFFFFFFFF, ROW_BYTES), address(worker.data)
    if shadow and touch == Touch.WRITE:
        copy_lanes(shadow, data, mask)
    elif shadow:
        copy_lanes(data, shadow, mask)
    return shadow


@inlined
def touch_window(worker: Worker, shadow: int, size: int, touch: int, lane: int) -> None:
    piece, done = 4 if size >= 4 else 1, 0
    while done < size:
        exchange_shadow(worker, shadow + done, piece, touch, lane, done)
        done += piece


@native
def move_shadows(worker: Worker, wave: Wave, state: CheckState, detail: int, base: int, mask: int) -> None:
    """Those that are stored come in the worker's data, and those that are loaded go back there."""
    space, size, touch = detail & 7, detail >> SIZE_SHIFT & 0xFF, detail >> TOUCH_SHIFT & 7
    shadowed, lds_shadow = mask, worker.window_address[Space.LDS_SHADOW]
    if space >= WINDOWS:
        shadowed = lanes_in(worker, base, Aperture.SCRATCH)
        if space == Space.FLAT:
            shadowed |= lanes_in(worker, base, Aperture.PRIVATE) | lanes_in(worker, base, Aperture.LDS)
    if touch < Touch.WRITE or not mask & shadowed:
        zero_bytes(address(worker.data), (size + 3 >> 2) * ROW_BYTES)
    if not mask & shadowed:
        return
    is_plain_dword = space == Space.GLOBAL and size == 4 and touch <= Touch.WRITE and not mask & ~shadowed
    if is_plain_dword and moves_a_row(worker, wave, state, touch, base, mask):
        return
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        location = lane_address(worker, space, base, lane)
        if space < WINDOWS:
            start = lds_shadow if space == Space.LDS else state.shared_shadow
            touch_window(worker, start + location, bytes_inside(worker, space, location, size), touch, lane)
        elif not shadowed >> lane & 1:
            worker.data[lane] = worker.data[LANES + lane] = 0  # what an atomic gives is defined
        elif location >> APERTURE_SHIFT != Aperture.LDS:
            touch_scratch(worker, wave, state, location, size, touch, lane)
        elif (location & 0xFFFFFFFF) + size <= worker.window_size[Space.LDS]:
            touch_window(worker, lds_shadow + (location & 0xFFFFFFFF), size, touch, lane)
