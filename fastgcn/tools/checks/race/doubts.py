"""Where the history has had to simplify, notes the first access whose verdict may depend on that."""

from fastgcn.native.compiler import inlined
from fastgcn.tools.checks.race.stamps import is_past, site_number
from fastgcn.tools.checks.race_layouts import STANDS_FOR_OTHERS, STANDS_FOR_PAST, WRITES, RaceState


@inlined
def doubt(race: RaceState) -> None:
    if not race.doubted_site:
        race.doubted_site = site_number(race.stamp)


@inlined
def stand_for(race: RaceState, stamp: int, load: int) -> None:
    """If the stamp's load races and its value is discarded, that of the other may not be.

    One from before a barrier can race only with other workgroups.
    """
    is_behind_group = is_past(race, load) and not race.tg_split
    race.users[site_number(stamp)] |= STANDS_FOR_PAST if is_behind_group else STANDS_FOR_OTHERS


@inlined
def mix_sites(race: RaceState, stamp: int, other: int) -> None:
    if not other & WRITES and site_number(stamp ^ other):
        race.users[site_number(stamp)] |= STANDS_FOR_OTHERS
        race.users[site_number(other)] |= STANDS_FOR_OTHERS
