"""Finds the cells of a stretch of memory, and takes an access through them.

A cell for each dword is four times the memory. While a line is touched only as a whole, one serves.
"""

from fastgcn.machine.layouts import Mapping
from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read_shared, smaller, write_shared
from fastgcn.native.references import Elements, address, viewer
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT
from fastgcn.tools.checks.layouts import CheckState
from fastgcn.tools.checks.race.cells import plan_change
from fastgcn.tools.checks.race.doubts import mix_sites
from fastgcn.tools.checks.race.locks import lock_word, unlock_word
from fastgcn.tools.checks.race.spills import as_seen, drop_list, hold_list, is_spill, seen_spill
from fastgcn.tools.checks.race.stamps import site_of
from fastgcn.tools.checks.race.stored_values import compares_alike
from fastgcn.tools.checks.race_layouts import (
    BYTES,
    CELL_BYTES,
    FOREIGN,
    LINE_BYTES,
    LINE_CELLS,
    LINE_HISTORY_BYTES,
    LINE_SHIFT,
    LOCKED,
    SPLIT,
    WRITES,
    Cell,
    GroupOrder,
    History,
    RaceState,
)

_END, _SECOND = History.layout["end"].offset, Cell.layout["second"].offset
as_histories, as_cell = viewer(Elements(History)), viewer(Cell)


@inlined
def lines_in(size: int) -> int:
    return size + LINE_BYTES - 1 >> LINE_SHIFT


@native
def add_history(race: RaceState, start: int, end: int, slot: int) -> History:
    launch, histories, lines = race.launch, as_histories(race.histories), lines_in(end - start)
    lock_word(race, address(launch))
    while histories[slot].end and (histories[slot].start != start or histories[slot].end != end):
        slot = slot + 1 & race.history_mask
    history, room = histories[slot], launch.history_room + lines * LINE_HISTORY_BYTES
    if not history.end and (launch.free_histories <= 0 or room > launch.history_end):
        launch.free_histories, history = -1, race.no_history[0]
    elif not history.end:
        history.start, history.heads = start, launch.history_room
        launch.history_room = room
        launch.free_histories -= 1
        write_shared(address(history) + _END, end)
    unlock_word(address(launch))
    return history


@inlined
def history_of(race: RaceState, mapping: Mapping) -> History:
    """Of an allocation's writable part. It is made when it is first asked for."""
    start, end = mapping.write_start & ~3, mapping.write_end
    if mapping.write_start == end:
        return race.no_history[0]
    histories, slot = (
        as_histories(race.histories),
        (start >> 2) * HASH_FACTOR >> HASH_SHIFT & race.history_mask,
    )
    while read_shared(address(histories[slot]) + _END):
        if histories[slot].start == start and histories[slot].end == end:
            return histories[slot]
        slot = slot + 1 & race.history_mask
    return add_history(race, start, end, slot)


@inlined
def lds_history(race: RaceState, group: GroupOrder) -> History:
    lds = race.windows[Space.LDS]
    lds.heads = address(group) + race.lds_offset
    return lds


@inlined
def head_of(history: History, offset: int) -> Cell:
    return as_cell(history.heads + (offset >> LINE_SHIFT) * CELL_BYTES)


@inlined
def cell_of(history: History, offset: int) -> Cell:
    """In a line that is split."""
    if offset & LINE_BYTES - 4:
        rest = history.heads + lines_in(history.end - history.start) * CELL_BYTES
        return as_cell(rest + ((offset >> 2) - (offset >> LINE_SHIFT) - 1) * CELL_BYTES)
    return head_of(history, offset)


@inlined
def lock_of(history: History, offset: int) -> int:
    return address(head_of(history, offset)) + _SECOND


@inlined
def releases_of(history: History) -> int:
    return history.heads + lines_in(history.end - history.start) * LINE_CELLS * CELL_BYTES


@inlined
def bytes_within(offset: int, start: int, end: int) -> int:
    """Of the dword at that offset."""
    return (1 << smaller(end - offset, 4)) - (1 << larger(start - offset, 0))


@inlined
def must_change(state: CheckState, first: int, second: int, touched: int, location: int, size: int) -> int:
    race, second = state.race, second & ~LOCKED
    is_planned = first == race.old_first and second == race.old_second and touched == race.old_bytes
    if not is_planned or (race.compared and not compares_alike(state, location, size)):
        is_crowded_already = second & (FOREIGN | BYTES) == FOREIGN | BYTES and not (first | second) & WRITES
        if is_crowded_already and site_of(race, second).touch == race.site.touch:
            mix_sites(race, second, race.stamp)
            return 0
        plan_change(state, first, second, touched, location, size)
    return 1 if first != race.new_first or second != race.new_second else 0


