"""The parts of a stamp."""

from fastgcn.native.compiler import inlined
from fastgcn.native.references import Elements, viewer
from fastgcn.tools.checks.layouts import WAVE_BITS, Touch
from fastgcn.tools.checks.race_layouts import (
    MAX_SITES,
    OVERWRITTEN,
    SITE_SHIFT,
    TIME_SHIFT,
    WRITES,
    AccessSite,
    RaceState,
)

as_sites = viewer(Elements(AccessSite))


@inlined
def present(race: RaceState) -> int:
    return race.me << race.wave_shift | race.group.now << TIME_SHIFT


@inlined
def is_own(race: RaceState, stamp: int) -> int:
    """Whether another lane of the access in hand left it."""
    return 1 if stamp >> SITE_SHIFT == race.stamp >> SITE_SHIFT else 0


@inlined
def site_number(stamp: int) -> int:
    return stamp >> SITE_SHIFT & MAX_SITES - 1


@inlined
def site_of(race: RaceState, stamp: int) -> AccessSite:
    return as_sites(race.sites)[site_number(stamp)]


@inlined
def is_store(race: RaceState, stamp: int) -> int:
    """One whose value the dword may still hold."""
    return 1 if stamp & (WRITES | OVERWRITTEN) == WRITES and site_of(race, stamp).touch == Touch.WRITE else 0


@inlined
def time_of(race: RaceState, stamp: int) -> int:
    return stamp >> TIME_SHIFT & race.last_time


@inlined
def is_recent(race: RaceState, stamp: int) -> int:
    """For one of this workgroup: whether it came after the last barrier."""
    return 1 if time_of(race, stamp) > race.group.barrier_time else 0


@inlined
def author_of(race: RaceState, stamp: int) -> int:
    return stamp >> race.wave_shift


@inlined
def in_group(race: RaceState, wave: int) -> int:
    """The wavefront's number in its workgroup."""
    return wave & (1 << race.group_shift) - 1


@inlined
def is_near(race: RaceState, wave: int) -> int:
    """Whether it is of this workgroup."""
    return 0 if (wave ^ race.me) >> race.group_shift else 1


@inlined
def is_past(race: RaceState, word: int) -> int:
    """Whether it is a stamp of this workgroup from before the last barrier."""
    return 1 if word > 0 and is_near(race, author_of(race, word)) and not is_recent(race, word) else 0


@inlined
def name_of(race: RaceState, wave: int) -> int:
    """As the log has it."""
    return wave >> race.group_shift << WAVE_BITS | in_group(race, wave)
