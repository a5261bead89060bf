"""Passes scalar registers from block to block, and round loops, as values.

Vector registers stay in the wavefront: one of them fills four to sixteen of the host's.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from fastgcn.ir import ops
from fastgcn.ir.function import Function
from fastgcn.ir.immediates import Scalar
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.passes import without_dead
from fastgcn.jit.opt.liveness import BlockDemand
from fastgcn.machine.keys import KEY_MASK

_MAX_VARIABLES = 8  # more would only be spilled
_LOOP_WEIGHT = 8
_ENTRY_AND_EXIT = 2  # a variable costs a load and a store for each run of the region


def _weights(blocks: list[Block]) -> dict[int, int]:
    """Roughly how often each block runs. A loop through a barrier leaves the region in every pass."""
    weights, positions = dict.fromkeys((block.key for block in blocks), 1), {}
    for position, block in enumerate(blocks):
        positions[block.key] = position
        for head in filter(positions.__contains__, block.nodes[-1].imm.targets):
            loop = blocks[positions[head] : position + 1]
            if all(target <= KEY_MASK for each in loop for target in each.nodes[-1].imm.targets):
                weights |= {each.key: weights[each.key] * _LOOP_WEIGHT for each in loop}
    return weights


def _pair_in(node: Node) -> int | None:
    """The first of two registers that the node uses as one 64-bit value."""
    if node.op is ops.PACK and node.args[0].op is node.args[1].op is ops.GET:
        first = node.args[0].imm
        return first if node.args[1].imm == first + 1 and not first % 2 else None
    return node.imm if node.op is ops.PUT and node.args[0].op is ops.LOW and not node.imm % 2 else None


def _chosen(blocks: list[Block]) -> tuple[Scalar, ...]:
    """Those that are written and read most, if that saves more than it costs."""
    nodes = [(block.key, node) for block in blocks for node in block.nodes if not node.varying]
    pairs, weights = {_pair_in(node) for _, node in nodes}, _weights(blocks)
    uses = {
        (key, node.op, Scalar(node.imm & ~1, 64) if node.imm & ~1 in pairs else Scalar(node.imm, 32))
        for key, node in nodes
        if node.op is ops.GET or node.op is ops.PUT
    }
    counts = {op: Counter[Scalar]() for op in (ops.GET, ops.PUT)}
    for key, op, variable in uses:
        counts[op][variable] += weights[key]
    saved = {
        each: counts[ops.GET][each] + counts[ops.PUT][each] for each in counts[ops.GET] & counts[ops.PUT]
    }
    best = sorted(
        (each for each in saved if saved[each] > _ENTRY_AND_EXIT), key=lambda each: (-saved[each], each)
    )
    return tuple(sorted(best[:_MAX_VARIABLES]))


def _changed_before(blocks: list[Block], changes: Mapping[int, set[Scalar]]) -> dict[int, set[Scalar]]:
    """For each block, the variables that may differ from their registers when it starts."""
    before: dict[int, set[Scalar]] = {block.key: set() for block in blocks}
    pending = list(reversed(blocks))
    by_key = {block.key: block for block in blocks}
    while pending:
        block = pending.pop()
        after, terminator = before[block.key] | changes[block.key], block.nodes[-1]
        for target in before if terminator.op is ops.COMPUTED_JUMP else terminator.imm.targets:
            if target in before and not after <= before[target]:
                before[target] |= after
                pending.append(by_key[target])
    return before


class _Promoter:
    """Copies a block, with parameters in place of reads, and results in place of writes."""

    def __init__(self, variables: Iterable[Scalar], address: int) -> None:
        self._holders = {register: variable for variable in variables for register in variable.registers}
        self._address = address
        self.parameters: dict[Scalar, Node] = {}
        self.nodes: list[Node] = []
        self.copies: dict[Node, Node] = {}
        self._written: dict[int, Node] = {}

    def add(self, node: Node, side_exit_needs: tuple[Scalar, ...]) -> None:
        op, args = node.op, tuple([self.copies[arg] for arg in node.args])
        if op is ops.PUT and node.imm in self._holders:
            self._written[node.imm] = args[0]
        elif op is ops.GET and node.imm in self._holders:
            self.copies[node] = self._initial(node.imm, node.address).named_like(node)
        elif op is ops.PACK and (whole := _whole(*args)):
            self.copies[node] = whole
        else:
            self.nodes.append(self.copies.setdefault(node, node.with_args(args)))
            if op is ops.SIDE_EXIT:
                self.nodes[-1].args = tuple(map(self._parameter, side_exit_needs))
                self.nodes[-1].imm = node.imm._replace(write_back=side_exit_needs)

    def _parameter(self, variable: Scalar) -> Node:
        if variable not in self.parameters:
            self.parameters[variable] = Node(
                ops.PARAMETER, variable.width, False, (), variable, self._address
            )
        return self.parameters[variable]

    def _new(
        self, op: ops.Op, width: int, args: tuple[Node, ...], address: int, imm: int | None = None
    ) -> Node:
        self.nodes.append(Node(op, width, False, args, imm, address))
        return self.nodes[-1]

    def _initial(self, register: int, address: int) -> Node:
        variable = self._holders[register]
        if variable.width == 32:
            return self._parameter(variable)
        half = ops.LOW if register == variable.register else ops.HIGH
        return self._new(half, 32, (self._parameter(variable),), address)

    def result(self, variable: Scalar, address: int) -> Node:
        dwords = [self._written.get(each) or self._initial(each, address) for each in variable.registers]
        if len(dwords) == 1:
            return dwords[0]
        if all(dword.op is ops.CONST for dword in dwords):
            return self._new(ops.CONST, 64, (), address, dwords[1].imm << 32 | dwords[0].imm)
        return _whole(*dwords) or self._new(ops.PACK, 64, tuple(dwords), address)


def _whole(low: Node, high: Node) -> Node | None:
    return low.args[0] if low.op is ops.LOW and high.op is ops.HIGH and low.args[0] is high.args[0] else None


def with_parameters(function: Function, demands: Mapping[int, BlockDemand]) -> Function:
    blocks = function.blocks
    if any(node.op in ops.TOUCH_REGISTERS for block in blocks for node in block.nodes):
        return function
    variables = _chosen(blocks)
    if not variables:
        return function
    changes = {
        block.key: {each for each in variables if not block.written().keys().isdisjoint(each.registers)}
        for block in blocks
    }
    changed = _changed_before(blocks, changes)

    def live(among: set[Scalar], keys: Sequence[int] | None) -> tuple[Scalar, ...]:
        if keys is not None and all(key in demands for key in keys):
            among = {
                each for each in among if any(demands[key].live_in.has_any(each.registers) for key in keys)
            }
        return tuple(sorted(among))

    def promoted(block: Block) -> Block:
        *body, last = block.nodes
        promoter, edges = _Promoter(variables, block.origins[0].address if block.origins else 0), last.imm
        side_exit_needs = live(changed[block.key], [block.key])
        for node in body:
            promoter.add(node, side_exit_needs)
        results = tuple(sorted(changes[block.key]))
        values = [
            *(promoter.copies[arg] for arg in last.args),
            *(promoter.result(each, last.address) for each in results),
        ]
        outside = block.successors and [
            key for key in block.successors if key not in changed or key not in edges.targets
        ]
        write_back = live(changed[block.key] | changes[block.key], outside)
        terminator = Node(
            last.op,
            0,
            False,
            tuple(values),
            edges._replace(results=results, write_back=write_back),
            last.address,
        )
        parameters = [promoter.parameters[each] for each in sorted(promoter.parameters)]
        return replace(block, nodes=without_dead([*parameters, *promoter.nodes, terminator]))

    return Function(list(map(promoted, blocks)), variables)
