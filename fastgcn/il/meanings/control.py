"""The conditions of jumps, and the moves that control flow and macros imply."""

import operator
from typing import Any

from fastgcn.il.context import ALL, LiftContext, Temporary
from fastgcn.il.instruction import Instruction, Scope
from fastgcn.il.places import in_shared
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


def holds(ctx: LiftContext) -> Bit:
    if "relop" in ctx.options:
        a, b = (ctx.scalar(operand, F32) for operand in ctx.operands)
        return relation(a, b, ctx.options["relop"])
    nonzero = is_set(ctx.scalar(ctx.operands[0]))
    return nonzero if ctx.statement.name.endswith("nz") else ~nonzero


def fails(ctx: LiftContext) -> Bit:
    return ~holds(ctx)


def remember(construct: int, ctx: LiftContext) -> None:
    """The selector of a switch, or the count of a loop."""
    ctx.written["of construct", construct] = ctx.scalar(ctx.operands[0])


def selects(construct: int, case: int, ctx: LiftContext) -> Bit:
    return ctx.get(("of construct", construct)) == case


def has_run_out(construct: int, ctx: LiftContext) -> Bit:
    left = ctx.get(("of construct", construct))
    ctx.written["of construct", construct] = left - 1
    return left == 0


def pass_inputs(inner: Scope, outputs: int, ctx: LiftContext) -> None:
    for number, operand in enumerate(ctx.operands[outputs:]):
        for at, value in ctx.read(operand, F32).items():
            ctx.written[Temporary(inner.number, f"in{number}", at)] = U32(value)


def take_outputs(inner: Scope, outputs: int, ctx: LiftContext) -> None:
    for number, operand in enumerate(ctx.operands[:outputs]):
        ctx.write(operand, {at: ctx.get(Temporary(inner.number, f"out{number}", at)) for at in ALL})


def store_deferred(reading: Instruction, ctx: LiftContext) -> None:
    """The second half of an instruction that writes shared registers."""
    for place in reading.deferred:
        chosen = ctx.active & (ctx.get(("deferred lanes", *place)) != 0)
        effects.store(in_shared(*place), 4, [ctx.get(("deferred", *place))], chosen)
