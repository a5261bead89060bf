"""Follows facts forwards through a kernel's blocks."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from fastgcn.ir.nodes import Block

Facts = TypeVar("Facts")


def before_blocks(
    blocks: Mapping[int, Block],
    entry: int,
    start: Facts,
    after: Callable[[int, Facts], Facts],
    joined: Callable[[Facts, Facts], Facts],
) -> dict[int, Facts]:
    """By key, what holds on some path from `entry`. The blocks must include all their successors."""
    known, pending = {entry: start}, {entry}
    while pending:
        pending.remove(key := min(pending))
        facts = after(key, known[key])
        for successor in blocks[key].successors or ():
            both = joined(known[successor], facts) if successor in known else facts
            if both != known.get(successor):
                known[successor] = both
                pending.add(successor)
    return known
