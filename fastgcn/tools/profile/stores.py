"""Which instruction, workgroup and lane last stored each element of some arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fastgcn.device.completion import Completion
from fastgcn.device.geometry import Geometry, Triple, unflattened
from fastgcn.device.instruments import Instrument
from fastgcn.device.program import Program
from fastgcn.errors import ArgumentError
from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node, Origin
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import LANES
from fastgcn.memory.arrays import host_address
from fastgcn.native.code_loader import TRANSLATION
from fastgcn.tools.profile.counting import Counting
from fastgcn.tools.profile.layouts import MAX_STAMPED, Stamp, StampedArray, StampState
from fastgcn.tools.routines import attach_routine

_STAMP = np.dtype([(name, np.int64) for name in Stamp.layout])


@dataclass(frozen=True)
class Place:
    """An instruction of one kernel."""

    kernel: str
    address: int
    description: str
    """Its text, offset and source line."""


@dataclass(frozen=True)
class Store:
    place: Place
    launch: int
    """Counted from 0."""
    workgroup: Triple
    wavefront: int
    lane: int
    work_item: Triple
    """The global id."""


class _StampingStores(Counting):
    """Of the instructions, it counts only those that hardware approximates."""

    def counted(self, block: Block) -> Sequence[Origin]:
        return [origin for origin in block.origins if origin.address in block.approximate]

    def detail(self, access: Node, siblings: list[Node]) -> int | None:
        return None if access.op is ops.LOAD or access.imm.space is Space.LDS else access.address


class StoreStamps(Instrument):
    """Serves any number of launches, one after another. Stamps take 16 bytes for each element stored."""

    rewriter = _StampingStores

    def __init__(self, arrays: Mapping[str, np.ndarray], gds: str | None = None) -> None:
        """`gds` names the array that stands for the start of GDS."""
        if len(arrays) > MAX_STAMPED:
            raise ArgumentError(f"at most {MAX_STAMPED:,} buffers can be stamped, not {len(arrays):,}")
        self._arrays, self._gds = dict(arrays), gds
        self._stamps = {name: np.zeros(array.size, _STAMP) for name, array in arrays.items()}
        self._launches: list[tuple[Program, Geometry]] = []
        self.approximations: Counter[Place] = Counter()
        """The approximate instructions that ran, each with its count of active lanes."""

    def attach(self, run: Completion) -> None:
        self._launches.append((run.dispatch.program, run.dispatch.geometry))
        self._states = attach_routine(
            run, run.rewriters[self.rewriter].slot, "profile.stamping.stamp_stores", StampState
        )
        for state in self._states:
            state.launch, state.array_count = len(self._launches), len(self._arrays)
            for index, (name, array) in enumerate(self._arrays.items()):
                start, stamps = 0 if name == self._gds else host_address(array), self._stamps[name]
                state.arrays[index] = StampedArray(
                    start, start + array.nbytes, array.itemsize, host_address(stamps)
                )

    def finish(self, run: Completion) -> None:
        counting = run.rewriters[self.rewriter]
        with TRANSLATION:
            for origin, _, lanes in counting.executions(counting.totals(self._states)):
                if lanes:
                    self.approximations[self._place(len(self._launches) << 32 | origin.address)] += lanes

    def _place(self, stamped: int) -> Place:
        (program, _), address = self._launches[(stamped >> 32) - 1], stamped & 0xFFFFFFFF
        return Place(program.info.name, address, program.describe(address))

    def store_of(self, name: str, index: int) -> Store | None:
        """The last store to the element with that flat index, if there was one."""
        place, lane_in_launch = self._stamps[name][index].item()
        wave_in_launch, lane = divmod(lane_in_launch, LANES)
        if not place:
            return None
        number = (place >> 32) - 1
        _, geometry = self._launches[number]
        group_index, wave = divmod(wave_in_launch, geometry.group_waves)
        group = unflattened(group_index, geometry.group_count)
        local = unflattened(wave * LANES + lane, geometry.extent(group))
        parts = zip(geometry.offset, group, geometry.group_size, local, strict=True)
        item = tuple(offset + position * size + own for offset, position, size, own in parts)
        return Store(self._place(place), number, group, wave, lane, item)

    def places_of(self, name: str, indices: np.ndarray) -> Counter[Place | None]:
        """How many of those elements each instruction stored last. None has those that nothing stored."""
        keys = self._stamps[name]["place"][indices]
        places: Counter[Place | None] = Counter()
        for key, count in zip(*(part.tolist() for part in np.unique(keys, return_counts=True)), strict=True):
            places[self._place(key) if key else None] += count
        return places
