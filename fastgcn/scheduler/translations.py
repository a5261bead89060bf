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
from fastgcn.machine.keys import address_of, make_site, mode_of
from fastgcn.machine.layouts import Launch, Worker
from fastgcn.native import code_loader
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.block_table import Directory

if TYPE_CHECKING:
    from fastgcn.jit.opt.liveness import Start
    from fastgcn.jit.opt.pipeline import Optimiser
    from fastgcn.native.processor import LoadedCode

P = TypeVar("P", bound="Program")
ENGINES = ("auto", "jit", "interpreter")

# What things cost, in the interpreter's weight, which is roughly nanoseconds.
_START_COMPILER = 900_000_000
_COMPILE_REGION, _COMPILE_NODE = 30_000_000, 350_000
_NODES_IN_ACCESS = 10  # a load or store takes as long to compile as this many other nodes
_CACHE_SHARE = 8  # loading a region from the cache costs about this fraction of compiling it
# The interpreter's weight for each instruction executed, without and with a careful twin.
_TOLERABLE_DOUBT = (0.1, 0.6)
_MINOR_DOUBT = 50  # sites with less than this fraction of a region's doubt keep their assumptions


@dataclass(eq=False)
class _Unit:
    """A region in one mode, or one block that a computed site starts in the middle of another."""

    sites: list[int]
    cost: int
    heat: int = 0
    doubts: Counter[int] = field(default_factory=Counter)  # heat at sites whose assumptions failed
    source: str = ""
    entries: set[int] = field(default_factory=set)  # the sites at which that source can start
    function: int = 0
    fallback: int = 0


class Program:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.directories = {engine: Directory() for engine in ENGINES}
        self.unreviewed = 0  # weight interpreted since the last review
        self.executed = 0  # instructions since then
        self.sample = b""  # the Launch of its first run, from which the optimiser guesses
        self.start: Start | None = None  # once the optimiser knows it
        self._optimiser: Optimiser | None = None
        self._microcode: dict[int, tuple[array[int], int]] = {}
        self._units: dict[tuple[Region, int] | int, _Unit] = {}
        self._compiled: dict[int, dict[str, int]] = {}  # by site, the fields of its Entry
        self._loaded: list[LoadedCode] = []
        self._derived: dict[type, Any] = {}

    def derived(self, kind: type[P]) -> P:
        """Another kind of program for the same code, kept with its translations."""
        return self._derived.get(kind) or self._derived.setdefault(kind, kind(self.code))

    def takes_over(self, worker: Worker, delays: Delays) -> bool:
        """Whether it has dealt with an untranslated site in its own way. This alone runs without the lock."""
        return False

    def translate(self, site: int, engine: str, delays: Delays) -> None:
        """Make sure that the engine's directory has the site."""
        directory = self.directories[engine]
        if engine == "jit" and site not in self._compiled:
            self._compile(self._unit(site), delays)
        if engine != "interpreter" and site in self._compiled:
            self._enter(directory, site, delays, **self._compiled[site])
        elif site not in directory:
            self._enter(directory, site, delays)

    def _enter(self, directory: Directory, site: int, delays: Delays, **compiled: int) -> None:
        """Compiled code needs the microcode too, for when its assumptions fail."""
        if site not in self._microcode:
            block = self.code.block(site)
            for product in {node.imm for node in block.nodes if node.op is MATRIX}:
                code_loader.library(delays).provide(product, delays)
            self._microcode[site] = encode(block)
        words, weight = self._microcode[site]
        directory.set(site, microcode=words.buffer_info()[0], weight=weight, **compiled)

    def review(self, engine: str, outlook: float, delays: Delays) -> None:
        """Compile one region if that has come to pay.

        A region pays once interpreting it has cost what compiling will, so that neither choice can
        lose more than half the time. It also pays if the rest of this launch, `outlook` times the part
        since the last review, will cost that much.
        """
        recent: dict[_Unit, int] = defaultdict(int)
        doubts = {}
        for site, heat in self.directories[engine].take_heat():
            if site in self._compiled:
                doubts[site] = heat
            else:
                recent[self._unit(site)] += heat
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
            recent = Counter({site: doubts[site] for site in unit.sites if site in doubts})
            unit.doubts += recent
            lost = unit.doubts.total()
            stake = max(lost, int(outlook * recent.total()))
            if engine != "jit" and stake <= unit.cost + (
                0 if code_loader.compiler_is_loaded() else _START_COMPILER
            ):
                continue
            if unit.fallback:
                self._optimiser.doubted |= {
                    site for site, heat in unit.doubts.items() if heat * _MINOR_DOUBT > lost
                }
            unit.doubts.clear()
            fallback = self._native(self._written(unit.sites, is_bold=False)[0], delays)
            unit.fallback = self._kept(fallback)
            self._compile(unit, delays)

    def python(self, sites: list[int], sample: bytes) -> str:
        """The generated source of the regions that hold these sites."""
        self.sample = self.sample or sample
        units = dict.fromkeys(self._unit(site) for site in sites)
        return "\n\n".join(self._written(unit.sites, is_bold=True)[0] for unit in units)

    def _unit(self, site: int) -> _Unit:
        region, mode = self.code.region_at(address_of(site)), mode_of(site)
        if (region, mode) not in self._units:
            starts = [make_site(address, mode) for address in region.starts]
            blocks = reachable(
                self.code, starts, lambda site: self.code.region_at(address_of(site)) is region
            )
            sites = sorted((block.site for block in blocks), key=lambda site: (address_of(site), site))
            self._units[region, mode] = self._new_unit(sites)
        if site in self._units[region, mode].sites:
            return self._units[region, mode]
        return self._units.get(site) or self._units.setdefault(site, self._new_unit([site]))

    def _new_unit(self, sites: list[int]) -> _Unit:
        nodes = (node for site in sites for node in self.code.block(site).nodes)
        size = sum(_NODES_IN_ACCESS if node.op.kind is Kind.ACCESS else 1 for node in nodes)
        return _Unit(sites, _COMPILE_REGION + _COMPILE_NODE * size)

    def _written(self, sites: list[int], is_bold: bool) -> tuple[str, set[int]]:
        """The source, and the sites at which it can start."""
        from fastgcn.jit.opt.pipeline import Optimiser
        from fastgcn.jit.source import region_source

        self._optimiser = self._optimiser or Optimiser(self.code, Launch.from_buffer_copy(self.sample))
        blocks = self._optimiser.optimised(sites, is_bold)
        self.start = self._optimiser.start
        return region_source(blocks, self._optimiser.length), {block.site for block in blocks}

    def _source(self, unit: _Unit) -> str:
        if not unit.source:
            unit.source, unit.entries = self._written(unit.sites, is_bold=True)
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
        for site in unit.sites:
            function = unit.function if site in unit.entries else unit.fallback
            self._compiled[site] = {"function": function, "fallback": unit.fallback}
            for engine in ("auto", "jit"):
                # Other threads went on interpreting meanwhile, and that heat would pass for doubt.
                self._enter(self.directories[engine], site, delays, **self._compiled[site], heat=0)
