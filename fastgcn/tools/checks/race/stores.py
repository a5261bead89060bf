"""What a store does to a dword's stamps.

It covers nothing against a second store of the same value, so what it overwrites stays until that changes.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.tools.checks.layouts import CheckState, Rule, Touch
from fastgcn.tools.checks.race.bundles import latest_of, speaker_of
from fastgcn.tools.checks.race.clocks import knows_only_barriers
from fastgcn.tools.checks.race.conflicts import check_crowd, check_order, is_order_unsure, report_pair
from fastgcn.tools.checks.race.doubts import doubt
from fastgcn.tools.checks.race.keeping import (
    crowd_flags,
    keep_stamp,
)
from fastgcn.tools.checks.race.stamps import (
    author_of,
    in_group,
    is_near,
    is_own,
    is_store,
    site_of,
)
from fastgcn.tools.checks.race.stored_values import (
    compare_lanes,
    matches_memory,
    note_repeat,
    repeats_memory,
)
from fastgcn.tools.checks.race.visibility import missing_order, touches_conflict
from fastgcn.tools.checks.race_layouts import (
    AMONG_STORES,
    BYTES,
    CROWD,
    FOREIGN,
    OVERWRITTEN,
    Lost,
    RaceState,
)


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
        harmless, lasting = (
            same,
            same if missing or is_order_unsure(race, stamp) or may_excuse_deferred(race, stamp) else 0,
        )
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
