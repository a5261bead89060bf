"""Follows a memory access lane by lane, just before it happens."""

from fastgcn.machine.layouts import Worker
from fastgcn.machine.memory import APERTURE_SHIFT, WINDOWS, Aperture, Space
from fastgcn.memory.lookup import mapping_at
from fastgcn.memory.slow_path import lane_address
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import lowest_bit
from fastgcn.tools.checks.bounds import bytes_inside
from fastgcn.tools.checks.layouts import (
    IDLES_ON_ZERO,
    IS_DIRECT,
    IS_SCALAR,
    SIZE_SHIFT,
    TOUCH_SHIFT,
    CheckState,
    Touch,
)
from fastgcn.tools.checks.race.history import check_races, check_shared, history_of, open_window
from fastgcn.tools.checks.waitcnt.direct_loads import note_direct_load, require_arrived


@inlined
def touch_for_lane(state: CheckState, detail: int, lane: int) -> int:
    """Adding nothing is how some programs read a flag."""
    if detail & IDLES_ON_ZERO and not state.worker.data[lane]:
        return Touch.POLL
    return detail >> TOUCH_SHIFT & 7


@native
def check_access(worker: Worker, state: CheckState, detail: int, base: int, mask: int) -> None:
    given_space, given_size, given_touch = detail & 7, detail >> SIZE_SHIFT & 0xFF, detail >> TOUCH_SHIFT & 7
    state.now += 1
    state.active, previous = mask, -1
    if Space.LDS < given_space < WINDOWS:
        open_window(state, given_space)
    elif not (state.finds_races or state.group.has_direct_loads or detail & IS_DIRECT):
        return
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        space, size = given_space, given_size
        location = base if detail & IS_SCALAR else lane_address(worker, space, base, lane)
        if space < WINDOWS:
            size = bytes_inside(worker, space, location, size)
        upper = location >> APERTURE_SHIFT
        if upper == Aperture.SCRATCH or upper == Aperture.PRIVATE:
            continue
        if upper == Aperture.LDS and space == Space.FLAT:
            space, location = Space.LDS, location & 0xFFFFFFFF
        if space < WINDOWS:
            history, end = state.windows[space], worker.window_size[space]
            state.to_host = worker.window_address[space]
        else:
            space, mapping = Space.GLOBAL, mapping_at(worker, location)
            history, state.to_host, end = history_of(state, mapping), mapping.to_host, mapping.end
            if not end:
                return
        if (location + size > end or not size) and not detail & IS_SCALAR:
            continue  # it is dropped, or about to fault

        if space == Space.SHARED_REGISTERS:
            if state.finds_races:
                check_shared(state, history, location, given_touch, lane)
            continue
        if space == Space.LDS and given_touch == Touch.WRITE and detail & IS_DIRECT:
            note_direct_load(worker, state, location)
        elif space == Space.LDS and state.group.has_direct_loads and given_touch != Touch.WRITE:
            require_arrived(worker, state, location, size)
        if state.finds_races and (location != previous or given_touch >= Touch.WRITE):
            check_races(state, history, space, location, size, touch_for_lane(state, detail, lane), lane)
        previous = location
