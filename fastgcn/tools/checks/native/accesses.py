"""Follows a memory access lane by lane, just before it happens."""

from fastgcn.machine.layouts import Wave, Worker
from fastgcn.machine.memory import APERTURE_SHIFT, WINDOWS, Aperture, Space
from fastgcn.machine.registers import ROW_BYTES
from fastgcn.memory.lookup import mapping_at
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, lowest_bit, read32, smaller, write32, zero_bytes
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import (
    FROM_LDS,
    FROM_SCRATCH,
    FROM_SHARED,
    IDLES_ON_ZERO,
    IS_SCALAR,
    SIZE_SHIFT,
    TOUCH_SHIFT,
    Queue,
    Rule,
    Staged,
    Touch,
    Watch,
)
from fastgcn.tools.checks.native.definedness import exchange_shadow, fill_with_ones, report_undefined
from fastgcn.tools.checks.native.direct_loads import note_direct_load, require_arrived
from fastgcn.tools.checks.native.log import report
from fastgcn.tools.checks.native.races import check_races, check_shared, history_of, staged

_WORD = 0xFFFFFFFF
_SCRATCH_STEP = 4096


@native
def touch_scratch(
    worker: Worker, wave: Wave, watch: Watch, location: int, size: int, touch: int, lane: int
) -> None:
    """The shadow is set up as the stack grows, since most of a dynamic stack is never used."""
    here, limit, done = watch.wave, worker.launch.scratch_bytes, 0
    shadow = address(wave) + watch.scratch_shadow_offset
    while done < size:
        offset = (location & _WORD) + done
        piece = 4 if size - done >= 4 and (offset | done) & 3 == 0 else 1
        if location >> APERTURE_SHIFT == Aperture.PRIVATE:
            offset = (offset >> 2) * ROW_BYTES + 4 * lane + (offset & 3)
        if offset + piece > limit:
            return
        if offset + piece > here.scratch_ready:
            ready = smaller(offset + _SCRATCH_STEP, limit)
            fill_with_ones(shadow + here.scratch_ready, ready - here.scratch_ready)
            here.scratch_ready = ready
        exchange_shadow(watch, shadow + offset, piece, touch, lane, done, FROM_SCRATCH)
        done += piece


@inlined
def touch_lds_shadow(watch: Watch, location: int, size: int, touch: int, lane: int) -> None:
    piece, done = 4 if size >= 4 else 1, 0
    while done < size:
        exchange_shadow(
            watch, address(watch.group.undefined) + location + done, piece, touch, lane, done, FROM_LDS
        )
        done += piece


@inlined
def bytes_inside(worker: Worker, watch: Watch, space: int, location: int, size: int, lane: int) -> int:
    """Reports an access that its window drops, and gives how much of it is left."""
    allocated, limit = worker.window_size[space], read32(staged(watch, Staged.HIGH, lane, 0))
    end = smaller(allocated, limit)
    if location + size <= end:
        return size
    detail = end << 8 | (16 if limit < allocated else 0) | space
    report(watch, Rule.DROPPED_ACCESS, watch.at, -1, lane, location, detail)
    return larger(0, end - location) & ~3


@inlined
def touch_for_lane(watch: Watch, detail: int, lane: int) -> int:
    """Adding nothing is how some programs read a flag."""
    if detail & IDLES_ON_ZERO and not read32(staged(watch, Staged.DATA, lane, 0)):
        return Touch.POLL
    return detail >> TOUCH_SHIFT & 7


@native
def watch_access(
    worker: Worker, wave: Wave, watch: Watch, detail: int, base: int, mask: int, junk: int
) -> None:
    given_space, given_size, given_touch = detail & 7, detail >> SIZE_SHIFT & 0xFF, detail >> TOUCH_SHIFT & 7
    watch.now += 1
    watch.active, previous = mask, -1
    if given_touch < Touch.WRITE and watch.finds_undefined:
        zero_bytes(staged(watch, Staged.SHADOW, 0, 0), (smaller(given_size, 16) + 3 >> 2) * ROW_BYTES)
    if given_space == Space.LDS:
        watch.wave.touched_lds |= 3 if given_touch >= Touch.WRITE and mask else 1
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        space, size, location = given_space, given_size, base
        if space < WINDOWS:
            location = base + read32(staged(watch, Staged.LOW, lane, 0)) & _WORD
            size = bytes_inside(worker, watch, space, location, size, lane)
        elif not detail & IS_SCALAR:
            location += read32(staged(watch, Staged.HIGH, lane, 0)) << 32 | read32(
                staged(watch, Staged.LOW, lane, 0)
            )
        upper = location >> APERTURE_SHIFT
        if upper == Aperture.SCRATCH or upper == Aperture.PRIVATE:
            if watch.finds_undefined and not detail & IS_SCALAR:
                touch_scratch(worker, wave, watch, location, size, given_touch, lane)
            continue
        if upper == Aperture.LDS and space == Space.FLAT:
            space, location = Space.LDS, location & _WORD
            watch.wave.touched_lds |= 3 if given_touch >= Touch.WRITE else 1
        if space < WINDOWS:
            history, watch.to_host, end = (
                watch.windows[space],
                worker.window_address[space],
                worker.window_size[space],
            )
        else:
            space, mapping = Space.GLOBAL, mapping_at(worker, location)
            history, watch.to_host, end = history_of(watch, mapping), mapping.to_host, mapping.end
            if not end:
                return
        if (location + size > end or not size) and not detail & IS_SCALAR:
            continue  # it is dropped, or about to fault

        if space == Space.SHARED_REGISTERS:
            if watch.finds_undefined:
                exchange_shadow(watch, watch.shared_shadow + location, 4, given_touch, lane, 0, FROM_SHARED)
            if watch.finds_races:
                check_shared(watch, history, location, given_touch, lane)
            continue
        if space == Space.LDS and given_touch == Touch.WRITE and watch.wave.note.queue == Queue.VECTOR:
            note_direct_load(worker, watch, location)
        elif space == Space.LDS and watch.group.has_direct_loads and given_touch != Touch.WRITE:
            require_arrived(worker, watch, location, size)
        if watch.finds_undefined and space == Space.LDS:
            touch_lds_shadow(watch, location, size, given_touch, lane)
        elif watch.finds_undefined and given_touch >= Touch.WRITE:
            if junk >> lane & 1:
                report_undefined(watch, Rule.UNDEFINED_STORE, lane)
            write32(staged(watch, Staged.SHADOW, lane, 0), 0)
            write32(staged(watch, Staged.SHADOW, lane, 4), 0)
        if watch.finds_races and (location != previous or given_touch >= Touch.WRITE):
            check_races(watch, history, space, location, size, touch_for_lane(watch, detail, lane), lane)
        previous = location
