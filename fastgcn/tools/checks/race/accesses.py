"""Takes a memory access to the history: a write just before it happens, and a poll just after.

So whichever thread made a write that a poll has seen, its stamp and its release are there to be found.
"""

from fastgcn.machine.memory import APERTURE_SHIFT, WINDOWS, Aperture, Space
from fastgcn.machine.registers import ROW_BYTES
from fastgcn.memory.lookup import mapping_at
from fastgcn.memory.rows import lanes_above
from fastgcn.memory.slow_path import lane_address
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import lowest_bit, smaller
from fastgcn.native.references import address
from fastgcn.tools.checks.bounds import check_bounds
from fastgcn.tools.checks.layouts import CheckState, Touch
from fastgcn.tools.checks.race.acquires import acquire_stretch
from fastgcn.tools.checks.race.deferred_reads import before_lds_write, is_deferred
from fastgcn.tools.checks.race.doubts import doubt
from fastgcn.tools.checks.race.history import history_of, lds_history, touch_stretch
from fastgcn.tools.checks.race.last_stores import publish_store
from fastgcn.tools.checks.race.ordering import tick
from fastgcn.tools.checks.race.releases import end_release, release_stretch
from fastgcn.tools.checks.race.runs import count_bits, lanes_stepping, last_of_run
from fastgcn.tools.checks.race.shared_registers import check_shared_register
from fastgcn.tools.checks.race.stamps import as_sites, in_group, present
from fastgcn.tools.checks.race.updates import unusual_updates
from fastgcn.tools.checks.race_layouts import (
    GATHERED,
    MAX_SITES,
    NARROW,
    SITE_SHIFT,
    WRITES,
    Level,
    Lost,
    Manner,
    RaceState,
)

_FLAG_DWORDS = 8  # at most
_TOUCH, _ACQUIRE = 1, 2
# Merges of clocks, and steps through bundles. With no limit, either could grow as the square of the grid.
_WORK_PER_ACCESS = 256


@inlined
def note_use(race: RaceState, number: int) -> None:
    race.users[number] |= 1 << in_group(race, race.me)


