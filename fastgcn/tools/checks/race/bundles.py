"""A bundle is one word for any number of stamps that the same rules apply to.

It has their bytes and flags and the site of one, and holds the list of its members, the latest first. So a
dword can keep every workgroup that has read it, and most accesses need look at only one of them.
"""

from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import copier, read64, write64
from fastgcn.tools.checks.layouts import CheckState
from fastgcn.tools.checks.race.doubts import doubt
from fastgcn.tools.checks.race.nodes import hold
from fastgcn.tools.checks.race.spills import LINK, list_node, list_start, new_list, next_in_list
from fastgcn.tools.checks.race.stamps import site_of
from fastgcn.tools.checks.race.visibility import missing_order
from fastgcn.tools.checks.race_layouts import CROWD, FOREIGN, SITE_SHIFT, TIME_SHIFT, RaceState

_FLAGS, _FLAGS_AND_SITE = (1 << SITE_SHIFT) - 1, (1 << TIME_SHIFT) - 1
copy_members = copier(LINK - 8)


@inlined
def member_at(bundle: int, place: int) -> int:
    return read64(place) & ~_FLAGS | bundle & _FLAGS


@inlined
def latest_of(race: RaceState, word: int) -> int:
    """A stamp is its own."""
    return member_at(word, list_start(race, word)) if word < 0 else word


@inlined
def may_join(race: RaceState, word: int, stamp: int) -> int:
    if stamp < 0 or stamp & (CROWD | FOREIGN) or (word ^ stamp) & _FLAGS:
        return 0
    site, other = site_of(race, stamp), site_of(race, word)
    return 1 if site.touch == other.touch and site.manner == other.manner and site.cache == other.cache else 0


@native
def with_member(race: RaceState, word: int, stamp: int) -> int:
    """Gives a bundle of that stamp and of the word, which is another or a bundle."""
    start, bundle = list_start(race, word), word
    is_full = read64(start + LINK - 8)
    if word > 0 or is_full or hold(race, list_node(word), 0):
        bundle = new_list(race, word if is_full else read64(start + LINK))
    if not bundle:
        return word
    place = list_start(race, bundle)
    if word > 0:
        write64(place + 8, word)
    elif not is_full:
        copy_members(place + 8, start)
    write64(place, stamp)
    return bundle & ~_FLAGS_AND_SITE | word & _FLAGS_AND_SITE


@native
def find_member(state: CheckState, bundle: int, is_missing: int) -> int:
    """The latest that is not safely behind the access in hand, or the latest that is. Else 0."""
    race, place = state.race, list_start(state.race, bundle)
    while read64(place):
        if (missing_order(state, member_at(bundle, place)) != 0) == is_missing:
            return member_at(bundle, place)
        race.steps_left, place = race.steps_left - 1, next_in_list(race, place)
        if race.steps_left < 0:
            doubt(race)
            return 0 if is_missing else latest_of(race, bundle)
    return 0


@inlined
def speaker_of(state: CheckState, word: int) -> int:
    """The stamp that decides for a word: of a bundle's, one that lacks an order if any does."""
    member = find_member(state, word, 1) if word < 0 else word
    return member if member else latest_of(state.race, word)
