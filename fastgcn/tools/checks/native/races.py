"""Compares an access with the history of the dwords that it touches."""

from fastgcn.machine.layouts import Mapping
from fastgcn.machine.memory import WINDOWS
from fastgcn.machine.registers import ROW_BYTES
from fastgcn.machine.structs import size_of
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read8, read32, smaller, write64
from fastgcn.native.references import Elements, address, viewer
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT
from fastgcn.tools.checks.layouts import (
    ADDRESS_BITS,
    BYTES_MASK,
    HISTORY_BYTES,
    LANE_SHIFT,
    STAMP_TOUCH_SHIFT,
    TIME_SHIFT,
    TOLD,
    History,
    Rule,
    Staged,
    Stamp,
    Touch,
    Watch,
)
from fastgcn.tools.checks.native.log import lane_pair, report
from fastgcn.tools.checks.native.ordering import (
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
def staged(watch: Watch, row: int, lane: int, byte: int) -> int:
    """Where a byte of a lane's operand is."""
    return watch.staging + (row + (byte >> 2)) * ROW_BYTES + 4 * lane + (byte & 3)


@inlined
def place_history(history: History, start: int, dwords: int) -> None:
    history.dwords, history.writes = dwords, start
    history.reads = start + _STAMP_BYTES * dwords
    history.other_reads = start + 2 * _STAMP_BYTES * dwords
    history.told = start + 3 * _STAMP_BYTES * dwords


@inlined
def history_of(watch: Watch, mapping: Mapping) -> History:
    """Of an allocation's writable part. It is made when it is first asked for."""
    first = mapping.write_start >> 2
    dwords = (mapping.write_end + 3 >> 2) - first
    if not watch.finds_races or mapping.write_start == mapping.write_end:
        return watch.no_history[0]
    histories, slot = as_histories(watch.histories), first * HASH_FACTOR >> HASH_SHIFT & watch.history_mask
    while histories[slot].dwords:
        if histories[slot].first == first and histories[slot].dwords == dwords:
            return histories[slot]
        slot = slot + 1 & watch.history_mask
    if watch.free_histories <= 0 or watch.history_room + dwords * HISTORY_BYTES > watch.history_end:
        watch.free_histories = -1
        return watch.no_history[0]
    histories[slot].first = first
    place_history(histories[slot], watch.history_room, dwords)
    watch.history_room += dwords * HISTORY_BYTES
    watch.free_histories -= 1
    return histories[slot]


@inlined
def conflicts(watch: Watch, stamp: Stamp, touch: int, touched: int) -> int:
    if not stamp.when & touched or not _CONFLICT_BITS >> 8 * touch + touch_of(stamp) & 1:
        return 0
    return is_unordered(watch, stamp)


@native
def changes(watch: Watch, lane: int, pointer: int, first: int, end: int) -> int:
    """Whether those bytes of a lane's store differ from what is at `pointer`, where its byte 0 goes."""
    while first < end:
        if read8(pointer + first) != read8(staged(watch, Staged.DATA, lane, first)):
            return 1
        first += 1
    return 0


@native
def compare_lanes(watch: Watch, space: int, location: int, size: int, lane: int) -> None:
    """An earlier lane of this store wrote here. Find it, and report unless they agree."""
    other = lane
    while other:
        other -= 1
        distance = read32(staged(watch, Staged.LOW, lane, 0)) - read32(staged(watch, Staged.LOW, other, 0))
        same_high = read32(staged(watch, Staged.HIGH, lane, 0)) == read32(
            staged(watch, Staged.HIGH, other, 0)
        )
        if watch.active >> other & 1 and -size < distance < size and (same_high or space < WINDOWS):
            byte = larger(0, -distance)
            while byte < smaller(size, size - distance):
                theirs = read8(staged(watch, Staged.DATA, other, byte + distance))
                if read8(staged(watch, Staged.DATA, lane, byte)) != theirs:
                    report(
                        watch, Rule.LANE_CONFLICT, watch.at, watch.me, lane_pair(lane, other), location, space
                    )
                    return
                byte += 1
            return


@native
def report_race(watch: Watch, stamp: Stamp, space: int, location: int, lane: int, touch: int) -> None:
    report_against(watch, Rule.DATA_RACE, stamp, lane, location, space | touch << 4 | touch_of(stamp) << 8)


@inlined
def rival_of(watch: Watch, history: History, dword: int, touch: int, touched: int) -> int:
    """The address of the stamp of an access that races with this one, or 0."""
    write = as_stamps(history.writes)[dword]
    if conflicts(watch, write, touch, touched):
        return address(write)
    if touch >= Touch.WRITE:
        read, other_read = as_stamps(history.reads)[dword], as_stamps(history.other_reads)[dword]
        if conflicts(watch, read, touch, touched):
            return address(read)
        if read.when and conflicts(watch, other_read, touch, touched):
            return address(other_read)
    return 0


@inlined
def remember(watch: Watch, history: History, dword: int, touch: int, fields: int) -> None:
    write = as_stamps(history.writes)[dword]
    told = 0
    if touch != Touch.READ and touch != Touch.WRITE:
        told = told_by(watch, history, dword)
        if touch != Touch.UPDATE:
            hear(watch, write.when >> TIME_SHIFT, told)
    if touch == Touch.READ:
        read = as_stamps(history.reads)[dword]
        fields |= read.when & BYTES_MASK if read.when >> TIME_SHIFT == watch.now else 0
        stamp_read(watch, read, as_stamps(history.other_reads)[dword], fields)
    elif touch != Touch.POLL:
        fields |= write.when & BYTES_MASK if write.when >> TIME_SHIFT == watch.now else 0
        if touch != Touch.WRITE and write.when and touch_of(write) == Touch.WRITE:
            # Other atomics may race with that store too, and the reads before it have been dealt with.
            read = as_stamps(history.reads)[dword]
            read.when, read.who = write.when, write.who
        told |= watch.wave.known  # an atomic also passes on what earlier writers knew
        if told:
            write64(history.told + 8 * dword, told)
            fields |= TOLD
        set_stamp(watch, write, fields)


@native
def check_shared(watch: Watch, history: History, location: int, touch: int, lane: int) -> None:
    """Pairs take turns at the shared registers, so the fault is a write between a read and a write."""
    dword, fields = location >> 2, lane << LANE_SHIFT
    write, read = as_stamps(history.writes)[dword], as_stamps(history.reads)[dword]
    other_read = as_stamps(history.other_reads)[dword]
    if touch < Touch.WRITE:
        if read.who >> ADDRESS_BITS != watch.me:
            other_read.when, other_read.who = read.when, read.who
        set_stamp(watch, read, fields)
        return
    own = read if read.who >> ADDRESS_BITS == watch.me else other_read
    if own.who >> ADDRESS_BITS == watch.me and 0 < own.when < write.when and is_unordered(watch, write):
        report_against(watch, Rule.LOST_UPDATE, write, lane, location, 0)
    if own.who >> ADDRESS_BITS == watch.me:
        own.when = 0
    set_stamp(watch, write, fields)


@inlined
def check_races(
    watch: Watch, history: History, space: int, location: int, size: int, touch: int, lane: int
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
        if overwrites and write.when >> TIME_SHIFT == watch.now:
            compare_lanes(watch, space, location, size, lane)
        rival = rival_of(watch, history, dword, touch, touched)
        # A store that repeats an earlier one's value cannot be told from no store.
        if rival and (not overwrites or changes(watch, lane, location + watch.to_host, done, end)):
            report_race(watch, as_stamps(rival)[0], space, location + done, lane, touch)
        remember(watch, history, dword, touch, touch << STAMP_TOUCH_SHIFT | lane << LANE_SHIFT | touched)
        done = end
