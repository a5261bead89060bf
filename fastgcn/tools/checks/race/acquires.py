"""A poll, or an atomic that returns a value, acquires the releases of the bytes that it reads."""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read32, smaller
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import CheckState
from fastgcn.tools.checks.race.clocks import clock_of
from fastgcn.tools.checks.race.history import lock_of, mark_seen, releases_of
from fastgcn.tools.checks.race.locks import lock_word, unlock_word
from fastgcn.tools.checks.race.ordering import collect
from fastgcn.tools.checks.race.release_nodes import (
    CLOCK_LOCK,
    common_clock,
    is_by_byte,
    release_at,
    release_of_byte,
)
from fastgcn.tools.checks.race.trees import includes
from fastgcn.tools.checks.race_layouts import (
    COMMON,
    LINE_BYTES,
    History,
)


@native
def acquire_common(state: CheckState) -> None:
    race, clock = state.race, common_clock(state.race)
    lock_word(race, address(clock) + CLOCK_LOCK)
    if race.space == Space.LDS:
        race.group.has_common_news = 1
    elif not race.launch.has_common_news and not includes(race, clock_of(race).trees[0], clock.trees[0]):
        race.launch.has_common_news = 1
    collect(state, clock)
    unlock_word(address(clock) + CLOCK_LOCK)


@inlined
def acquire(state: CheckState, node: int) -> None:
    race = state.race
    if node == COMMON and race.heard != node:
        acquire_common(state)
    elif node and race.heard != node:
        collect(state, release_at(race, node))
    race.heard = node


@native
def acquire_stretch(state: CheckState, history: History, location: int, end: int) -> None:
    race, start, words = state.race, history.start, releases_of(history)
    offset, end = larger(location, start) - start, smaller(end, history.end) - start
    while offset < end:
        lock, line_end = lock_of(history, offset), smaller(end, (offset | LINE_BYTES - 1) + 1)
        lock_word(race, lock)
        mark_seen(race, history, offset, line_end)
        while offset < line_end:
            node = read32(words + (offset & ~3)) if race.listens >> race.space & 1 else 0
            acquire(state, release_of_byte(race, node, offset & 3))
            offset = offset + 1 if is_by_byte(race, node) else (offset | 3) + 1
        unlock_word(lock)
        if race.is_shared and race.heard != COMMON:
            race.heard = 0  # another thread may now free that node, and use it again
