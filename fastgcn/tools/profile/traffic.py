"""The routine that counts the bank conflicts and cache lines of an access, just before it happens."""

from typing import Any

from llvmlite import ir

from fastgcn.machine.layouts import Wave, Worker
from fastgcn.machine.memory import ACTION_SHIFT, APERTURE_SHIFT, SIZE_SHIFT, WINDOWS, Action, Aperture, Space
from fastgcn.machine.registers import LANES, ROW_BYTES
from fastgcn.machine.structs import size_of
from fastgcn.memory.rows import lanes_in
from fastgcn.memory.slow_path import lane_address
from fastgcn.native.compiler import inlined, native
from fastgcn.native.llvm import I32, I64, call, shuffle
from fastgcn.native.primitives import larger, lowest_bit, primitive, smaller, zero_bytes
from fastgcn.native.references import address, viewer
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT
from fastgcn.tools.profile.layouts import (
    FIRST_ACCESS,
    LAST_ACCESS,
    LINE_SHIFT,
    LINE_SLOTS,
    PATTERN_SLOTS,
    TRAFFIC_SHIFT,
    WINDOW_DWORDS,
    Traffic,
    TrafficState,
)

_WORD = 0xFFFFFFFF
_LINE_BYTES = 1 << LINE_SHIFT
_TRAFFIC_BYTES = size_of(Traffic)
_ROW = ir.VectorType(I32, LANES)

as_traffic = viewer(Traffic)


@primitive
def ones(build: Any, mask: Any) -> Any:
    return call(build, "llvm.ctpop.i64", I64, mask)


def _distances(build: Any, row: Any) -> Any:
    """Of each lane's word from the first lane's."""
    words = build.load(build.inttoptr(row, _ROW.as_pointer()), align=4)
    return build.sub(words, shuffle(build, words, words, [0] * LANES))


def _is_zero(build: Any, words: Any) -> Any:
    return build.icmp_unsigned("==", call(build, f"llvm.vector.reduce.or.v{LANES}i32", I32, words), I32(0))


@primitive
def all_equal(build: Any, row: Any) -> Any:
    return _is_zero(build, _distances(build, row))


@primitive
def repeats(build: Any, row: Any, known: Any) -> Any:
    """Whether the row has the known distances, which it then replaces."""
    distances, place = _distances(build, row), build.inttoptr(known, _ROW.as_pointer())
    before = build.load(place, align=4)
    build.store(distances, place, align=4)
    return _is_zero(build, build.xor(distances, before))


@inlined
def busiest_bank(
    worker: Worker, state: TrafficState, banks: int, size: int, base: int, mask: int, shares: int
) -> int:
    """The cycles that one phase takes. With `shares`, lanes that name the same dword are served together."""
    state.bank_epoch += 1
    epoch, last_bank, cycles = state.bank_epoch, banks - 1, 0
    zero_bytes(address(state.depth), 4 * banks)
    while mask:
        location = base + worker.low[lowest_bit(mask)] & _WORD
        mask &= mask - 1
        dword = location >> 2
        while dword << 2 < location + size:
            if not shares or state.seen[dword & WINDOW_DWORDS - 1] != epoch:
                state.seen[dword & WINDOW_DWORDS - 1] = epoch
                state.depth[dword & last_bank] += 1
                cycles = larger(cycles, state.depth[dword & last_bank])
            dword += 1
    return cycles


@inlined
def count_banks(
    worker: Worker, state: TrafficState, traffic: Traffic, code: int, base: int, mask: int
) -> None:
    size, action = code >> SIZE_SHIFT & 0xFF, code >> ACTION_SHIFT & 0xFF
    shares = 1 if action != Action.ATOMIC else 0
    is_wide = 1 if state.has_wide_reads and action == Action.LOAD and size & 7 == 0 else 0
    banks = state.banks << is_wide
    width = banks >> (2 if size > 8 else 1 if size == 8 else 0)
    first = 0
    while first < LANES:
        phase = (1 << width) - 1 << first
        if state.crosses_reads and size == 16 and action == Action.LOAD:
            half, quad = first & 32, (first & 31) >> 1 + is_wide
            phase = 15 << half + quad | 15 << half + 16 + (quad ^ 4)
            if is_wide:
                phase |= 15 << half + (quad ^ 12) | 15 << half + 16 + (quad ^ 8)
        if mask & phase:
            cycles = busiest_bank(worker, state, banks, size, base, mask & phase, shares)
            traffic.lds_cycles += cycles
            traffic.lds_conflicts += cycles - 1
        first += width


