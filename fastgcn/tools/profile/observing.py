"""The routines behind OBSERVE. They are compiled apart from the library, when first needed.

Each sees an access's addresses staged in the worker, before the access happens.
"""

from typing import Any

from llvmlite import ir

from fastgcn.machine.layouts import Worker
from fastgcn.machine.memory import (
    ACTION_SHIFT,
    APERTURE_SHIFT,
    ATOMIC_SHIFT,
    SIZE_SHIFT,
    WINDOWS,
    Action,
    Aperture,
    Atomic,
    Space,
)
from fastgcn.machine.notebook import (
    FIRST_ACCESS,
    LAST_ACCESS,
    LINE_SHIFT,
    LINE_SLOTS,
    MAX_BANKS,
    PATTERN_SLOTS,
    TRAFFIC_SHIFT,
    WINDOW_DWORDS,
    Notebook,
    Stamp,
    Traffic,
)
from fastgcn.machine.registers import LANES, ROW_BYTES, Register
from fastgcn.machine.structs import size_of
from fastgcn.memory.slow_path import in_buffer, lane_address
from fastgcn.native.compiler import compile_object, inlined, native
from fastgcn.native.host import host_target
from fastgcn.native.llvm import I32, I64, call, shuffle
from fastgcn.native.primitives import larger, lowest_bit, primitive, smaller, zero_bytes
from fastgcn.native.references import Elements, address, viewer
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT
from fastgcn.scheduler.native.groups import wave_of

_WORD = 0xFFFFFFFF
_LINE_BYTES = 1 << LINE_SHIFT
_TRAFFIC_BYTES = size_of(Traffic)
_ROW = ir.VectorType(I32, LANES)

as_traffic = viewer(Traffic)
as_stamps = viewer(Elements(Stamp))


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
def busiest_bank(worker: Worker, size: int, base: int, mask: int, shares: int) -> int:
    """The cycles that one phase takes. With `shares`, lanes that name the same dword are served together."""
    book = worker.notebook
    book.bank_epoch += 1
    epoch, last_bank, cycles = book.bank_epoch, book.banks - 1, 0
    zero_bytes(address(book.depth), 4 * MAX_BANKS)
    while mask:
        location = base + worker.low[lowest_bit(mask)] & _WORD
        mask &= mask - 1
        dword = location >> 2
        while dword << 2 < location + size:
            if not shares or book.seen[dword & WINDOW_DWORDS - 1] != epoch:
                book.seen[dword & WINDOW_DWORDS - 1] = epoch
                book.depth[dword & last_bank] += 1
                cycles = larger(cycles, book.depth[dword & last_bank])
            dword += 1
    return cycles


@inlined
def count_banks(worker: Worker, traffic: Traffic, code: int, base: int, mask: int) -> None:
    book, size, action = worker.notebook, code >> SIZE_SHIFT & 0xFF, code >> ACTION_SHIFT & 0xFF
    shares = 1 if action != Action.ATOMIC or code >> ATOMIC_SHIFT == Atomic.STORE else 0
    width = book.banks >> (2 if size > 8 else 1 if size == 8 else 0)
    first = 0
    while first < LANES:
        phase = (1 << width) - 1 << first
        if book.crosses_reads and size == 16 and action == Action.LOAD:
            half, quad = first & 32, first >> 1 & 12
            phase = 15 << half + quad | 15 << half + 16 + (quad ^ 4)
        if mask & phase:
            traffic.bank_phases += 1
            traffic.bank_cycles += busiest_bank(worker, size, base, mask & phase, shares)
        first += width


@native
def touch_line(book: Notebook, number: int, touched: int) -> None:
    slot = number * HASH_FACTOR >> HASH_SHIFT & LINE_SLOTS - 1
    while book.lines[slot].epoch == book.line_epoch and book.lines[slot].number != number:
        slot = slot + 1 & LINE_SLOTS - 1
    line = book.lines[slot]
    if line.epoch != book.line_epoch:
        line.epoch, line.number, line.bytes = book.line_epoch, number, 0
        book.instruction_lines += 1
    book.instruction_bytes += ones(touched & ~line.bytes)
    line.bytes |= touched


