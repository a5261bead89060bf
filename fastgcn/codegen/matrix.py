"""The matrix operation of the lane IR: a call to the product's routine, with a table of row addresses."""

from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.machine.layouts import Worker
from fastgcn.machine.matrix import Product
from fastgcn.native.llvm import I8, I64, VOID, as_value

ROUTINE = ir.FunctionType(VOID, [I64])


def row_address(frame: Frame, index: Any) -> Any:
    """Where the table keeps the address of a row."""
    table = frame.build.pointer(frame.state.worker, Worker.layout["data"].offset, I8.as_pointer())
    return frame.build.gep(table, [index])


def call_product(frame: Frame, number: Any) -> None:
    build = frame.build
    routines = build.inttoptr(frame.state.load("matrix_routines"), ROUTINE.as_pointer().as_pointer())
    routine = build.load(build.gep(routines, [build.zext(as_value(number), I64)]))
    build.call(routine, [build.ptrtoint(frame.state.worker, I64)])


@emits(ops.MATRIX)
def _matrix(frame: Frame, *operands: Any, overwrites: bool = False, **fields: Any) -> list[Row]:
    """If it `overwrites`, D takes the place of C, which keeps a chain of products in the nearest cache."""
    product = Product(**fields)
    spread = {operand: frame.new_row() for operand in dict.fromkeys(operands) if not isinstance(operand, Row)}
    for uniform, row in spread.items():
        frame.copy_row(uniform, row)
    results = [row if overwrites else frame.new_row() for row in operands[product.addend_rows]]
    for index, row in enumerate([*results, *(spread.get(operand, operand) for operand in operands)]):
        frame.build.store(frame.build.pointer(row.base, row.offset, I8), row_address(frame, I64(index)))
    call_product(frame, product.number)
    return results
