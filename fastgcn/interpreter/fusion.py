"""Covers a block's operations with the interpreter's fused forms, so that fewer results go through memory."""

from collections import Counter, defaultdict

from fastgcn.interpreter.forms import FUSED, UNORDERED_OPERANDS, Expression, Leaf
from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind, Op

_WORTH_REPEATING = (ops.FNEG, ops.FABS, ops.FROM_BIT, ops.ZERO_EXTEND)  # for each of their users


def _by_outer_operations() -> dict[Op, list[tuple[Op, Expression]]]:
    """Each form under its root, with the operation of an operand that it needs."""
    forms = defaultdict(list)
    for form in FUSED:
        forms[form[0]].append((next(inner[0] for inner in form[1:] if not isinstance(inner, Leaf)), form))
    return dict(forms)


_CANDIDATES = _by_outer_operations()


def _leaves(pattern: Expression, node: Node, uses: Counter[Node], floats: list[Node]) -> list[Node] | None:
    """The nodes at the pattern's leaves, if it fits. Float operations are added to `floats`."""
    args = node.args
    for order in (args, args[::-1]) if node.op in UNORDERED_OPERANDS else (args,):
        found: list[Node] = []
        for wanted, arg in zip(pattern[1:], order, strict=True):
            if isinstance(wanted, Leaf):
                if arg.width + arg.varying != wanted:
                    break
                found.append(arg)
            elif arg.op is not wanted[0] or (uses[arg] > 1 and arg.op not in _WORTH_REPEATING):
                break
            elif inner := _leaves(wanted, arg, uses, floats):
                found += inner
            else:
                break
        else:
            floats += [node] if node.op.kind is Kind.FLOAT else []
            return found
    return None


def _fuse(node: Node, uses: Counter[Node]) -> None:
    inner_ops = [arg.op for arg in node.args]
    for needed, form in _CANDIDATES[node.op]:
        floats: list[Node] = []
        if needed in inner_ops and (leaves := _leaves(form, node, uses, floats)):
            environments = {each.imm for each in floats} or {None}
            if len(environments) == 1:
                node.op, node.args, node.imm = ops.FUSED, tuple(leaves), (form, *environments)
                return


def fused(nodes: list[Node]) -> list[Node]:
    """It changes the nodes, and drops those that are dead. Registers may then be read later than before."""
    uses = Counter([arg for node in nodes for arg in node.args])
    needed: set[Node] = set()
    kept = []
    for node in reversed(nodes):
        if node in needed or node.op in ops.ROOTS:
            if node.op in _CANDIDATES:
                _fuse(node, uses)
            needed.update(node.args)
            kept.append(node)
    kept.reverse()
    return kept
