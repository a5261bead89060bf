"""One kernel's translations: what its launches find in their block tables.

Callers hold the translation lock, unless a method says otherwise.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from fastgcn.ir.code import Code
from fastgcn.jit.opt.passes import Speculation
from fastgcn.machine.layouts import LAST_GUARD, Launch
from fastgcn.native import cache, code_loader
from fastgcn.native.code_loader import Delays, background
from fastgcn.scheduler.block_table import BlockTable
from fastgcn.scheduler.history import History, Start
from fastgcn.scheduler.interpreted import InterpretedCode
from fastgcn.scheduler.policy import Policy
from fastgcn.scheduler.units import Guard, Installed, Unit, Units, Version

if TYPE_CHECKING:
    from fastgcn.jit.opt.pipeline import Optimiser
    from fastgcn.native.host import LoadedCode
    from fastgcn.scheduler.orders import Order

ENGINES = ("auto", "jit", "interpreter")

# The interpreter's weight after deoptimising, for each instruction executed: without and with a fallback.
_TOLERABLE_DEOPTS = (0.1, 0.6)
_FAILED_GUARDS = {Speculation.FULL: "failed_guards", Speculation.FALLBACK: "failed_fallback_guards"}


class TranslationCache:
    def __init__(self, code: Code, identity: Callable[[], str] | None = None) -> None:
        """With an `identity`, which says all that its blocks depend on, it has a history."""
        self.code, self.policy = code, Policy()
        self.tables = {engine: BlockTable() for engine in ENGINES}
        self.unreviewed = 0  # weight interpreted since the last review
        self.executed = 0  # instructions since then
        self.sample = b""  # the Launch of its first run, from which the optimiser predicts
        self.start: Start | None = None  # once the optimiser knows it
        self._made_optimiser: Optimiser | None = None
        self._interpreted = InterpretedCode(code)
        self._units = Units(code)
        self._history = History(identity)
        self._orders: list[Order] = []
        self._compiled: dict[int, dict[str, int]] = {}  # by key, the fields of its Entry
        self._failed_guards: dict[tuple[int, Guard], None] = {}
        self._loaded: LoadedCode | None = None  # all versions stay, since other threads may be inside them

    def translate(self, key: int, engine: str, delays: Delays) -> None:
        """Make sure that the engine's table has the key."""
        table = self.tables[engine]
        if engine == "auto" and self._history.is_unread:
            self._recall(delays)
            if table.get(key, "function"):
                return
        if engine == "jit" and key not in self._compiled:
            self._compile(self._units.at(key), [Speculation.FULL], delays)
        self._enter(table, key, delays, **(self._compiled.get(key, {}) if engine != "interpreter" else {}))

    def _enter(self, table: BlockTable, key: int, delays: Delays, **compiled: int) -> None:
        """Compiled code needs the microcode too, for when its guards fail."""
        microcode = self._interpreted.microcode(key, self._optimiser, delays)
        table.set(key, weight=microcode.weight, microcode=microcode.address, **compiled)

    def _recall(self, delays: Delays) -> None:
        """Take up what earlier processes compiled. Its blocks are not even lifted, until a guard fails."""
        start, found = self._history.read(self.sample)
        self.start = self.start or start
        for unit, versions in found.items():
            if unit.keys[0] not in self._units:
                for key in unit.keys_to_lift if versions else ():
                    self._enter(self.tables["auto"], key, delays)
                self._units.add(unit)
                for speculation, version in versions.items():
                    self._load(unit, speculation, version)
                for key, fields in unit.entries().items():
                    self._compiled[key] = fields
                    self.tables["auto"].set(key, **fields)
        if found:
            self._catch_up(delays)

    def _catch_up(self, delays: Delays) -> None:
        """Without waiting once, a job that ends sooner than its compiling would never get faster."""
        threads, started = Launch.from_buffer_copy(self.sample).threads, time.perf_counter()
        if units := self.policy.worth_waiting_for(self._units, threads):
            for order in self._order(units, threads, here=True):
                order.has_ended.wait()
                order.seconds = 0.0
            delays.compiling += time.perf_counter() - started
            self._take_up_orders(delays)

    def review(self, engine: str, outlook: float, threads: int, delays: Delays) -> None:
        """Compile what has come to pay. The rest of the launch is `outlook` times its part since the last."""
        self.unreviewed = 0
        self._take_up_orders(delays)
        weights = dict(self.tables[engine].take_heat())
        if engine == "auto":
            self._order_what_pays(self._add_heat(weights), outlook, threads)
        elif engine == "jit":
            for unit in self._add_heat(weights):
                self._compile(unit, unit.plan_versions(), delays)
        # Encoding again only bridges the time to compiled code, and takes one core.
        if engine != "interpreter":
            weights = {key: weight // threads for key, weight in weights.items()}
        for key in self._interpreted.review(weights, outlook, self._optimiser, delays):
            for table in (table for table in self.tables.values() if key in table):
                self._enter(table, key, delays)

    def _order_what_pays(self, recent: Mapping[Unit, float], outlook: float, threads: int) -> None:
        ordered = {order.unit for order in self._orders}
        ahead = {unit: seconds * outlook for unit, seconds in recent.items()}
        candidates = (unit for unit in self._units if unit.heat and unit not in ordered)
        if units := self.policy.worth_compiling(candidates, ahead, background.processes > 0):
            self._order(units, threads)
        self._history.write_if_hotter(self.start, self._units)

    def _add_heat(self, weights: Mapping[int, int]) -> dict[Unit, float]:
        """Gives the seconds that each unit has gained. A few deoptimisations count for nothing."""
        executed, self.executed = self.executed, 0
        deoptimised = sum(weight for key, weight in weights.items() if key in self._compiled)
        recent: dict[Unit, float] = defaultdict(float)
        for key, weight in weights.items():
            unit, seconds = self._units.at(key), weight * self.policy.pace
            if not unit.installed or deoptimised >= executed * _TOLERABLE_DEOPTS[len(unit.installed) - 1]:
                unit.heat[key] = unit.heat.get(key, 0.0) + seconds
                recent[unit] += seconds
        return recent

    def _order(self, units: list[Unit], threads: int, here: bool = False) -> list[Order]:
        """If `here`, this thread optimises."""
        from fastgcn.native.compiler_pool import POOL
        from fastgcn.scheduler.orders import Order

        if self._history.is_kept:  # or else the code may well be in the disk cache
            POOL.grow(self.policy.processes_for(units, threads))
        first = len(self._orders)
        for unit in () if POOL.is_closed else units:
            for speculation in unit.plan_versions():
                order = Order(unit, speculation, self._remember)
                (order.start_here if here else order.start)(partial(self._generate, unit, speculation))
                self._orders.append(order)
        return self._orders[first:]

    def _remember(self, order: Order) -> None:
        """From any thread, without the lock, since no launch may come to take the order up."""
        if order.version.object_code:
            order.unit.note_compiled(order.speculation, order.version)
            self._history.write(self.start, self._units)

    def _take_up_orders(self, delays: Delays) -> None:
        """What no other process could compile is compiled here, which also raises any error."""
        for order in [order for order in self._orders if order.is_lost or order.has_ended.is_set()]:
            self._orders.remove(order)
            if order.is_lost:
                continue
            if order.failure:
                raise order.failure
            if order.seconds:
                delays.beside += order.seconds
                self.policy.note_compiling(order.unit, order.seconds)
            if not order.version.object_code:
                order.version = _compiled(order.version, delays)
                self._remember(order)
            self._install(order.unit, order.speculation, order.version, delays)

    @property
    def is_compiling(self) -> bool:
        """In the background. This needs no lock."""
        return not all(order.has_ended.is_set() or order.is_lost for order in self._orders)

    def settle(self) -> None:
        """Wait for the code that is being compiled, and take it up. The caller must not hold the lock."""
        for order in list(self._orders):
            if not order.is_lost:
                order.has_ended.wait()
        with (delays := Delays()).translating():
            self._take_up_orders(delays)

    def failed_guards(self) -> list[tuple[int, Guard]]:
        """All that have failed so far, each with its block's key."""
        for unit in self._units:
            self._note_failed_guards(unit)
        return list(self._failed_guards)

    def _note_failed_guards(self, unit: Unit) -> None:
        for speculation, (version, _) in unit.installed.items():
            name = _FAILED_GUARDS[speculation]
            for key, guards in version.guards.items():
                bits = self.tables["auto"].get(key, name) | self.tables["jit"].get(key, name)
                failed = (guard for number, guard in enumerate(guards) if bits >> min(number, LAST_GUARD) & 1)
                self._failed_guards |= dict.fromkeys((key, guard) for guard in failed)

    def versions(self) -> Iterator[tuple[list[int], list[Version]]]:
        """The keys of each region that has been compiled, and its main and fallback versions."""
        for unit in self._units:
            if unit.installed:
                yield unit.keys, [each.version for each in unit.installed.values()]

    def _optimiser(self) -> Optimiser:
        from fastgcn.jit.opt.pipeline import Optimiser

        self._made_optimiser = self._made_optimiser or Optimiser(
            self.code, Launch.from_buffer_copy(self.sample)
        )
        return self._made_optimiser

    def _generate(self, unit: Unit, speculation: Speculation) -> Version:
        """As yet without its object code."""
        from fastgcn.jit.source import region_source

        optimiser = self._optimiser()
        optimiser.mispredicted |= unit.mispredicted
        text, guards = region_source(optimiser.optimised(unit.keys, speculation), optimiser.length)
        if optimiser.start:
            self.start = (*optimiser.start,)
        return Version(text, {key: [(*guard,) for guard in each] for key, each in guards.items()})

    def _compile(self, unit: Unit, speculations: list[Speculation], delays: Delays) -> None:
        self._orders = [order for order in self._orders if order.unit is not unit]
        for speculation in speculations:
            self._install(unit, speculation, _compiled(self._generate(unit, speculation), delays), delays)

    def _load(self, unit: Unit, speculation: Speculation, version: Version) -> None:
        self._loaded = self._loaded or code_loader.load()
        self._loaded.add(version.object_code)
        function = self._loaded.address_of("region")
        unit.installed[speculation] = Installed(version._replace(object_code=b""), function)

    def _install(self, unit: Unit, speculation: Speculation, version: Version, delays: Delays) -> None:
        self._note_failed_guards(unit)  # while their numbers still hold
        self._load(unit, speculation, version)
        unit.note_compiled(speculation, version)
        # Other threads went on interpreting meanwhile, and that heat would pass for deoptimising.
        fresh = dict.fromkeys(("heat", *_FAILED_GUARDS.values()), 0)
        for key, fields in unit.entries().items():
            self._compiled[key] = fields
            for engine in ("auto", "jit"):
                self._enter(self.tables[engine], key, delays, **fields, **fresh)


def _compiled(source: Version, delays: Delays) -> Version:
    """By this thread, unless the disk cache has it."""

    def compiler() -> bytes:
        from fastgcn.jit.lowering import compile_region
        from fastgcn.native.host import host_target

        return source._replace(object_code=compile_region(source.text, host_target())).packed()

    return Version.unpacked(cache.fetch(source.text) or code_loader.compiled(source.text, compiler, delays))
