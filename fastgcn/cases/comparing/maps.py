"""Where in a buffer the differences lie, as a grid of cells."""

import math
from typing import NamedTuple

import numpy as np

from fastgcn.cases.comparing.differences import BufferComparison

_COLUMNS = _ROWS = 64  # at most


class Cell(NamedTuple):
    row: int
    column: int
    kind: str  # "wrong", "within" or "unstable": the worst in it
    caption: str


class Map(NamedTuple):
    rows: int
    columns: int
    cells: list[Cell]  # only those with something to show
    caption: str


def map_of(buffer: BufferComparison) -> Map:
    """A matrix keeps its rows. Any other buffer is wrapped, and a cell is then a run of its elements."""
    size = math.prod(buffer.shape)
    is_matrix = len(buffer.shape) > 1 and min(buffer.shape[-1], size // buffer.shape[-1]) >= 8
    wrapped = _COLUMNS << (max(size - 1, 0) // (_COLUMNS * _ROWS)).bit_length()
    width = buffer.shape[-1] if is_matrix else wrapped
    height = -(-size // width)
    tall, wide = -(-height // _ROWS), -(-width // _COLUMNS)
    rows, columns = -(-height // tall), -(-min(width, size) // wide)

    def counts(indices: np.ndarray) -> list[int]:
        cells = indices // width // tall * columns + indices % width // wide
        return np.bincount(cells, minlength=rows * columns).tolist()

    cells = []
    totals = zip(counts(buffer.differing), counts(buffer.wrong), counts(buffer.unstable), strict=True)
    for number, (differing, wrong, unstable) in enumerate(totals):
        if differing or unstable:
            row, column = divmod(number, columns)
            first = [*map(int, np.unravel_index(row * tall * width + column * wide, buffer.shape))]
            place = f"from {first}" if tall * wide > 1 else first
            caption = f"{place}: {differing:,} differ, {wrong:,} beyond the tolerance"
            kind = "wrong" if wrong else "within" if differing else "unstable"
            cells.append(Cell(row, column, kind, caption + f", {unstable:,} left out" * bool(unstable)))
    extent = f"{tall:,} x {wide:,}" if tall > 1 else f"{wide:,}"
    cell = "one element" if tall * wide == 1 else f"{extent} elements"
    return Map(rows, columns, cells, f"A cell is {cell}; the map is {min(width, size):,} elements wide.")
