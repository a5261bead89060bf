"""The conditions of jumps, and the moves that control flow and macros imply."""

import operator
from typing import Any

from fastgcn.il.instruction import Instruction, Scope
from fastgcn.il.places import in_shared
from fastgcn.il.step import ALL, Step, Temporary
from fastgcn.ir import effects, ops
from fastgcn.ir.simplify import is_const
from fastgcn.ir.values import U32, Bit
from fastgcn.numerics.floats import F32


def relation(a: F32, b: Any, relop: str) -> Bit:
    return getattr(operator, relop)(a, b)


def is_set(value: U32) -> Bit:
    """For a comparison's result, the comparison itself."""
    node = value.node
    if node.op is ops.SELECT and is_const(node.args[1], -1) and is_const(node.args[2], 0):
        return Bit.of(node.args[0])
    return value != 0


def holds(step: Step) -> Bit:
    if "relop" in step.options:
        a, b = (step.scalar(operand, F32) for operand in step.operands)
        return relation(a, b, step.options["relop"])
    nonzero = is_set(step.scalar(step.operands[0]))
    return nonzero if step.statement.name.endswith("nz") else ~nonzero


def fails(step: Step) -> Bit:
    return ~holds(step)


def remember(construct: int, step: Step) -> None:
    """The selector of a switch, or the count of a loop."""
    step.written["of construct", construct] = step.scalar(step.operands[0])


def selects(construct: int, case: int, step: Step) -> Bit:
    return step.get(("of construct", construct)) == case


def has_run_out(construct: int, step: Step) -> Bit:
    left = step.get(("of construct", construct))
    step.written["of construct", construct] = left - 1
    return left == 0


def pass_inputs(inner: Scope, outputs: int, step: Step) -> None:
    for number, operand in enumerate(step.operands[outputs:]):
        for at, value in step.read(operand, F32).items():
            step.written[Temporary(inner.number, f"in{number}", at)] = U32(value)


def take_outputs(inner: Scope, outputs: int, step: Step) -> None:
    for number, operand in enumerate(step.operands[:outputs]):
        step.write(operand, {at: step.get(Temporary(inner.number, f"out{number}", at)) for at in ALL})


def store_deferred(reading: Instruction, step: Step) -> None:
    """The second half of an instruction that writes shared registers."""
    for place in reading.deferred:
        chosen = step.active & (step.get(("deferred lanes", *place)) != 0)
        effects.store(in_shared(*place), 4, [step.get(("deferred", *place))], chosen)
