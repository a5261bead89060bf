"""Compares an access with the two stamps that a dword keeps, and chooses the two to keep next.

A stamp goes once a later one covers it: whatever would race with it would race with that one too. Where a
third would be needed, a flag on one of its kind says that there was more.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.tools.checks.layouts import ADDRESS_BITS, CheckState, Rule, Touch
from fastgcn.tools.checks.log import is_new, tally
from fastgcn.tools.checks.race.clocks import awaited_queue, passed_time, weakest_count
from fastgcn.tools.checks.race.layouts import (
    ANY_WAVE,
    BARRIER_ROW,
    BYTES,
    CROWD,
    FOREIGN,
    LOCKED,
    MAX_SITES,
    NARROW,
    OTHER_WAVES,
    OVERWRITTEN,
    SITE_SHIFT,
    SPLIT,
    WRITES,
    Level,
    Manner,
    RaceState,
)
from fastgcn.tools.checks.race.stamps import (
    author_of,
    in_group,
    is_near,
    name_of,
    site_number,
    site_of,
    time_of,
)
from fastgcn.tools.checks.race.stored_values import (
    compare_lanes,
    follows_repeat,
    lane_at,
    note_repeat,
    repeats_memory,
)
from fastgcn.tools.checks.race.visibility import broken_rule, missing_order, touches_conflict

_OF_CELL = SPLIT | LOCKED


@native
def report_pair(state: CheckState, rule: int, stamp: int, location: int, is_named: int) -> None:
    """There is a record for each wavefront that reads, since some may discard the value."""
    race, other = state.race, site_of(state.race, stamp)
    author = author_of(race, stamp)
    reader = in_group(race, race.me if race.touch < Touch.WRITE else author)
    if race.touch >= Touch.WRITE and not is_named:
        reader = ANY_WAVE if stamp & FOREIGN else OTHER_WAVES
    record = tally(state, rule, (reader << ADDRESS_BITS | other.at) << ADDRESS_BITS | state.at)
    if is_new(record):
        record.other_at, record.other_wave = other.at, name_of(race, author) if is_named else -1
        record.lane, record.subject = lane_at(state, location), location
        is_own_load = author == race.me and other.lds_level == Level.VMCNT
        count = weakest_count(state, time_of(race, stamp)) if is_own_load else 0
        count = passed_time(race, BARRIER_ROW, author) if rule == Rule.USED_LDS_WRITE else count
        count = (
            awaited_queue(race, author, time_of(race, stamp)) if rule == Rule.UNFINISHED_ACQUIRE else count
        )
        record.detail = ((count * MAX_SITES + site_number(stamp)) * MAX_SITES + site_number(race.stamp)) * 8
        record.detail += race.space
    race.has_rival = 1


@inlined
def kind_of(race: RaceState, stamp: int) -> int:
    """All atomics are of one."""
    touch = site_of(race, stamp).touch
    return touch if touch <= Touch.WRITE else Touch.UPDATE


@inlined
def crowd_flags(race: RaceState, stamp: int) -> int:
    """What a stamp needs, to stand for both that access and the one in hand."""
    author = author_of(race, stamp)
    flags = stamp & (FOREIGN | NARROW) if is_near(race, author) else FOREIGN | stamp & NARROW
    is_recent = time_of(race, stamp) > race.group.barrier_time
    return flags | CROWD if is_recent and (author != race.me or stamp & CROWD) else flags


@inlined
def overlapping_write(race: RaceState, stamp: int, touched: int) -> int:
    return 1 if stamp & touched and site_of(race, stamp).touch == Touch.WRITE else 0


@native
def is_replica(state: CheckState, stamp: int, touched: int, location: int, size: int) -> int:
    """Whether that is a store, not safely behind this one, that left the very value."""
    race = state.race
    if stamp >> SITE_SHIFT == race.stamp >> SITE_SHIFT or not overlapping_write(race, stamp, touched):
        return 0
    missing = missing_order(state, stamp)
    if not missing or missing == Rule.EARLY_LDS_WRITE:
        return 0
    race.old_bytes = 0
    return repeats_memory(state, stamp, touched & stamp, location, size)


@inlined
def has_replica_behind(
    state: CheckState, rule: int, stamp: int, twin: int, touched: int, location: int
) -> int:
    """A load may race with a store, if the same value may already have been stored safely."""
    race = state.race
    if (
        race.touch >= Touch.WRITE
        or rule == Rule.EARLY_LDS_READ
        or not overlapping_write(race, stamp, touched)
    ):
        return 0
    if not overlapping_write(race, twin, touched & stamp):
        twin = 0
    elif not missing_order(state, twin):
        return 1
    if not (stamp | twin) & (CROWD | FOREIGN):
        return 0
    if site_of(race, stamp).size < 4:
        return 1  # a store to other bytes may have taken the place of the reader's own
    race.old_bytes = 0
    return 1 if (rule == Rule.DATA_RACE and race.wave.has_clock) or follows_repeat(state, location) else 0


@inlined
def is_exposed(state: CheckState, read: int, twin: int, touched: int, location: int, size: int) -> int:
    """Whether that load, which is behind the store in hand, would race with another of the same value."""
    race = state.race
    if race.space == Space.LDS and time_of(race, read) <= race.group.barrier_time:
        return 0
    if not overlapping_write(race, twin, touched & read):
        return 1
    if is_near(race, author_of(race, twin)) and time_of(race, twin) > race.group.barrier_time:
        return 0
    race.old_bytes = 0
    return 0 if repeats_memory(state, twin, touched & twin, location, size) else 1


@native
def meet(state: CheckState, stamp: int, twin: int, touched: int, location: int, size: int) -> int:
    """Reports what is wrong between the two accesses, and gives what is left of the earlier one."""
    race = state.race
    if stamp >> SITE_SHIFT == race.stamp >> SITE_SHIFT:
        if race.touch == Touch.WRITE:
            race.old_bytes = 0
            compare_lanes(state, touched & stamp, location, size)
        return stamp
    missing, other = missing_order(state, stamp), site_of(race, stamp)
    rule = broken_rule(state, stamp, missing) if missing else 0
    if rule and not has_replica_behind(state, rule, stamp, twin, touched, location):
        report_pair(state, rule, stamp, location, 1)
    if race.touch != Touch.WRITE:
        author = author_of(race, stamp)
        if race.space == Space.LDS and time_of(race, stamp) <= passed_time(race, other.lds_level, author):
            return 0  # it is behind the whole workgroup
        if other.touch == Touch.WRITE and time_of(race, stamp) > time_of(race, race.stamp):
            race.inherited |= race.stamp & OVERWRITTEN  # a deferred read comes late
        if missing or kind_of(race, stamp) != kind_of(race, race.stamp):
            return stamp
        race.inherited |= crowd_flags(race, stamp) if stamp & touched == touched else 0
    elif (
        other.touch == Touch.READ and not missing and is_exposed(state, stamp, twin, touched, location, size)
    ):
        race.overwritten = stamp & (touched | ~BYTES) | OVERWRITTEN
    return stamp & ~touched if stamp & BYTES & ~touched else 0


@inlined
def check_crowd(state: CheckState, stamp: int, touched: int, location: int) -> None:
    """A wavefront that knows only of barriers is not ordered after those that the stamp stands for."""
    race = state.race
    if (
        not stamp & touched
        or race.has_rival
        or race.wave.has_clock
        or race.wave.vector_poll | race.wave.scalar_poll
    ):
        return
    other = site_of(race, stamp).touch
    is_crowded = stamp & FOREIGN or (stamp & CROWD and time_of(race, stamp) > race.group.barrier_time)
    if is_crowded and other != Touch.WRITE and touches_conflict(race.touch, other):
        report_pair(state, Rule.DATA_RACE, stamp, location, 0)


@inlined
def absorb(race: RaceState, stamp: int, new: int) -> int:
    """One stamp for two accesses of a kind. It stays the earlier, so that many readers change nothing."""
    if stamp & BYTES & ~new:
        return new
    if stamp & WRITES and author_of(race, stamp) != race.me:
        new |= CROWD  # however old, it is no longer the last write
    return stamp | crowd_flags(race, stamp) | new & (CROWD | FOREIGN | NARROW)


@inlined
def worth(race: RaceState, stamp: int, kind: int) -> int:
    """A load would rather keep an atomic, which others may yet acquire, and a write would keep a store."""
    own = kind_of(race, stamp)
    return 0 if own == Touch.POLL else 1 if (own == Touch.WRITE) == (kind == Touch.READ) else 2


@inlined
def keep(race: RaceState, first: int, second: int, new: int) -> None:
    kind = kind_of(race, new)
    if first >> SITE_SHIFT == new >> SITE_SHIFT:
        first |= new
    elif second >> SITE_SHIFT == new >> SITE_SHIFT:
        second |= new
    elif not first:
        first = new
    elif not second:
        second = new
    elif kind_of(race, second) == kind:
        second = absorb(race, second, new)
    elif kind_of(race, first) == kind:
        first = absorb(race, first, new)
    elif kind != Touch.POLL:
        if worth(race, first, kind) < worth(race, second, kind):
            first, second = second, first
        if first & second & BYTES and kind_of(race, first) == kind_of(race, second):
            is_one_group = not (author_of(race, first) ^ author_of(race, second)) >> race.group_shift
            first |= second & (CROWD | FOREIGN | NARROW) | (CROWD if is_one_group else FOREIGN)
        second = new
    race.new_first, race.new_second = first, second


@native
def plan_change(state: CheckState, first: int, second: int, touched: int, location: int, size: int) -> None:
    """For cells with those stamps, in the `size` bytes from `location`. The outcome is left in the state."""
    race, of_cell = state.race, second & _OF_CELL
    race.old_first, race.old_second, race.old_bytes = first, second & ~LOCKED, touched
    race.inherited = race.has_rival = 0
    second &= ~of_cell
    # Only a repeated store meets an overwritten read, which takes no room from any other stamp.
    race.overwritten = 0
    if first & (WRITES | OVERWRITTEN) == OVERWRITTEN:
        race.overwritten, first = first, 0
    if second & (WRITES | OVERWRITTEN) == OVERWRITTEN:
        race.overwritten, second = second, 0
    left, right = first, second
    is_repeat = race.touch == Touch.WRITE and (
        is_replica(state, first, touched, location, size)
        or is_replica(state, second, touched, location, size)
    )
    if is_repeat:
        note_repeat(race, location, size)
        if race.overwritten & touched and missing_order(state, race.overwritten) == Rule.DATA_RACE:
            report_pair(state, Rule.DATA_RACE, race.overwritten, location, 1)
    else:
        left = meet(state, first, second, touched, location, size) if first & touched else first
        right = meet(state, second, first, touched, location, size) if second & touched else second
        if (first | second) & (CROWD | FOREIGN):
            check_crowd(state, first, touched, location)
            check_crowd(state, second, touched, location)
    is_flag = race.touch == Touch.POLL and race.site.manner & Manner.TESTED and not race.site.cache
    if is_flag or race.touch != race.site.touch:
        race.new_first, race.new_second = first, second  # nothing is wrong with writing a flag that is polled
    else:
        keep(race, left, right, race.stamp & ~OVERWRITTEN | race.inherited | touched)
    if race.touch == Touch.WRITE and not race.new_second:
        race.new_second = race.overwritten
    race.new_second |= of_cell & SPLIT
