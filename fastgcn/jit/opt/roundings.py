"""Assumes that the addresses which gfx6 rounds down are aligned already, so that they stay plain sums."""

from collections.abc import Callable, Iterable, Iterator

from fastgcn.ir import ops
from fastgcn.ir.alignment import is_aligned
from fastgcn.ir.nodes import Node
from fastgcn.ir.values import U32, Bit
from fastgcn.jit.opt.affine import AffineValues
from fastgcn.machine.memory import Space

_ROUNDING_DOWN = {0xFFFFFFFE: 2, 0xFFFFFFFC: 4}
_SEARCH_DEPTH = 4


def _masks(node: Node) -> bool:
    return node.op is ops.AND and node.args[1].op is ops.CONST


def roundings(nodes: Iterable[Node]) -> dict[Node, int]:
    """The nodes by which accesses take an address apart at its lowest bits, each with its alignment."""
    found: dict[Node, int] = {}
    for access in (node for node in nodes if node.op in (ops.LOAD, ops.STORE, ops.ATOMIC)):
        low = access.args[1]
        is_own = access.imm.space is Space.GLOBAL and low.address == access.address and _masks(low)
        if size := is_own and _ROUNDING_DOWN.get(low.args[1].imm):
            spare = (term for term in low.args[0].args if _masks(term) and term.args[1].imm == size - 1)
            found |= dict.fromkeys([low, *(term for term in spare if not term.varying)], size)
    return found


def _terms(node: Node, depth: int = _SEARCH_DEPTH) -> Iterator[Node]:
    if depth and node.varying and node.op is ops.ADD:
        for arg in node.args:
            yield from _terms(arg, depth - 1)
    else:
        yield node


def unrounded(
    value: Node, mask: Node, size: int, affine: AffineValues, rules_out: Callable[[Bit], bool]
) -> Node | None:
    """`value & mask`, if its terms can be guarded. They change less often than their sum."""
    for term in (term for term in _terms(value) if not is_aligned(U32.of(term), size)):
        if affine.is_likely(term):
            form = affine.of(term)
            affine.guards.assume((form.first | form.stride | form.row_stride) & size - 1 == 0)
        elif not rules_out(U32.of(term) & size - 1 != 0):
            return None
    return U32(0).node if mask.imm < size else value
