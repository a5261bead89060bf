"""Reports an access that conflicts with a stamp, or with the crowd that it stands for."""

from fastgcn.native.compiler import inlined, native
from fastgcn.tools.checks.layouts import ADDRESS_BITS, CheckState, Rule, Touch
from fastgcn.tools.checks.log import is_new, tally
from fastgcn.tools.checks.race.bundles import latest_of
from fastgcn.tools.checks.race.clocks import awaited_queue, knows_only_barriers, passed_time, weakest_count
from fastgcn.tools.checks.race.doubts import doubt
from fastgcn.tools.checks.race.stamps import (
    author_of,
    in_group,
    is_near,
    is_recent,
    name_of,
    site_number,
    site_of,
    time_of,
)
from fastgcn.tools.checks.race.stored_values import (
    lane_at,
)
from fastgcn.tools.checks.race.visibility import broken_rule, touches_conflict
from fastgcn.tools.checks.race_layouts import (
    ANY_WAVE,
    BARRIER_ROW,
    CROWD,
    FOREIGN,
    MAX_SITES,
    OTHER_WAVES,
    WRITES,
    Level,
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
    if race.touch >= Touch.WRITE and (word < 0 or stamp & (CROWD | FOREIGN)):
        reader = ANY_WAVE if word < 0 or stamp & FOREIGN or not is_near(race, author) else OTHER_WAVES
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


@native
def check_crowd(state: CheckState, stamp: int, location: int) -> None:
    """Only flags can order a wavefront after those that the stamp stands for."""
    race = state.race
    if (race.has_rival and stamp & WRITES) or not broken_rule(state, stamp, Rule.DATA_RACE):
        return
    has_mates = stamp & CROWD and is_near(race, author_of(race, stamp))
    is_crowded = has_mates and is_recent(race, stamp)
    is_unordered = (is_crowded and knows_only_barriers(state)) or (
        stamp & FOREIGN and not race.group.has_far_news
    )
    if is_unordered and touches_conflict(race.touch, site_of(race, stamp).touch):
        report_pair(state, Rule.DATA_RACE, 0, stamp, location)
    elif is_crowded or stamp & FOREIGN or not has_mates:
        doubt(race)


@inlined
def is_order_unsure(race: RaceState, stamp: int) -> int:
    """Whether a shared release may be all that puts it before the access in hand."""
    author = author_of(race, stamp)
    if not race.launch.has_common_news | race.group.has_common_news or author == race.me:
        return 0
    return is_recent(race, stamp) if is_near(race, author) else race.launch.has_common_news


@inlined
def check_order(state: CheckState, stamp: int, missing: int) -> int:
    """Gives the rule that the two accesses break."""
    if missing:
        return broken_rule(state, stamp, missing)
    if is_order_unsure(state.race, stamp) and broken_rule(state, stamp, Rule.DATA_RACE):
        doubt(state.race)
    return 0


@inlined
def may_conflict(state: CheckState, bundle: int) -> int:
    stamp = latest_of(state.race, bundle)
    return broken_rule(state, stamp, Rule.DATA_RACE) | broken_rule(state, stamp, Rule.STALE_READ)
