"""Finds the vector registers to which each pass of a loop adds the same amount in all lanes.

Such a register is left as it is until the loop ends, and a scalar sums the amounts. An address that is made
from it then has an index that never changes, so what is known of its lanes holds for every pass.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.immediates import Scalar
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import whole_of
from fastgcn.ir.state import get, get_scalar, put_scalar
from fastgcn.ir.values import U32, U64, add_with_carry, halves, pack
from fastgcn.jit.opt.liveness import BlockDemand
from fastgcn.jit.opt.predictions import UNKNOWN, Registers
from fastgcn.machine.registers import LOOP_SCALARS


class Induction(NamedTuple):
    """Its methods record operations in the block that is being built."""

    registers: tuple[int, ...]  # one, or the lower and the upper half of a pointer
    step: Node  # as wide as one register, or as the pair
    upper_step: Node | None = None  # what goes to the upper half besides
    scalar: int = 0  # the first that holds the sum of the steps

    @property
    def total(self) -> Scalar:
        return Scalar(self.scalar, 32 * len(self.registers))

    def values(self, total: Node) -> dict[int, U32]:
        """By register, after steps of that total."""
        low, *high = self.registers
        if not high:
            return {low: get(low) + U32.of(total)}
        total_low, total_high = halves(U64.of(total))
        if self.step.op is ops.CONST and self.step.imm % 4 == 0:
            total_low &= -4  # changes nothing, and shows that it keeps an address's alignment
        value, carry = add_with_carry(get(low), total_low)
        return {low: value, high[0]: get(high[0]) + total_high + U32(carry)}

    def take_step(self, uniform: Callable[[Node], Node]) -> None:
        """`uniform` gives a step's value in the new block."""
        step, total = uniform(self.step), get_scalar(self.total)
        if total.width == 64 and step.width == 32:
            step = pack(U32.of(step), U32.of(uniform(self.upper_step)) if self.upper_step else 0).node
        put_scalar(self.total, current().apply(ops.ADD, total, step))


class _Search:
    def __init__(self, demand: BlockDemand, predictions: Registers) -> None:
        self._replacements, self._predictions = demand.replacements, predictions
        puts = (node for node in demand.block.nodes if node.op is ops.PUT and node in demand.demands)
        self._written = {put.imm: self._final(put.args[0]) for put in puts if put.varying}

    def _final(self, node: Node) -> Node:
        while node in self._replacements:
            node = self._replacements[node]
        return node

    def _operands(self, node: Node) -> list[Node]:
        return list(map(self._final, node.args))

    def _is_shared(self, node: Node) -> bool:
        """A compiler keeps the upper half of a step in a vector register, where an SGPR would not do."""
        is_kept = node.op is ops.GET and node.imm not in self._written
        return not node.varying or (is_kept and self._predictions.get(node.imm, UNKNOWN).is_uniform)

    def _registers_of(self, node: Node) -> tuple[int, ...]:
        reads = self._operands(node) if node.op is ops.PACK else [node]
        return tuple(read.imm for read in reads) if all(read.op is ops.GET for read in reads) else ()

    def _step(self, total: Node, *registers: int) -> Node | None:
        """The one term that is added to these registers, if it is a step."""
        terms = self._operands(total) if total.op is ops.ADD else []
        others = [term for term in terms if self._registers_of(term) != registers]
        return others[0] if len(others) == 1 and self._is_shared(others[0]) else None

    def _with_upper_half(self, low: int, step: Node) -> Induction:
        for high, value in self._written.items():
            rest, carried = self._operands(value) if value.op is ops.ADD else (value, value)
            carry = self._final(carried.args[0]) if carried.op is ops.FROM_BIT else carried
            if carry.op is ops.CARRY and {*self._operands(carry)} == {*self._operands(self._written[low])}:
                upper_step = self._step(rest, high)
                if upper_step or self._registers_of(rest) == (high,):
                    return Induction((low, high), step, upper_step)
        return Induction((low,), step)

    def __iter__(self) -> Iterator[Induction]:
        for low, value in self._written.items():
            upper = self._written.get(low + 1)
            if upper and (whole := whole_of(value, upper)):
                if step := self._step(self._final(whole), low, low + 1):
                    yield Induction((low, low + 1), step)
            elif step := self._step(value, low):
                yield self._with_upper_half(low, step)


def inductions_of(demand: BlockDemand, predictions: Registers) -> list[Induction]:
    """Only a write that goes to all lanes counts. A step in a vector register needs a guard."""
    found = zip(_Search(demand, predictions), LOOP_SCALARS[:-1:2], strict=False)
    return [induction._replace(scalar=scalar) for induction, scalar in found]
