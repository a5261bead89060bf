"""Where the history has had to simplify, notes the first access whose verdict may depend on that."""

from fastgcn.native.compiler import inlined
from fastgcn.tools.checks.race.stamps import site_number
from fastgcn.tools.checks.race_layouts import WRITES, RaceState


@inlined
def doubt(race: RaceState) -> None:
    if not race.doubted_site:
        race.doubted_site = site_number(race.stamp)


@inlined
def mix_sites(race: RaceState, stamp: int, load: int) -> None:
    """The stamp comes to stand for the load. That matters if only one of their values is discarded."""
    launch = race.launch
    if not load & WRITES and site_number(stamp ^ load) and not launch.has_mixed_sites >> race.space & 1:
        launch.has_mixed_sites |= 1 << race.space
