"""Passes over one block."""

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node


def without_dead(nodes: list[Node]) -> list[Node]:
    needed: set[Node] = set()
    kept = []
    for node in reversed(nodes):
        if node in needed or node.op in ops.ROOTS:
            needed.update(node.args)
            kept.append(node)
    kept.reverse()
    return kept


def order_writes(nodes: list[Node]) -> list[Node]:
    """Move each PUT up to where its value is ready and the register's old value is finished with.

    That keeps few values alive at a time, and lets the engines read registers in place.
    """
    stretches: list[list[Node]] = [[]]
    flushed: dict[Node, list[Node]] = {}
    for node in without_dead(nodes):
        ends_stretch = node.op in ops.TOUCH_REGISTERS or node.op is ops.LEAVE
        if ends_stretch:
            flushed.update((get, stretches[-1]) for get in stretches[-1] if get.op is ops.GET)
        if flushed:
            node.args = tuple(_copied(arg, flushed[arg]) if arg in flushed else arg for arg in node.args)
        if ends_stretch:
            stretches += [[node], []]
        else:
            stretches[-1].append(node)
    return [node for stretch in stretches for node in _order_stretch(stretch)]


def _copied(get: Node, stretch: list[Node]) -> Node:
    """A register's value for use after the stores that end its stretch."""
    stretch.append(Node(ops.COPY, 32, get.varying, (get,), None, get.address))
    return stretch[-1]


def _order_stretch(nodes: list[Node]) -> list[Node]:
    puts = [node for node in nodes if node.op is ops.PUT]
    others = [node for node in nodes if node.op is not ops.PUT]
    # Nothing may come between an operation and its parts, which have to share a loop.
    last_part = {node.args[0]: position for position, node in enumerate(others) if node.op is ops.PART}
    ready: dict[Node, int] = {}
    last_read: dict[int, int] = {}
    for position, node in enumerate(others):
        ready[node] = last_part.get(node.args[0] if node.op is ops.PART else node, position)
        for arg in node.args:
            if arg.op is ops.GET:
                last_read[arg.imm] = max(ready[node], last_read.get(arg.imm, -1))
    following: dict[int, list[Node]] = {}
    earliest = next((position for position, node in enumerate(others) if node.op is ops.COMMIT), -1)
    for put in puts:
        position = max(ready.get(put.args[0], -1), earliest, last_read.get(put.imm, -1))
        following.setdefault(position, []).append(put)

    ordered = following.get(-1, [])
    for position, node in enumerate(others):
        ordered.append(node)
        ordered += following.get(position, ())
    return ordered
