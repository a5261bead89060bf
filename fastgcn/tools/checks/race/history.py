"""Compares an access with the history of the dwords that it touches."""

from fastgcn.machine.layouts import Mapping
from fastgcn.machine.memory import WINDOWS
from fastgcn.machine.registers import ROW_BYTES
from fastgcn.machine.structs import size_of
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read8, smaller, write64
from fastgcn.native.references import Elements, address, viewer
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT
from fastgcn.tools.checks.layouts import ADDRESS_BITS, HISTORY_BYTES, CheckState, History, Rule, Stamp, Touch
from fastgcn.tools.checks.log import lane_pair, report
from fastgcn.tools.checks.race.ordering import (
    BYTES_MASK,
    LANE_SHIFT,
    STAMP_TOUCH_SHIFT,
    TIME_SHIFT,
    TOLD,
    as_stamps,
    hear,
    is_unordered,
    report_against,
    set_stamp,
    stamp_read,
    told_by,
    touch_of,
)

# Compilers build atomics from a plain load and a compare-and-swap, and locks are freed with a plain store
# while others poll or swap. So those pairs are missing here.
_CONFLICTS = {
    Touch.READ: (Touch.WRITE, Touch.UPDATE, Touch.FETCH, Touch.SWAP),
    Touch.WRITE: (Touch.READ, Touch.WRITE, Touch.UPDATE, Touch.FETCH),
    Touch.UPDATE: (Touch.READ, Touch.WRITE),
    Touch.FETCH: (Touch.READ, Touch.WRITE),
    Touch.SWAP: (Touch.READ,),
}
_CONFLICT_BITS = sum(1 << 8 * touch + other for touch, others in _CONFLICTS.items() for other in others)
_STAMP_BYTES = size_of(Stamp)
assert HISTORY_BYTES == 3 * _STAMP_BYTES + 8
as_histories = viewer(Elements(History))


@inlined
def lane_byte(rows: int, lane: int, byte: int) -> int:
    """Where a byte of a lane's operand is, in rows of a dword each."""
    return rows + (byte >> 2) * ROW_BYTES + 4 * lane + (byte & 3)


@inlined
def stored_byte(state: CheckState, lane: int, byte: int) -> int:
    return read8(lane_byte(address(state.worker.data), lane, byte))


@inlined
def place_history(history: History, start: int, dwords: int) -> None:
    history.dwords, history.writes = dwords, start
    history.reads = start + _STAMP_BYTES * dwords
    history.other_reads = start + 2 * _STAMP_BYTES * dwords
    history.told = start + 3 * _STAMP_BYTES * dwords


@inlined
def open_window(state: CheckState, space: int) -> None:
    """Gives GDS or the shared registers their history, unless they have it. That of LDS lies in its group."""
    history = state.windows[space]
    if state.finds_races and not history.writes:
        place_history(history, state.history_room, state.worker.window_size[space] + 3 >> 2)
        state.history_room += history.dwords * HISTORY_BYTES


@inlined
def history_of(state: CheckState, mapping: Mapping) -> History:
    """Of an allocation's writable part. It is made when it is first asked for."""
    first = mapping.write_start >> 2
    dwords = (mapping.write_end + 3 >> 2) - first
    if not state.finds_races or mapping.write_start == mapping.write_end:
        return state.no_history[0]
    histories, slot = as_histories(state.histories), first * HASH_FACTOR >> HASH_SHIFT & state.history_mask
    while histories[slot].dwords:
        if histories[slot].first == first and histories[slot].dwords == dwords:
            return histories[slot]
        slot = slot + 1 & state.history_mask
    if state.free_histories <= 0 or state.history_room + dwords * HISTORY_BYTES > state.history_end:
        state.free_histories = -1
        return state.no_history[0]
    histories[slot].first = first
    place_history(histories[slot], state.history_room, dwords)
    state.history_room += dwords * HISTORY_BYTES
    state.free_histories -= 1
    return histories[slot]


@inlined
def conflicts(state: CheckState, stamp: Stamp, touch: int, touched: int) -> int:
    if not stamp.when & touched or not _CONFLICT_BITS >> 8 * touch + touch_of(stamp) & 1:
        return 0
    return is_unordered(state, stamp)


@native
def changes(state: CheckState, lane: int, pointer: int, first: int, end: int) -> int:
    """Whether those bytes of a lane's store differ from what is at `pointer`, where its byte 0 goes."""
    while first < end:
        if read8(pointer + first) != stored_byte(state, lane, first):
            return 1
        first += 1
    return 0


