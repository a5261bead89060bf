"""Turns a function of one lane's values into the meaning of an operation, in all of its forms.

The opcode table's types say what the function is given:

| Type | Value |
|---|---|
| `f16`, `f32`, `f64` | `F16`, `F32`, `F64` |
| `bf16` | An `F32` whose lower half is zero |
| Integers | `I32` or `I64` if signed, or else `U32` or `U64`; narrower ones are extended |
| `mask` | `Bit` |
| Several elements, `b128`, `b192` | A list. If the result has several too, the function is called for each |

It returns the vector result, the lane's bit of the scalar result, or a tuple of both. An integer result is
cut to its type, except that a 64-bit value for a narrower type saturates; see `exact`. A function whose
first parameter is called `ctx` also gets the `LiftContext`.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from fastgcn.ir.values import I64, Bit, Integer, ballot
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.registry import Meaning, register
from fastgcn.semantics.valu import dpp
from fastgcn.semantics.valu.results import write_result
from fastgcn.semantics.valu.sources import Source, read_source, sources_of

Body = TypeVar("Body", bound=Callable[..., Any])


class _Plan(NamedTuple):
    sources: tuple[Source, ...]
    packed: bool
    writes_exec: bool


@cache
def _plan(opcode: Opcode) -> _Plan:
    packed = all(type.elements > 1 for type in opcode.types.values())
    return _Plan(sources_of(opcode), packed, opcode.operation.startswith(("v_cmpx_", "v_cmpsx_")))


def _run(body: Callable[..., Any], takes_context: bool, ctx: LiftContext) -> None:
    instruction = ctx.instruction
    assert instruction.opcode is not None
    sources, packed, writes_exec = _plan(instruction.opcode)
    written = dpp.written_lanes(ctx) if instruction.encoding is Format.DPP else ctx.exec
    leading = (ctx,) if takes_context else ()
    values = [read_source(ctx, source) for source in sources]
    if packed:
        result: Any = [body(*leading, *elements) for elements in zip(*values, strict=True)]
    else:
        result = body(*leading, *values)

    flag: Bit | None = None
    if "sdst" in ctx.operands:
        result, flag = result if "vdst" in ctx.operands else (None, result)
    if result is not None:
        write_result(ctx, instruction.opcode, result, written)
    if flag is not None:
        mask = ballot(flag & written)
        ctx.write("sdst", mask)
        if writes_exec:
            ctx.exec_mask = mask


def per_lane(body: Callable[..., Any], takes_context: bool) -> Meaning:
    return partial(_run, body, takes_context)


def valu(*operations: str) -> Callable[[Body], Body]:
    """Register a function for these operations, or with none, for the one that it is named after."""

    def decorate(body: Body) -> Body:
        for operation in operations or (body.__name__,):
            register(operation, per_lane(body, body.__code__.co_varnames[:1] == ("ctx",)))
        return body

    return decorate


def saturates(ctx: LiftContext) -> bool:
    """Whether `clamp` applies to an integer result."""
    return bool(ctx.fields["clamp"]) and ctx.target.generation in (8, 9)


def exact(ctx: LiftContext, value: Integer) -> Integer:
    """An operand of integer arithmetic that can saturate: if it is to, in 64 bits, where nothing wraps."""
    return I64(value) if saturates(ctx) else value
