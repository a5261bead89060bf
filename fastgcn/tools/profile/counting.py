"""Programs that count what runs and show its accesses to a routine, and the notebooks that they fill."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fastgcn.device.completion import Completion
from fastgcn.errors import Error
from fastgcn.ir import ops, state
from fastgcn.ir.builder import Builder
from fastgcn.ir.code import Code, Region
from fastgcn.ir.nodes import Block, Node, Origin
from fastgcn.ir.values import U32
from fastgcn.machine.memory import Action, Space, access_code
from fastgcn.machine.notebook import COUNTERS, FIRST_ACCESS, LAST_ACCESS, TRAFFIC_SHIFT, Notebook, Traffic
from fastgcn.machine.registers import Register
from fastgcn.machine.structs import aligned, size_of
from fastgcn.native import code_loader
from fastgcn.scheduler.translations import TranslationCache
from fastgcn.scheduler.variants import Variant
from fastgcn.scheduler.workspace import Pages

_ACTIONS = {ops.LOAD: Action.LOAD, ops.STORE: Action.STORE, ops.ATOMIC: Action.ATOMIC}


class _OneMask:
    """Code whose blocks also end wherever EXEC changes."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self.prefix = code.prefix
        self.vector_addresses: set[int] = set()

    def block(self, key: int) -> Block:
        whole, following, count = self._code.block(key), key, 0
        while True:
            single = self._code.prefix(following, 1)
            count += len(single.origins)
            if any(node.varying for node in single.nodes):
                self.vector_addresses.update(origin.address for origin in single.origins)
            if count >= len(whole.origins):
                return whole
            if not single.successors or any(map(_writes_exec, single.nodes)):
                return self._code.prefix(key, count)
            following = single.successors[0]

    def region_at(self, address: int) -> Region:
        return self._code.region_at(address)


def _writes_exec(node: Node) -> bool:
    return node.op is ops.PUT and node.imm - Register.EXEC in (0, 1)


class Counting(TranslationCache):
    """Counts the passes through blocks and their active lanes. Subclasses choose what else to note."""

    routine: str

    def __init__(self, code: Code) -> None:
        one_mask = _OneMask(code)
        super().__init__(Variant(one_mask, (self._probed,)))
        self.vector_addresses = one_mask.vector_addresses
        self.counters = 0
        self._counted: list[tuple[Sequence[Origin], int]] = []

    def counted(self, block: Block) -> Sequence[Origin]:
        return block.origins

    def detail(self, access: Node, siblings: list[Node]) -> int | None:
        """What the routine is told about this one of an instruction's accesses; None to pass it over."""
        raise NotImplementedError

    def executions(self, totals: np.ndarray) -> Iterator[tuple[Origin, int, int]]:
        """Instructions with their passes and lanes. One that lies in several blocks comes as often."""
        for origins, counter in self._counted:
            if counter < len(totals):  # another launch may have translated more since
                yield from ((origin, int(totals[counter]), int(totals[counter + 1])) for origin in origins)

    def _allocate(self, count: int) -> int:
        if self.counters + count > COUNTERS:
            raise Error(
                f"the kernel is too large to count its instructions: it needs over {COUNTERS:,} counters"
            )
        self.counters += count
        return self.counters - count

    def _probed(self, block: Block) -> Block:
        with Builder(block.key) as build:
            if origins := self.counted(block):
                counter = self._allocate(2)
                self._counted.append((origins, counter))
                for offset, amount in enumerate((U32(1), state.get_pair(Register.EXEC).popcount())):
                    build.perform(ops.TALLY, U32(counter + offset).node, amount.node)
            copies: dict[Node, Node] = {}
            accesses = defaultdict(list)
            for node in block.nodes:
                if node.op in _ACTIONS and node.imm.space is not Space.SHARED_REGISTERS:
                    accesses[node.address].append(node)
            for node in block.nodes:
                args = tuple(copies[arg] for arg in node.args)
                siblings = accesses.get(node.address, [])
                if node in siblings and (detail := self.detail(node, siblings)) is not None:
                    build.address = node.address
                    code = access_code(node.imm, _ACTIONS[node.op])
                    build.perform(ops.OBSERVE, U32(code).node, U32(detail).node, *args[:4])
                copies[node] = Node(node.op, node.width, node.varying, args, node.imm, node.address)
                build.nodes.append(copies[node])
        return replace(block, nodes=build.nodes)


class CountingTraffic(Counting):
    routine = "count_traffic"

    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self._traffic: dict[int, int] = {}  # first counters, by address

    def detail(self, access: Node, siblings: list[Node]) -> int | None:
        if access.address not in self._traffic:
            self._traffic[access.address] = self._allocate(len(Traffic.layout))
        ends = FIRST_ACCESS * (access is siblings[0]) | LAST_ACCESS * (access is siblings[-1])
        return self._traffic[access.address] << TRAFFIC_SHIFT | ends

    def traffic(self, totals: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Addresses with the fields of their Traffic."""
        for address, first in list(self._traffic.items()):
            if first < len(totals):
                yield address, totals[first : first + len(Traffic.layout)]


class StampingStores(Counting):
    """Of the instructions, it counts only those that hardware approximates."""

    routine = "stamp_stores"

    def counted(self, block: Block) -> Sequence[Origin]:
        return [origin for origin in block.origins if origin.address in block.approximate]

    def detail(self, access: Node, siblings: list[Node]) -> int | None:
        return None if access.op is ops.LOAD or access.imm.space is Space.LDS else access.address


def _compile_routines() -> bytes:
    from fastgcn.tools.profile.observing import compile_routines

    return compile_routines()


class Notebooks:
    """One for each thread of a launch that is about to run `program`."""

    def __init__(self, program: Counting, run: Completion) -> None:
        launch, size = run.launch, aligned(size_of(Notebook))
        self._program, self._pages = program, Pages(size * launch.threads)
        self.books = [Notebook.from_buffer(self._pages.bytes, size * each) for each in range(launch.threads)]
        routines = code_loader.routines("observing", _compile_routines, run.delays)
        launch.observe_routine = routines.address_of(program.routine)
        launch.notebooks, launch.notebook_bytes = self._pages.address, size

    def totals(self) -> np.ndarray:
        count, offset = self._program.counters, Notebook.layout["counters"].offset
        return np.sum(
            [np.frombuffer(memoryview(book), np.int64, count, offset) for book in self.books], axis=0
        )
