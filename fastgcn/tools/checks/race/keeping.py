"""Keeps the stamps that no later one covers: two in the cell, and any others in a spill.

Where two stamps will do, or spills have used up their room, a flag on one stamp says that there were more
like it. Whatever is lost beyond that is noted, so that no verdict rests on it in silence.
"""

from enum import IntEnum

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.tools.checks.layouts import Touch
from fastgcn.tools.checks.race.bundles import latest_of, may_join, with_member
from fastgcn.tools.checks.race.doubts import doubt, mix_sites, stand_for
from fastgcn.tools.checks.race.runs import count_bits
from fastgcn.tools.checks.race.spills import NODE_STAMPS, drop_list, hold_list, spill_stamps
from fastgcn.tools.checks.race.stamps import (
    author_of,
    is_near,
    is_past,
    is_recent,
    is_store,
    site_number,
    site_of,
)
from fastgcn.tools.checks.race_layouts import (
    BYTES,
    CROWD,
    FOREIGN,
    MOST_STAMPS,
    NARROW,
    OVERWRITTEN,
    WRITES,
    Lost,
    RaceState,
)

_MOST_WORTH = 4


class Need(IntEnum):
    """For more than two stamps. Each gets twice the room of the one before it."""

    NONE = 0
    SELDOM = 1  # only against a store that repeats another, or if a load's value is discarded
    ONCE_WRITTEN = 2
    NOW = 3


@inlined
def keep_stamp(race: RaceState, stamp: int) -> None:
    race.kept[race.kept_count] = stamp
    race.kept_count += 1 if stamp & BYTES else 0


@inlined
def kind_of(race: RaceState, stamp: int) -> int:
    """All atomics are of one."""
    touch = site_of(race, stamp).touch
    return touch if touch <= Touch.WRITE else Touch.UPDATE


@native
def crowd_flags(race: RaceState, stamp: int, other: int) -> int:
    """What a stamp needs, to stand for the other too."""
    apart = author_of(race, stamp) ^ author_of(race, other)
    flags = other & (FOREIGN | NARROW if other & WRITES else FOREIGN)
    if apart >> race.group_shift:
        return flags | FOREIGN
    is_mate = (apart or other & CROWD) and is_recent(race, stamp) <= is_recent(race, other)
    return flags | CROWD if is_mate else flags


@inlined
def remove_stamp(race: RaceState, at: int) -> None:
    race.kept_count -= 1
    while at < race.kept_count:
        race.kept[at] = race.kept[at + 1]
        at += 1


@inlined
def has_room(race: RaceState, need: int) -> int:
    launch = race.launch
    has_share = launch.spilled + race.spilled < race.spill_room >> Need.NOW - need
    return 1 if need and has_share and launch.nodes_taken < race.exact_nodes else 0


@inlined
def is_far(race: RaceState, word: int) -> int:
    return 1 if word < 0 or not is_near(race, author_of(race, word)) else 0


@native
def bundle_stamps(race: RaceState, is_pressed: int) -> None:
    """Unless it is pressed, only those of other workgroups and of one instruction: reports name the rest."""
    at = 1
    while at < race.kept_count - 1:
        stamp, earlier = race.kept[at], 0 if is_pressed or is_far(race, race.kept[at]) else at
        while earlier < at:
            other = race.kept[earlier]
            is_free = is_far(race, other) and not site_number(stamp ^ other)
            if (is_free or is_pressed) and may_join(race, other, stamp):
                break
            earlier += 1
        if earlier < at:
            mix_sites(race, race.kept[earlier], stamp)
            race.kept[earlier] = with_member(race, race.kept[earlier], stamp)
            remove_stamp(race, at)
        else:
            at += 1


@inlined
def absorb_stamp(race: RaceState, at: int) -> None:
    """Into another wavefront's that is like it and earlier, so that many readers change nothing."""
    stamp, earlier = race.kept[at], at
    while earlier and stamp > 0:
        earlier -= 1
        other = latest_of(race, race.kept[earlier])
        is_alike = (
            not (stamp ^ other) & (BYTES | OVERWRITTEN)
            and site_of(race, stamp).touch == site_of(race, other).touch
        )
        has_barrier_between = is_past(race, other) and is_recent(race, stamp)
        if is_alike and not has_barrier_between and author_of(race, stamp) != author_of(race, other):
            mix_sites(race, other, stamp)
            race.kept[earlier] |= crowd_flags(race, other, stamp)
            remove_stamp(race, at)
            return


