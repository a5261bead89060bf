"""A kernel's machine code, found by following control flow and cut into blocks and regions."""

from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from fastgcn.ir.nodes import Block, Origin
from fastgcn.isa import Flow, Instruction, decode
from fastgcn.machine.keys import ADDRESS_MASK, address_of
from fastgcn.semantics.half_loads import fills_both_halves
from fastgcn.semantics.lift import Shape, lift
from fastgcn.semantics.memory.wave_sync import makes_request
from fastgcn.semantics.pacing import pausing

MAX_BLOCK = 200  # instructions
# Regions stay small so that compile time is linear. They are cut after this many instructions, though
# not inside a loop until one of the limits is reached.
_REGION_TARGET, _REGION_LIMIT, _REGION_BLOCK_LIMIT = 150, 500, 48
_DS_PREFIX = 0b110110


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

    def block(self, site: int) -> Block: ...

    def prefix(self, site: int, count: int) -> Block:
        """The block, ended after `count` instructions if it can be. Its successor is an ordinary site."""

    def region_at(self, address: int) -> Region: ...


def reachable(code: Code, sites: Iterable[int], wanted: Callable[[int], bool]) -> Iterator[Block]:
    """Blocks breadth first from `sites`, going on only to the sites that are wanted."""
    pending = deque(dict.fromkeys(sites))
    seen = set(pending)
    while pending:
        block = code.block(pending.popleft())
        yield block
        for site in block.successors or ():
            if site not in seen and wanted(site):
                seen.add(site)
                pending.append(site)


class MachineCode:
    def __init__(self, image: bytes, shape: Shape, is_paced: bool = False) -> None:
        self._image, self._shape, self._is_paced = image, shape, is_paced
        self._pauses: set[int] = set()
        self._instructions: dict[int, Instruction] = {}
        self._leaders: set[int] = set()
        self._regions: dict[int, Region] = {}
        self._blocks: dict[int, Block] = {}
        self.uses_gds = False  # in the code reached so far

    def instructions_from(self, addresses: Iterable[int]) -> list[Instruction]:
        """All that has been reached so far, and from these addresses by direct branches."""
        for address in addresses:
            self._discover(address)
        return [self._instructions[address] for address in sorted(self._instructions)]

    def instruction_at(self, address: int) -> Instruction:
        return decode(self._image, address, self._shape.target)

    def can_make_requests(self, entry: int) -> bool:
        """Whether code that starts there might use GWS or an ordered counter."""
        reached = self.instructions_from([entry])
        if not any(map(_jumps_anywhere, reached)):
            return any(map(makes_request, reached))
        # A DS instruction's upper half names its operation, so one word of each kind is enough to decode.
        words = np.frombuffer(self._image, "<u4", len(self._image) // 4)
        kinds = set((words[words >> 26 == _DS_PREFIX] >> 16).tolist())
        samples = ((kind << 16).to_bytes(8, "little") for kind in kinds)
        return any(makes_request(decode(sample, 0, self._shape.target)) for sample in samples)

    def region_at(self, address: int) -> Region:
        self._discover(address)
        return self._regions[address]

    def block(self, site: int) -> Block:
        if site not in self._blocks:
            self._blocks[site] = self.prefix(site, MAX_BLOCK)
        return self._blocks[site]

    def prefix(self, site: int, count: int) -> Block:
        address = address_of(site)
        run: list[Instruction] = []
        self._discover(address)
        while address in self._instructions and (not run or address not in self._leaders):
            run.append(self._instructions[address])
            address += run[-1].size
            if len(run) == count or not _falls_through(run[-1]):
                break
        return lift(run, site, self._shape, self._pauses)

    def _discover(self, entry: int) -> None:
        if entry in self._instructions:
            return
        found: dict[int, Instruction] = {}
        pending = [entry]
        while pending:
            address = pending.pop()
            self._leaders.add(address)
            for length in range(MAX_BLOCK + 1):
                if address in found or address in self._instructions:
                    self._leaders.add(address)
                    break
                if length == MAX_BLOCK:
                    pending.append(address)
                    break
                instruction = found[address] = self.instruction_at(address)
                address += instruction.size
                if not _falls_through(instruction):
                    pending += _ways_on(instruction)
                    break
        self.uses_gds |= any(instruction.fields.get("gds") for instruction in found.values())
        in_order = [found[address] for address in sorted(found)]
        if self._shape.may_lack_ecc and fills_both_halves(in_order):
            self._shape = replace(self._shape, ecc=False, may_lack_ecc=False)
        for instruction in pausing(in_order) if self._is_paced else ():
            self._pauses.add(instruction.address)
            self._leaders.add(instruction.address + instruction.size)
        self._regions |= partition(in_order, self._leaders)
        self._instructions |= found  # last, so that Ctrl-C leaves nothing half discovered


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


def _falls_through(instruction: Instruction) -> bool:
    return instruction.opcode is not None and instruction.opcode.flow is Flow.NEXT


def _jumps_anywhere(instruction: Instruction) -> bool:
    jumps = instruction.opcode is not None and instruction.opcode.flow not in (Flow.NEXT, Flow.END)
    return jumps and instruction.branch_target is None


def _ways_on(instruction: Instruction) -> Iterator[int]:
    if instruction.branch_target is not None:
        yield instruction.branch_target & ADDRESS_MASK
    if instruction.opcode and instruction.opcode.flow in (Flow.BRANCH, Flow.CALL):
        yield instruction.address + instruction.size
