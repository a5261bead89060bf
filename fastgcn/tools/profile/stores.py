"""Which instruction, workgroup and lane last stored each element of some arrays."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastgcn.device.completion import Completion
from fastgcn.device.geometry import Geometry, Triple
from fastgcn.device.instruments import Instrument, instrumented
from fastgcn.errors import ArgumentError
from fastgcn.machine.notebook import MAX_WATCHED, Stamp, Watched
from fastgcn.machine.registers import LANES
from fastgcn.memory.arrays import host_address
from fastgcn.tools.profile.counting import Notebooks, StampingStores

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


class _Launch(NamedTuple):
    kernel: str
    describe: Callable[[int], str]
    geometry: Geometry

    def place(self, address: int) -> Place:
        return Place(self.kernel, address, self.describe(address))


def _unflattened(index: int, sizes: Triple) -> Triple:
    return index % sizes[0], index // sizes[0] % sizes[1], index // (sizes[0] * sizes[1])


class StoreWatch(Instrument):
    """Follows the launches inside `with watch.watching():`. Stamps take 16 bytes for each element stored."""

    def __init__(self, arrays: Mapping[str, np.ndarray], gds: str | None = None) -> None:
        """`gds` names the array that stands for the start of GDS."""
        if len(arrays) > MAX_WATCHED:
            raise ArgumentError(f"at most {MAX_WATCHED:,} buffers can be watched, not {len(arrays):,}")
        self._arrays, self._gds = dict(arrays), gds
        self._stamps = {name: np.zeros(array.size, _STAMP) for name, array in arrays.items()}
        self._launches: list[_Launch] = []
        self._running: tuple[StampingStores, Notebooks] | None = None
        self.approximations: Counter[Place] = Counter()
        """The approximate instructions that ran, each with its count of active lanes."""

    @contextmanager
    def watching(self) -> Iterator[None]:
        with instrumented(self):
            yield
        self._collect()

    def attach(self, run: Completion) -> None:
        self._collect()
        kernel = run.dispatch.program
        self._launches.append(_Launch(kernel.info.name, kernel.describe, run.dispatch.geometry))
        program = run.program = run.program.derived(StampingStores)
        notebooks = Notebooks(program, run)
        self._running = program, notebooks
        for book in notebooks.books:
            book.launch, book.watched_count = len(self._launches), len(self._arrays)
            for index, (name, array) in enumerate(self._arrays.items()):
                start, stamps = (
                    0 if name == self._gds else host_address(array),
                    host_address(self._stamps[name]),
                )
                book.watched[index] = Watched(start, start + array.nbytes, array.itemsize, stamps)

    def _collect(self) -> None:
        if self._running:
            (program, notebooks), self._running = self._running, None
            for origin, _, lanes in program.executions(notebooks.totals()):
                if lanes:
                    self.approximations[self._launches[-1].place(origin.address)] += lanes

    def store_of(self, name: str, index: int) -> Store | None:
        """The last store to the element with that flat index, if there was one."""
        place, lane_in_launch = self._stamps[name][index].item()
        number, address = divmod(place, 1 << 32)
        wave_in_launch, lane = divmod(lane_in_launch, LANES)
        if not number:
            return None
        launch = self._launches[number - 1]
        geometry = launch.geometry
        group_index, wave = divmod(wave_in_launch, geometry.group_waves)
        group = _unflattened(group_index, geometry.group_count)
        local = _unflattened(wave * LANES + lane, geometry.extent(group))
        parts = zip(geometry.offset, group, geometry.group_size, local, strict=True)
        item = tuple(offset + position * size + own for offset, position, size, own in parts)
        return Store(launch.place(address), number - 1, group, wave, lane, item)

    def places_of(self, name: str, indices: np.ndarray) -> Counter[Place | None]:
        """How many of those elements each instruction stored last. None has those that nothing stored."""
        keys = self._stamps[name]["place"][indices]
        places: Counter[Place | None] = Counter()
        for key, count in zip(*(part.tolist() for part in np.unique(keys, return_counts=True)), strict=True):
            number, address = divmod(key, 1 << 32)
            places[self._launches[number - 1].place(address) if number else None] += count
        return places
