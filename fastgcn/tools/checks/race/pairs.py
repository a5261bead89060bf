"""Reads the log's records of two accesses, drops those of discarded values, and groups the rest by cause."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from fastgcn.machine.memory import Space
from fastgcn.machine.structs import Array, Word
from fastgcn.tools.checks.hazard.operands import Issued
from fastgcn.tools.checks.layouts import ADDRESS_BITS, WAVE_BITS, Record, Rule, Touch
from fastgcn.tools.checks.race.hoisted import SOURCES
from fastgcn.tools.checks.race.touches import Touches
from fastgcn.tools.checks.race.values import is_discarded
from fastgcn.tools.checks.race_layouts import (
    ANY_WAVE,
    GROUP_WAVES,
    MAX_SITES,
    OTHER_WAVES,
    AccessSite,
    Manner,
)

# One fence mends all that break one of these on the same path through the caches.
_OF_FENCES = (Rule.UNFINISHED_ACCESS, Rule.UNFINISHED_ACQUIRE, Rule.MISSING_WRITE_BACK, Rule.STALE_READ)


class Side(NamedTuple):
    address: int
    site: AccessSite
    wave: int
    """Negative if it has not been kept."""


class Pair(NamedTuple):
    record: Record
    space: Space
    own: Side
    other: Side
    wait: int
    """The `vmcnt` that the wavefront's own access needs, the site of the barrier that a write crossed, the
    queue of the poll that is in flight, or for a race whether the two last waited at different barriers."""

    @classmethod
    def of(cls, record: Record, touches: Touches) -> "Pair":
        rest, space = divmod(record.detail, 8)
        rest, own = divmod(rest, MAX_SITES)
        count, other = divmod(rest, MAX_SITES)
        sides = (
            Side(record.at, touches.table[own], record.wave),
            Side(record.other_at, touches.table[other], record.other_wave),
        )
        return cls(record, Space(space), *sides, count)

    @property
    def reader(self) -> int:
        return self.record.key >> 2 * ADDRESS_BITS

    @property
    def is_in_one_group(self) -> bool:
        waves = self.record.wave, self.record.other_wave
        return (
            self.space is Space.LDS
            or self.reader == OTHER_WAVES
            or waves[0] >> WAVE_BITS == waves[1] >> WAVE_BITS
        )

    def in_address_order(self) -> "Pair":
        """Which of two racing accesses came first is luck."""
        is_backwards = self.record.rule == Rule.DATA_RACE and self.other.address < self.own.address
        return self._replace(own=self.other, other=self.own) if is_backwards else self


def discarding(touches: Touches, users: Sequence[Array[Word]]) -> Callable[[Pair], bool]:
    """Tells whether a pair has a load whose value is discarded. `users` are those of each RaceState."""

    @cache
    def idle_operands(waves: int, each: Issued) -> int:
        def is_idle(role: str) -> bool:
            return not any(
                seen[site] & waves
                for site in touches.by_operand.get((each.address, role), ())
                for seen in users
            )

        if each.unit in ("vmem", "ds"):
            return -(each.address not in touches.unprobed and is_idle(""))
        roles = [role for role in SOURCES if (each.address, role) in touches.by_operand and is_idle(role)]
        return each.registers(*roles) & ~each.registers(*each.instruction.operands.keys() - {*roles, "vdst"})

    @cache
    def discards(address: int, waves: int) -> bool:
        return is_discarded(
            touches.polls.issued_at(address), touches.polls.effect_at, partial(idle_operands, waves)
        )

    def has_discarded_load(pair: Pair) -> bool:
        own = 1 << pair.record.wave % GROUP_WAVES
        waves = {OTHER_WAVES: 0xFFFF & ~own, ANY_WAVE: 0xFFFF}.get(pair.reader, 1 << pair.reader)
        return any(
            side.site.touch < Touch.WRITE and discards(side.address, waves) for side in (pair.own, pair.other)
        )

    return has_discarded_load


def _causes(pairs: Sequence[Pair]) -> Iterator[set[Hashable]]:
    """For pairs in address order. Two with something in common here have one cause."""
    barriers: dict[Space, int] = {}
    for pair in pairs:
        causes: set[Hashable] = {pair.own.address, pair.other.address}
        if pair.record.rule in _OF_FENCES:
            causes.add((pair.space, *(side.site.manner & Manner.SCALAR for side in (pair.own, pair.other))))
        elif pair.is_in_one_group and pair.own.address < pair.other.address:
            # One barrier, before the earliest of the second accesses, would lie between them all.
            barrier = barriers.get(pair.space, 0)
            barrier = barriers[pair.space] = barrier if pair.own.address < barrier else pair.other.address
            causes.add((pair.space, barrier))
        yield causes


def by_cause(pairs: Iterable[Pair]) -> list[list[Pair]]:
    """Of one rule. The first of each list stands for it."""
    ordered = sorted(
        (pair.in_address_order() for pair in pairs),
        key=lambda pair: (
            pair.other.address,
            pair.own.address,
            pair.record.other_wave < 0,
            pair.own.wave,
            pair.record.at,
        ),
    )
    groups: list[tuple[set[Hashable], list[int]]] = []
    for number, causes in enumerate(_causes(ordered)):
        numbers = [number]
        for group in [group for group in groups if not causes.isdisjoint(group[0])]:
            groups.remove(group)
            causes, numbers = causes | group[0], numbers + group[1]
        groups.append((causes, numbers))
    return [[ordered[number] for number in sorted(numbers)] for _, numbers in groups]