@inlined
def worth(race: RaceState, stamp: int, is_last: int) -> int:
    """A load would rather keep an atomic, and a write would keep a store."""
    kind = kind_of(race, stamp)
    if stamp & OVERWRITTEN:
        return 0
    if kind == Touch.POLL:
        return 1
    return _MOST_WORTH if is_last else 2 if (kind == Touch.WRITE) == (race.touch == Touch.READ) else 3


@inlined
def lose(race: RaceState, lost: int) -> None:
    if lost & ~race.history.lost:
        race.history.lost |= lost


@inlined
def evict_stamp(race: RaceState, need: int) -> None:
    """A store that an atomic has built on is no loss to repeats, since no other can repeat it."""
    at, least, least_worth, updated = race.kept_count, 0, _MOST_WORTH + 1, 0
    while at:
        at -= 1
        stamp = race.kept[at]
        updated |= stamp if kind_of(race, stamp) == Touch.UPDATE and not stamp & OVERWRITTEN else 0
        own_worth = worth(race, stamp, at == race.kept_count - 1)
        if own_worth < least_worth:
            least, least_worth = at, own_worth
    victim = race.kept[least]
    if victim & OVERWRITTEN:
        lose(race, Lost.OVERWRITTEN)
    elif need == Need.ONCE_WRITTEN and race.space == Space.GLOBAL:
        lose(race, Lost.LOADS)
    elif need > Need.SELDOM:
        doubt(race)
    if is_store(race, victim) and victim & BYTES & ~updated:
        lose(race, Lost.STORES)
    if not victim & (WRITES | OVERWRITTEN):
        stand_for(race, race.stamp, victim)
    hold_list(race, victim, 1)  # which frees a bundle that nothing holds yet
    drop_list(race, victim)
    remove_stamp(race, least)


@inlined
def need_of(race: RaceState) -> int:
    """Two with their flags suffice where only barriers order two kinds of access to whole dwords."""
    at = stores = every = parts = touches = loads_differ = 0
    while at < race.kept_count:
        word = race.kept[at]
        every, stores = every | word, stores + (is_store(race, word) << (word < 0))
        if not word & OVERWRITTEN:
            parts, touches = parts | ~word & BYTES, touches | 1 << site_of(race, word).touch
        if not word & WRITES:
            loads_differ |= site_number(word ^ race.stamp) | is_past(race, word) | (race.space == Space.LDS)
        at += 1
    may_order = race.may_order and (race.space != Space.LDS or race.listens >> Space.LDS & 1)
    if may_order or parts or stores > 1 or count_bits(touches) > 2:
        return Need.NOW if every & WRITES else Need.ONCE_WRITTEN
    return Need.SELDOM if loads_differ or every & OVERWRITTEN else Need.NONE


@inlined
def drop_overwritten(race: RaceState, writes: int) -> None:
    at = 0
    while race.kept_count > 2 and at < race.kept_count:
        if race.kept[at] & (OVERWRITTEN | WRITES) == OVERWRITTEN | writes:
            lose(race, Lost.OVERWRITTEN)
            remove_stamp(race, at)
        else:
            at += 1


@native
def fit_stamps(race: RaceState) -> int:
    """Of more than two. Gives the cell's second word."""
    if not has_room(race, Need.SELDOM):
        drop_overwritten(race, WRITES)
        drop_overwritten(race, 0)
    need = need_of(race)
    room = MOST_STAMPS if has_room(race, need) else 2
    if room > 2 and race.space != Space.LDS and race.kept_count > NODE_STAMPS + 1:
        bundle_stamps(race, 0)
        if race.kept_count > room:
            bundle_stamps(race, 1)
    at = race.kept_count - (1 if room == 2 else 2)  # the latest is the likeliest to lack an order
    while race.kept_count > room and at:
        absorb_stamp(race, at)
        at -= 1
    while race.kept_count > room:
        evict_stamp(race, need)
    return race.kept[1] if race.kept_count == 2 else spill_stamps(race)


@inlined
def pack_stamps(race: RaceState) -> None:
    count = race.kept_count
    race.new_second = fit_stamps(race) if count > 2 else race.kept[1] if count == 2 else 0
    race.new_first = race.kept[0] if count else 0
