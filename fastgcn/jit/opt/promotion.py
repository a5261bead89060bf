"""Turns a block's reads and writes of scalar registers into values that it takes and gives."""

from collections.abc import Iterable

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.immediates import Scalar, SideExit
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import reads_a_pair, whole_of


def _pair_in(node: Node) -> int | None:
    """The first of two registers that the node uses as one 64-bit value."""
    if node.op is ops.PACK and reads_a_pair(*node.args):
        return node.args[0].imm
    return node.imm if node.op is ops.PUT and node.args[0].op is ops.LOW else None


def scalars_of(nodes: list[Node]) -> dict[Node, Scalar]:
    """What each scalar read or write reaches: its register, or an even pair that is used whole."""
    uniform = [node for node in nodes if not node.varying]
    pairs = set(map(_pair_in, uniform))
    return {
        node: Scalar(node.imm & ~1, 64) if node.imm & ~1 in pairs else Scalar(node.imm, 32)
        for node in uniform
        if node.op is ops.GET or node.op is ops.PUT
    }


class Promoter(Builder):
    """Copies a block, with parameters in place of reads, and results in place of writes."""

    def __init__(self, key: int, variables: Iterable[Scalar]) -> None:
        super().__init__(key)
        self._holders = {register: variable for variable in variables for register in variable.registers}
        self.parameters: dict[Scalar, Node] = {}
        self.copies: dict[Node, Node] = {}

    def add(self, node: Node, side_exit_needs: tuple[Scalar, ...] = ()) -> None:
        op, args, self.address = node.op, tuple([self.copies[arg] for arg in node.args]), node.address
        if op is ops.PUT and node.imm in self._holders:
            self._written[node.imm] = args[0]
        elif op is ops.GET and node.imm in self._holders:
            self.copies[node] = self.get(node.imm).named_like(node)
        elif op is ops.PACK and (whole := whole_of(*args)):
            self.copies[node] = whole
        elif op is ops.SIDE_EXIT:
            values = tuple(map(self._parameter, side_exit_needs))
            self.copies[node] = self._append(op, 0, False, values, SideExit(node.imm.key, side_exit_needs))
        else:
            self.nodes.append(self.copies.setdefault(node, node.with_args(args)))

    def _parameter(self, variable: Scalar) -> Node:
        new = Node(ops.PARAMETER, variable.width, False, (), variable, self.address)
        return self.parameters.setdefault(variable, new)

    def _initial(self, register: int) -> Node:
        variable = self._holders[register]
        if variable.width == 32:
            return self._parameter(variable)
        return self.apply(ops.LOW if register == variable.register else ops.HIGH, self._parameter(variable))

    def result(self, variable: Scalar) -> Node:
        dwords = [self.get(register) for register in variable.registers]
        return dwords[0] if variable.width == 32 else self.apply(ops.PACK, *dwords)
