"""A short cut for LDS atomics that return nothing, on dwords that only such atomics have touched lately.

A histogram sends each lane to a cell of its own. These end up as `cells.py` would leave them.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import lowest_bit
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import CheckState, Touch
from fastgcn.tools.checks.race.deferred_reads import before_lds_write
from fastgcn.tools.checks.race.history import cell_of, head_of
from fastgcn.tools.checks.race.runs import greatest_word, least_word
from fastgcn.tools.checks.race.stamps import author_of, is_recent, site_of
from fastgcn.tools.checks.race_layouts import BYTES, CROWD, OVERWRITTEN, SPLIT, Cell, RaceState


@inlined
def is_recent_update(race: RaceState, stamp: int) -> int:
    is_whole = stamp & (BYTES | OVERWRITTEN) == BYTES
    return is_recent(race, stamp) & is_whole & (site_of(race, stamp).touch == Touch.UPDATE)


@inlined
def joins_updates(race: RaceState, cell: Cell) -> int:
    first, second = cell.first, cell.second & ~SPLIT
    if not is_recent_update(race, first) or (second and not is_recent_update(race, second)):
        return 0
    if author_of(race, first) == race.me:
        cell.first = race.stamp | first & (BYTES | CROWD)
    elif not second or author_of(race, second) == race.me:
        cell.second = race.stamp | BYTES | SPLIT | second & CROWD
    else:
        cell.second |= CROWD
    return 1


@native
def unusual_updates(state: CheckState, limit: int) -> int:
    """Gives the lanes that it cannot take. They update dwords, in a kernel that acquires nothing in LDS."""
    race, low, lanes = state.race, state.worker.low, state.race.active
    lds, unusual, end = race.windows[Space.LDS], 0, greatest_word(address(low), race.base, lanes) + 4
    if end > limit:
        return lanes
    race.space = Space.LDS
    before_lds_write(state, least_word(address(low), race.base, lanes), end)
    while lanes:
        offset = race.base + low[lowest_bit(lanes)] & 0xFFFFFFFF
        if (
            offset & 3
            or not head_of(lds, offset).second & SPLIT
            or not joins_updates(race, cell_of(lds, offset))
        ):
            unusual |= lanes & -lanes
        lanes &= lanes - 1
    return unusual