@inlined
def note_choice(race: RaceState, numbers: int, first_lanes: int, second_lanes: int) -> None:
    if first_lanes:
        note_use(race, numbers & MAX_SITES - 1)
    if second_lanes:
        note_use(race, numbers // MAX_SITES)


@inlined
def window_end(state: CheckState, space: int) -> int:
    size = state.worker.window_size[space]
    return smaller(size, state.worker.high[0]) if state.race.site.space == space else size


@inlined
def repeated_lanes(state: CheckState) -> int:
    """Those that do just what the lane before does, as far as the low word of the address goes."""
    race, worker, byte = state.race, state.worker, 0
    lanes = lanes_stepping(address(worker.low), 0)
    while race.touch == Touch.WRITE and byte < race.site.size and lanes & race.active & ~1:
        lanes &= lanes_stepping(address(worker.data) + (byte >> 2) * ROW_BYTES, 0)
        byte += 4
    return lanes


@native
def follow_runs(state: CheckState, steps: int) -> None:
    race, worker, site, lanes = state.race, state.worker, state.race.site, state.race.active
    followers = repeated = 0
    if lanes & lanes - 1 and site.space != Space.SHARED_REGISTERS:
        repeated = lanes & lanes << 1 & repeated_lanes(state)
        followers = repeated | lanes & lanes << 1 & lanes_stepping(address(worker.low), site.size)
        followers &= lanes_stepping(address(worker.high), 0) if site.space >= WINDOWS else -1
    releases = race.listens if race.stamp & WRITES and steps & _TOUCH else 0
    if releases:
        is_narrow = count_bits(lanes & ~repeated) * (site.size + 3 >> 2) <= _FLAG_DWORDS
        race.stamp |= NARROW if is_narrow else 0
        race.is_scattered = count_bits(lanes & ~followers) > _FLAG_DWORDS
    lanes &= ~followers
    history, race.space = race.no_history[0], -1
    while lanes:
        lane = race.lane = race.compared_lane = lowest_bit(lanes)
        lanes &= lanes - 1
        space, location, end = site.space, race.base, race.base + site.size
        if not site.manner & Manner.ONE_ADDRESS:
            location = lane_address(worker, space, race.base, lane)
            end = lane_address(worker, space, race.base, last_of_run(lane, followers)) + site.size
        upper = location >> APERTURE_SHIFT
        if upper == Aperture.SCRATCH or upper == Aperture.PRIVATE:
            continue
        if upper == Aperture.LDS and space == Space.FLAT:
            space, location, end = Space.LDS, location & 0xFFFFFFFF, end & 0xFFFFFFFF
        space = smaller(space, Space.GLOBAL)
        if space != race.space:
            race.space, race.old_bytes, history = space, 0, race.no_history[0]
            race.heard = race.is_in_common = 0
            if space == Space.GLOBAL and race.touch == Touch.WRITE:
                race.wave.is_fenced = 0
        if space < WINDOWS:
            history, race.to_host = race.windows[space], worker.window_address[space]
            location, end = location if location < end else 0, smaller(end, window_end(state, space))
        elif not history.start <= location < history.end:
            mapping = mapping_at(worker, location)
            history, race.to_host = history_of(race, mapping), mapping.to_host
            race.old_bytes = 0
            if history.lost & Lost.LOADS and race.stamp & WRITES:
                doubt(race)
        if space == Space.SHARED_REGISTERS:
            check_shared_register(state, location, lane)
        elif location < end and history.end:
            if steps & _TOUCH:
                if space == Space.LDS and race.stamp & WRITES:
                    before_lds_write(state, location, end)
                if releases >> space & 1:
                    release_stretch(state, history, location, end)
                touch_stretch(state, history, location, end, race.is_shared if space != Space.LDS else 0)
            if steps & _ACQUIRE:
                acquire_stretch(state, history, location, end)
    if releases:
        end_release(race)


@inlined
def take_up(state: CheckState, number: int, base: int, lanes: int, touch: int) -> None:
    race = state.race
    if touch != Touch.POLL or not race.site.manner & Manner.TESTED:
        tick(state, race.site.queue)
    race.base, race.active, race.touch = base, lanes, touch
    race.stamp = present(race) | number << SITE_SHIFT | (WRITES if touch >= Touch.WRITE else 0)
    race.merges_left += _WORK_PER_ACCESS
    race.steps_left += _WORK_PER_ACCESS
    lds_history(race, race.group)
    note_use(race, number)


@native
def before_access(state: CheckState, number: int, base: int, lanes: int) -> None:
    race = state.race
    site = race.site = as_sites(race.sites)[number]
    touch = race.touch = site.touch
    if site.manner & Manner.IDLES_ON_ZERO and not lanes & lanes_above(address(state.worker.data), 0, 0):
        touch = race.touch = Touch.POLL  # adding nothing is how some programs read a flag
    if touch == Touch.POLL or not lanes:
        return
    take_up(state, number, base, lanes, touch)
    if race.is_shared and touch == Touch.WRITE and (site.space >= WINDOWS or site.space == Space.GDS):
        publish_store(state)
    is_lds_update = touch == Touch.UPDATE and site.lds_level == Level.LGKMCNT and site.size == 4
    if is_lds_update and not (race.listens >> Space.LDS & 1 or race.wave.has_clock):
        race.active = unusual_updates(state, window_end(state, Space.LDS))
    is_lds_read = touch == Touch.READ and site.lds_level == Level.LGKMCNT
    if not (is_lds_read and is_deferred(state, base, site.size, window_end(state, Space.LDS))):
        follow_runs(state, _TOUCH)


@native
def after_reads(state: CheckState, number: int, offsets: int, lanes: int) -> None:
    """Gathered reads of LDS wait in the list as one, or else are taken one by one."""
    race, first = state.race, offsets & 0xFFFFFFFF
    race.site, is_new = as_sites(race.sites)[number], ~race.users[number] >> in_group(race, race.me) & 1
    take_up(state, number, GATHERED, lanes, Touch.READ)
    is_waiting = is_deferred(state, first, (offsets >> 32 & 0xFFFFFFFF) - first, window_end(state, Space.LDS))
    while number and (is_new or not is_waiting):
        site = as_sites(race.sites)[number]
        note_use(race, number)
        if not is_waiting:
            state.at = site.at
            check_bounds(state, Space.LDS, Touch.READ, site.size, site.offset, lanes)
            before_access(state, number, site.offset, lanes)
        number = site.next


@native
def after_access(state: CheckState, number: int, base: int, lanes: int) -> None:
    """Of a poll, or of an atomic that returns a value."""
    if lanes and state.race.touch == Touch.POLL:
        take_up(state, number, base, lanes, Touch.POLL)
        follow_runs(state, _TOUCH | _ACQUIRE)
    elif lanes:
        follow_runs(state, _ACQUIRE)
