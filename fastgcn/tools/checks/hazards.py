"""Finds missing wait states. They depend only on the order of instructions, so a launch just logs which
blocks followed which, and the search goes back along those edges afterwards."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from fastgcn.isa.instruction import Flow
from fastgcn.isa.targets import Target
from fastgcn.tools.checks import matrix_states, wait_states
from fastgcn.tools.checks.layouts import ADDRESS_BITS, CODE_MASK, Record
from fastgcn.tools.checks.operands import Hazard, Issued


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
    def __init__(self, target: Target, runs: Mapping[int, list[Issued]]) -> None:
        self._hazards, self._runs = hazards_of(target), runs
        self._inner: dict[int, list[Shortfall | _Search]] = {}

    def _within(self, start: int) -> list[Shortfall | _Search]:
        if start not in self._inner:
            run = self._runs[start]
            searches = (
                _search(_Search(hazard, second, frozenset(state), 0), run, position)
                for position, second in enumerate(run)
                for hazard in self._hazards
                if (state := hazard.second(second)) and state is not True
            )
            self._inner[start] = [found for found in searches if found]
        return self._inner[start]

    def shortfalls(self, edges: Iterable[Record]) -> Iterator[tuple[Shortfall, Record]]:
        """Each with the last edge before its second instruction."""
        arrivals: dict[int, list[Record]] = defaultdict(list)
        for edge in edges:
            arrivals[edge.key & CODE_MASK].append(edge)

        def through(edge: Record, search: Shortfall | _Search) -> Iterator[Shortfall]:
            start = (edge.key >> ADDRESS_BITS) - 1
            if isinstance(search, Shortfall):
                yield search
            elif start >= 0 and not _is_slow_jump(self._runs[start][-1]):
                found = _search(search, self._runs[start], len(self._runs[start]))
                for earlier in arrivals[start] if found else ():
                    assert found
                    yield from through(earlier, found)

        for start, ways_in in list(arrivals.items()):
            for search in self._within(start):
                for edge in ways_in:
                    yield from ((shortfall, edge) for shortfall in dict.fromkeys(through(edge, search)))


def _is_slow_jump(each: Issued) -> bool:
    """Compilers count on a call or a return to outlast any hazard."""
    opcode = each.instruction.opcode
    return opcode is not None and opcode.flow in (Flow.CALL, Flow.COMPUTED_JUMP)
