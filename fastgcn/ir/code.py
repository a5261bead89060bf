"""What the engines need of a kernel's code, and how its blocks are grouped into regions."""

from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from fastgcn.ir.nodes import Block, Origin

# Regions stay small so that compile time is linear. They are cut after this many instructions, though
# not inside a loop until one of the limits is reached.
_REGION_TARGET, _REGION_LIMIT, _REGION_BLOCK_LIMIT = 150, 500, 48


@dataclass(eq=False)
class Region:
    """Blocks that are compiled together."""

    starts: list[int]
    instructions: int = 0


class Placed(Origin, Protocol):
    @property
    def branch_target(self) -> int | None: ...


class Code(Protocol):
    """What the engines need of a kernel, whatever its language."""

    def block(self, key: int) -> Block: ...

    def prefix(self, key: int, count: int) -> Block:
        """The block, ended after `count` instructions if it can be. Its successor is an ordinary key."""

    def region_at(self, address: int) -> Region: ...


def reachable(code: Code, keys: Iterable[int], wanted: Callable[[int], bool]) -> Iterator[Block]:
    """Blocks breadth first from `keys`, going on only to the keys that are wanted."""
    pending = deque(dict.fromkeys(keys))
    seen = set(pending)
    while pending:
        block = code.block(pending.popleft())
        yield block
        for key in block.successors or ():
            if key not in seen and wanted(key):
                seen.add(key)
                pending.append(key)


def partition(instructions: Sequence[Placed], leaders: Container[int]) -> dict[int, Region]:
    """The region of each address. `leaders` are those at which blocks start."""
    positions = {instruction.address: position for position, instruction in enumerate(instructions)}
    loop_ends: dict[int, int] = {}
    for position, instruction in enumerate(instructions):
        head = positions.get(-1 if instruction.branch_target is None else instruction.branch_target)
        if head is not None and 0 <= position - head < _REGION_LIMIT:
            loop_ends[head] = position

    regions, region, in_loop_until = {}, Region([]), -1
    for position, instruction in enumerate(instructions):
        if instruction.address in leaders:
            full = region.instructions >= _REGION_LIMIT or len(region.starts) >= _REGION_BLOCK_LIMIT
            if full or (region.instructions >= _REGION_TARGET and position > in_loop_until):
                region = Region([])
            region.starts.append(instruction.address)
        in_loop_until = max(in_loop_until, loop_ends.get(position, -1))
        region.instructions += 1
        regions[instruction.address] = region
    return regions
