"""Lists of stamps in nodes, for the cells that two stamps do not serve.

A negative word holds a list, and has the number of its first node where a stamp has its time. With no bytes,
it is a *spill*, which takes the place of a cell's second stamp; for the others, see `bundles.py`. A node has
up to seven words, and then a link to the next. It never changes once it is held, so cells share it.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import fetch_add64, read64, write64
from fastgcn.native.references import address
from fastgcn.tools.checks.race.nodes import hold, new_node, node_at, recycle
from fastgcn.tools.checks.race_layouts import (
    BYTES,
    LOCKED,
    NODE_BYTES,
    NODES_AT_ONCE,
    SEEN,
    SPLIT,
    STAMP_BITS,
    TIME_SHIFT,
    WRITES,
    LaunchOrder,
    RaceState,
)

NODE_STAMPS = NODE_BYTES // 8 - 1
LINK = 8 * NODE_STAMPS
_HOLDS = -1 << STAMP_BITS
_SPILLED = LaunchOrder.layout["spilled"].offset


@inlined
def list_node(word: int) -> int:
    return (word & ~_HOLDS) >> TIME_SHIFT if word < 0 else 0


@inlined
def list_start(race: RaceState, word: int) -> int:
    return node_at(race, list_node(word))


@inlined
def next_in_list(race: RaceState, place: int) -> int:
    """The address of the next word, which is 0 at the end."""
    link = place | LINK
    return place + 8 if place + 8 < link and read64(place + 8) else list_start(race, read64(link))


@inlined
def count_spilled(race: RaceState, nodes: int) -> None:
    race.spilled += nodes
    if not -NODES_AT_ONCE < race.spilled < NODES_AT_ONCE:
        fetch_add64(address(race.launch) + _SPILLED, race.spilled)
        race.spilled = 0


@inlined
def hold_list(race: RaceState, word: int, times: int) -> None:
    if word < 0:
        hold(race, list_node(word), times)


@native
def new_list(race: RaceState, link: int) -> int:
    """An empty node that comes before that list. Nothing holds it yet."""
    node = new_node(race, 0)
    if not node:
        return 0
    count_spilled(race, 1)
    hold_list(race, link, 1)
    write64(node_at(race, node) + LINK, link)
    return _HOLDS | node << TIME_SHIFT


@native
def free_list(race: RaceState, node: int) -> None:
    while node:
        place = start = node_at(race, node)
        while place < start + LINK:
            drop_list(race, read64(place))
            place += 8
        following = list_node(read64(place))
        recycle(race, node)
        count_spilled(race, -1)
        node = following if hold(race, following, -1) == 1 else 0


@inlined
def drop_list(race: RaceState, word: int) -> None:
    if word < 0 and hold(race, list_node(word), -1) == 1:
        free_list(race, list_node(word))


@inlined
def is_spill(word: int) -> int:
    return 1 if word < 0 and not word & BYTES else 0


@inlined
def unpack_stamps(race: RaceState, first: int, second: int) -> None:
    """The oldest comes first."""
    race.stamps[0], race.stamps[1] = first, second & ~(SPLIT | LOCKED)
    race.count = 2 if second & BYTES else 1 if first else 0
    if is_spill(second):
        place = list_start(race, second)
        while read64(place):
            race.stamps[race.count] = read64(place)
            race.count, place = race.count + 1, next_in_list(race, place)


@inlined
def spill_stamps(race: RaceState) -> int:
    """All that are kept but the first."""
    end, spill = race.kept_count, 0
    while end > 1:
        start, spill = end - 1 - (end - 2) % NODE_STAMPS, new_list(race, spill)
        while spill and end > start:
            end -= 1
            hold_list(race, race.kept[end], 1)
            write64(list_start(race, spill) + 8 * (end - start), race.kept[end])
        end = start
    race.group.has_spills |= race.space == Space.LDS
    return spill


@inlined
def as_seen(stamp: int, polled: int) -> int:
    return stamp | SEEN if stamp & WRITES and stamp & polled else stamp


@native
def seen_spill(race: RaceState, spill: int, polled: int) -> int:
    """One like it, in which the writes of those bytes are seen. Most often the next dword needs the same."""
    if spill == race.unseen and polled == race.seen_bytes:
        return race.seen
    place, changes, race.kept_count = list_start(race, spill), 0, 1
    while read64(place):
        race.kept[race.kept_count] = as_seen(read64(place), polled)
        changes |= race.kept[race.kept_count] ^ read64(place)
        race.kept_count, place = race.kept_count + 1, next_in_list(race, place)
    if not changes:
        return spill
    drop_list(race, race.unseen)
    drop_list(race, race.seen)
    race.unseen, race.seen_bytes, race.seen = spill, polled, spill_stamps(race)
    hold_list(race, race.unseen, 1)
    hold_list(race, race.seen, 1)
    return race.seen
