"""Moves shadows to and from LDS and scratch, and remembers where undefined values came from.

A shadow has a one for each undefined bit. `shadows.py` computes those of registers.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from fastgcn.machine.layouts import Wave, Worker
from fastgcn.machine.memory import APERTURE_SHIFT, Aperture
from fastgcn.machine.registers import LANES, ROW_BYTES, SCALARS, VECTOR, Register
from fastgcn.native.compiler import inlined, native
from fastgcn.native.llvm import I8, I32, I64, constant
from fastgcn.native.primitives import (
    copy_bytes,
    lowest_bit,
    primitive,
    read8,
    read32,
    read64,
    smaller,
    write8,
    write32,
    zero_bytes,
)
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import (
    ADDRESS_BITS,
    CODE_MASK,
    CheckState,
    Footprint,
    Source,
    Touch,
    Trait,
)
from fastgcn.tools.checks.log import is_new, tally
from fastgcn.tools.checks.race.history import lane_byte

_SCRATCH_STEP = 4096


@primitive
def nonzero_lanes(build: Any, row: Any) -> Any:
    kind = ir.VectorType(I32, LANES)
    words = build.load(build.inttoptr(row, kind.as_pointer()), align=4)
    return build.bitcast(build.icmp_unsigned("!=", words, constant(kind, 0)), I64)


@primitive
def fill_with_ones(build: Any, start: Any, size: Any) -> None:
    cgutils.memset(build, build.inttoptr(start, I8.as_pointer()), size, I8(-1))


@inlined
def undefine_registers(state: CheckState, wave: Wave, id_rows: int) -> None:
    """All but those that a wavefront starts with."""
    copy_bytes(address(state.wave.undefined), address(state.undefined), 4 * SCALARS)
    shadows, id_bytes = address(wave.vectors) + state.rows * ROW_BYTES, id_rows * ROW_BYTES
    zero_bytes(shadows, id_bytes)
    fill_with_ones(shadows + id_bytes, state.rows * ROW_BYTES - id_bytes)


@inlined
def blame_if_undefined(state: CheckState, wave: Wave, register: int, lanes: int) -> None:
    here = state.wave
    if register >= VECTOR:
        undefined = (
            nonzero_lanes(address(wave.vectors) + (register - VECTOR + state.rows) * ROW_BYTES) & lanes
        )
    else:
        undefined = here.undefined[register]
    if undefined:
        entry = here.registers[register]
        if not entry.origin:
            entry.origin = Source.REGISTER + register << ADDRESS_BITS | state.at
        here.blame = entry.origin


@native
def pass_blame(state: CheckState) -> None:
    footprint = state.wave.footprint
    position = footprint.reads
    while position < footprint.reads + footprint.writes:
        state.wave.registers[footprint.registers[position]].origin = state.wave.blame
        position += 1


@inlined
def active_lanes(wave: Wave) -> int:
    return read64(address(wave.scalars) + 4 * Register.EXEC)


@inlined
def find_blame(state: CheckState, wave: Wave, footprint: Footprint) -> None:
    """Inactive lanes come last, if they are read at all."""
    end = footprint.reads * (2 if footprint.traits & Trait.READS_ALL_LANES else 1)
    state.wave.blame = position = 0
    while position < end and not state.wave.blame:
        if position < footprint.reads:
            blame_if_undefined(state, wave, footprint.registers[position], active_lanes(wave))
        else:
            blame_if_undefined(state, wave, footprint.registers[position - footprint.reads], -1)
        position += 1
    if not state.wave.blame and footprint.traits & Trait.SEES_EARLIER_LOADS:
        state.wave.blame = state.wave.load_blame
    if state.wave.blame:
        pass_blame(state)


@inlined
def blame_indexed(state: CheckState, wave: Wave, register: int, writes: int) -> None:
    if writes and state.wave.blame:
        state.wave.registers[register].origin = state.wave.blame
    elif not writes and state.finds_undefined and not state.wave.blame:
        blame_if_undefined(state, wave, register, active_lanes(wave))
        if state.wave.blame:
            pass_blame(state)


@native
def report_undefined(state: CheckState, rule: int, lane: int) -> None:
    """One finding for each origin, however many instructions its value reaches."""
    blame = state.wave.blame if state.wave.blame else state.at
    record = tally(state, rule, blame)
    if is_new(record):
        record.other_at, record.subject, record.lane = blame & CODE_MASK, blame >> ADDRESS_BITS, lane


@inlined
def report_lanes(state: CheckState, rule: int, lanes: int) -> None:
    if lanes:
        report_undefined(state, rule, -1 if lanes == -1 else lowest_bit(lanes))


@inlined
def exchange_shadow(
    state: CheckState, shadow: int, size: int, touch: int, lane: int, byte: int, source: int
) -> None:
    """For a dword or a single byte of a lane's access, from `byte` on. `source` names the memory."""
    operand = lane_byte(state.shadows, lane, byte)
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
    if old and touch != Touch.WRITE and state.wave.blame != source << ADDRESS_BITS | state.at:
        state.wave.blame = state.wave.load_blame = source << ADDRESS_BITS | state.at
        pass_blame(state)


@native
def touch_scratch(
    worker: Worker, wave: Wave, state: CheckState, location: int, size: int, touch: int, lane: int
) -> None:
    """The shadow is set up as the stack grows, since most of a dynamic stack is never used."""
    here, limit, done = state.wave, worker.launch.scratch_bytes, 0
    shadow = address(wave) + state.scratch_shadow_offset
    while done < size:
        offset = (location & 0xFFFFFFFF) + done
        piece = 4 if size - done >= 4 and (offset | done) & 3 == 0 else 1
        if location >> APERTURE_SHIFT == Aperture.PRIVATE:
            offset = (offset >> 2) * ROW_BYTES + 4 * lane + (offset & 3)
        if offset + piece > limit:
            return
        if offset + piece > here.scratch_ready:
            ready = smaller(offset + _SCRATCH_STEP, limit)
            fill_with_ones(shadow + here.scratch_ready, ready - here.scratch_ready)
            here.scratch_ready = ready
        exchange_shadow(state, shadow + offset, piece, touch, lane, done, Source.SCRATCH)
        done += piece


@inlined
def touch_lds_shadow(state: CheckState, location: int, size: int, touch: int, lane: int) -> None:
    piece, done = 4 if size >= 4 else 1, 0
    while done < size:
        exchange_shadow(
            state, address(state.group.undefined) + location + done, piece, touch, lane, done, Source.LDS
        )
        done += piece
