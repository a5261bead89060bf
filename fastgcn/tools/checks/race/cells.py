"""Compares an access with the stamps that a dword keeps, and chooses those to keep next.

A stamp goes once a later one covers it: whatever would race with it would race with that one too.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.tools.checks.layouts import CheckState, Rule, Touch
from fastgcn.tools.checks.race.bundles import find_member, speaker_of
from fastgcn.tools.checks.race.clocks import knows_only_barriers, passed_time
from fastgcn.tools.checks.race.conflicts import (
    check_crowd,
    check_order,
    is_order_unsure,
    may_conflict,
    report_pair,
)
from fastgcn.tools.checks.race.doubts import doubt, stand_for
from fastgcn.tools.checks.race.keeping import Need, crowd_flags, has_room, keep_stamp, pack_stamps
from fastgcn.tools.checks.race.spills import NODE_STAMPS, drop_list, hold_list, unpack_stamps
from fastgcn.tools.checks.race.stamps import (
    author_of,
    in_group,
    is_own,
    is_past,
    is_recent,
    is_store,
    site_number,
    site_of,
    time_of,
)
from fastgcn.tools.checks.race.stored_values import (
    follows_repeat,
)
from fastgcn.tools.checks.race.stores import plan_store
from fastgcn.tools.checks.race.visibility import missing_order
from fastgcn.tools.checks.race_layouts import (
    AMONG_STORES,
    BYTES,
    CROWD,
    FOREIGN,
    LOCKED,
    MOST_STAMPS,
    OVERWRITTEN,
    SPLIT,
    Level,
    Lost,
    Manner,
    RaceState,
)


@inlined
def is_settled(race: RaceState, stamp: int) -> int:
    """In LDS: whether it had completed by the last barrier."""
    level = Level.ORDERED if stamp & OVERWRITTEN else site_of(race, stamp).lds_level
    return 1 if time_of(race, stamp) <= passed_time(race, level, author_of(race, stamp)) else 0


@native
def has_replica_behind(state: CheckState, store: int, touched: int, location: int) -> int:
    """A load may race with a store, if the same value has already been stored safely."""
    race, at, crowds = state.race, state.race.count, 0
    while at and touched:
        at -= 1
        stamp = race.stamps[at]
        if stamp & store & BYTES and is_store(race, stamp):
            crowds |= stamp & (CROWD | FOREIGN)
            is_behind = find_member(state, stamp, 0) if stamp < 0 else 0 if missing_order(state, stamp) else 1
            touched &= ~stamp if is_behind else BYTES
    if not touched or (race.history.lost & Lost.STORES and race.history.has_repeats):
        return 1
    if not crowds:
        return 0
    race.old_bytes = 0
    if race.group.has_far_news or not knows_only_barriers(state) or follows_repeat(state, location):
        doubt(race)
        return 1
    return 0


@inlined
def cover_stamp(race: RaceState, word: int, stamp: int, touched: int) -> int:
    """By a later access of its kind. Another's load stays if it can, as this one's value may be discarded."""
    if race.touch < Touch.WRITE and (
        word < 0 or site_number(stamp ^ race.stamp) or in_group(race, author_of(race, stamp ^ race.stamp))
    ):
        most = MOST_STAMPS - NODE_STAMPS if race.space == Space.LDS else NODE_STAMPS
        if word > 0 and race.count <= most and has_room(race, Need.SELDOM):
            return word
        stand_for(race, race.stamp, word)
    if stamp & touched == touched and stamp & (CROWD | FOREIGN):
        race.inherited |= crowd_flags(race, race.stamp, stamp)
    return word & ~touched


@inlined
def meet_stamp(state: CheckState, word: int, touched: int, location: int) -> int:
    """For any access but a store. Reports what is wrong, and gives what is left of the word."""
    race, is_alike = state.race, site_of(state.race, word).touch == state.race.site.touch
    if word < 0 and (race.launch.has_common_news or not is_alike) and not may_conflict(state, word):
        return word
    stamp = speaker_of(state, word)
    missing = missing_order(state, stamp)
    rule = check_order(state, stamp, missing)
    author, is_load_of_store = author_of(race, stamp), race.touch < Touch.WRITE and is_store(race, stamp)
    if author == race.me and time_of(race, stamp) > time_of(race, race.stamp):  # a deferred read comes late
        is_covered = is_load_of_store and stamp & touched == touched and not race.inherited & AMONG_STORES
        race.inherited |= OVERWRITTEN if is_covered else 0
        if not rule:
            return word
    if not is_load_of_store:
        if rule:
            report_pair(state, rule, word, stamp, location)
        elif stamp & (CROWD | FOREIGN):
            check_crowd(state, stamp, location)
    else:
        race.inherited |= AMONG_STORES if stamp & FOREIGN or not is_past(race, word) else 0
        if rule and (
            rule == Rule.EARLY_LDS_READ or not has_replica_behind(state, stamp, stamp & touched, location)
        ):
            report_pair(state, rule, word, stamp, location)
    if missing or not is_alike or is_order_unsure(race, stamp):
        return word
    return cover_stamp(race, word, stamp, touched)


@inlined
def plan_other(state: CheckState, touched: int, location: int) -> None:
    race, at, new = state.race, 0, state.race.stamp | touched
    while at < race.count:
        stamp = race.stamps[at]
        if is_own(race, stamp):
            new |= stamp
        elif stamp & touched and not stamp & OVERWRITTEN:
            keep_stamp(race, meet_stamp(state, stamp, touched, location))
        else:
            keep_stamp(race, stamp)
        at += 1
    keep_stamp(race, new | race.inherited)


@inlined
def drop_settled(race: RaceState) -> None:
    """Unless one is in flight across the barrier: a settled store of the same value may excuse that."""
    at = count = 0
    while at < race.count and not race.is_lds_private:
        if not (is_recent(race, race.stamps[at]) or is_settled(race, race.stamps[at])):
            return
        at += 1
    at = 0
    while at < race.count:
        stamp = race.stamps[count] = race.stamps[at]
        count += is_own(race, stamp) if race.is_lds_private else is_recent(race, stamp)
        at += 1
    race.count = count


@native
def drop_plan(race: RaceState) -> None:
    drop_list(race, race.old_first)
    drop_list(race, race.old_second)
    drop_list(race, race.new_first)
    drop_list(race, race.new_second)


@native
def hold_plan(race: RaceState) -> None:
    """While it lasts, no other list can get the same node and be taken for one of these."""
    hold_list(race, race.old_first, 1)
    hold_list(race, race.old_second, 1)
    hold_list(race, race.new_first, 1)
    hold_list(race, race.new_second, 1)


@native
def plan_change(state: CheckState, first: int, second: int, touched: int, location: int, size: int) -> None:
    """For cells with those words, in the `size` bytes from `location`. The outcome is left in the state."""
    race = state.race
    if race.has_lists:
        drop_plan(race)
    race.old_first, race.old_second, race.old_bytes = first, second & ~LOCKED, touched
    race.inherited = race.has_rival = race.kept_count = race.compared = race.repeated = 0
    unpack_stamps(race, first, second)
    if race.space == Space.LDS:
        drop_settled(race)
    if not race.count:
        keep_stamp(race, race.stamp | touched)
    elif race.touch == Touch.WRITE:
        plan_store(state, touched, location, size)
    else:
        plan_other(state, touched, location)
    is_flag = race.touch == Touch.POLL and race.site.manner & Manner.TESTED and not race.site.cache
    if is_flag or race.touch != race.site.touch:
        race.new_first, race.new_second = (
            first,
            race.old_second,
        )  # nothing is wrong with writing a polled flag
    else:
        pack_stamps(race)
        race.new_second |= second & SPLIT
    race.has_lists = 1 if first | second | race.new_first | race.new_second < 0 else 0
    if race.has_lists:
        hold_plan(race)
