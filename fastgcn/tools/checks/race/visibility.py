"""Whether an earlier access is safely behind the one in hand, and if not, what is missing."""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.tools.checks.layouts import CheckState, Rule, Touch
from fastgcn.tools.checks.race.clocks import awaited_queue, known_time
from fastgcn.tools.checks.race.stamps import author_of, is_near, site_of, time_of
from fastgcn.tools.checks.race_layouts import NARROW, SEEN, WRITES, AccessSite, Level, Manner

# Compilers build atomics from a plain load and a compare-and-swap, and locks are freed with a plain store
# while others poll or swap. So those pairs need no order.
_CONFLICTS = {
    Touch.READ: (Touch.WRITE, Touch.UPDATE, Touch.FETCH, Touch.SWAP),
    Touch.WRITE: (Touch.READ, Touch.WRITE, Touch.UPDATE, Touch.FETCH),
    Touch.UPDATE: (Touch.READ, Touch.WRITE),
    Touch.FETCH: (Touch.READ, Touch.WRITE),
    Touch.SWAP: (Touch.READ,),
}
_CONFLICT_BITS = sum(1 << 8 * touch + other for touch, others in _CONFLICTS.items() for other in others)


@inlined
def touches_conflict(touch: int, other: int) -> int:
    return _CONFLICT_BITS >> 8 * touch + other & 1


@inlined
def missing_in_lds(state: CheckState, stamp: int, other: AccessSite, author: int, time: int) -> int:
    race = state.race
    if author == race.me and (other.lds_level != Level.VMCNT or race.site.lds_level == Level.VMCNT):
        return 0
    if stamp & SEEN or time <= known_time(state, other.lds_level, author):
        return 0
    if not stamp & WRITES:
        return Rule.UNFINISHED_LDS_READ
    if other.lds_level == Level.VMCNT:
        return Rule.EARLY_LDS_WRITE if race.touch >= Touch.WRITE else Rule.EARLY_LDS_READ
    return Rule.UNFINISHED_ACCESS if time > race.group.barrier_time else Rule.USED_LDS_WRITE


@inlined
def missing_in_memory(state: CheckState, stamp: int, other: AccessSite, author: int, time: int) -> int:
    site, is_local = state.race.site, is_near(state.race, author)
    is_split = state.race.tg_split and author != state.race.me
    if is_local and not is_split and not (site.manner ^ other.manner) & Manner.SCALAR:
        return 0  # they share a cache, and it keeps their order
    if time > known_time(state, other.level, author) and not stamp & SEEN:
        return Rule.UNFINISHED_ACCESS
    is_dirty = other.manner & Manner.DIRTIES and (other.manner & Manner.SCALAR or not is_local)
    if is_dirty and not stamp & SEEN and time > known_time(state, Level.WRITTEN_BACK, author):
        return Rule.MISSING_WRITE_BACK
    if not (stamp & WRITES and site.cache):
        return 0
    if is_split and site.manner & Manner.OWN_CACHE and time > known_time(state, Level.OWN_CACHE, author):
        return Rule.STALE_READ
    if is_local and not (site.manner | other.manner) & Manner.SCALAR:
        return 0  # they share an L2 cache
    return Rule.STALE_READ if time > known_time(state, site.cache, author) else 0


@native
def missing_order(state: CheckState, stamp: int) -> int:
    """The rule that would be broken if the two conflict, or 0."""
    race = state.race
    author, time, other = author_of(race, stamp), time_of(race, stamp), site_of(race, stamp)
    if author != race.me and time > known_time(state, Level.ORDERED, author):
        is_polling = race.wave.vector_poll | race.wave.scalar_poll
        return Rule.UNFINISHED_ACQUIRE if is_polling and awaited_queue(race, author, time) else Rule.DATA_RACE
    if race.space == Space.LDS:
        return missing_in_lds(state, stamp, other, author, time)
    return missing_in_memory(state, stamp, other, author, time) if race.space == Space.GLOBAL else 0


@inlined
def broken_by_atomic(state: CheckState, atomic: AccessSite, write: int, missing: int, is_far: int) -> int:
    """For a poll, a swap or a compare-and-swap, and the stamp of a write, whichever came first."""
    writer = site_of(state.race, write)
    is_unordered = missing == Rule.DATA_RACE or missing == Rule.UNFINISHED_ACQUIRE
    is_cached = (
        (atomic.cache or writer.manner & Manner.DIRTIES) if is_far else atomic.manner & Manner.OWN_CACHE
    )
    if atomic.manner & Manner.TESTED:
        # A flag speaks for itself, whenever it arrives, so long as it does.
        is_cached = atomic.cache if is_far and writer.manner & Manner.WRITTEN_BACK else is_cached
        if is_unordered:
            return Rule.NARROW_SCOPE if is_cached else 0
        return missing if is_cached and missing != Rule.UNFINISHED_ACCESS else 0
    if not is_unordered or is_cached:
        return missing
    is_bulk = writer.touch == Touch.WRITE and not write & NARROW
    return missing if atomic.manner & Manner.LOADS_DATA and is_bulk else 0


@inlined
def broken_rule(state: CheckState, stamp: int, missing: int) -> int:
    """Of what `missing_order` gave, what matters between these two kinds of access."""
    race = state.race
    other, touch = site_of(race, stamp), race.touch
    if not (race.stamp | stamp) & WRITES or (touch > Touch.WRITE and other.touch > Touch.WRITE):
        return 0
    if touches_conflict(touch, other.touch):
        return missing
    if touch == Touch.READ or other.touch == Touch.READ:  # and a compare-and-swap
        return missing if (race.site.manner | other.manner) & Manner.LOADS_DATA else 0
    is_far = 1 if race.space == Space.GLOBAL and not is_near(race, author_of(race, stamp)) else 0
    if touch == Touch.POLL or other.touch == Touch.WRITE:
        return broken_by_atomic(state, race.site, stamp, missing, is_far)
    return broken_by_atomic(state, other, race.stamp, missing, is_far)
