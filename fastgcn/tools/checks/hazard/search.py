"""Finds missing wait states. They depend only on the order of instructions, so a launch just logs which
blocks followed which, and the search goes back along those edges afterwards."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from fastgcn.isa.instruction import Flow
from fastgcn.isa.targets import Target
from fastgcn.tools.checks.hazard import matrix_states, wait_states
from fastgcn.tools.checks.hazard.operands import Hazard, Issued
from fastgcn.tools.checks.layouts import ADDRESS_BITS, CODE_MASK, Record
from fastgcn.tools.checks.sites import Sites


class Shortfall(NamedTuple):
    hazard: Hazard
    first: int  # addresses, like the next
    second: int
    needed: int
    given: int


class _Search(NamedTuple):
    """For what `second` has to wait for, when `given` wait states lie between it and here."""

    hazard: Hazard
    second: Issued
    state: frozenset[Hashable]
    given: int


def hazards_of(target: Target) -> list[Hazard]:
    return [each for each in wait_states.HAZARDS + matrix_states.HAZARDS if target.matches(each.targets)]


def _states(each: Issued) -> int:
    if each.name != "s_nop":
        return 1
    return 1 + (each.fields["simm16"] & (15 if each.shape.target.generation == 9 else 7))


def _search(search: _Search, run: list[Issued], end: int) -> Shortfall | _Search | None:
    """Back from `end`, as far as the nearest instruction that it waits for. Gives itself if it must go on."""
    hazard, second, state, given = search
    for position in range(end - 1, -1, -1):
        first = run[position]
        touched = hazard.first(first)
        if isinstance(touched, Collection) and not state.isdisjoint(touched):
            needed = hazard.exactly(first, second) if hazard.exactly else hazard.states
            addresses = first.instruction.address, second.instruction.address
            return Shortfall(hazard, *addresses, needed, given) if given < needed else None
        given += _states(first)
        if given >= hazard.states:
            return None
    return search._replace(given=given)


class HazardFinder:
    def __init__(self, target: Target) -> None:
        self._hazards = hazards_of(target)
        self._issued: dict[int, tuple[Issued, bool]] = {}
        self._inner: dict[tuple[int, int], list[Shortfall | _Search]] = {}

    def add(self, issued: Issued, goes_on: bool) -> None:
        """With `goes_on`, no edge is logged between it and the next instruction."""
        self._issued[issued.instruction.address] = issued, goes_on

    def _run_from(self, address: int) -> list[Issued]:
        run, goes_on = [], True
        while goes_on and address in self._issued:
            issued, goes_on = self._issued[address]
            run.append(issued)
            address += issued.instruction.size
        return run

    def _within(self, run: list[Issued]) -> list[Shortfall | _Search]:
        span = run[0].instruction.address, len(run)
        if span not in self._inner:
            searches = (
                _search(_Search(hazard, second, frozenset(state), 0), run, position)
                for position, second in enumerate(run)
                for hazard in self._hazards
                if (state := hazard.second(second)) and state is not True
            )
            self._inner[span] = [found for found in searches if found]
        return self._inner[span]

    def shortfalls(self, edges: Iterable[Record], sites: Sites) -> Iterator[tuple[Shortfall, Record]]:
        """Each with the last edge before its second instruction."""
        arrivals: dict[int, list[Record]] = defaultdict(list)
        for edge in edges if self._issued else ():  # AMD IL has none
            arrivals[sites.address_of(edge.key & CODE_MASK)].append(edge)
        run_from = cache(self._run_from)

        def through(edge: Record, search: Shortfall | _Search) -> Iterator[Shortfall]:
            start = sites.address_of((edge.key >> ADDRESS_BITS) - 1)
            if isinstance(search, Shortfall):
                yield search
            elif start >= 0 and not _is_slow_jump(run_from(start)[-1]):
                found = _search(search, run_from(start), len(run_from(start)))
                for earlier in arrivals[start] if found else ():
                    assert found
                    yield from through(earlier, found)

        for start, ways_in in list(arrivals.items()):
            for search in self._within(run_from(start)):
                for edge in ways_in:
                    yield from ((shortfall, edge) for shortfall in dict.fromkeys(through(edge, search)))


def _is_slow_jump(each: Issued) -> bool:
    """Compilers count on a call or a return to outlast any hazard."""
    opcode = each.instruction.opcode
    return opcode is not None and opcode.flow in (Flow.CALL, Flow.COMPUTED_JUMP)
