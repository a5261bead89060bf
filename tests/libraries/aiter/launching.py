"""Memory and launches as aiter's host code has them."""

import csv
import struct
from functools import cache, lru_cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import fastgcn
from tests.libraries.aiter.operands import FP8, OCP_FP8, TYPES

GUARD = 0xFF  # A NaN in f32, f16 and bf16, so a stray load shows too.
GUARD_BYTES = 1024


@lru_cache(maxsize=4)
def load(path):
    (kernel,) = fastgcn.load(path).kernels.values()
    return kernel


@cache
def settings(folder):
    """By file name, the rows of aiter's tables, which lie beside the code objects or one folder up."""
    tables = [*folder.glob("*.csv"), *folder.parent.glob("*.csv")]
    return {
        Path(row["co_name"]).name: SimpleNamespace(
            **{key: int(cell) if cell.isdigit() else cell for key, cell in row.items()}
        )
        for table in tables
        for row in csv.DictReader(table.read_text().splitlines())
    }


def groups(size, tile):
    return -(-size // tile)


def shuffled(weights):
    """Rows in the order that the matrix instructions take them: 16 rows by 16 bytes at a time."""
    *_, rows, columns = weights.shape
    run = 16 // weights.itemsize
    tiles = weights.reshape(-1, rows // 16, 16, columns // run, run)
    return np.ascontiguousarray(tiles.swapaxes(2, 3)).reshape(weights.shape)


class Gpu:
    """An MI300X or MI350X with one code object under test."""

    def __init__(self, path, target, engine):
        self.path, self.engine, self.settings = path, engine, settings(path.parent).get(path.name)
        self.device = fastgcn.Device(target)
        self.is_gfx950 = target == "gfx950"
        self.fp8 = OCP_FP8 if self.is_gfx950 else FP8
        self.types = TYPES | {"fp8": self.fp8}
        self._guarded = []

    def empty(self, shape, dtype, gap=0):
        """An array of guard values, with more before it, after it and in `gap` elements after each row."""
        *outer, columns = shape
        size = np.prod([*outer, columns + gap]) * np.dtype(dtype).itemsize
        memory = np.full(size + 2 * GUARD_BYTES, GUARD, np.uint8)
        array = memory[GUARD_BYTES:-GUARD_BYTES].view(dtype).reshape(*outer, columns + gap)[..., :columns]
        self._guarded.append(array)
        return array

    def copy(self, values, gap=0):
        array = self.empty(values.shape, values.dtype, gap)
        array[...] = values
        return array

    def zeros(self, shape, dtype, gap=0):
        return self.copy(np.zeros(shape, dtype), gap)

    def check_guards(self):
        for array in self._guarded:
            array.view(np.uint8)[...] = GUARD
            assert (array.base == GUARD).all(), f"a store missed the array of shape {array.shape}"

    def address(self, array):
        whole = array if array.base is None else array.base
        return self.device.address_of(whole) + array.ctypes.data - whole.ctypes.data

    def pack(self, *arguments):
        """Each argument in a slot of 16 bytes."""
        return b"".join(self._bytes_of(argument).ljust(16, b"\0") for argument in arguments)

    def _bytes_of(self, argument):
        if isinstance(argument, np.ndarray):
            return struct.pack("<Q", self.address(argument))
        return struct.pack("<f" if isinstance(argument, float) else "<i", argument or 0)

    def run(self, grid, block, packed, file=None, engine=None):
        kernel = load(self.path.with_name(file or self.path.name))
        kernel[grid, block](packed, device=self.device, engine=engine or self.engine, threads=1, timeout=60)

    def launch(self, grid, *arguments, block=256, file=None):
        """Run the kernel, or its neighbour `file`. Compiled code must give the interpreter's very bits."""
        packed = self.pack(*arguments)
        memories = [array.base for array in self._guarded]
        before = [memory.copy() for memory in memories]
        self.run(grid, block, packed, file, "interpreter")
        if self.engine == "jit":
            interpreted = [memory.copy() for memory in memories]
            for memory, content in zip(memories, before, strict=True):
                memory[:] = content
            self.run(grid, block, packed, file)
            assert all(map(np.array_equal, memories, interpreted)), "the engines differ"