@inlined
def count_lines(worker: Worker, traffic: Traffic, code: int, base: int, mask: int) -> None:
    book, space, size = worker.notebook, code & 0xFF, code >> SIZE_SHIFT & 0xFF
    lines, taken = book.instruction_lines, book.instruction_bytes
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
                touch_line(book, number, touched)
                touched = 0
            length = smaller(room, end - location)
            number = start >> LINE_SHIFT
            touched |= (1 << length) - 1 << (start & _LINE_BYTES - 1)
            location += length
    if touched:
        touch_line(book, number, touched)
    traffic.lines += book.instruction_lines - lines
    traffic.bytes += book.instruction_bytes - taken
    traffic.fewest_lines += (-taken >> LINE_SHIFT) - (-book.instruction_bytes >> LINE_SHIFT)


@inlined
def lanes_in_lds(worker: Worker, base: int, mask: int) -> int:
    found = 0
    while mask:
        if lane_address(worker, Space.FLAT, base, lowest_bit(mask)) >> APERTURE_SHIFT == Aperture.LDS:
            found |= mask & -mask
        mask &= mask - 1
    return found


@native
def measure(worker: Worker, traffic: Traffic, code: int, base: int, mask: int) -> None:
    space = code & 0xFF
    banked = mask if space < WINDOWS else lanes_in_lds(worker, base, mask) if space == Space.FLAT else 0
    if banked:
        count_banks(worker, traffic, code, base, banked)
    if mask != banked:
        count_lines(worker, traffic, code, base, mask & ~banked)


@inlined
def known_traffic(worker: Worker, code: int, base: int, mask: int, alignment: int) -> Traffic:
    low = worker.low
    key = (code + mask + (alignment << 40) + (low[1] - low[0] << 20) + low[LANES - 1] - low[0]) * HASH_FACTOR
    pattern = worker.notebook.patterns[key >> 56 & PATTERN_SLOTS - 1]
    is_known = repeats(address(low), address(pattern.distances))
    if not is_known or pattern.code != code or pattern.mask != mask or pattern.alignment != alignment:
        pattern.code, pattern.mask, pattern.alignment = code, mask, alignment
        zero_bytes(address(pattern.traffic), _TRAFFIC_BYTES)
        measure(worker, pattern.traffic[0], code, base, mask)
    return pattern.traffic[0]


@native
def count_traffic(worker: Worker, code: int, detail: int, base: int, mask: int) -> int:
    """An instruction may make several accesses, a dword each, and they share its cache lines."""
    book, space = worker.notebook, code & 0xFF
    traffic = as_traffic(address(book.counters) + 8 * (detail >> TRAFFIC_SHIFT))
    if detail & FIRST_ACCESS or book.instruction_lines > LINE_SLOTS // 2:
        book.line_epoch += 1
        book.instruction_lines = book.instruction_bytes = 0
    first = lane_address(worker, space, base, 0)
    if space < WINDOWS:
        known = known_traffic(worker, code, base, mask, first & 3)
    elif (
        detail & FIRST_ACCESS
        and detail & LAST_ACCESS
        and first >> APERTURE_SHIFT < Aperture.LDS
        and all_equal(address(worker.high))
    ):
        known = known_traffic(worker, code, base, mask, first & _LINE_BYTES - 1)
    else:
        measure(worker, traffic, code, base, mask)
        return 0
    traffic.bank_cycles += known.bank_cycles
    traffic.bank_phases += known.bank_phases
    traffic.lines += known.lines
    traffic.fewest_lines += known.fewest_lines
    traffic.bytes += known.bytes
    return 0


@native
def stamp_stores(worker: Worker, code: int, instruction: int, base: int, mask: int) -> int:
    book, space, size = worker.notebook, code & 0xFF, code >> SIZE_SHIFT & 0xFF
    wave = wave_of(worker.launch, worker.group, worker.group.cursor).scalars[Register.WAVE_IN_LAUNCH]
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        pointer = lane_address(worker, space, base, lane)
        if space != Space.GDS:
            pointer = in_buffer(worker, pointer, size, 1)
        elif pointer + size > worker.high[lane]:
            continue
        index = 0
        while pointer >= 0 and index < book.watched_count:
            array = book.watched[index]
            index += 1
            if pointer < array.end and pointer + size > array.start:
                element = larger(pointer - array.start, 0) // array.element_bytes
                while array.start + element * array.element_bytes < smaller(pointer + size, array.end):
                    stamp = as_stamps(array.stamps)[element]
                    stamp.place, stamp.lane = book.launch << 32 | instruction, wave * LANES + lane
                    element += 1
    return 0


def compile_routines() -> bytes:
    return compile_object([count_traffic, stamp_stores], host_target(), thorough=True)
