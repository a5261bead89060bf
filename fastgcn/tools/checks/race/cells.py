"""Compares an access with the stamps that a dword keeps, and chooses those to keep next.

A stamp goes once a later one covers it: whatever would race with it would race with that one too. A store
covers nothing against a second store of the same value, so what it overwrites stays until the value changes.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.tools.checks.layouts import ADDRESS_BITS, CheckState, Rule, Touch
from fastgcn.tools.checks.log import is_new, tally
from fastgcn.tools.checks.race.bundles import find_member, latest_of, speaker_of
from fastgcn.tools.checks.race.clocks import awaited_queue, knows_only_barriers, passed_time, weakest_count
from fastgcn.tools.checks.race.doubts import doubt, mix_sites
from fastgcn.tools.checks.race.keeping import (
    Need,
    crowd_flags,
    has_room,
    is_far,
    is_recent,
    keep_stamp,
    kind_of,
    pack_stamps,
)
from fastgcn.tools.checks.race.spills import NODE_STAMPS, drop_list, hold_list, unpack_stamps
from fastgcn.tools.checks.race.stamps import (
    author_of,
    in_group,
    is_near,
    is_store,
    name_of,
    site_number,
    site_of,
    time_of,
)
from fastgcn.tools.checks.race.stored_values import (
    compare_lanes,
    follows_repeat,
    lane_at,
    matches_memory,
    note_repeat,
    repeats_memory,
)
from fastgcn.tools.checks.race.visibility import broken_rule, missing_order, touches_conflict
from fastgcn.tools.checks.race_layouts import (
    AMONG_STORES,
    ANY_WAVE,
    BARRIER_ROW,
    BYTES,
    CROWD,
    FOREIGN,
    LOCKED,
    MAX_SITES,
    OTHER_WAVES,
    OVERWRITTEN,
    SITE_SHIFT,
    SPLIT,
    Level,
    Lost,
    Manner,
    RaceState,
)


@native
def report_pair(state: CheckState, rule: int, word: int, stamp: int, location: int) -> None:
    """There is a record for each wavefront that reads, since some may discard the value.

    The stamp speaks for the word. With no word, the race is with one of the crowd that it stands for.
    """
    race, other, is_named = state.race, site_of(state.race, stamp), word != 0
    author = author_of(race, stamp)
    reader = in_group(race, race.me if race.touch < Touch.WRITE else author)
    if race.touch >= Touch.WRITE and word <= 0:
        reader = ANY_WAVE if word or stamp & FOREIGN else OTHER_WAVES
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
        if rule == Rule.DATA_RACE:
            count = (
                passed_time(race, BARRIER_ROW, author) ^ passed_time(race, BARRIER_ROW, race.me)
                if is_named
                else 1
            )
        record.detail = ((count * MAX_SITES + site_number(stamp)) * MAX_SITES + site_number(race.stamp)) * 8
        record.detail += race.space
    race.has_rival = 1


@inlined
def is_own(race: RaceState, stamp: int) -> int:
    """Whether another lane of the access in hand left it."""
    return 1 if stamp >> SITE_SHIFT == race.stamp >> SITE_SHIFT else 0


@inlined
def is_settled(race: RaceState, stamp: int) -> int:
    """In LDS: whether it had completed by the last barrier."""
    level = Level.ORDERED if stamp & OVERWRITTEN else site_of(race, stamp).lds_level
    return 1 if time_of(race, stamp) <= passed_time(race, level, author_of(race, stamp)) else 0


@native
def check_crowd(state: CheckState, stamp: int, location: int) -> None:
    """Only flags can order a wavefront after those that the stamp stands for."""
    race = state.race
    if race.has_rival or not touches_conflict(race.touch, site_of(race, stamp).touch):
        return
    has_mates = stamp & CROWD and is_near(race, author_of(race, stamp))
    is_crowded = has_mates and is_recent(race, stamp)
    if (is_crowded and knows_only_barriers(state)) or (stamp & FOREIGN and not race.group.has_far_news):
        report_pair(state, Rule.DATA_RACE, 0, stamp, location)
    elif is_crowded or stamp & FOREIGN or not has_mates:
        doubt(race)


@inlined
def check_order(state: CheckState, stamp: int, missing: int) -> int:
    """Gives the rule that the two accesses break. A shared release may have ordered them wrongly."""
    race = state.race
    if missing:
        return broken_rule(state, stamp, missing)
    if race.launch.has_common_news | race.group.has_common_news and author_of(race, stamp) != race.me:
        is_at_risk = (
            is_recent(race, stamp) if is_near(race, author_of(race, stamp)) else race.launch.has_common_news
        )
        if is_at_risk and broken_rule(state, stamp, Rule.DATA_RACE):
            doubt(race)
    return 0


@inlined
def find_repeats(state: CheckState, touched: int, location: int, size: int) -> int:
    """Gives the bytes that a store leaves as an earlier one did.

    Those for which that one is not safely behind it are left in `repeated`.
    """
    race, at, same = state.race, 0, 0
    while at < race.count:
        stamp = latest_of(race, race.stamps[at])
        shared = stamp & touched
        if shared and is_store(race, stamp) and repeats_memory(state, stamp, shared, location, size):
            missing = missing_order(state, speaker_of(state, race.stamps[at]))
            if missing != Rule.EARLY_LDS_WRITE:
                same |= shared
                race.repeated |= shared if missing or stamp & (CROWD | FOREIGN) else 0
        at += 1
    if race.history.lost & Lost.STORES and touched & ~race.repeated:
        race.old_bytes = 0
        byte = 1
        while byte <= touched:
            race.repeated |= byte if touched & byte and matches_memory(state, byte, location, size) else 0
            byte <<= 1
        same |= race.repeated
    return same


@inlined
def is_safe_from_repeats(state: CheckState, load: int, missing: int) -> int:
    """It is, if it follows a store of that value which the one in hand does not."""
    if (
        missing != Rule.DATA_RACE
        or state.race.history.lost & Lost.STORES
        or load & AMONG_STORES
        or not is_near(state.race, author_of(state.race, load))
    ):
        return 1
    return 0 if site_of(state.race, load).touch == Touch.READ and knows_only_barriers(state) else 1


@inlined
def may_excuse_deferred(race: RaceState, store: int) -> int:
    """A wavefront's first store of a value tells the reads that follow it from those that came before."""
    if race.space != Space.LDS or not race.group.rereaders >> in_group(race, race.me) & 1:
        return 0
    last = race.kept[race.kept_count - 1] if race.kept_count else 0
    return 0 if author_of(race, store) != race.me or (is_store(race, last) and last & store & BYTES) else 1


