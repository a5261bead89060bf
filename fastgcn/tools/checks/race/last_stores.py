"""A store is stamped before it is made. Each thread keeps a copy of its last, for others to compare with."""

from fastgcn.machine.memory import Space
from fastgcn.machine.registers import LANES, ROW_BYTES
from fastgcn.machine.structs import aligned, size_of
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import read8, read_shared, write_shared
from fastgcn.native.references import address, viewer
from fastgcn.tools.checks.layouts import CheckState
from fastgcn.tools.checks.race.locks import lock_word, unlock_word
from fastgcn.tools.checks.race.runs import copy_row, place_in_rows
from fastgcn.tools.checks.race_layouts import SITE_SHIFT, LastStore, RaceState

_STATE_BYTES = aligned(size_of(RaceState))
_STAMP = LastStore.layout["stamp"].offset
as_race_state = viewer(RaceState)


@native
def publish_store(state: CheckState) -> None:
    race, worker, last, offset = state.race, state.worker, state.race.last_store[0], 0
    lock_word(race, address(last))
    write_shared(address(last) + _STAMP, race.stamp)
    last.base, last.lanes, last.size = race.base, race.active, race.site.size
    last.is_to_gds = race.site.space == Space.GDS
    copy_row(address(last.low), address(worker.low))
    copy_row(address(last.high), address(worker.high))
    while offset < last.size * LANES:
        copy_row(address(last.data) + offset, address(worker.data) + offset)
        offset += ROW_BYTES
    unlock_word(address(last))


@inlined
def is_last_store(last: LastStore, stamp: int) -> int:
    return 1 if read_shared(address(last) + _STAMP) >> SITE_SHIFT == stamp >> SITE_SHIFT else 0


@inlined
def lock_last_store(state: CheckState, stamp: int) -> int:
    """Gives the address of the copy of that store, or 0 if its thread has made it and begun another."""
    race, number = state.race, 0
    while number < state.worker.launch.threads:
        last = as_race_state(race.workers + number * _STATE_BYTES).last_store[0]
        if address(last) != address(race.last_store) and is_last_store(last, stamp):
            lock_word(race, address(last))
            if is_last_store(last, stamp):
                return address(last)
            unlock_word(address(last))
        number += 1
    return 0


@inlined
def last_stored_byte(last: LastStore, location: int) -> int:
    """The lanes are searched from the one that had the byte before."""
    tries = 0
    while tries < LANES:
        lane = last.compared_lane
        byte = location - last.base - (last.high[lane] << 32 | last.low[lane])
        byte &= 0xFFFFFFFF if last.is_to_gds else -1  # there `high` is a limit
        if last.lanes >> lane & 1 and 0 <= byte < last.size:
            return read8(address(last.data) + place_in_rows(lane, byte))
        last.compared_lane, tries = lane + 1 & LANES - 1, tries + 1
    return -1
