"""The matrix operation of the lane IR: a call to the product's routine, with a table of row addresses."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fastgcn.codegen.control import copy_row
from fastgcn.codegen.frame import Row, as_value, frame
from fastgcn.codegen.lanes import emits
from fastgcn.ir import ops
from fastgcn.machine.layouts import Worker
from fastgcn.native.llvm import I8, I64, VOID

ADDRESS = I8.as_pointer()
ROUTINE = ir.FunctionType(VOID, [I64])


def repeat(count: Any, body: Callable[[Any], None]) -> None:
    """Emit a loop that runs at least once."""
    build = frame().builder
    before, loop = build.block, build.append_basic_block()
    build.branch(loop)
    build.position_at_end(loop)
    index = build.phi(I64)
    body(index)
    following = build.add(index, I64(1))
    index.add_incoming(I64(0), before)
    index.add_incoming(following, build.block)
    frame().proceed_if(build.icmp_unsigned("==", following, count), loop, (1, 15))


def row_address(index: Any) -> Any:
    """Where the table keeps the address of a row."""
    return frame().builder.gep(
        frame().pointer(frame().worker, Worker.layout["data"].offset, ADDRESS), [index]
    )


def call_product(number: Any) -> None:
    here, build = frame(), frame().builder
    routines = build.inttoptr(build.load(here.field("matrix_routines")), ROUTINE.as_pointer().as_pointer())
    routine = build.load(build.gep(routines, [build.zext(as_value(number), I64)]))
    build.call(routine, [build.ptrtoint(here.worker, I64)])


@emits(ops.MATRIX)
def _matrix(number: int, result_rows: int, *operands: Any) -> list[Row]:
    here = frame()
    spread = {operand: here.new_row() for operand in dict.fromkeys(operands) if not isinstance(operand, Row)}
    for uniform, row in spread.items():
        copy_row(uniform, row)
    results = [here.new_row() for _ in range(result_rows)]
    for index, row in enumerate([*results, *(spread.get(operand, operand) for operand in operands)]):
        here.builder.store(here.pointer(row.base, row.offset, I8), row_address(I64(index)))
    call_product(number)
    return results
