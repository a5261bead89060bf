"""Operations on whole vectors and on matrices of consecutive registers."""

import operator
from collections.abc import Sequence
from functools import partial, reduce

from fastgcn.il import modifiers
from fastgcn.il.context import ALL, LiftContext
from fastgcn.il.meanings.floats import clamp, power, product, with_zeroop
from fastgcn.il.meanings.registry import meaning
from fastgcn.il.meanings.shapes import RESULT_OPTIONS, whole
from fastgcn.il.syntax import Operand
from fastgcn.ir.values import select
from fastgcn.numerics.elementary import reciprocal_root, square_root
from fastgcn.numerics.floats import F32

Vector = Sequence[F32]


def dot(length: int, a: Vector, b: Vector, ieee: bool = False) -> F32:
    return reduce(operator.add, (product(a[at], b[at], ieee) for at in range(length)))


def _length(a: Vector) -> F32:
    return square_root(dot(4, a, a))


for _count in (2, 3, 4):
    whole(f"dp{_count}", F32, F32, options="ieee")(partial(dot, _count))
whole("dp2add", F32, F32, F32, options="ieee")(lambda a, b, c, ieee=False: dot(2, a, b, ieee) + c[2])
whole("len", F32)(_length)
whole("dist", F32, F32)(lambda a, b: _length(list(map(operator.sub, a, b))))
whole("dst", F32, F32)(lambda a, b: dict(enumerate((F32(1.0), product(a[1], b[1]), a[2], b[3]))))


@whole("crs", F32, F32)
def cross_product(a: Vector, b: Vector) -> dict[int, F32]:
    return {
        at: product(a[(at + 1) % 3], b[(at + 2) % 3]) - product(a[(at + 2) % 3], b[(at + 1) % 3])
        for at in range(3)
    }


@whole("nrm", F32, options="nrm3 nrm4 zeroop")
def normalise(a: Vector, nrm3: bool = False, nrm4: bool = False, zeroop: str = "fltmax") -> dict[int, F32]:
    scale = with_zeroop(reciprocal_root)(dot(4 if nrm4 else 3, a, a), zeroop)
    return {at: product(a[at], scale) for at in ALL}


@whole("reflect", F32, F32, options="normalize")
def reflect(a: Vector, normal: Vector, normalize: bool = False) -> dict[int, F32]:
    twice, scale = dot(4, a, normal) * 2.0, dot(4, normal, normal) if normalize else F32(1.0)
    return {at: product(scale, a[at]) - product(twice, normal[at]) for at in ALL}


@whole("faceforward", F32, F32, F32)
def face_forward(a: Vector, b: Vector, c: Vector) -> dict[int, F32]:
    return {at: product(c[at], modifiers.sign(dot(4, a, b))) for at in ALL}


@whole("lit", F32)
def lighting(a: Vector) -> dict[int, F32]:
    shine = power(a[1], clamp(a[3], F32(-128.0), F32(128.0)))
    diffuse, specular = select(a[0] > 0.0, a[0], 0.0), select((a[0] > 0.0) & (a[1] > 0.0), shine, 0.0)
    return dict(enumerate((F32(1.0), diffuse, specular, F32(1.0))))


def _rows(ctx: LiftContext, first: Operand, count: int) -> list[list[F32]]:
    vectors = (ctx.read(row, F32) for row in ctx.matrix(first, count))
    return [[vector[at] for at in ALL] for vector in vectors]


@meaning("mmul", 3, f"matrix! {RESULT_OPTIONS}")
def matrix_product(ctx: LiftContext) -> None:
    length, rows = map(int, ctx.options["matrix"].split("x"))
    vector = [value for _, value in sorted(ctx.read(ctx.operands[1], F32).items())]
    matrix = _rows(ctx, ctx.operands[2], rows)
    ctx.write_result({at: dot(length, vector, row) for at, row in enumerate(matrix)})


def _determinant(rows: list[list[F32]]) -> F32:
    """By the first row."""
    if len(rows) == 1:
        return rows[0][0]
    minors = (_determinant([row[:at] + row[at + 1 :] for row in rows[1:]]) for at in range(len(rows)))
    terms = map(product, rows[0], minors)
    return reduce(operator.add, (-term if at % 2 else term for at, term in enumerate(terms)))


@meaning("det", 2, RESULT_OPTIONS)
def determinant(ctx: LiftContext) -> None:
    ctx.write_result(_determinant(_rows(ctx, ctx.operands[1], 4)))


@meaning("transpose", 2, RESULT_OPTIONS)
def transpose(ctx: LiftContext) -> None:
    rows = _rows(ctx, ctx.operands[1], 4)
    for column, destination in enumerate(ctx.matrix(ctx.operands[0], 4)):
        ctx.write(destination, {at: modifiers.of_result(ctx.statement, rows[at][column])[0] for at in ALL})