@inlined
def store_over(state: CheckState, word: int, touched: int, same: int, location: int) -> None:
    race, stamp = state.race, speaker_of(state, word)
    missing, other = missing_order(state, stamp), site_of(race, stamp)
    harmless = lasting = 0
    if stamp & OVERWRITTEN:
        harmless, lasting = ~race.repeated if missing == Rule.DATA_RACE else BYTES, same
    elif other.touch == Touch.WRITE and missing != Rule.EARLY_LDS_WRITE:
        harmless, lasting = same, same if missing or may_excuse_deferred(race, stamp) else 0
        if stamp & same and not missing and stamp & (CROWD | FOREIGN):
            race.inherited |= crowd_flags(race, race.stamp, stamp)
    elif other.touch < Touch.WRITE:
        harmless = race.repeated if race.repeated and is_safe_from_repeats(state, stamp, missing) else 0
        lasting = harmless if missing else same
    at_stake = stamp & touched & ~harmless
    rule = check_order(state, stamp, missing) if at_stake else 0
    if rule:
        report_pair(state, rule, word, stamp, location)
    elif at_stake and stamp & (CROWD | FOREIGN):
        check_crowd(state, stamp, location)
    keep_stamp(race, word & ~(touched & ~lasting))
    if not (missing or stamp & OVERWRITTEN) and touches_conflict(Touch.WRITE, other.touch):
        keep_stamp(race, word & (at_stake & ~lasting | ~BYTES) | OVERWRITTEN)


@native
def plan_store(state: CheckState, touched: int, location: int, size: int) -> None:
    race, at, own = state.race, 0, 0
    while at < race.count:
        own |= race.stamps[at] & touched if is_own(race, race.stamps[at]) else 0
        at += 1
    if own:
        race.old_bytes = 0
        compare_lanes(state, own, location, size)
    at, touched, new = 0, touched & ~own, race.stamp | touched
    same = find_repeats(state, touched, location, size)
    if race.repeated:
        note_repeat(race, location, size)
    if race.repeated and race.history.lost & Lost.OVERWRITTEN:
        doubt(race)
    while at < race.count:
        stamp = race.stamps[at]
        if is_own(race, stamp):
            new |= stamp
        elif stamp & touched:
            store_over(state, stamp, touched, same, location)
        else:
            keep_stamp(race, stamp)
        at += 1
    keep_stamp(race, new | race.inherited)


@native
def has_replica_behind(state: CheckState, store: int, touched: int, location: int) -> int:
    """A load may race with a store, if the same value has already been stored safely."""
    race, at, crowds = state.race, 0, 0
    while at < race.count:
        stamp = race.stamps[at]
        if stamp & store & BYTES and is_store(race, stamp):
            crowds |= stamp & (CROWD | FOREIGN)
            is_behind = find_member(state, stamp, 0) if stamp < 0 else 0 if missing_order(state, stamp) else 1
            touched &= ~stamp if is_behind else BYTES
        at += 1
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
    """By a later access of its kind. A load of another instruction stays, as this one's may be discarded."""
    is_other_load = race.touch < Touch.WRITE and site_number(stamp ^ race.stamp)
    if is_other_load and race.count <= NODE_STAMPS and has_room(race, Need.SELDOM):
        return word
    mix_sites(race, race.stamp, stamp)
    if stamp & touched == touched and stamp & (CROWD | FOREIGN):
        race.inherited |= crowd_flags(race, race.stamp, stamp)
    return word & ~touched


@inlined
def meet_stamp(state: CheckState, word: int, touched: int, location: int) -> int:
    """For any access but a store. Reports what is wrong, and gives what is left of the word."""
    race, stamp = state.race, speaker_of(state, word)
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
        race.inherited |= (
            AMONG_STORES if is_far(race, word) or stamp & FOREIGN or is_recent(race, stamp) else 0
        )
        if rule and (
            rule == Rule.EARLY_LDS_READ or not has_replica_behind(state, stamp, stamp & touched, location)
        ):
            report_pair(state, rule, word, stamp, location)
    if missing or kind_of(race, stamp) != kind_of(race, race.stamp):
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


@inlined
def has_lists(race: RaceState) -> int:
    return 1 if race.old_first | race.old_second | race.new_first | race.new_second < 0 else 0


@native
def plan_change(state: CheckState, first: int, second: int, touched: int, location: int, size: int) -> None:
    """For cells with those words, in the `size` bytes from `location`. The outcome is left in the state."""
    race = state.race
    if has_lists(race):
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
    if has_lists(race):
        hold_plan(race)
