"""One kernel's translations, and the choice between interpreting and compiling.

Callers hold the translation lock.
"""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from fastgcn.interpreter.microcode import encode
from fastgcn.ir.code import Code, Region, reachable
from fastgcn.ir.ops import MATRIX, Kind
from fastgcn.machine.keys import address_of, make_key, mode_of
from fastgcn.machine.layouts import Launch, Worker
from fastgcn.native import code_loader
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.block_table import BlockTable

if TYPE_CHECKING:
    from fastgcn.jit.opt.liveness import Start
    from fastgcn.jit.opt.pipeline import Optimiser
    from fastgcn.native.processor import LoadedCode

P = TypeVar("P", bound="TranslationCache")
ENGINES = ("auto", "jit", "interpreter")

# What things cost, in the interpreter's weight, which is roughly nanoseconds.
_START_COMPILER = 900_000_000
_COMPILE_REGION, _COMPILE_NODE = 30_000_000, 350_000
_NODES_IN_ACCESS = 10  # a load or store takes as long to compile as this many other nodes
_CACHE_SHARE = 8  # loading a region from the cache costs about this fraction of compiling it
# The interpreter's weight for each instruction executed, without and with a careful twin.
_TOLERABLE_DOUBT = (0.1, 0.6)
_MINOR_DOUBT = 50  # keys with less than this fraction of a region's doubt keep their assumptions


@dataclass(eq=False)
class _Unit:
    """A region in one mode, or one block that a computed key starts in the middle of another."""

    keys: list[int]
    cost: int
    heat: int = 0
    doubts: Counter[int] = field(default_factory=Counter)  # heat at keys whose assumptions failed
    source: str = ""
    entries: set[int] = field(default_factory=set)  # the keys at which that source can start
    function: int = 0
    fallback: int = 0


class TranslationCache:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.tables = {engine: BlockTable() for engine in ENGINES}
        self.unreviewed = 0  # weight interpreted since the last review
        self.executed = 0  # instructions since then
        self.sample = b""  # the Launch of its first run, from which the optimiser guesses
        self.start: Start | None = None  # once the optimiser knows it
        self._optimiser: Optimiser | None = None
        self._microcode: dict[int, tuple[array[int], int]] = {}
        self._units: dict[tuple[Region, int] | int, _Unit] = {}
        self._compiled: dict[int, dict[str, int]] = {}  # by key, the fields of its Entry
        self._loaded: list[LoadedCode] = []
        self._derived: dict[type, Any] = {}

    def derived(self, kind: type[P]) -> P:
        """Another kind of program for the same code, kept with its translations."""
        return self._derived.get(kind) or self._derived.setdefault(kind, kind(self.code))

    def takes_over(self, worker: Worker, delays: Delays) -> bool:
        """Whether it has dealt with an untranslated key in its own way. This alone runs without the lock."""
        return False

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
        """Compiled code needs the microcode too, for when its assumptions fail."""
        if key not in self._microcode:
            block = self.code.block(key)
            for product in {node.imm for node in block.nodes if node.op is MATRIX}:
                code_loader.library(delays).provide(product, delays)
            self._microcode[key] = encode(block)
        words, weight = self._microcode[key]
        table.set(key, microcode=words.buffer_info()[0], weight=weight, **compiled)

    def review(self, engine: str, outlook: float, delays: Delays) -> None:
        """Compile one region if that has come to pay.

        A region pays once interpreting it has cost what compiling will, so that neither choice can
        lose more than half the time. It also pays if the rest of this launch, `outlook` times the part
        since the last review, will cost that much.
        """
        recent: dict[_Unit, int] = defaultdict(int)
        doubts = {}
        for key, heat in self.tables[engine].take_heat():
            if key in self._compiled:
                doubts[key] = heat
            else:
                recent[self._unit(key)] += heat
        self._heed(doubts, engine, outlook, delays)
        gains = {}
        for unit, heat in recent.items():
            unit.heat += heat
        for unit in self._units.values():
            stake = max(unit.heat, int(recent.get(unit, 0) * outlook))
            if unit.function or stake * _CACHE_SHARE < unit.cost:
                continue
            if not unit.source and (native := code_loader.cached_region(self._source(unit))):
                self._install(unit, native, delays)
            elif stake > unit.cost:
                gains[unit] = stake - unit.cost
        if gains and (code_loader.compiler_is_loaded() or sum(gains.values()) > _START_COMPILER):
            self._compile(max(gains, key=gains.__getitem__), delays)

    def _heed(self, doubts: dict[int, int], engine: str, outlook: float, delays: Delays) -> None:
        """Give a region whose assumptions keep failing a careful twin, and then do without them in both.

        With "auto", each step waits until it pays.
        """
        executed, self.executed = self.executed, 0
        if self._optimiser is None:
            return
        for unit in dict.fromkeys(map(self._unit, doubts)):
            if sum(doubts.values()) < executed * _TOLERABLE_DOUBT[bool(unit.fallback)]:
                continue
            recent = Counter({key: doubts[key] for key in unit.keys if key in doubts})
            unit.doubts += recent
            lost = unit.doubts.total()
            stake = max(lost, int(outlook * recent.total()))
            if engine != "jit" and stake <= unit.cost + (
                0 if code_loader.compiler_is_loaded() else _START_COMPILER
            ):
                continue
            if unit.fallback:
                self._optimiser.doubted |= {
                    key for key, heat in unit.doubts.items() if heat * _MINOR_DOUBT > lost
                }
            unit.doubts.clear()
            fallback = self._native(self._written(unit.keys, is_bold=False)[0], delays)
            unit.fallback = self._kept(fallback)
            self._compile(unit, delays)

    def python(self, keys: list[int], sample: bytes) -> str:
        """The generated source of the regions that hold these keys."""
        self.sample = self.sample or sample
        units = dict.fromkeys(self._unit(key) for key in keys)
        return "\n\n".join(self._written(unit.keys, is_bold=True)[0] for unit in units)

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

    def _written(self, keys: list[int], is_bold: bool) -> tuple[str, set[int]]:
        """The source, and the keys at which it can start."""
        from fastgcn.jit.opt.pipeline import Optimiser
        from fastgcn.jit.source import region_source

        self._optimiser = self._optimiser or Optimiser(self.code, Launch.from_buffer_copy(self.sample))
        blocks = self._optimiser.optimised(keys, is_bold)
        self.start = self._optimiser.start
        return region_source(blocks, self._optimiser.length), {block.key for block in blocks}

    def _source(self, unit: _Unit) -> str:
        if not unit.source:
            unit.source, unit.entries = self._written(unit.keys, is_bold=True)
        return unit.source

    def _native(self, source: str, delays: Delays) -> LoadedCode:
        return code_loader.cached_region(source) or code_loader.compiled_region(source, delays)

    def _kept(self, native: LoadedCode) -> int:
        """Its function, which stays loaded since other threads may be inside it."""
        self._loaded.append(native)
        return native.address_of("region")

    def _compile(self, unit: _Unit, delays: Delays) -> None:
        self._install(unit, self._native(self._source(unit), delays), delays)

    def _install(self, unit: _Unit, native: LoadedCode, delays: Delays) -> None:
        unit.function, unit.source = self._kept(native), ""
        for key in unit.keys:
            function = unit.function if key in unit.entries else unit.fallback
            self._compiled[key] = {"function": function, "fallback": unit.fallback}
            for engine in ("auto", "jit"):
                # Other threads went on interpreting meanwhile, and that heat would pass for doubt.
                self._enter(self.tables[engine], key, delays, **self._compiled[key], heat=0)
