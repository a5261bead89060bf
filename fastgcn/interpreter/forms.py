"""The forms of micro-op. The interpreter has a handler for each.

A lanewise form is an *expression*: a tuple of an operation and its operands, which are leaves or further
expressions. Its handler is generated from the operations' own code, so no meaning is stated again here.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.ops import (
    ADD,
    AND,
    ASHR,
    CARRY,
    EQ,
    FABS,
    FADD,
    FDIV,
    FEQ,
    FLE,
    FLT,
    FMA,
    FMUL,
    FNEG,
    FROM_BIT,
    FSUB,
    LOW,
    LSHR,
    MUL,
    MUL_HIGH,
    NE,
    OR,
    SELECT,
    SHL,
    SLE,
    SLT,
    SMAX,
    SMIN,
    SUB,
    ULE,
    ULT,
    UMAX,
    UMIN,
    XOR,
    ZERO_EXTEND,
    Kind,
    Op,
)
from fastgcn.ir.simplify import COMMUTATIVE
from fastgcn.machine.memory import Atomic

Expression = tuple[Any, ...]


class Leaf(IntEnum):
    """An operand or a result: its width, plus one if it is varying.

    Bits lie in memory as a 64-bit mask, and a uniform one as 64 copies of itself.
    """

    BIT = 1
    MASK = 2
    WORD = 32
    ROW = 33
    WIDE_WORD = 64
    WIDE_ROW = 65

    @property
    def is_varying(self) -> bool:
        return self in (Leaf.MASK, Leaf.ROW, Leaf.WIDE_ROW)

    @property
    def width(self) -> int:
        return self - self.is_varying


class Statement(NamedTuple):
    """The form of an operation that is not lanewise."""

    op: Op
    size: int = 0  # the bytes of an access, the dwords of a scalar load, or the width that is spread
    in_window: bool = False
    atomic: Atomic = Atomic.ADD


Form = Expression | Statement
SET_ENVIRONMENT = Statement(ops.CONST)
# The two operands of these may change places.
UNORDERED_OPERANDS = COMMUTATIVE | {MUL_HIGH, UMIN, UMAX, SMIN, SMAX, FEQ}
_SIZES = (1, 2, 4, 8, 12, 16)

M, S, V, S64, V64 = Leaf.MASK, Leaf.WORD, Leaf.ROW, Leaf.WIDE_WORD, Leaf.WIDE_ROW
_ORDERS = (ULT, ULE, SLT, SLE, FLT, FLE)

# Any other operation has its uniform operands spread over rows first.
WITH_UNIFORM_OPERANDS: list[Expression] = [
    *((op, V, S) for op in (ADD, MUL, MUL_HIGH, CARRY, AND, OR, XOR, SHL, LSHR, ASHR, EQ, NE)),
    *((op, V, S) for op in (UMIN, UMAX, SMIN, SMAX)),
    *((op, *leaves) for op in (SUB, FADD, FSUB, FMUL, *_ORDERS) for leaves in ((V, S), (S, V))),
    *((FMA, *leaves) for leaves in ((V, V, S), (V, S, V), (S, V, V), (V, S, S), (S, V, S))),
    *((SELECT, M, *leaves) for leaves in ((V, S), (S, V), (S, S))),
    *((op, V64, S) for op in (SHL, LSHR)),
    (FDIV, S, V),
    (FMUL, V64, S64),
    (FMUL, S64, V64),
    (FMA, V64, V64, S64),
]

_FLOAT_RESULTS = [(FADD, V, V), (FSUB, V, V), (FMUL, V, V), (FMA, V, V, V), (FMA, S, V, V)]
_ROTATION = (OR, (SHL, V, S), (LSHR, V, S))
# Where several fit, the first is taken.
FUSED: list[Expression] = [
    # Writes under EXEC, and negated floats
    *((SELECT, M, result, V) for result in (*_FLOAT_RESULTS, (ADD, V, V), (ADD, V, S))),
    (FMUL, (FNEG, V), V),
    (FMUL, V, (FNEG, V)),
    (FMA, (FNEG, V), V, V),
    (FMA, V, (FNEG, V), V),
    (FMA, V, V, (FNEG, V)),
    (FMA, (FNEG, V64), V64, V64),
    (FMA, V64, V64, (FNEG, V64)),
    (FLT, (FABS, V), S),
    # Addresses and wide arithmetic
    *((ADD, term, (FROM_BIT, (CARRY, V, leaf))) for term in ((ADD, V, V), (ADD, V, S), V) for leaf in (V, S)),
    (ADD, (ADD, V, V), (FROM_BIT, M)),
    (ADD, V, (FROM_BIT, M)),
    (SUB, V, (FROM_BIT, M)),
    (ADD, (SHL, V, S), V),
    (ADD, (SHL, V, S), S),
    (ADD, (ASHR, V, S), V),
    (ADD, (ASHR, V, S), S),
    (ADD, (ADD, V, V), V),
    (ADD, (ADD, V, V), S),
    (ADD, (ADD, V, S), V),
    (SMIN, (SMAX, V, S), S),
    # Choices, whose conditions then need no mask
    *((SELECT, (op, V, S), leaf, V) for op in (EQ, SLT, FLT) for leaf in (V, S)),
    *((SELECT, (op, V, V), V, V) for op in (EQ, ULT, SLT, FLT)),
    # Bit fields and hashes
    (XOR, _ROTATION, V),
    _ROTATION,
    (OR, (SHL, V, S), V),
    (OR, (AND, V, S), V),
    (XOR, (XOR, V, V), V),
    (XOR, (AND, (XOR, V, V), V), V),
    (XOR, (AND, V, V), V),
    (XOR, (LSHR, V, S), V),
    (AND, (LSHR, V, S), S),
    (SHL, (AND, V, S), S),
    (LOW, (LSHR, V64, S)),
    # The scalar unit
    *((FROM_BIT, (op, S, S)) for op in (EQ, NE, ULT, SLT)),
    (AND, (XOR, S64, S64), S64),
    (ADD, (AND, S64, S64), S64),
    (ADD, (ZERO_EXTEND, S), S64),
    *((ADD, term, (FROM_BIT, (CARRY, S, S))) for term in ((ADD, S, S), S)),
    (FROM_BIT, (NE, S64, S64)),
    (OR, (XOR, S, S), S),
]


def is_lanewise(op: Op) -> bool:
    return op.kind is Kind.LANEWISE or op.kind is Kind.FLOAT


def leaves_of(expression: Expression) -> Iterator[Leaf]:
    for operand in expression[1:]:
        yield from (operand,) if isinstance(operand, Leaf) else leaves_of(operand)


def result_of(expression: Expression | Leaf) -> Leaf:
    if isinstance(expression, Leaf):
        return expression
    op, *operands = expression
    width = result_of(operands[op.generic]).width if op.result == "T" else int(op.result)
    return Leaf(width + any(leaf.is_varying for leaf in leaves_of(expression)))


def _plain_expressions(op: Op) -> Iterator[Expression]:
    for width in op.widths:
        if width > 1 or op not in BITWISE:
            kinds = [
                (width if kind == "T" else int(kind.rstrip("u")), "u" not in kind) for kind in op.operands
            ]
            for varying in (False, True):
                yield (op, *(Leaf(bits + (varying and may_vary)) for bits, may_vary in kinds))


def _statements(op: Op) -> Iterator[Statement]:
    if op is ops.LOAD or op is ops.STORE:
        yield from (Statement(op, size, in_window) for size in _SIZES for in_window in (False, True))
    elif op is ops.SCALAR_LOAD:
        yield from (Statement(op, dwords) for dwords in range(1, 17))
    elif op.kind is not Kind.STRUCTURE and op is not ops.LANES and op is not ops.BALLOT:
        yield Statement(op)


BITWISE = {AND: AND, ops.UNLIKELY: AND, OR: OR, XOR: XOR, ops.COPY: ops.COPY}  # on masks, as 64-bit words
_LIFTED = [op for op in ops.ALL if op not in ops.JIT_ONLY]
FORMS: list[Form] = [
    *(form for op in _LIFTED for form in (_plain_expressions if is_lanewise(op) else _statements)(op)),
    *WITH_UNIFORM_OPERANDS,
    *FUSED,
    SET_ENVIRONMENT,
    *(Statement(ops.COPY, width) for width in (32, 64)),
    *(Statement(ops.SPACING, in_window=in_window) for in_window in (False, True)),
    *(Statement(ops.UPDATE, 4, True, atomic) for atomic in ops.UPDATES),
    Statement(ops.GUARD),
    Statement(ops.FINISH),
]
