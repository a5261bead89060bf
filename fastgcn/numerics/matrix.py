"""Symbolic matrix products."""

from collections.abc import Sequence

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.values import U32
from fastgcn.machine.matrix import Product


def multiply_add(
    product: Product, a: Sequence[U32], b: Sequence[U32], c: Sequence[U32], extras: Sequence[U32]
) -> list[U32]:
    """The dwords of D, in all lanes. The `extras` are the indices or the scales."""
    build = current()
    node = build.perform(ops.MATRIX, *(dword.node for dword in (*a, *b, *c, *extras)), imm=product)
    return [U32.of(part) for part in build.parts(node, product.result_rows)]