@native
def compare_lanes(state: CheckState, space: int, location: int, size: int, lane: int) -> None:
    """An earlier lane of this store wrote here. Find it, and report unless they agree."""
    other, low, high = lane, state.worker.low, state.worker.high
    while other:
        other -= 1
        distance, same_high = low[lane] - low[other], high[lane] == high[other]
        if state.active >> other & 1 and -size < distance < size and (same_high or space < WINDOWS):
            byte = larger(0, -distance)
            while byte < smaller(size, size - distance):
                if stored_byte(state, lane, byte) != stored_byte(state, other, byte + distance):
                    report(
                        state, Rule.LANE_CONFLICT, state.at, state.me, lane_pair(lane, other), location, space
                    )
                    return
                byte += 1
            return


@native
def report_race(state: CheckState, stamp: Stamp, space: int, location: int, lane: int, touch: int) -> None:
    report_against(state, Rule.DATA_RACE, stamp, lane, location, space | touch << 4 | touch_of(stamp) << 8)


@inlined
def rival_of(state: CheckState, history: History, dword: int, touch: int, touched: int) -> int:
    """The address of the stamp of an access that races with this one, or 0."""
    write = as_stamps(history.writes)[dword]
    if conflicts(state, write, touch, touched):
        return address(write)
    if touch >= Touch.WRITE:
        read, other_read = as_stamps(history.reads)[dword], as_stamps(history.other_reads)[dword]
        if conflicts(state, read, touch, touched):
            return address(read)
        if read.when and conflicts(state, other_read, touch, touched):
            return address(other_read)
    return 0


@inlined
def remember(state: CheckState, history: History, dword: int, touch: int, fields: int) -> None:
    write = as_stamps(history.writes)[dword]
    told = 0
    if touch != Touch.READ and touch != Touch.WRITE:
        told = told_by(state, history, dword)
        if touch != Touch.UPDATE:
            hear(state, write.when >> TIME_SHIFT, told)
    if touch == Touch.READ:
        read = as_stamps(history.reads)[dword]
        fields |= read.when & BYTES_MASK if read.when >> TIME_SHIFT == state.now else 0
        stamp_read(state, read, as_stamps(history.other_reads)[dword], fields)
    elif touch != Touch.POLL:
        fields |= write.when & BYTES_MASK if write.when >> TIME_SHIFT == state.now else 0
        if touch != Touch.WRITE and write.when and touch_of(write) == Touch.WRITE:
            # Other atomics may race with that store too, and the reads before it have been dealt with.
            read = as_stamps(history.reads)[dword]
            read.when, read.who = write.when, write.who
        told |= state.wave.known  # an atomic also passes on what earlier writers knew
        if told:
            write64(history.told + 8 * dword, told)
            fields |= TOLD
        set_stamp(state, write, fields)


@native
def check_shared(state: CheckState, history: History, location: int, touch: int, lane: int) -> None:
    """Pairs take turns at the shared registers, so the fault is a write between a read and a write."""
    dword, fields = location >> 2, lane << LANE_SHIFT
    write, read = as_stamps(history.writes)[dword], as_stamps(history.reads)[dword]
    other_read = as_stamps(history.other_reads)[dword]
    if touch < Touch.WRITE:
        if read.who >> ADDRESS_BITS != state.me:
            other_read.when, other_read.who = read.when, read.who
        set_stamp(state, read, fields)
        return
    own = read if read.who >> ADDRESS_BITS == state.me else other_read
    if own.who >> ADDRESS_BITS == state.me and 0 < own.when < write.when and is_unordered(state, write):
        report_against(state, Rule.LOST_UPDATE, write, lane, location, 0)
    if own.who >> ADDRESS_BITS == state.me:
        own.when = 0
    set_stamp(state, write, fields)


@inlined
def check_races(
    state: CheckState, history: History, space: int, location: int, size: int, touch: int, lane: int
) -> None:
    done = 0
    while done < size:
        dword, start = (location + done >> 2) - history.first, location + done & 3
        end = smaller(size, done + 4 - start)
        touched = (1 << end - done) - 1 << start
        if not 0 <= dword < history.dwords:
            return
        write = as_stamps(history.writes)[dword]
        overwrites = touch == Touch.WRITE and write.when & touched != 0 and touch_of(write) == Touch.WRITE
        if overwrites and write.when >> TIME_SHIFT == state.now:
            compare_lanes(state, space, location, size, lane)
        rival = rival_of(state, history, dword, touch, touched)
        # A store that repeats an earlier one's value cannot be told from no store.
        if rival and (not overwrites or changes(state, lane, location + state.to_host, done, end)):
            report_race(state, as_stamps(rival)[0], space, location + done, lane, touch)
        remember(state, history, dword, touch, touch << STAMP_TOUCH_SHIFT | lane << LANE_SHIFT | touched)
        done = end