@native
def move_holds(race: RaceState) -> None:
    hold_list(race, race.new_first, 1)
    hold_list(race, race.new_second, 1)
    hold_list(race, race.old_first, -1)  # the plan still holds these two
    hold_list(race, race.old_second, -1)


@inlined
def change(race: RaceState, cell: Cell) -> None:
    if race.has_lists:
        move_holds(race)
    cell.first = race.new_first
    write_shared(address(cell) + _SECOND, race.new_second | cell.second & LOCKED)


@native
def split_line(race: RaceState, history: History, offset: int) -> None:
    head, cell = head_of(history, offset), address(cell_of(history, offset & -LINE_BYTES | 4))
    end = cell + (LINE_CELLS - 1) * CELL_BYTES
    hold_list(race, head.first, LINE_CELLS - 1)
    hold_list(race, head.second, LINE_CELLS - 1)
    while cell < end:
        as_cell(cell).first, as_cell(cell).second = head.first, head.second & ~LOCKED | SPLIT
        cell += CELL_BYTES
    write_shared(address(head) + _SECOND, head.second | SPLIT)


@inlined
def touch_line(state: CheckState, history: History, offset: int, end: int, may_change: int) -> int:
    """Takes the access from `offset` to `end`, within one line. Gives where it first had to stop.

    Without the lock it reads no list, which another thread might free.
    """
    race, head, start = state.race, head_of(history, offset), history.start
    first, second = read_shared(address(head)), read_shared(address(head) + _SECOND)
    if not second & SPLIT:
        if not may_change and first | second < 0:
            return offset
        is_whole = end - offset == LINE_BYTES
        may_share = is_whole or not (race.stamp & WRITES or (offset | end) & 3)
        if may_share and not must_change(state, first, second, BYTES, start + offset, end - offset):
            return end
        if not may_change:
            return offset
        if is_whole:
            change(race, head)
            return end
        split_line(race, history, offset)
    while offset < end:
        following = smaller(end, (offset | 3) + 1)
        cell, touched = cell_of(history, offset), bytes_within(offset & ~3, offset, end)
        second, first = read_shared(address(cell) + _SECOND), read_shared(address(cell))
        if not may_change and first | second < 0:
            return offset
        if must_change(state, first, second, touched, start + (offset & ~3), 4):
            if not may_change:
                return offset
            change(race, cell)
        offset = following
    return end


@native
def touch_stretch(state: CheckState, history: History, location: int, end: int, is_shared: int) -> None:
    """Threads lock a line only to change it, so that many can read the same at once."""
    race, start = state.race, history.start
    race.history = history
    offset, end = larger(location, start) - start, smaller(end, history.end) - start
    has_lock = 0
    while offset < end:
        lock = lock_of(history, offset)
        if is_shared and not has_lock and race.stamp & WRITES:
            lock_word(race, lock)
            has_lock = 1
        line_end = smaller(end, (offset | LINE_BYTES - 1) + 1)
        offset = touch_line(state, history, offset, line_end, has_lock if is_shared else 1)
        if has_lock:
            unlock_word(lock)
            has_lock = 0
        elif offset < line_end:
            lock_word(race, lock)
            has_lock = 1


@inlined
def mark_seen(race: RaceState, history: History, start: int, end: int) -> None:
    """Within one line, which is locked."""
    is_split, offset = head_of(history, start).second & SPLIT, start & ~3
    while offset < end:
        cell = cell_of(history, offset) if is_split else head_of(history, offset)
        polled = bytes_within(offset, start, end)
        cell.first, second = as_seen(cell.first, polled), as_seen(cell.second, polled)
        spill = second & ~(SPLIT | LOCKED)
        seen = seen_spill(race, spill, polled) if is_spill(spill) else spill
        write_shared(address(cell) + _SECOND, seen | second & (SPLIT | LOCKED))
        if seen != spill:
            hold_list(race, seen, 1)
            drop_list(race, spill)
        offset = offset + 4 if is_split else end


@native
def drop_spills(race: RaceState, history: History) -> None:
    offset = 0
    while offset < history.end - history.start:
        is_split = head_of(history, offset).second & SPLIT
        drop_list(race, cell_of(history, offset).second)
        offset += 4 if is_split else LINE_BYTES
