"""Symbolic matrix products."""

from collections.abc import Sequence

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.values import U32, Value, halves, pack
from fastgcn.machine.matrix import Product
from fastgcn.numerics.floats import F32, F64, Float


def _rows(item: Value) -> Sequence[Value]:
    item = item.any_nan() if isinstance(item, Float) else item
    return halves(item) if item.width == 64 else (item,)


def multiply_add(
    product: Product, a: Sequence[Value], b: Sequence[Value], c: Sequence[Float], indices: U32 | None = None
) -> list[Float]:
    """The items of D, in all lanes. Items that are f16 come in pairs, as dwords."""
    build = current()
    items = [*a, *b, *c] if indices is None else [*a, *b, *c, indices]
    node = build.perform(ops.MATRIX, *(row.node for item in items for row in _rows(item)), imm=product)
    rows = [U32.of(part) for part in build.parts(node, product.result_rows)]
    if product.result_bits == 64:
        return [F64(pack(low, high)).canonical() for low, high in zip(rows[::2], rows[1::2], strict=True)]
    return [F32(row).canonical() for row in rows]
