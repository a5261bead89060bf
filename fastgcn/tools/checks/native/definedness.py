"""Moves shadows to and from LDS and scratch, and remembers where undefined values came from.

A shadow has a one for each undefined bit. `checks/shadows.py` computes those of registers.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from fastgcn.machine.layouts import Wave
from fastgcn.machine.registers import LANES, ROW_BYTES, VECTOR, Register
from fastgcn.native.compiler import inlined, native
from fastgcn.native.llvm import I8, I32, I64, constant
from fastgcn.native.primitives import lowest_bit, primitive, read8, read32, read64, write8, write32
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import (
    ADDRESS_BITS,
    CODE_MASK,
    FROM_REGISTER,
    Note,
    Staged,
    Touch,
    Trait,
    Watch,
)
from fastgcn.tools.checks.native.log import is_new, tally
from fastgcn.tools.checks.native.races import staged


@primitive
def nonzero_lanes(build: Any, row: Any) -> Any:
    kind = ir.VectorType(I32, LANES)
    words = build.load(build.inttoptr(row, kind.as_pointer()), align=4)
    return build.bitcast(build.icmp_unsigned("!=", words, constant(kind, 0)), I64)


@primitive
def fill_with_ones(build: Any, start: Any, size: Any) -> None:
    cgutils.memset(build, build.inttoptr(start, I8.as_pointer()), size, I8(-1))


@inlined
def blame_if_undefined(watch: Watch, wave: Wave, register: int, lanes: int) -> None:
    here = watch.wave
    if register >= VECTOR:
        undefined = (
            nonzero_lanes(address(wave.vectors) + (register - VECTOR + watch.rows) * ROW_BYTES) & lanes
        )
    else:
        undefined = here.undefined[register]
    if undefined:
        state = here.registers[register]
        if not state.origin:
            state.origin = FROM_REGISTER + register << ADDRESS_BITS | watch.at
        here.blame = state.origin


@native
def pass_blame(watch: Watch) -> None:
    note = watch.wave.note
    position = note.reads
    while position < note.reads + note.writes:
        watch.wave.registers[note.registers[position]].origin = watch.wave.blame
        position += 1


@inlined
def active_lanes(wave: Wave) -> int:
    return read64(address(wave.scalars) + 4 * Register.EXEC)


@inlined
def find_blame(watch: Watch, wave: Wave, note: Note) -> None:
    """Inactive lanes come last, if they are read at all."""
    end = note.reads * (2 if note.traits & Trait.READS_ALL_LANES else 1)
    watch.wave.blame = position = 0
    while position < end and not watch.wave.blame:
        if position < note.reads:
            blame_if_undefined(watch, wave, note.registers[position], active_lanes(wave))
        else:
            blame_if_undefined(watch, wave, note.registers[position - note.reads], -1)
        position += 1
    if not watch.wave.blame and note.traits & Trait.SEES_EARLIER_LOADS:
        watch.wave.blame = watch.wave.load_blame
    if watch.wave.blame:
        pass_blame(watch)


@native
def report_undefined(watch: Watch, rule: int, lane: int) -> None:
    """One finding for each origin, however many instructions its value reaches."""
    blame = watch.wave.blame if watch.wave.blame else watch.at
    record = tally(watch, rule, blame)
    if is_new(record):
        record.other_at, record.subject, record.lane = blame & CODE_MASK, blame >> ADDRESS_BITS, lane


@inlined
def report_lanes(watch: Watch, rule: int, lanes: int) -> None:
    if lanes:
        report_undefined(watch, rule, -1 if lanes == -1 else lowest_bit(lanes))


@inlined
def exchange_shadow(
    watch: Watch, shadow: int, size: int, touch: int, lane: int, byte: int, source: int
) -> None:
    """For a dword or a single byte of a lane's access, from `byte` on. `source` names the memory."""
    operand = staged(watch, Staged.SHADOW, lane, byte)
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
    if old and touch != Touch.WRITE and watch.wave.blame != source << ADDRESS_BITS | watch.at:
        watch.wave.blame = watch.wave.load_blame = source << ADDRESS_BITS | watch.at
        pass_blame(watch)
