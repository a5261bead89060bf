"""Where the history has had to simplify, notes the first access whose verdict may depend on that."""

from fastgcn.native.compiler import inlined
from fastgcn.tools.checks.race.stamps import site_number
from fastgcn.tools.checks.race_layouts import STANDS_FOR_OTHERS, WRITES, RaceState


@inlined
def doubt(race: RaceState) -> None:
    if not race.doubted_site:
        race.doubted_site = site_number(race.stamp)


@inlined
def stand_for_others(race: RaceState, stamp: int) -> None:
    """If that load races and its value is discarded, those of the loads that it stands for may not be."""
    race.users[site_number(stamp)] |= STANDS_FOR_OTHERS


@inlined
def mix_sites(race: RaceState, stamp: int, other: int) -> None:
    if not other & WRITES and site_number(stamp ^ other):
        stand_for_others(race, stamp)
        stand_for_others(race, other)
