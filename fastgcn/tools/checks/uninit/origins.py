"""Where the undefined bits of a shadow came from, for each lane.

An *origin* is a Source, below the number of the instruction that first read it. It follows from how the
shadow was computed, and means nothing where that is zero.
"""

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind

_MOVE_LANES = (ops.READ_LANE, ops.PERMUTE, ops.SCATTER)


class Origins:
    def __init__(self, build: Builder) -> None:
        self._build = build
        self.known: dict[Node, Node | None] = {}  # None for what depends on no shadow

    def of(self, shadow: Node) -> Node:
        pending = [shadow]
        while pending:
            if (node := pending[-1]) in self.known:
                pending.pop()
            elif node.op.kind in (Kind.ACCESS, Kind.EFFECT):
                self.known[node] = None
            elif unknown := [arg for arg in node.args if arg not in self.known]:
                pending += unknown
            else:
                self.known[node] = self._derived(node)
        return self.known[shadow] or self._build.const(32, 0)

    def _derived(self, node: Node) -> Node | None:
        build, op = self._build, node.op
        causes = [(arg, origin) for arg in node.args if (origin := self.known[arg])]
        if not causes:
            return None
        *others, (last, origin) = causes
        if op is ops.SELECT and others and not self.known[node.args[0]]:
            return build.apply(ops.SELECT, node.args[0], others[0][1], origin)
        if op in _MOVE_LANES and last is node.args[0] and origin.varying:
            return build.apply(op, origin, *node.args[1:])
        if op is ops.BALLOT:
            return build.apply(ops.READ_LANE, origin, build.apply(ops.TRAILING_ZEROS, node))
        for cause, other in reversed(others):
            if other is not origin:
                is_set = (
                    cause if cause.width == 1 else build.apply(ops.NE, cause, build.const(cause.width, 0))
                )
                origin = build.apply(ops.SELECT, is_set, other, origin)
        return origin
