"""The parts of a kernel that are compiled one at a time, and their compiled versions."""

from __future__ import annotations

import marshal
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fastgcn.ir.code import Code, Region, reachable
from fastgcn.ir.ops import MATRIX, REQUIRE, Kind
from fastgcn.jit.opt.passes import Speculation
from fastgcn.machine.keys import address_of, make_key, mode_of
from fastgcn.native import cache

Guard = tuple[str, str]  # its instruction and its statement
_NODES_IN_BLOCK, _NODES_IN_ACCESS = 50, 5  # each takes as long to compile as this many plain nodes
_MINOR_SHARE = 50  # blocks with less than this fraction of a unit's heat keep their guards


class Version(NamedTuple):
    """The disk cache keeps it under its text."""

    text: str
    guards: dict[int, list[Guard]]  # for each block that it can be entered at
    object_code: bytes = b""

    def packed(self) -> bytes:
        return marshal.dumps(tuple(self))

    @classmethod
    def unpacked(cls, entry: bytes) -> Version:
        return cls(*marshal.loads(entry))


class Installed(NamedTuple):
    version: Version
    function: int


@dataclass(eq=False)
class Unit:
    """A region in one mode, or one block that a computed key starts in the middle of another."""

    keys: list[int]
    size: int  # in nodes
    keys_to_lift: list[int]  # even for remembered code: it loads matrix routines and words complaints
    # Seconds interpreted at each key, in earlier processes too. Once it is compiled, after deoptimising.
    heat: dict[int, float] = field(default_factory=dict)
    mispredicted: frozenset[int] = frozenset()  # blocks whose guards fail even in the fallback version
    installed: dict[Speculation, Installed] = field(default_factory=dict)
    cache_names: dict[Speculation, str] = field(default_factory=dict)  # of its latest versions

    def total_heat(self) -> float:
        return sum(self.heat.values())

    def next_versions(self) -> list[Speculation]:
        """The main one, then a fallback for when its guards fail, then both without the worst guards."""
        both = [Speculation.FULL, Speculation.FALLBACK]
        return [each for each in both if each not in self.installed][:1] or both

    def plan_versions(self) -> list[Speculation]:
        """Gives `next_versions`, and settles which guards they go without."""
        if Speculation.FALLBACK in self.installed:
            least = self.total_heat() / _MINOR_SHARE
            self.mispredicted |= {key for key, seconds in self.heat.items() if seconds > least}
        return self.next_versions()

    def note_compiled(self, speculation: Speculation, version: Version) -> None:
        self.heat, self.cache_names[speculation] = {}, cache.name_of(version.text)

    def entries(self) -> dict[int, dict[str, int]]:
        """By key, the fields of its Entry. The main version cannot be entered at a joined block."""
        if not (main := self.installed.get(Speculation.FULL)):
            return {}
        fallback = self.installed[Speculation.FALLBACK].function if len(self.installed) > 1 else 0
        return {
            key: {"function": main.function if key in main.version.guards else fallback, "fallback": fallback}
            for key in self.keys
        }


class Units:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._by_key: dict[int, Unit] = {}
        self._all: list[Unit] = []
        self._regions: set[tuple[Region, int]] = set()  # with their modes

    def __iter__(self) -> Iterator[Unit]:
        return iter(self._all)

    def __contains__(self, key: int) -> bool:
        return key in self._by_key

    def add(self, unit: Unit) -> None:
        self._all.append(unit)
        for key in unit.keys:
            self._code.region_at(address_of(key))  # so that the code knows of it, even if it is never lifted
            self._by_key.setdefault(key, unit)

    def at(self, key: int) -> Unit:
        if key not in self._by_key:
            self._add_region(self._code.region_at(address_of(key)), mode_of(key))
        if key not in self._by_key:
            self._add_keys([key])
        return self._by_key[key]

    def _add_region(self, region: Region, mode: int) -> None:
        if (region, mode) not in self._regions:
            starts = [make_key(address, mode) for address in region.starts]
            blocks = reachable(
                self._code, starts, lambda key: self._code.region_at(address_of(key)) is region
            )
            self._add_keys(sorted((block.key for block in blocks), key=lambda key: (address_of(key), key)))
            self._regions.add((region, mode))

    def _add_keys(self, keys: list[int]) -> None:
        if all(key in self for key in keys):
            return
        ops = [(key, node.op) for key in keys for node in self._code.block(key).nodes]
        size = _NODES_IN_BLOCK * len(keys)
        size += sum(_NODES_IN_ACCESS if op.kind is Kind.ACCESS else 1 for _, op in ops)
        self.add(Unit(keys, size, sorted({key for key, op in ops if op is MATRIX or op is REQUIRE})))
