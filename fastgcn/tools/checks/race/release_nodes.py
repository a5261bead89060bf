"""A release is the number of a node that holds a clock, or COMMON. Each dword that has it is a holder."""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import read32
from fastgcn.native.references import viewer
from fastgcn.tools.checks.race.clocks import forget
from fastgcn.tools.checks.race.history import releases_of
from fastgcn.tools.checks.race.nodes import hold, node_at, recycle
from fastgcn.tools.checks.race_layouts import (
    COMMON,
    SHARED_TREES,
    Clock,
    History,
    RaceState,
    Writers,
)

CLOCK_LOCK = Clock.layout["lock"].offset
as_clock = viewer(Clock)


@inlined
def release_at(race: RaceState, node: int) -> Clock:
    return as_clock(node_at(race, node))


@inlined
def is_by_byte(race: RaceState, node: int) -> int:
    return 1 if release_at(race, node).writers == Writers.BY_BYTE else 0


@inlined
def release_of_byte(race: RaceState, node: int, byte: int) -> int:
    return release_at(race, node).trees[byte] if is_by_byte(race, node) else node


@inlined
def hold_release(race: RaceState, node: int, times: int) -> None:
    hold(race, 0 if node == COMMON else node, times)


@inlined
def drop_release(race: RaceState, node: int, times: int) -> None:
    if node > COMMON and hold(race, node, -times) == times:
        free_release(race, node)


@native
def free_release(race: RaceState, node: int) -> None:
    clock, byte = release_at(race, node), 0
    if is_by_byte(race, node):
        while byte < 4:
            drop_release(race, clock.trees[byte], 1)
            byte += 1
    else:
        forget(race, clock, SHARED_TREES)
    recycle(race, node)


@inlined
def common_clock(race: RaceState) -> Clock:
    return race.group.common[0] if race.space == Space.LDS else race.launch.common[0]


@native
def drop_releases(race: RaceState, history: History) -> None:
    word = releases_of(history)
    end = word + history.end - history.start
    while word < end:
        drop_release(race, read32(word), 1)
        word += 4
