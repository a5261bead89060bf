"""Adds to a block the code that follows its undefined values, and the probes that report their uses."""

from collections.abc import Container, Sequence
from functools import reduce

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import is_const
from fastgcn.ir.values import U32, U64, Bit, ballot, halves, pack, select
from fastgcn.machine.memory import Access, Aperture, Atomic, Space
from fastgcn.machine.registers import EXEC_HALVES, VECTOR, Register
from fastgcn.tools.checks.layouts import SIZE_SHIFT, SOURCE_BITS, TOUCH_SHIFT, Event, Rule, Source, Touch
from fastgcn.tools.checks.probes import Prober, parts_of
from fastgcn.tools.checks.uninit.origins import Origins
from fastgcn.tools.checks.uninit.registers import SPOILT_PRODUCT, ShadowRegisters
from fastgcn.tools.checks.uninit.shadows import CLEAN, Shadow, Shadows
from fastgcn.tools.checks.usage import has_shadow

_STORES = (ops.STORE, ops.ATOMIC)
_SOURCES = {Space.LDS: Source.LDS, Space.SHARED_REGISTERS: Source.SHARED}
_PRIVATE_APERTURES = {Space.GLOBAL: [Aperture.SCRATCH], Space.FLAT: list(Aperture)}


class Follower:
    """Sees each node before the prober, which must be the current builder, copies it."""

    def __init__(self, prober: Prober, registers: ShadowRegisters) -> None:
        self._build, self._registers, self._values = prober, registers, prober.values
        self._shadows, self._origins = Shadows(prober, prober.values), Origins(prober)
        self._tainted = registers.tainted.get(prober.key, registers.every)
        self._junk = registers.junk.get(prober.key, registers.every)
        self._held: dict[int, Shadow] = {}  # by register, like the next two
        self._written: set[int] = set()
        self._have_readers: set[int] = set()

    def follow(self, node: Node, instruction: Sequence[Node], reads: Container[int]) -> None:
        """`reads` leaves out a register whose other lanes the instruction only keeps."""
        op, shadows = node.op, self._shadows
        if op is ops.GET:
            shadows.known[node] = self._read(node.imm) if node.imm in reads else self._shadow_in(node.imm)
        elif op is ops.PUT:
            self._write(node.imm, shadows.of(node.args[0]))
        elif op is ops.SCALAR_LOAD:
            self._require_defined(Rule.UNDEFINED_ADDRESS, *map(shadows.of, node.args))
        elif op is ops.LOAD or op in _STORES:
            self._access(node, instruction)
        elif op in ops.TOUCH_REGISTERS:
            self._indexed(node)
        elif op is ops.LEAVE:
            self._require_defined(Rule.UNDEFINED_BRANCH, shadows.of(node.args[0]))
        elif node.args and node.op.result and node not in shadows.known:
            shadows.follow(node)
            if op is ops.MATRIX:
                is_spoilt = ballot(Bit.of(shadows.anywhere(shadows.of(node)))) != 0
                self._build.put(
                    SPOILT_PRODUCT, (U32.of(self._build.get(SPOILT_PRODUCT)) | U32(is_spoilt)).node
                )

    def finish(self, is_cut: bool) -> None:
        """What follows a cut knows of no register that it is defined."""
        if is_cut:
            self._written |= self._registers.every - self._tainted
        is_whole = not is_cut and self._build.key in self._registers.tainted
        self._store(self._registers.kept if is_whole else self._registers.every)

    def _store(self, wanted: Container[int]) -> None:
        build = self._build
        for register in sorted(filter(wanted.__contains__, self._written)):
            stride = self._registers.stride(register)
            shadow = self._shadows.exact(self._shadow_in(register), 32)
            build.put(register + stride, shadow)
            if not is_const(shadow, 0):
                build.put(register + 2 * stride, self._origins.of(shadow))
        self._written.clear()

    def _shadow_in(self, register: int) -> Shadow:
        if register not in self._held and register in self._tainted:
            build, stride = self._build, self._registers.stride(register)
            shadow = build.get(register + stride)
            if register not in self._junk:
                shadow = self._seldom_set(shadow, Bit(1).node)
            self._held[register], self._origins.known[shadow] = shadow, build.get(register + 2 * stride)
        return self._held.get(register, CLEAN)

    def _seldom_set(self, shadow: Node, mask: Node) -> Node:
        """The same in those lanes. Optimised code guards that it is zero, and leaves out the rest."""
        build, zero = self._build, self._build.const(32, 0)
        is_set = build.apply(ops.UNLIKELY, build.apply(ops.NE, shadow, zero), mask)
        return build.apply(ops.SELECT, is_set, shadow, zero)

    def _read(self, register: int) -> Shadow:
        """A register that was never written has an origin without a reader."""
        shadow = self._shadow_in(register)
        if shadow is not CLEAN and register in self._junk and register not in self._have_readers:
            self._have_readers.add(register)
            shadow = self._held[register] = self._with_reader(self._shadows.exact(shadow, 32))
        return shadow

    def _with_reader(self, shadow: Node) -> Node:
        origin, copy = U32.of(self._origins.of(shadow)), self._build.apply(ops.COPY, shadow)
        with_reader = origin | self._registers.reader(self._build.address)
        self._origins.known[copy] = select(origin < 1 << SOURCE_BITS, with_reader, origin).node
        return copy

    def _write(self, register: int, shadow: Shadow) -> None:
        if has_shadow(register):
            self._held[register] = shadow
            self._written.add(register)
        elif register not in EXEC_HALVES:
            self._require_defined(Rule.UNDEFINED_CONTROL, shadow)
        elif shadow is not CLEAN:
            half = U32.of(self._shadows.exact(shadow, 32))
            self._report(Rule.UNDEFINED_BRANCH, pack(half, 0) if register == Register.EXEC else pack(0, half))

    def _report(self, rule: Rule, lanes: U64) -> None:
        if lanes.constant != 0:
            self._build.probe(Event.UNDEFINED, rule, lanes.node, self._origins.of(lanes.node))

    def _require_defined(self, rule: Rule, *shadows: Shadow) -> None:
        self._report(rule, ballot(Bit.of(self._shadows.anywhere(*shadows))))

    def _indexed(self, node: Node) -> None:
        build, shadows, registers = self._build, self._shadows, self._registers
        self._require_defined(Rule.UNDEFINED_ADDRESS, shadows.of(node.args[0]))
        self._store(registers.every)
        self._held.clear()
        self._have_readers.clear()
        stride = registers.stride(VECTOR if node.op in (ops.GET_INDEXED, ops.PUT_INDEXED) else 0)
        shadow_at, origin_at = (
            (U32.of(self._values[node.args[0]]) + step).node for step in (stride, 2 * stride)
        )
        if node.op.result:
            shadow = build.perform(node.op, shadow_at)
            self._origins.known[shadow] = build.perform(node.op, origin_at)
            shadows.known[node] = self._with_reader(shadow)
        else:
            shadow = shadows.exact(shadows.of(node.args[1]), 32)
            build.perform(node.op, origin_at, self._origins.of(shadow))
            build.perform(node.op, shadow_at, shadow)

    def _access(self, node: Node, instruction: Sequence[Node]) -> None:
        shadows, access = self._shadows, node.imm
        base, low, high, mask = place = [self._values[arg] for arg in node.args[:4]]
        of_address = Bit.of(shadows.anywhere(*map(shadows.of, node.args[:3]))) & Bit.of(mask)
        self._require_defined(Rule.UNDEFINED_ADDRESS, of_address.node, shadows.of(node.args[3]))
        _, upper = halves(U64.of(base) + pack(U32.of(low), U32.of(high)))
        has_shadow_memory = self._registers.is_shadowed(node)
        if node.op in _STORES and access.space not in _SOURCES:
            apertures = _PRIVATE_APERTURES[access.space] if has_shadow_memory else []
            is_public = reduce(Bit.__and__, (upper != aperture for aperture in apertures), Bit.of(mask))
            self._report(Rule.UNDEFINED_STORE, ballot(self._stores_junk(node, instruction) & is_public))
        if has_shadow_memory:
            parts = parts_of(node, instruction)
            stored = [shadows.exact(shadows.of(dword), 32) for dword in node.args[4:][: access.dwords]]
            loaded = self._exchange(node, place, stored, bool(parts))
            source = U32(_SOURCES.get(access.space, Source.SCRATCH))
            if access.space is Space.FLAT:
                source = select(upper == Aperture.LDS, U32(Source.LDS), source)
            for part in parts:
                shadows.known[part] = loaded[part.imm]
                self._origins.known[loaded[part.imm]] = (source | self._registers.reader(node.address)).node

    def _exchange(self, node: Node, place: list[Node], stored: list[Node], loads: bool) -> list[Node]:
        """Gives the shadows of what the access loads. In LDS, those move by accesses of their own."""
        build, (space, size, atomic), dwords = self._build, node.imm, node.imm.dwords
        touch = {ops.LOAD: Touch.READ, ops.STORE: Touch.WRITE}.get(node.op, Touch.FETCH)
        if node.op is ops.ATOMIC and atomic is Atomic.SWAP:
            touch = Touch.SWAP
        in_lds = Access(Space.LDS_SHADOW, size)
        if space is Space.LDS and touch is Touch.WRITE:
            build.perform(ops.STORE, *place, *stored, imm=in_lds)
            return []
        if space is Space.LDS and touch is not Touch.SWAP and all(is_const(each, 0) for each in stored):
            parts = build.parts(build.perform(ops.LOAD, *place, imm=in_lds), dwords) if loads else []
            return [self._seldom_set(part, place[3]) for part in parts]
        base, low, high, mask = place
        detail, lanes = space | touch << TOUCH_SHIFT | size << SIZE_SHIFT, ballot(Bit.of(mask)).node
        return build.probe(
            Event.SHADOWS, detail, base, lanes, rows=[low, high, *stored], results=dwords * loads
        )

    def _stores_junk(self, node: Node, instruction: Sequence[Node]) -> Bit:
        """Where all that the instruction stores is undefined.

        Padding follows what it pads, so a dword counts as defined if its first byte is. So does one that
        is computed only after this part of the store. The undefined rows of a matrix product are no padding,
        so after one of those any undefined bit counts.
        """
        shadows = self._shadows
        dwords = [
            shadows.of(dword)
            for other in instruction
            if other.op in _STORES
            for dword in other.args[4:][: other.imm.dwords]
        ]
        wholly = reduce(
            Bit.__and__, (Bit.of(shadows.anywhere(shadows.within(each, 0xFF))) for each in dwords)
        )
        stored_bits = (1 << 8 * min(node.imm.size, 4)) - 1
        in_part = Bit.of(shadows.anywhere(*(shadows.within(each, stored_bits) for each in dwords)))
        return select(U32.of(self._build.get(SPOILT_PRODUCT)) != 0, in_part, wholly)
