"""Stores that meet are harmless if they agree, so here their values are compared."""

from fastgcn.machine.memory import WINDOWS, Space
from fastgcn.machine.registers import LANES
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read8, read32, smaller
from fastgcn.native.references import address, viewer
from fastgcn.tools.checks.layouts import CheckState, Rule
from fastgcn.tools.checks.log import lane_pair, report
from fastgcn.tools.checks.race.clocks import known_time
from fastgcn.tools.checks.race.last_stores import last_stored_byte, lock_last_store
from fastgcn.tools.checks.race.locks import unlock_word
from fastgcn.tools.checks.race.runs import place_in_rows
from fastgcn.tools.checks.race.stamps import author_of, in_group, is_near
from fastgcn.tools.checks.race_layouts import BYTES, LastStore, Level, Manner, RaceState, Repeats

as_last_store = viewer(LastStore)


@inlined
def byte_in_lane(state: CheckState, lane: int, location: int) -> int:
    """Which byte of the lane's access is there, or -1."""
    race, worker = state.race, state.worker
    byte = location - race.base - worker.low[lane] & 0xFFFFFFFF
    is_beside = race.site.space < WINDOWS or -1 <= worker.high[lane] - worker.high[race.lane] <= 1
    return byte if race.active >> lane & 1 and byte < race.site.size and is_beside else -1


@native
def lane_at(state: CheckState, location: int) -> int:
    """The first of the run in hand that touches that byte, or else its first."""
    lane = state.race.lane
    while lane < LANES and not state.race.site.manner & Manner.ONE_ADDRESS:
        if byte_in_lane(state, lane, location) >= 0:
            return lane
        lane += 1
    return state.race.lane


@inlined
def stored_at(state: CheckState, lane: int, location: int) -> int:
    byte = byte_in_lane(state, lane, location)
    return address(state.worker.data) + place_in_rows(lane, byte)


@inlined
def stored_byte(state: CheckState, lane: int, location: int) -> int:
    return read8(stored_at(state, lane, location))


@inlined
def next_lane_at(state: CheckState, location: int) -> int:
    """As `lane_at`, but quick if the bytes are asked for in order."""
    race, lane = state.race, state.race.compared_lane
    ahead = location - race.base - state.worker.low[lane] & 0xFFFFFFFF
    if ahead >= race.site.size:
        lane = lane + ahead // race.site.size & LANES - 1
    race.compared_lane = lane if byte_in_lane(state, lane, location) >= 0 else lane_at(state, location)
    return race.compared_lane


@native
def matches_memory(state: CheckState, touched: int, location: int, size: int) -> int:
    """Whether the store in hand leaves those bytes of each dword as they are."""
    race, end = state.race, location + size
    while location < end:
        step = 1
        if touched >> (location & 3) & 1:
            stored, old = stored_at(state, next_lane_at(state, location), location), location + race.to_host
            if touched == BYTES and not (location | stored | race.site.size) & 3:
                step = 4
            if read32(stored) != read32(old) if step == 4 else read8(stored) != read8(old):
                return 0
        location += step
    return 1


@inlined
def matches_store(state: CheckState, other: LastStore, touched: int, location: int, size: int) -> int:
    end = location + size
    while location < end:
        if touched >> (location & 3) & 1:
            own = stored_byte(state, next_lane_at(state, location), location)
            if own != last_stored_byte(other, location):
                return 0
        location += 1
    return 1


@native
def repeats_memory(state: CheckState, stamp: int, touched: int, location: int, size: int) -> int:
    """Whether it leaves them as that earlier store did. The plan in hand then depends on that."""
    race = state.race
    is_far = race.is_shared and not is_near(race, author_of(race, stamp))
    other = lock_last_store(state, stamp) if is_far else 0
    if other:
        race.old_bytes, is_equal = 0, matches_store(state, as_last_store(other), touched, location, size)
        unlock_word(other)
        return is_equal
    if race.compared != touched:
        race.old_bytes = 0 if race.compared else race.old_bytes
        race.compared, race.was_equal = touched, matches_memory(state, touched, location, size)
    return race.was_equal


@native
def compares_alike(state: CheckState, location: int, size: int) -> int:
    """Whether the last plan holds for the values here too."""
    race = state.race
    if matches_memory(state, race.compared, location, size) != race.was_equal:
        return 0
    if race.repeated:
        note_repeat(race, location, size)
    return 1


@inlined
def repeats_of(race: RaceState, wave: int) -> Repeats:
    return race.group.repeats[2 * in_group(race, wave) + (0 if race.space == Space.LDS else 1)]


@inlined
def note_repeat(race: RaceState, location: int, size: int) -> None:
    repeats = repeats_of(race, race.me)
    if not race.history.has_repeats:
        race.history.has_repeats = 1
    if not repeats.since:
        repeats.since, repeats.start = race.group.now, location
    repeats.start, repeats.end = smaller(repeats.start, location), larger(repeats.end, location + size)


@native
def follows_repeat(state: CheckState, location: int) -> int:
    """Whether this wavefront may have repeated a store there, or one of its workgroup that it is behind."""
    race, number = state.race, 0
    while number <= in_group(race, -1):
        repeats = repeats_of(race, race.me ^ number)
        is_there = repeats.start <= location < repeats.end
        if is_there and repeats.since <= known_time(state, Level.ORDERED, race.me ^ number):
            return 1
        number += 1
    return 0


@native
def compare_lanes(state: CheckState, touched: int, location: int, size: int) -> None:
    """An earlier lane of this store wrote those bytes. Find it, and report unless they agree."""
    end, lane, other = location + size, state.race.lane, 0
    while location < end:
        if touched >> (location & 3) & 1:
            if byte_in_lane(state, lane, location) < 0 or byte_in_lane(state, other, location) < 0:
                lane, other = lane_at(state, location), 0
                while other < lane and byte_in_lane(state, other, location) < 0:
                    other += 1
            if stored_byte(state, lane, location) != stored_byte(state, other, location):
                lanes = lane_pair(lane, other)
                report(state, Rule.LANE_CONFLICT, state.at, state.me, lanes, location, state.race.space)
                return
        location += 1
