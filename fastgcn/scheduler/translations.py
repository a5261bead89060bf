"""One kernel's translations, and the choice between interpreting and compiling.

Callers hold the translation lock.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from fastgcn.ir.code import Code, Region, reachable
from fastgcn.ir.ops import Kind
from fastgcn.jit.opt.passes import Speculation
from fastgcn.machine.keys import address_of, make_key, mode_of
from fastgcn.machine.layouts import LAST_GUARD, Launch
from fastgcn.native import cache, code_loader
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.block_table import BlockTable
from fastgcn.scheduler.interpreted import InterpretedCode

if TYPE_CHECKING:
    from fastgcn.jit.block_source import Guard
    from fastgcn.jit.opt.liveness import Start
    from fastgcn.jit.opt.pipeline import Optimiser
    from fastgcn.jit.source import Source
    from fastgcn.native.host import LoadedCode

ENGINES = ("auto", "jit", "interpreter")

# What things cost, in the interpreter's weight, which is roughly nanoseconds.
_START_COMPILER = 900_000_000
_COMPILE_REGION, _COMPILE_NODE = 30_000_000, 350_000
_NODES_IN_ACCESS = 10  # a load or store takes as long to compile as this many other nodes
_CACHE_SHARE = 8  # loading a region from the cache costs about this fraction of compiling it
# The interpreter's weight after deoptimising, for each instruction executed: without and with a fallback.
_TOLERABLE_DEOPTS = (0.1, 0.6)
_MINOR_SHARE = 50  # blocks with less than this fraction of that weight keep their guards


class Version(NamedTuple):
    source: Source
    function: int


@dataclass(eq=False)
class _Unit:
    """A region in one mode, or one block that a computed key starts in the middle of another."""

    keys: list[int]
    cost: int
    heat: int = 0
    deopt_heat: Counter[int] = field(default_factory=Counter)  # by the key of the block whose guards failed
    source: Source | None = None  # that was looked for in the disk cache
    main: Version | None = None
    fallback: Version | None = None


class TranslationCache:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.tables = {engine: BlockTable() for engine in ENGINES}
        self.unreviewed = 0  # weight interpreted since the last review
        self.executed = 0  # instructions since then
        self.sample = b""  # the Launch of its first run, from which the optimiser predicts
        self.start: Start | None = None  # once the optimiser knows it
        self._made_optimiser: Optimiser | None = None
        self._interpreted = InterpretedCode(code)
        self._units: dict[tuple[Region, int] | int, _Unit] = {}
        self._compiled: dict[int, dict[str, int]] = {}  # by key, the fields of its Entry
        self._failed_guards: dict[tuple[int, Guard], None] = {}
        self._loaded: list[LoadedCode] = []

    def translate(self, key: int, engine: str, delays: Delays) -> None:
        """Make sure that the engine's table has the key."""
        table = self.tables[engine]
        if engine == "jit" and key not in self._compiled:
            self._compile(self._unit(key), delays)
        if engine != "interpreter" and key in self._compiled:
            self._enter(table, key, delays, **self._compiled[key])
        elif key not in table:
            self._enter(table, key, delays)

    def _enter(self, table: BlockTable, key: int, delays: Delays, **compiled: int) -> None:
        """Compiled code needs the microcode too, for when its guards fail."""
        microcode = self._interpreted.microcode(key, self._optimiser, delays)
        table.set(key, microcode=microcode.address, weight=microcode.weight, **compiled)

    def review(self, engine: str, outlook: float, delays: Delays) -> None:
        """Compile one region if that has come to pay.

        A region pays once interpreting it has cost what compiling will, so that neither choice can
        lose more than half the time. It also pays if the rest of this launch, `outlook` times the part
        since the last review, will cost that much.
        """
        taken = dict(self.tables[engine].take_heat())
        for key in self._interpreted.review(taken, outlook, self._optimiser, delays):
            for table in (table for table in self.tables.values() if key in table):
                self._enter(table, key, delays)
        if engine == "interpreter":
            return
        recent: dict[_Unit, int] = defaultdict(int)
        deopt_heat = {}
        for key, heat in taken.items():
            if key in self._compiled:
                deopt_heat[key] = heat
            else:
                recent[self._unit(key)] += heat
        self._handle_deopts(deopt_heat, engine, outlook, delays)
        gains = {}
        for unit, heat in recent.items():
            unit.heat += heat
        for unit in self._units.values():
            stake = max(unit.heat, int(recent.get(unit, 0) * outlook))
            if unit.main or stake * _CACHE_SHARE < unit.cost:
                continue
            if not unit.source and (native := cache.fetch(self._source(unit).text)):
                self._install(unit, self._version(self._source(unit), delays, native), delays)
            elif stake > unit.cost:
                gains[unit] = stake - unit.cost
        if gains and (code_loader.compiler_is_loaded() or sum(gains.values()) > _START_COMPILER):
            self._compile(max(gains, key=gains.__getitem__), delays)

    def _handle_deopts(self, heat: dict[int, int], engine: str, outlook: float, delays: Delays) -> None:
        """Give a region whose guards keep failing a fallback version, and then do without them in both.

        With "auto", each step waits until it pays.
        """
        executed, self.executed = self.executed, 0
        for unit in dict.fromkeys(map(self._unit, heat)):
            if sum(heat.values()) < executed * _TOLERABLE_DEOPTS[bool(unit.fallback)]:
                continue
            recent = Counter({key: heat[key] for key in unit.keys if key in heat})
            unit.deopt_heat += recent
            lost = unit.deopt_heat.total()
            cost = unit.cost + (0 if code_loader.compiler_is_loaded() else _START_COMPILER)
            if engine != "jit" and max(lost, int(outlook * recent.total())) <= cost:
                continue
            if unit.fallback:
                worst = (key for key, weight in unit.deopt_heat.items() if weight * _MINOR_SHARE > lost)
                self._optimiser().mispredicted.update(worst)
            unit.deopt_heat.clear()
            self.failed_guards()  # while their numbers still hold
            unit.fallback = self._version(self._generate(unit.keys, Speculation.FALLBACK), delays)
            self._compile(unit, delays)

    def failed_guards(self) -> list[tuple[int, Guard]]:
        """All that have failed so far, each with its block's key."""
        for unit in self._units.values():
            for version, name in ((unit.main, "failed_guards"), (unit.fallback, "failed_fallback_guards")):
                for key, guards in version.source.guards.items() if version else ():
                    bits = self.tables["auto"].get(key, name) | self.tables["jit"].get(key, name)
                    failed = (
                        guard for number, guard in enumerate(guards) if bits >> min(number, LAST_GUARD) & 1
                    )
                    self._failed_guards |= dict.fromkeys((key, guard) for guard in failed)
        return list(self._failed_guards)

    def versions(self) -> Iterator[tuple[list[int], list[Version]]]:
        """The keys of each region that has been compiled, and its main and fallback versions."""
        for unit in self._units.values():
            if unit.main:
                yield unit.keys, [version for version in (unit.main, unit.fallback) if version]

    def regions(self, keys: list[int]) -> list[list[int]]:
        """The keys of the regions that hold these."""
        return [unit.keys for unit in dict.fromkeys(map(self._unit, keys))]

    def _unit(self, key: int) -> _Unit:
        region, mode = self.code.region_at(address_of(key)), mode_of(key)
        if (region, mode) not in self._units:
            starts = [make_key(address, mode) for address in region.starts]
            blocks = reachable(self.code, starts, lambda key: self.code.region_at(address_of(key)) is region)
            keys = sorted((block.key for block in blocks), key=lambda key: (address_of(key), key))
            self._units[region, mode] = self._new_unit(keys)
        if key in self._units[region, mode].keys:
            return self._units[region, mode]
        return self._units.get(key) or self._units.setdefault(key, self._new_unit([key]))

    def _new_unit(self, keys: list[int]) -> _Unit:
        nodes = (node for key in keys for node in self.code.block(key).nodes)
        size = sum(_NODES_IN_ACCESS if node.op.kind is Kind.ACCESS else 1 for node in nodes)
        return _Unit(keys, _COMPILE_REGION + _COMPILE_NODE * size)

    def _optimiser(self) -> Optimiser:
        from fastgcn.jit.opt.pipeline import Optimiser

        self._made_optimiser = self._made_optimiser or Optimiser(
            self.code, Launch.from_buffer_copy(self.sample)
        )
        return self._made_optimiser

    def _generate(self, keys: list[int], speculation: Speculation) -> Source:
        from fastgcn.jit.source import region_source

        optimiser = self._optimiser()
        function = optimiser.optimised(keys, speculation)
        self.start = optimiser.start
        return region_source(function, optimiser.length)

    def _source(self, unit: _Unit) -> Source:
        unit.source = unit.source or self._generate(unit.keys, Speculation.FULL)
        return unit.source

    def _version(self, source: Source, delays: Delays, object_code: bytes | None = None) -> Version:
        def compiler() -> bytes:
            from fastgcn.jit.lowering import compile_region
            from fastgcn.native.host import host_target

            return compile_region(source.text, host_target())

        native = code_loader.load(
            object_code or cache.fetch(source.text) or code_loader.compiled(source.text, compiler, delays)
        )
        self._loaded.append(native)  # for good, since other threads may be inside it
        return Version(source, native.address_of("region"))

    def _compile(self, unit: _Unit, delays: Delays) -> None:
        self._install(unit, self._version(self._source(unit), delays), delays)

    def _install(self, unit: _Unit, main: Version, delays: Delays) -> None:
        unit.main, unit.source, fallback = main, None, unit.fallback.function if unit.fallback else 0
        # Other threads went on interpreting meanwhile, and that heat would pass for deoptimising.
        fresh = {"heat": 0, "failed_guards": 0, "failed_fallback_guards": 0}
        for key in unit.keys:
            function = main.function if key in main.source.guards else fallback
            self._compiled[key] = {"function": function, "fallback": fallback}
            for engine in ("auto", "jit"):
                self._enter(self.tables[engine], key, delays, **self._compiled[key], **fresh)
