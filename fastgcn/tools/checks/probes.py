"""Builds blocks so that they tell the checks what they do.

The probes follow from the IR's registers and effects, so any instruction with a meaning is checked.
"""

from collections.abc import Sequence
from functools import reduce

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.immediates import Oddity, Probe
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind, Op
from fastgcn.ir.passes import without_dead
from fastgcn.ir.simplify import is_const
from fastgcn.machine.layouts import register_offset
from fastgcn.machine.memory import Atomic, Space
from fastgcn.machine.registers import VECTOR, Register
from fastgcn.tools.checks.layouts import (
    ADDRESS_SHIFT,
    DETAIL_SHIFT,
    IDLES_ON_ZERO,
    IS_SCALAR,
    SIZE_SHIFT,
    TOUCH_SHIFT,
    Event,
    Rule,
    Touch,
    WaveCheck,
    wave_check_offset,
)
from fastgcn.tools.checks.sites import Sites
from fastgcn.tools.checks.uninit.shadows import CLEAN, Shadow, Shadows
from fastgcn.tools.checks.usage import is_architectural

_EXEC = (Register.EXEC, Register.EXEC + 1)
_ATOMIC_TOUCHES = {
    Atomic.SWAP: Touch.SWAP,
    Atomic.COMPARE_SWAP: Touch.COMPARE,
    Atomic.FLOAT_COMPARE_SWAP: Touch.COMPARE,
}
_IDLE_ON_ZERO = (Atomic.ADD, Atomic.SUB, Atomic.OR, Atomic.XOR, Atomic.UNSIGNED_MAX)
_ODDITIES = {
    Oddity.REALIGNED: Rule.REALIGNED_ACCESS,
    Oddity.OUT_OF_RANGE: Rule.OUT_OF_RANGE,
    Oddity.ERRATUM: Rule.ERRATUM,
}
_SEE_REGISTERS = (Event.ENTER, Event.STEP, Event.INDEXED, Event.LEAVE)
_STORES = (ops.STORE, ops.ATOMIC)
# MODE's shadow has no other use. It starts as ones, and a matrix product with an undefined factor clears it.
_NO_SPOILT_PRODUCTS = Register.MODE


