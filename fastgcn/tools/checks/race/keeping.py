"""Keeps the stamps that no later one covers: two in the cell, and any others in a spill.

A spill keeps its stamps and is never freed, so cells can share it and threads need no lock to read it. Where
two stamps will do, or spills have used up their room, a flag on one stamp says that there were more like it.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import fetch_add64, read64, write64
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import Touch
from fastgcn.tools.checks.race.stamps import author_of, is_store, site_number, site_of, time_of
from fastgcn.tools.checks.race_layouts import (
    BYTES,
    CROWD,
    FOREIGN,
    LOCKED,
    MOST_STAMPS,
    NARROW,
    OVERWRITTEN,
    SITE_SHIFT,
    SPILL_BYTES_AT_ONCE,
    SPLIT,
    TIME_SHIFT,
    WRITES,
    Manner,
    RaceState,
)

# In-place updates would soon use up all the room on what seldom matters, so that gets only a share.
_MINOR_SHARE = 64
_MOST_WORTH = 4


@inlined
def spill_of(race: RaceState, second: int) -> int:
    """In place of a cell's second stamp, one with no bytes has a count for a site, and then an offset."""
    return 0 if second & BYTES or not second >> SITE_SHIFT else race.spills + (second >> TIME_SHIFT)


@inlined
def unpack_stamps(race: RaceState, first: int, second: int) -> None:
    """The oldest comes first."""
    race.stamps[0], race.stamps[1] = first, second & ~(SPLIT | LOCKED)
    race.count, spill = 2 if second & BYTES else 1 if first else 0, spill_of(race, second)
    while spill and race.count <= site_number(second):
        race.stamps[race.count] = read64(spill + 8 * (race.count - 1))
        race.count += 1


@inlined
def keep_stamp(race: RaceState, stamp: int) -> None:
    race.kept[race.kept_count] = stamp
    race.kept_count += 1 if stamp & BYTES else 0


@inlined
def kind_of(race: RaceState, stamp: int) -> int:
    """All atomics are of one."""
    touch = site_of(race, stamp).touch
    return touch if touch <= Touch.WRITE else Touch.UPDATE


@inlined
def is_recent(race: RaceState, stamp: int) -> int:
    """For one of this workgroup: whether it came after the last barrier."""
    return 1 if time_of(race, stamp) > race.group.barrier_time else 0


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
def absorb_stamp(race: RaceState, at: int) -> None:
    """Into another wavefront's that is like it and earlier, so that many readers change nothing."""
    stamp, earlier = race.kept[at], at
    while earlier:
        earlier -= 1
        other = race.kept[earlier]
        is_alike = not (stamp ^ other) & (BYTES | OVERWRITTEN) and kind_of(race, stamp) == kind_of(
            race, other
        )
        if is_alike and author_of(race, stamp) != author_of(race, other):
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
def evict_stamp(race: RaceState) -> None:
    """A store that an atomic has built on is no loss, since no other can repeat it."""
    at, least, least_worth, updated = race.kept_count, 0, _MOST_WORTH + 1, 0
    while at:
        at -= 1
        stamp = race.kept[at]
        updated |= stamp if kind_of(race, stamp) == Touch.UPDATE and not stamp & OVERWRITTEN else 0
        own_worth = worth(race, stamp, at == race.kept_count - 1)
        if own_worth < least_worth:
            least, least_worth = at, own_worth
    victim = race.kept[least]
    if is_store(race, victim) and victim & BYTES & ~updated and not race.history.has_lost_stores:
        race.history.has_lost_stores = 1
    remove_stamp(race, least)


@inlined
def spill_limit(race: RaceState) -> int:
    """How much of the room these stamps are worth.

    Where only barriers order accesses of whole dwords, and one stores, two stamps and their flags suffice.
    """
    at = stores = every = parts = sites = 0
    while at < race.kept_count:
        stamp = race.kept[at]
        every, stores = every | stamp, stores + is_store(race, stamp)
        parts |= 0 if stamp & OVERWRITTEN else ~stamp & BYTES
        sites |= 0 if stamp & WRITES else site_number(stamp ^ race.stamp)
        at += 1
    has_flags = race.has_flags and (race.space != Space.LDS or race.listens >> Space.LDS & 1)
    if race.site.manner & Manner.TESTED:
        return 0
    if every & WRITES and (has_flags or parts or stores > 1):
        return race.spill_room
    return race.spill_room // _MINOR_SHARE if has_flags or parts or sites or every & OVERWRITTEN else 0


@inlined
def spill_stamps(race: RaceState, is_minor: int) -> int:
    """All but the first. Gives what stands for them."""
    launch, at, size = race.launch, 1, 8 * (race.kept_count - 1)
    if race.next_spill + size > race.spill_end:
        race.next_spill = fetch_add64(address(launch.spilled), SPILL_BYTES_AT_ONCE)
        race.spill_end = race.next_spill + SPILL_BYTES_AT_ONCE
    if is_minor:
        launch.spilled[1] += size  # it need not be exact
    while at < race.kept_count:
        write64(race.spills + race.next_spill + 8 * (at - 1), race.kept[at])
        at += 1
    race.next_spill += size
    return race.next_spill - size << TIME_SHIFT | race.kept_count - 1 << SITE_SHIFT


@native
def fit_stamps(race: RaceState) -> int:
    """Of more than two. Gives the cell's second word."""
    limit = spill_limit(race) if race.launch.spilled[0] < race.spill_room else 0
    is_minor = 0 if limit and limit == race.spill_room else 1
    room = 2 if is_minor and race.launch.spilled[1] >= limit else MOST_STAMPS
    at = race.kept_count - (1 if room == 2 else 2)  # the latest is the likeliest to lack an order
    while race.kept_count > room and at:
        absorb_stamp(race, at)
        at -= 1
    while race.kept_count > room:
        evict_stamp(race)
    return race.kept[1] if room == 2 else spill_stamps(race, is_minor)


@inlined
def drop_overwritten(race: RaceState, writes: int) -> None:
    at = 0
    while race.kept_count > 2 and at < race.kept_count:
        if race.kept[at] & (OVERWRITTEN | WRITES) == OVERWRITTEN | writes:
            remove_stamp(race, at)
        else:
            at += 1


@inlined
def pack_stamps(race: RaceState) -> None:
    if race.kept_count > 2 and race.launch.spilled[1] >= race.spill_room // _MINOR_SHARE:
        drop_overwritten(race, WRITES)
        drop_overwritten(race, 0)
    count = race.kept_count
    race.new_second = fit_stamps(race) if count > 2 else race.kept[1] if count == 2 else 0
    race.new_first = race.kept[0] if count else 0
