"""Finds missing wait states and errata. They depend only on the order of instructions, so a launch just logs
which blocks followed which, and the search goes back along those edges afterwards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

from fastgcn.isa.instruction import Flow
from fastgcn.isa.targets import Target
from fastgcn.tools.checks.hazard import matrix_states, wait_states
from fastgcn.tools.checks.hazard.errata import ERRATA, Erratum, Test
from fastgcn.tools.checks.hazard.operands import Hazard, Issued
from fastgcn.tools.checks.layouts import ADDRESS_BITS, CODE_MASK, Record
from fastgcn.tools.checks.sites import Sites


class Shortfall(NamedTuple):
    hazard: Hazard | Erratum
    first: int  # addresses, like the next
    second: int
    is_strict: bool
    needed: int = 0
    given: int = 0
    between: tuple[int, ...] = ()
    """The addresses of the instructions that gave those wait states."""

    @property
    def missing(self) -> int:
        return self.needed - self.given


class _Wait(NamedTuple):
    """A search for what `second` has to wait for, when it has passed the instructions `between`."""

    hazard: Hazard
    second: Issued
    registers: int
    between: tuple[Issued, ...] = ()

    def through(self, run: Sequence[Issued], end: int) -> Iterator["Shortfall | _Wait"]:
        """Back from `end`. Gives itself last, if it must go on."""
        hazard, second, registers, between = self
        given = sum(each.states for each in between)
        for position in range(end - 1, -1, -1):
            first = run[position]
            if touched := registers & hazard.first(first):
                yield from self._shortfall(first, touched, (*run[position + 1 : end], *between), given)
                registers ^= touched
            given += first.states
            if given >= hazard.states or not registers:
                return
        yield _Wait(hazard, second, registers, (*run[:end], *between))

    def _shortfall(
        self, first: Issued, touched: int, between: Sequence[Issued], given: int
    ) -> Iterator[Shortfall]:
        hazard, second = self.hazard, self.second
        needed = hazard.exactly(first, second) if hazard.exactly else hazard.states
        if given < needed and (not hazard.across or any(map(hazard.across, between))):
            passed = tuple(each.address for each in between)
            is_strict = hazard.is_strict or _is_left_out_by_amd(
                hazard, (first, *between, second), touched, needed
            )
            yield Shortfall(hazard, first.address, second.address, is_strict, needed, given, passed)


def _is_left_out_by_amd(hazard: Hazard, path: Sequence[Issued], touched: int, needed: int) -> bool:
    """LLVM counts one state for each instruction, but some wait for the first themselves."""
    first, *between, _ = path
    given = sum(
        matrix_states.states_in_practice(each) if first.is_matrix else each.states for each in between
    )
    rewritten = reduce(or_, (each.writes for each in between if each.unit == "salu"), 0)
    is_hidden = not touched & ~(first.writes & rewritten)
    return is_hidden or given >= needed - _slack(hazard, path, needed)


def _slack(hazard: Hazard, path: Sequence[Issued], needed: int) -> int:
    """Whoever pads is counting states, as a compiler always is, and so is held to the count."""
    shape = path[0].shape
    slack = next((each for each in hazard.slacks if shape.target.matches(each.targets)), None)
    is_counted = shape.is_compiled or any(each.name == "s_nop" for each in path)
    if is_counted or not slack:
        return 0
    has_jump = any(each.instruction.branch_target == later.address for each, later in pairwise(path))
    return min(slack.states, needed // 2) + slack.with_jump * has_jump


class _Trace(NamedTuple):
    """A search for the instruction that settles whether `second` meets an erratum."""

    erratum: Erratum
    second: Issued
    test: Test

    def through(self, run: Sequence[Issued], end: int) -> Iterator["Shortfall | _Trace"]:
        test = self.test
        for position in range(end - 1, -1, -1):
            verdict = test(run[position])
            if not callable(verdict):
                if verdict:
                    yield Shortfall(
                        self.erratum, run[position].address, self.second.address, self.erratum.is_strict
                    )
                return
            test = verdict
        yield self._replace(test=test)


_Finding = Shortfall | _Wait | _Trace


@cache
def _rows_of(target: Target) -> tuple[list[Hazard], list[Erratum]]:
    hazards = [each for each in wait_states.HAZARDS + matrix_states.HAZARDS if target.matches(each.targets)]
    return hazards, [each for each in ERRATA if any(map(target.matches, each.targets.split()))]


def search_within(run: Sequence[Issued]) -> Iterator[_Finding]:
    """What is wrong in a straight run of instructions, and the searches that reach its start."""
    hazards, errata = _rows_of(run[0].shape.target)
    firsts_of = cache(lambda side: list(map(side, run)))
    for hazard in hazards:
        firsts, reach = firsts_of(hazard.first), hazard.states
        for position, second in enumerate(run if any(firsts) else run[:reach]):
            registers = hazard.second(second)
            if registers and (
                position < reach or registers & reduce(or_, firsts[position - reach : position])
            ):
                yield from _Wait(hazard, second, registers).through(run, position)
    for erratum in errata:
        for position, second in enumerate(run):
            verdict = erratum.test(second)
            if callable(verdict):
                yield from _Trace(erratum, second, verdict).through(run, position)
            elif verdict:
                yield Shortfall(erratum, second.address, second.address, erratum.is_strict)


class HazardFinder:
    def __init__(self) -> None:
        self._issued: dict[int, tuple[Issued, bool]] = {}
        self._inner: dict[tuple[int, int], list[_Finding]] = {}

    def add(self, issued: Issued, goes_on: bool) -> None:
        """With `goes_on`, no edge is logged between it and the next instruction."""
        self._issued[issued.address] = issued, goes_on

    def _run_from(self, address: int) -> list[Issued]:
        run, goes_on = [], True
        while goes_on and address in self._issued:
            issued, goes_on = self._issued[address]
            run.append(issued)
            address += issued.instruction.size
        return run

    def _within(self, run: list[Issued]) -> list[_Finding]:
        span = run[0].address, len(run)
        if span not in self._inner:
            self._inner[span] = list(search_within(run))
        return self._inner[span]

    def shortfalls(self, edges: Iterable[Record], sites: Sites) -> Iterator[tuple[Shortfall, Record]]:
        """Each with the last edge before its second instruction."""
        arrivals: dict[int, list[Record]] = defaultdict(list)
        for edge in edges if self._issued else ():  # AMD IL has none
            arrivals[sites.address_of(edge.key & CODE_MASK)].append(edge)
        run_from = cache(self._run_from)

        def through(edge: Record, search: _Wait | _Trace) -> Iterator[Shortfall]:
            pending, seen = [(edge, search)], set()
            while pending:
                edge, search = pending.pop()
                start = sites.address_of((edge.key >> ADDRESS_BITS) - 1)
                if start < 0 or (start, search) in seen or _is_slow_jump((run := run_from(start))[-1]):
                    continue
                seen.add((start, search))
                for found in search.through(run, len(run)):
                    if isinstance(found, Shortfall):
                        yield found
                    else:
                        pending += [(earlier, found) for earlier in arrivals[start]]

        for start, ways_in in list(arrivals.items()):
            for found in self._within(run_from(start)):
                for edge in ways_in:
                    shortfalls = [found] if isinstance(found, Shortfall) else through(edge, found)
                    yield from ((shortfall, edge) for shortfall in shortfalls)


def _is_slow_jump(each: Issued) -> bool:
    """Compilers count on a call or a return to outlast any hazard."""
    opcode = each.instruction.opcode
    return opcode is not None and opcode.flow in (Flow.CALL, Flow.COMPUTED_JUMP)
