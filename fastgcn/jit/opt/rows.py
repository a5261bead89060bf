"""Keeps the wavefront's record of which vector registers are affine, and which are as they started."""

from fastgcn.ir import ops
from fastgcn.ir.immediates import RowChanges
from fastgcn.ir.nodes import Node
from fastgcn.machine.layouts import ALL_PRISTINE, ID_ROWS, TRACKED_ROWS
from fastgcn.machine.registers import VECTOR


def _changes(nodes: list[Node], affine: dict[int, bool]) -> RowChanges:
    if any(node.op in ops.TOUCH_REGISTERS for node in nodes):
        return RowChanges(0, -1, -1)
    written = 0
    for row in (node.imm - VECTOR for node in nodes if node.op is ops.PUT):
        written |= ALL_PRISTINE | (1 << row if 0 <= row < ID_ROWS else 0)
    tracked = {row: is_affine for row, is_affine in affine.items() if row < TRACKED_ROWS}
    known, unknown = (sum(1 << row for row in tracked if tracked[row] is kind) for kind in (True, False))
    return RowChanges(known, unknown, written)


def with_rows_tracked(nodes: list[Node], affine: dict[int, bool]) -> list[Node]:
    """`affine` says for each row that the nodes test or write whether it is then affine."""
    changes = _changes(nodes, affine)
    return [*nodes, Node.statement(ops.TRACK_ROWS, nodes[-1].address, imm=changes)] if any(changes) else nodes