class Prober:
    """Builds one block. `rows` is how many vector registers the kernel has."""

    def __init__(self, key: int, slot: int, rows: int, follows_undefined: bool, sites: Sites) -> None:
        self._build, self._sites = Builder(key), sites
        self._shadows = Shadows(self._build)
        self._slot, self._rows, self._follows_undefined = slot, rows, follows_undefined
        scalar_shadows = wave_check_offset(rows) + WaveCheck.layout["undefined"].offset
        self._scalar_shadows = (scalar_shadows - register_offset(0)) // 4  # as a scalar register's number
        self._unwritten: dict[int, Node] = {}  # shadows, by register
        self._counts = [0, 0]
        self.probe(Event.ENTER)

    def probe(
        self, event: Event, detail: int = 0, *words: Node, rows: Sequence[Node] = (), results: int = 0
    ) -> Node:
        build, op = self._build, ops.REGISTER_PROBE if event in _SEE_REGISTERS else ops.PROBE
        code = event | self._sites.at(build.address) << ADDRESS_SHIFT | detail << DETAIL_SHIFT
        wide = [build.apply(ops.ZERO_EXTEND, word) if word.width == 32 else word for word in words]
        wide += [build.const(64, 0)] * (3 - len(words))
        return self._raw(op, *wide, *rows, imm=Probe(self._slot, code, results), varying=results > 0)

    def step(self, address: int, footprint: int) -> None:
        self._build.address = address
        self.probe(Event.STEP, footprint)

    def add(self, nodes: Sequence[Node]) -> None:
        """Nodes that no other block has, of one instruction and without a LEAVE."""
        for position, node in enumerate(nodes):
            op = node.op
            if op is ops.COUNT and all(arg.op is ops.CONST for arg in node.args):
                self._counts = [total + arg.imm for total, arg in zip(self._counts, node.args, strict=True)]
                continue
            if op is ops.REMARK:
                self.probe(
                    Event.REPORT, _ODDITIES[node.imm[0]], *node.args, self._build.const(64, node.imm[1])
                )
                continue
            if op.kind is Kind.EFFECT or op.kind is Kind.ACCESS:
                self._before_effect(node, nodes, position)
            elif self._follows_undefined:
                self._follow(node)
            self._build.nodes.append(node)

    def finish(self, key: Node, is_cut: bool) -> list[Node]:
        self._require_defined(Rule.UNDEFINED_BRANCH, self._shadows.of(key))
        self._count()
        self.probe(Event.LEAVE, is_cut, key)
        self._raw(ops.LEAVE, key)
        return without_dead(self._build.nodes)

    def _raw(self, op: Op, *args: Node, imm: object = None, width: int = 0, varying: bool = False) -> Node:
        """Past the builder, which would put off stores to registers and forward their values."""
        self._build.nodes.append(Node(op, width, varying, args, imm, self._build.address))
        return self._build.nodes[-1]

    def _count(self) -> None:
        if any(self._counts):
            self._raw(ops.COUNT, *(self._build.const(32, count) for count in self._counts))
            self._counts = [0, 0]

    def _follow(self, node: Node) -> None:
        shadows, build = self._shadows, self._build
        if node.op is ops.GET:
            if node.varying:
                shadows.known[node] = self._raw(ops.GET, imm=node.imm + self._rows, width=32, varying=True)
            elif is_architectural(node.imm) and node.imm not in _EXEC:
                shadows.known[node] = self._scalar_shadow(node.imm)
        elif node.op is ops.PUT:
            shadow = shadows.of(node.args[0])
            if node.imm in _EXEC:
                halves = [shadows.exact(shadow, 32), build.const(32, 0)]
                lanes = build.apply(ops.PACK, *(halves if node.imm == Register.EXEC else halves[::-1]))
                if shadow is not CLEAN:
                    self.probe(Event.UNDEFINED, Rule.UNDEFINED_BRANCH, lanes)
            elif is_architectural(node.imm):
                self._unwritten[node.imm] = shadows.exact(shadow, 32)
            else:
                self._require_defined(Rule.UNDEFINED_CONTROL, shadow)
        elif node.op is not ops.CONST and node not in shadows.known:
            shadows.follow(node)
            if node.op is ops.MATRIX:
                lanes = build.apply(ops.BALLOT, shadows.anywhere(shadows.of(node)))
                choices = build.const(32, 0), self._scalar_shadow(_NO_SPOILT_PRODUCTS)
                self._unwritten[_NO_SPOILT_PRODUCTS] = build.apply(
                    ops.SELECT, shadows.anywhere(lanes), *choices
                )

    def _scalar_shadow(self, register: int) -> Node:
        index = self._build.const(32, self._scalar_shadows + register)
        return self._raw(ops.GET_SCALAR_INDEXED, index, width=32)

    def write_shadows(self) -> None:
        """Of the registers that have been written."""
        changed = {register + self._rows for register in self._unwritten}
        values = [
            self._raw(ops.COPY, value, width=32, varying=True)
            if value.op is ops.GET and value.imm in changed
            else value
            for value in self._unwritten.values()
        ]
        for register, value in zip(self._unwritten, values, strict=True):
            if register >= VECTOR:
                self._raw(ops.PUT, value, imm=register + self._rows, varying=True)
            else:
                self._raw(
                    ops.PUT_SCALAR_INDEXED, self._build.const(32, self._scalar_shadows + register), value
                )
        self._unwritten = {}

    def _require_defined(self, rule: Rule, *shadows: Shadow, mask: Node | None = None) -> None:
        build, undefined = self._build, self._shadows.anywhere(*shadows)
        if mask is not None:
            undefined = build.apply(ops.AND, undefined, mask)
            undefined = build.apply(ops.OR, undefined, self._shadows.anywhere(self._shadows.of(mask)))
        if not is_const(undefined, 0):
            self.probe(Event.UNDEFINED, rule, build.apply(ops.BALLOT, undefined))

    def _before_effect(self, node: Node, nodes: Sequence[Node], position: int) -> None:
        op, shadows = node.op, self._shadows
        if op in (ops.LOAD, ops.SCALAR_LOAD, *_STORES):
            self._access(node, nodes, position)
        elif op in ops.TOUCH_REGISTERS:
            self._indexed(node)
        elif op is ops.CLOCK or op is ops.PREEMPTIBLE:
            self._count()
        if op is ops.PREEMPTIBLE:
            shadows.known[node] = shadows.of(node.args[0])

    def _indexed(self, node: Node) -> None:
        build, shadows, index = self._build, self._shadows, node.args[0]
        is_vector, writes = node.op in (ops.GET_INDEXED, ops.PUT_INDEXED), not node.op.result
        self.write_shadows()
        self._require_defined(Rule.UNDEFINED_ADDRESS, shadows.of(index))
        self.probe(Event.INDEXED, writes, build.apply(ops.ADD, index, build.const(32, VECTOR * is_vector)))
        if self._follows_undefined:
            index = build.apply(
                ops.ADD, index, build.const(32, self._rows if is_vector else self._scalar_shadows)
            )
            if writes:
                self._raw(node.op, index, shadows.exact(shadows.of(node.args[1]), 32))
            else:
                shadows.known[node] = self._raw(node.op, index, width=32, varying=is_vector)

    def _access(self, node: Node, nodes: Sequence[Node], position: int) -> None:
        build, shadows = self._build, self._shadows
        parts = [other for other in nodes[position:] if other.op is ops.PART and other.args[0] is node]
        reading = Touch.POLL if any(other.op is ops.FENCE for other in nodes[:position]) else Touch.READ
        if node.op is ops.SCALAR_LOAD:
            self._require_defined(Rule.UNDEFINED_ADDRESS, *map(shadows.of, node.args))
            detail = Space.GLOBAL | reading << TOUCH_SHIFT | 4 * node.imm << SIZE_SHIFT | IS_SCALAR
            in_range = build.apply(ops.FROM_BIT, build.apply(ops.NE, node.args[1], build.const(32, 0)))
            self.probe(Event.ACCESS, detail, node.args[0], in_range)
            return

        base, low, high, mask, *data = node.args
        access, detail = node.imm, node.imm.space | node.imm.size << SIZE_SHIFT
        touch = reading if node.op is ops.LOAD else Touch.WRITE
        if node.op is ops.ATOMIC:
            touch = _ATOMIC_TOUCHES.get(access.atomic, Touch.FETCH if parts else Touch.UPDATE)
            detail |= IDLES_ON_ZERO * (bool(parts) and access.size == 4 and access.atomic in _IDLE_ON_ZERO)
        self._require_defined(Rule.UNDEFINED_ADDRESS, *map(shadows.of, (base, low, high)), mask=mask)
        # The shadows of what it stores follow the data, and those of what it loads come back in their place.
        data, parts = data[: access.dwords], parts if self._follows_undefined else []
        stored = [shadows.exact(shadows.of(dword), 32) for dword in data if self._follows_undefined]
        words = base, build.apply(ops.BALLOT, mask), self._junk_lanes(node, nodes)
        rows, results = [low, high, *data, *stored], len(data) + access.dwords if parts else 0
        probe = self.probe(Event.ACCESS, detail | touch << TOUCH_SHIFT, *words, rows=rows, results=results)
        for part in parts:
            shadows.known[part] = self._raw(ops.PART, probe, imm=len(data) + part.imm, width=32, varying=True)

    def _junk_lanes(self, node: Node, instruction: Sequence[Node]) -> Node:
        """Where all that the instruction stores is undefined.

        Padding follows what it pads, so a dword counts as defined if its first byte is. So does one that
        is computed only after this part of the store. The undefined rows of a matrix product are no padding,
        so after one of those any undefined bit counts.
        """
        build, shadows = self._build, self._shadows
        if node.op not in _STORES or not self._follows_undefined:
            return build.const(64, 0)
        dwords = [
            dword
            for other in instruction
            if other.op in _STORES
            for dword in other.args[4:][: other.imm.dwords]
        ]
        undefined = [shadows.anywhere(shadows.within(shadows.of(dword), 0xFF)) for dword in dwords]
        wholly = reduce(lambda a, b: build.apply(ops.AND, a, b), undefined)
        stored_bits = (1 << 8 * min(node.imm.size, 4)) - 1
        in_part = shadows.anywhere(*(shadows.within(shadows.of(dword), stored_bits) for dword in dwords))
        may_be_padding = shadows.anywhere(self._scalar_shadow(_NO_SPOILT_PRODUCTS))
        return build.apply(ops.BALLOT, build.apply(ops.SELECT, may_be_padding, wholly, in_part))
