"""What each dword was last written with: the clock that a poll of it acquires.

Machine code does not say which store is a release, so in a kernel that can acquire, every write is one. A
store replaces what the dword had, and an atomic adds to it. Where a clock for each dword would cost too much,
they share one, which can take a race for ordered but never the reverse.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read32, smaller, write32
from fastgcn.native.references import address, viewer
from fastgcn.tools.checks.layouts import CheckState, Touch
from fastgcn.tools.checks.race.clocks import forget, join_clock
from fastgcn.tools.checks.race.history import lock_of, mark_seen, releases_of
from fastgcn.tools.checks.race.locks import lock_word, unlock_word
from fastgcn.tools.checks.race.ordering import collect, release_into
from fastgcn.tools.checks.race.stamps import is_near
from fastgcn.tools.checks.race.stored_values import matches_memory
from fastgcn.tools.checks.race.trees import hold, new_node, node_at, recycle
from fastgcn.tools.checks.race_layouts import (
    BYTES,
    CACHE_TREES,
    COMMON,
    FAR_TREES,
    LINE_BYTES,
    NARROW,
    SHARED_TREES,
    Clock,
    History,
    RaceState,
    Writers,
)

_LOCK = Clock.layout["lock"].offset
_MERGES_PER_RELEASE = 128  # on average. Atomics at random places would make it grow with the grid
as_clock = viewer(Clock)


@inlined
def release_at(race: RaceState, node: int) -> Clock:
    return as_clock(node_at(race, node))


@native
def drop_release(race: RaceState, node: int, times: int) -> None:
    if node != COMMON and hold(race, node, -times) == times:
        forget(race, release_at(race, node), SHARED_TREES)
        recycle(race, node)


@native
def add_release(race: RaceState, clock: Clock, other: Clock) -> None:
    """What has been invalidated is kept only for the workgroup of the clock's own writer."""
    is_one_group = not (clock.writer ^ other.writer) >> race.group_shift
    join_clock(race, clock, other, SHARED_TREES if is_one_group else FAR_TREES)
    if clock.writer != other.writer:
        clock.writers = larger(clock.writers, Writers.ONE_GROUP if is_one_group else Writers.ANY)
    clock.writers = larger(clock.writers, other.writers)


@inlined
def common_clock(race: RaceState) -> Clock:
    return race.group.common[0] if race.space == Space.LDS else race.launch.common[0]


@native
def release_in_common(state: CheckState, old: int) -> int:
    race, clock = state.race, common_clock(state.race)
    if old > COMMON or not race.is_in_common:
        lock_word(race, address(clock) + _LOCK)
        if not is_near(race, clock.writer):
            forget(race, clock, CACHE_TREES)
        clock.writer, clock.writers = race.me, Writers.ONE_GROUP if race.space == Space.LDS else Writers.ANY
        if old > COMMON:
            add_release(race, clock, release_at(race, old))
        if not race.is_in_common:
            release_into(state, clock, race.space)
        unlock_word(address(clock) + _LOCK)
    race.is_in_common = 1
    return COMMON


@native
def end_release(race: RaceState) -> None:
    drop_release(race, race.released, 1)
    drop_release(race, race.released_over, 1)
    race.released = race.released_over = race.is_in_common = 0
    race.merges_left += _MERGES_PER_RELEASE


@native
def release_over(state: CheckState, old: int) -> int:
    """The write in hand, added to that release. Most often the next dword needs the same."""
    race = state.race
    if race.released and (old == race.released_over or old == race.released):
        return race.released
    budget = race.exact_nodes if race.stamp & NARROW else race.exact_nodes >> 1
    is_affordable = race.launch.nodes_taken < budget and race.merges_left >= 0
    node = new_node(race, 0) if is_affordable and old != COMMON else 0
    if not node:
        return release_in_common(state, old)
    clock = release_at(race, node)
    clock.writer = race.me
    if old:
        add_release(race, clock, release_at(race, old))
    release_into(state, clock, race.space)
    hold(race, node, 1)
    hold(race, old, 1)
    end_release(race)
    race.released, race.released_over = node, old
    return node


@inlined
def release_after(state: CheckState, old: int, location: int, is_whole: int) -> int:
    """A flag that changes keeps its old release, which a poll on another thread may be about to look for."""
    race = state.race
    if race.touch == Touch.WRITE and (
        not old or (is_whole and (not race.stamp & NARROW or matches_memory(state, BYTES, location, 4)))
    ):
        return release_over(state, 0)
    return release_in_common(state, old) if race.is_scattered else release_over(state, old)


@native
def release_stretch(state: CheckState, history: History, location: int, end: int) -> None:
    race, start, words = state.race, history.start, releases_of(history)
    first, end = larger(location, start) - start, smaller(end, history.end) - start
    offset = first & ~3
    while offset < end:
        lock, line_end = lock_of(history, offset), smaller(end, (offset | LINE_BYTES - 1) + 1)
        lock_word(race, lock)
        while offset < line_end:
            old, is_whole, count = read32(words + offset), 1 if first <= offset <= end - 4 else 0, 1
            new = release_after(state, old, start + offset, is_whole)
            write32(words + offset, new)
            offset += 4
            while is_whole and offset + 4 <= line_end and read32(words + offset) == old:
                if race.stamp & NARROW:
                    break
                write32(words + offset, new)
                offset, count = offset + 4, count + 1
            hold(race, 0 if new == COMMON else new, count)
            drop_release(race, old, count)
        unlock_word(lock)


@inlined
def acquire(state: CheckState, node: int) -> None:
    if node == COMMON:
        clock = common_clock(state.race)
        lock_word(state.race, address(clock) + _LOCK)
        collect(state, clock)
        unlock_word(address(clock) + _LOCK)
    elif node:
        collect(state, release_at(state.race, node))


@native
def acquire_stretch(state: CheckState, history: History, location: int, end: int) -> None:
    race, start, words = state.race, history.start, releases_of(history)
    offset, end = larger(location, start) - start & ~3, smaller(end, history.end) - start
    while offset < end:
        lock, line_end = lock_of(history, offset), smaller(end, (offset | LINE_BYTES - 1) + 1)
        lock_word(race, lock)
        mark_seen(race, history, offset, line_end)
        while offset < line_end:
            node = read32(words + offset) if race.listens >> race.space & 1 else 0
            if node != race.heard:
                acquire(state, node)
            race.heard, offset = node, offset + 4
        unlock_word(lock)
        if race.is_shared and race.heard != COMMON:
            race.heard = 0  # another thread may now free that node, and use it again


@native
def drop_releases(race: RaceState, history: History) -> None:
    word = releases_of(history)
    end = word + history.end - history.start
    while word < end:
        if read32(word) > COMMON:
            drop_release(race, read32(word), 1)
        word += 4
