"""Translates one pass of a loop into what it does for a single lane. See `scalar_loops.py`."""

from collections.abc import Iterable

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.immediates import LaneLoad, LoopVariable, Storage
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.simplify import is_const, reads_a_pair, whole_of
from fastgcn.ir.values import U64
from fastgcn.jit.opt.indexing import rejoined
from fastgcn.machine.memory import WINDOWS
from fastgcn.machine.registers import EXEC_HALVES, VECTOR

_BITWISE = (ops.AND, ops.OR, ops.XOR)
_BOOKKEEPING = (ops.PUT, ops.COUNT, ops.PREEMPTIBLE, ops.LEAVE)
EXEC = LoopVariable(Storage.MASK, EXEC_HALVES)


class Unsuitable(Exception):
    pass


class OneLane(Builder):
    def __init__(
        self,
        block: Block,
        written: dict[int, Node],
        bits: dict[LoopVariable, bool],
        pairs: Iterable[LoopVariable] = (),
    ) -> None:
        """`bits` are the masks that are known before the pass, of which EXEC is one."""
        super().__init__(block.key)
        self._written_by_loop, self._known_bits = written, bits
        scalars = (register for register in written if register < VECTOR and register + 1 in written)
        self._masks = {low: mask for low in scalars if (mask := whole_of(written[low], written[low + 1]))}
        self._pairs = {register: pair for pair in pairs for register in pair.registers}
        self.reads: dict[LoopVariable, Node] = {}
        self._values: dict[Node, Node] = {}  # of the nodes that have one for a single lane
        self._bits: dict[Node, Node] = {}  # the lane's, of the nodes that can be masks
        self.loads: list[Node] = []
        with self:
            for node in block.nodes:
                self.address = node.address
                self._follow(node)
            self.results = dict(self._results())

    def read(self, variable: LoopVariable) -> Node:
        if variable in self._known_bits:
            return self.const(1, self._known_bits[variable])
        if variable not in self.reads:
            self.reads[variable] = self._append(ops.LOOP_READ, variable.width, True, (), variable)
            self.reads[variable].register = variable.registers[0]
        return self.reads[variable]

    def _follow(self, node: Node) -> None:
        op, args = node.op, node.args
        if node.width == 64 and not node.varying and (bit := self._bit_of(node)):
            self._bits[node] = bit
        if op is ops.GET:
            value = self._register(node)
        elif op is ops.LANES:
            value = self._bits.get(args[0])
        elif op is ops.LOAD:
            value = self._load(node)
        elif op is ops.BALLOT or op in _BOOKKEEPING:
            value = None
        elif op.kind not in (Kind.LANEWISE, Kind.FLOAT) and op not in (ops.CONST, ops.PART):
            raise Unsuitable
        else:
            is_known = all(arg in self._values for arg in args)
            value = self.again(node, tuple(map(self._value, args))) if is_known else None
        if value:
            self._values[node] = value

    def _value(self, node: Node) -> Node:
        if node not in self._values:
            raise Unsuitable
        return self._values[node]

    def _register(self, get: Node) -> Node | None:
        register = get.imm
        if pair := self._pairs.get(register):
            return self.apply(ops.LOW if register == pair.registers[0] else ops.HIGH, self.read(pair))
        if get.varying:
            return self.read(LoopVariable(Storage.VECTOR, (register,)))
        if register in self._masks or register - 1 in self._masks:
            return None
        is_written = register in self._written_by_loop
        return self.read(LoopVariable(Storage.SCALAR, (register,))) if is_written else self.get(register)

    def _bit_of(self, mask: Node) -> Node | None:
        op, args = mask.op, mask.args
        if op is ops.BALLOT:
            return self._values.get(args[0])
        if op in _BITWISE and all(arg in self._bits for arg in args):
            return self.apply(op, *(self._bits[arg] for arg in args))
        if is_const(mask, 0) or is_const(mask, -1):
            return self.const(1, mask.imm)
        if op is ops.PACK and reads_a_pair(*args):
            registers = (args[0].imm, args[1].imm)
            if registers[0] in self._masks or self._written_by_loop.keys().isdisjoint(registers):
                return self.read(LoopVariable(Storage.MASK, registers))
        return None

    def _load(self, load: Node) -> Node:
        base, low, high, mask = map(self._value, load.args)
        if load.imm.space < WINDOWS or not (self._known_bits[EXEC] or is_const(mask, 0)):
            raise Unsuitable
        address = U64.of(base) + rejoined(low, high)
        self.loads.append(self._append(ops.LANE_LOAD, 0, True, (address.node, mask), LaneLoad(load.imm.size)))
        return self.loads[-1]

    def _results(self) -> Iterable[tuple[LoopVariable, Node]]:
        written = self._written_by_loop
        for register, value in written.items():
            if pair := self._pairs.get(register):
                yield pair, rejoined(*(self._value(written[half]) for half in pair.registers)).node
            elif register in self._masks:
                if self._masks[register] not in self._bits:
                    raise Unsuitable
                yield LoopVariable(Storage.MASK, (register, register + 1)), self._bits[self._masks[register]]
            elif register - 1 not in self._masks:
                if register < VECTOR and _differs_by_lane(self._value(value)):
                    raise Unsuitable
                storage = Storage.VECTOR if register >= VECTOR else Storage.SCALAR
                yield LoopVariable(storage, (register,)), self._value(value)


def inputs(node: Node) -> set[LoopVariable]:
    seen, pending = set(), [node]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += node.args
    return {node.imm for node in seen if node.op is ops.LOOP_READ}


def _differs_by_lane(node: Node) -> bool:
    return any(variable.storage is not Storage.SCALAR for variable in inputs(node))
