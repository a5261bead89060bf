"""What each dword or byte was last written with: the clock that a poll of it acquires.

Machine code does not say which store is a release, so in a kernel that can acquire, every write is one. A
store replaces what the dword had, and an atomic adds to it. Where a clock for each dword would cost too much,
they share one, which can take a race for ordered but never the reverse.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read32, smaller, write32
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import CheckState, Touch
from fastgcn.tools.checks.race.clocks import forget, join_clock
from fastgcn.tools.checks.race.history import bytes_within, lock_of, releases_of
from fastgcn.tools.checks.race.locks import lock_word, unlock_word
from fastgcn.tools.checks.race.nodes import new_node
from fastgcn.tools.checks.race.ordering import release_into
from fastgcn.tools.checks.race.release_nodes import (
    CLOCK_LOCK,
    common_clock,
    drop_release,
    hold_release,
    is_by_byte,
    release_at,
    release_of_byte,
)
from fastgcn.tools.checks.race.stamps import is_near
from fastgcn.tools.checks.race.stored_values import matches_memory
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
    Manner,
    RaceState,
    Writers,
)

_MERGES_PER_LANE = 8


@native
def add_release(race: RaceState, clock: Clock, other: Clock) -> None:
    """What has been invalidated is kept only for the workgroup of the clock's own writer."""
    is_one_group = not (clock.writer ^ other.writer) >> race.group_shift
    join_clock(race, clock, other, SHARED_TREES if is_one_group else FAR_TREES)
    if clock.writer != other.writer:
        clock.writers = larger(clock.writers, Writers.ONE_GROUP if is_one_group else Writers.ANY)
    clock.writers = larger(clock.writers, other.writers)


@native
def release_in_common(state: CheckState, old: int) -> int:
    race, clock = state.race, common_clock(state.race)
    if old > COMMON or not race.is_in_common:
        lock_word(race, address(clock) + CLOCK_LOCK)
        if not is_near(race, clock.writer):
            forget(race, clock, CACHE_TREES)
        clock.writer, clock.writers = race.me, Writers.ONE_GROUP if race.space == Space.LDS else Writers.ANY
        if old > COMMON:
            add_release(race, clock, release_at(race, old))
        if not race.is_in_common:
            release_into(state, clock, race.space)
        unlock_word(address(clock) + CLOCK_LOCK)
    race.is_in_common = 1
    return COMMON


@inlined
def replace_last(race: RaceState, node: int, old: int) -> None:
    hold_release(race, node, 1)
    hold_release(race, old, 1)
    drop_release(race, race.released, 1)
    drop_release(race, race.released_over, 1)
    race.released, race.released_over, race.is_in_common = node, old, 0


@inlined
def replace_parted(race: RaceState, node: int, old: int, written: int) -> None:
    hold_release(race, node, 1)
    hold_release(race, old, 1)
    drop_release(race, race.parted, 1)
    drop_release(race, race.parted_over, 1)
    race.parted, race.parted_over, race.parted_bytes = node, old, written


@native
def end_release(race: RaceState) -> None:
    replace_last(race, 0, 0)
    replace_parted(race, 0, 0, 0)


@inlined
def new_release(race: RaceState, is_one_of_many: int) -> int:
    """Or 0, if it cannot be afforded. Flags come first, and tallies such as a histogram's last."""
    is_tally = race.touch == Touch.UPDATE or (
        race.touch == Touch.FETCH and not race.site.manner & Manner.TESTED
    )
    if is_one_of_many and is_tally:
        if race.launch.tallies_left <= 0:
            return 0
        race.launch.tallies_left -= 1  # it need not be exact
    budget = race.exact_nodes - (0 if race.stamp & NARROW else race.exact_nodes >> 2)
    if race.launch.nodes_taken >= budget or race.merges_left < (race.kept_merges if is_one_of_many else 0):
        return 0
    race.merges_left += _MERGES_PER_LANE if is_one_of_many else 0
    return new_node(race, 0)


@native
def release_over(state: CheckState, old: int) -> int:
    """The write in hand, added to that release. Most often the next dword needs the same."""
    race = state.race
    if race.released and (old == race.released_over or old == race.released):
        return race.released
    is_one_of_many = race.is_scattered if old or race.touch != Touch.WRITE else 0
    node = new_release(race, is_one_of_many) if old != COMMON else 0
    if not node:
        return release_in_common(state, old)
    clock = release_at(race, node)
    clock.writer = race.me
    if old:
        add_release(race, clock, release_at(race, old))
    release_into(state, clock, race.space)
    replace_last(race, node, old)
    return node


@inlined
def replaces(state: CheckState, location: int, written: int) -> int:
    """A flag that changes keeps its old release, which a poll on another thread may be about to look for."""
    if state.race.touch != Touch.WRITE:
        return 0
    return matches_memory(state, written, location, 4) if state.race.stamp & NARROW else 1


@native
def release_bytes(state: CheckState, old: int, written: int, is_replaced: int) -> int:
    race, byte = state.race, 0
    if old == race.parted_over and written == race.parted_bytes and not race.stamp & NARROW:
        return race.parted
    node = new_release(race, race.is_scattered)
    while byte < 4:
        part = release_of_byte(race, old, byte)
        if not node:
            release_in_common(state, part)
        else:
            part = release_over(state, 0 if is_replaced else part) if written >> byte & 1 else part
            hold_release(race, part, 1)
            release_at(race, node).trees[byte], release_at(race, node).writers = part, Writers.BY_BYTE
        byte += 1
    replace_parted(race, node if node else COMMON, old, written)
    return race.parted


@inlined
def release_after(state: CheckState, old: int, location: int, written: int) -> int:
    is_replaced = replaces(state, location, written) if old else 1
    if written != BYTES or (not is_replaced and is_by_byte(state.race, old)):
        return release_bytes(state, old, written, is_replaced)
    return release_over(state, 0 if is_replaced else old)


@native
def release_stretch(state: CheckState, history: History, location: int, end: int) -> None:
    race, start, words = state.race, history.start, releases_of(history)
    first, end = larger(location, start) - start, smaller(end, history.end) - start
    offset = first & ~3
    if race.group.has_common_news and race.space != Space.LDS:
        race.launch.has_common_news = 1
    while offset < end:
        lock, line_end = lock_of(history, offset), smaller(end, (offset | LINE_BYTES - 1) + 1)
        lock_word(race, lock)
        while offset < line_end:
            old, written, count = read32(words + offset), bytes_within(offset, first, end), 1
            new = release_after(state, old, start + offset, written)
            write32(words + offset, new)
            offset += 4
            while written == BYTES and offset + 4 <= line_end and read32(words + offset) == old:
                if race.stamp & NARROW:
                    break
                write32(words + offset, new)
                offset, count = offset + 4, count + 1
            hold_release(race, new, count)
            drop_release(race, old, count)
        unlock_word(lock)
