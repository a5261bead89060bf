"""The memory that a launch can reach: what its arguments point to, its variables, and so on from those."""

import ctypes
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fastgcn.cases.files import parts
from fastgcn.cases.pointers import Targets
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.image import Image
from fastgcn.errors import Error

MAX_BYTES = 1 << 32
_NAME_LENGTH = 60
_GAP_BYTES = 64  # changed bytes without a symbol are one variable, unless this many lie between them


class Uncapturable(Error):
    """The launch cannot be written as a case."""


class Outside(Protocol):
    """Memory that kernels reach, but that is not in the device's table."""

    def ranges(self) -> list[range]: ...

    def read(self, addresses: range) -> bytes | None: ...


@dataclass(eq=False)
class Piece:
    """An allocation or a variable, which becomes a buffer of the case."""

    name: str
    address: int
    before: np.ndarray
    variable: str | int | None = None  # its symbol, or its offset in the code object
    element: str | None = None
    after: np.ndarray | None = None  # if the launch has changed it

    def keep_if_changed(self, live: np.ndarray) -> None:
        if any(live[part].tobytes() != self.before[part].tobytes() for part in parts(live.size)):
            self.after = live.copy()


class Snapshot:
    """Made before the launch starts. Allocations are found by scanning for their addresses."""

    def __init__(self, dispatch: Dispatch, arguments: np.ndarray, outside: Outside | None) -> None:
        self._table, self._outside, self._image = dispatch.memory.table, outside, dispatch.program.image
        image = range(self._image.base, self._image.base + self._image.memory.nbytes)
        self._allocations = [range(each.start, each.end) for each in self._table if each.start not in image]
        self._allocations += outside.ranges() if outside else []
        self._targets = Targets([*self._allocations, image])
        self._image_before = self._image.memory.copy()
        self._names: set[str] = {"null"}
        self._bytes = 0
        self._by_position: dict[int, Piece] = {}
        self.points_into_code = False
        self._fresh = np.frombuffer(self._image.code.relocated(self._image.base), np.uint8)
        self._follow([arguments, *(self._image_before[place] for _, place in self._variables())])
        self._variable_pieces: dict[tuple[str | int, int], Piece] = {}  # by place and size

    def _follow(self, arrays: list[np.ndarray]) -> None:
        for array in arrays:  # which grows
            for position in sorted(self._targets.reached_from(array).difference(self._by_position)):
                if position == len(self._allocations):
                    self.points_into_code = True
                else:
                    self._by_position[position] = piece = self._piece(self._allocations[position])
                    arrays.append(piece.before)

    def _piece(self, addresses: range) -> Piece:
        self._bytes += len(addresses)
        if self._bytes > MAX_BYTES:
            raise Uncapturable(f"it can reach more than {MAX_BYTES >> 30} GiB")
        copy = np.zeros(len(addresses), np.uint8)
        with self._contents(addresses) as live:
            for part in parts(copy.size):
                if live[part].max():  # large pools are mostly zeros, which then take no memory
                    copy[part] = live[part]
        return Piece("", addresses.start, copy)

    @contextmanager
    def _contents(self, addresses: range) -> Iterator[np.ndarray]:
        with self._table.lock:  # so that it stays mapped
            found = self._table.overlapping(addresses.start, addresses.start + 1)
            if found and addresses.stop <= found.end:
                host = (ctypes.c_uint8 * len(addresses)).from_address(addresses.start + found.to_host)
                yield np.ctypeslib.as_array(host)
            elif self._outside and (copy := self._outside.read(addresses)):
                yield np.frombuffer(copy, np.uint8)
            else:
                raise Uncapturable(f"the program has freed the memory at {addresses.start:#x}")

    def piece_at(self, address: int) -> Piece | None:
        """The allocation that an argument points to."""
        position = self._targets.target_of(address)
        return None if position is None else self._by_position.get(position)

    def name(self, piece: Piece, wanted: str) -> str:
        """Gives it one that a case file allows, unless it has one."""
        if not piece.name:
            stem = piece.name = re.sub(r"[^A-Za-z0-9_]|^(?=\d)", "_", wanted)[:_NAME_LENGTH]
            number = len(self._names)
            while piece.name.lower() in self._names:
                piece.name, number = f"{stem}_{number}", number + 1
            self._names.add(piece.name.lower())
        return piece.name

    def pieces(self, has_ended: bool = False) -> list[Piece]:
        """Once the launch has ended, with what it left in them."""
        pieces = list(self._by_position.values())
        for piece in pieces:
            self.name(piece, "indirect")
            if has_ended:
                with self._contents(range(piece.address, piece.address + piece.before.size)) as live:
                    piece.keep_if_changed(live)
        for key, place in self._variables(has_ended):
            piece = Piece("", self._image.base + place.start, self._image_before[place], key)
            piece = self._variable_pieces.setdefault((key, piece.before.size), piece)
            if has_ended:
                piece.keep_if_changed(self._image.memory[place])
            self.name(piece, key if isinstance(key, str) else f"data_{key:x}")
            self._note_pointers_into_code(piece.before)
            pieces.append(piece)
        for piece in pieces:
            self._note_pointers_into_code(piece.after)
        return pieces

    def _note_pointers_into_code(self, array: np.ndarray | None) -> None:
        if array is not None and len(self._allocations) in self._targets.reached_from(array):
            self.points_into_code = True

    def _variables(self, has_ended: bool = False) -> Iterator[tuple[str | int, slice]]:
        """Those that are, or have become, other than in the file."""
        differs = self._image_before != self._fresh
        if has_ended:
            differs |= self._image.memory != self._fresh
        return _changed_variables(self._image, differs)


def _changed_variables(image: Image, differs: np.ndarray) -> Iterator[tuple[str | int, slice]]:
    code, nameless = image.code, differs.copy()
    has_constructors = any(kernel.is_init for kernel in code.kernels.values())  # they run again in the case
    for name, symbol in code.variables.items():
        place = slice(symbol.offset, symbol.offset + symbol.size)
        if differs[place].any() or (has_constructors and symbol.size and symbol.offset in code.writable):
            nameless[place] = False
            yield name, place
    yield from ((place.start, place) for place in _runs(np.flatnonzero(nameless)))


def _runs(offsets: np.ndarray) -> Iterable[slice]:
    """Widened to whole pointers."""
    runs = np.split(offsets, np.flatnonzero(np.diff(offsets) > _GAP_BYTES) + 1)
    return (slice(int(run[0]) & -8, (int(run[-1]) | 7) + 1) for run in runs if run.size)