@native
def count_line(state: TrafficState, number: int, touched: int) -> None:
    slot = number * HASH_FACTOR >> HASH_SHIFT & LINE_SLOTS - 1
    while state.lines[slot].epoch == state.line_epoch and state.lines[slot].number != number:
        slot = slot + 1 & LINE_SLOTS - 1
    line = state.lines[slot]
    if line.epoch != state.line_epoch:
        line.epoch, line.number, line.bytes = state.line_epoch, number, 0
        state.instruction_lines += 1
    state.instruction_bytes += ones(touched & ~line.bytes)
    line.bytes |= touched


@inlined
def count_lines(
    worker: Worker, state: TrafficState, traffic: Traffic, code: int, base: int, mask: int
) -> None:
    space, size = code & 0xFF, code >> SIZE_SHIFT & 0xFF
    lines, taken = state.instruction_lines, state.instruction_bytes
    number = touched = 0  # neighbours mostly share a line, so it is looked up once for them all
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        location = lane_address(worker, space, base, lane)
        end = location + size
        while location < end:
            start, room = location, _LINE_BYTES - (location & _LINE_BYTES - 1)
            if location >> APERTURE_SHIFT == Aperture.PRIVATE:
                start = (location >> 2) * ROW_BYTES + 4 * lane + (location & 3)
                room = 4 - (location & 3)
            if touched and start >> LINE_SHIFT != number:
                count_line(state, number, touched)
                touched = 0
            length = smaller(room, end - location)
            number = start >> LINE_SHIFT
            touched |= (1 << length) - 1 << (start & _LINE_BYTES - 1)
            location += length
    if touched:
        count_line(state, number, touched)
    traffic.lines += state.instruction_lines - lines
    traffic.bytes += state.instruction_bytes - taken
    traffic.fewest_lines += (-taken >> LINE_SHIFT) - (-state.instruction_bytes >> LINE_SHIFT)


@native
def measure(worker: Worker, state: TrafficState, traffic: Traffic, code: int, base: int, mask: int) -> None:
    space = code & 0xFF
    banked = (
        mask if space < WINDOWS else mask & lanes_in(worker, base, Aperture.LDS) if space == Space.FLAT else 0
    )
    if banked:
        count_banks(worker, state, traffic, code, base, banked)
    if mask != banked:
        count_lines(worker, state, traffic, code, base, mask & ~banked)


@inlined
def known_traffic(
    worker: Worker, state: TrafficState, code: int, base: int, mask: int, alignment: int
) -> Traffic:
    low = worker.low
    key = (code + mask + (alignment << 40) + (low[1] - low[0] << 20) + low[LANES - 1] - low[0]) * HASH_FACTOR
    pattern = state.patterns[key >> 56 & PATTERN_SLOTS - 1]
    is_known = repeats(address(low), address(pattern.distances))
    if not is_known or pattern.code != code or pattern.mask != mask or pattern.alignment != alignment:
        pattern.code, pattern.mask, pattern.alignment = code, mask, alignment
        zero_bytes(address(pattern.traffic), _TRAFFIC_BYTES)
        measure(worker, state, pattern.traffic[0], code, base, mask)
    return pattern.traffic[0]


@native
def count_traffic(
    worker: Worker, wave: Wave, state: TrafficState, code: int, base: int, mask: int, detail: int
) -> None:
    """An instruction may make several accesses, a dword each, and they share its cache lines."""
    space = code & 0xFF
    traffic = as_traffic(address(state.counters) + 8 * (detail >> TRAFFIC_SHIFT))
    if detail & FIRST_ACCESS or state.instruction_lines > LINE_SLOTS // 2:
        state.line_epoch += 1
        state.instruction_lines = state.instruction_bytes = 0
    first = lane_address(worker, space, base, 0)
    if space < WINDOWS:
        known = known_traffic(worker, state, code, base, mask, first & 3)
    elif (
        detail & FIRST_ACCESS
        and detail & LAST_ACCESS
        and first >> APERTURE_SHIFT < Aperture.LDS
        and all_equal(address(worker.high))
    ):
        known = known_traffic(worker, state, code, base, mask, first & _LINE_BYTES - 1)
    else:
        measure(worker, state, traffic, code, base, mask)
        return
    traffic.lds_cycles += known.lds_cycles
    traffic.lds_conflicts += known.lds_conflicts
    traffic.lines += known.lines
    traffic.fewest_lines += known.fewest_lines
    traffic.bytes += known.bytes
