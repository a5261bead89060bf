"""The matrix products that native code performs, and where their elements lie in a wavefront.

Each lane holds a few items of each matrix. An item is 32 bits, a register; 64 bits, two registers; or, for
A and B only, an f16, half of one. Lane `i + size * (block + blocks * n)` holds the n-th run of `k` of row `i`
of A, and likewise of column `i` of B.
"""

import math
from typing import NamedTuple

from fastgcn.machine.registers import LANES

# What each field of a Product can be, in order.
_CHOICES = ((4, 16, 32), (1, 2, 4, 16), (1, 2, 4, 8, 16, 32), (16, 32, 64), (0, 2, 4, 8, 16), *[(0, 1)] * 3)
PRODUCTS = math.prod(map(len, _CHOICES))


class Product(NamedTuple):
    """D = A B + C for each of `blocks` square matrices D, rounding to nearest, in ascending order of `k`.

    A routine takes the addresses of the rows of D, A, B and C, and then those of a sparse A's indices.
    """

    size: int
    blocks: int
    depth: int
    """The products in one element's sum."""
    item_bits: int
    """Of A and B."""
    group: int = 0
    """This many products are summed before they are added to C. With 0, each is fused into C by itself."""
    pairwise: bool = False
    """A group is summed as a tree, and not as a chain."""
    flushes: bool = False
    """Denormal inputs and intermediate results become zero."""
    sparse: bool = False
    """A holds two of every four elements, and a row has two bits for each that say which."""

    @property
    def number(self) -> int:
        """The same in every process, and below PRODUCTS."""
        number = 0
        for value, choices in zip(self, _CHOICES, strict=True):
            number = number * len(choices) + choices.index(value)
        return number

    @property
    def items(self) -> int:
        """Of A, in each lane."""
        return self.depth * self.size * self.blocks // LANES

    @property
    def result_bits(self) -> int:
        return max(self.item_bits, 32)

    @property
    def result_items(self) -> int:
        return self.size * self.size * self.blocks // LANES

    @property
    def result_rows(self) -> int:
        return self.result_items * self.result_bits // 32

    @property
    def addend_rows(self) -> slice:
        """Where those of C are among the operands."""
        return slice(-self.result_rows - self.sparse, -1 if self.sparse else None)

    def element_at(self, item: int, lane: int) -> tuple[int, int, int]:
        """The block, row and column of an element of C or D."""
        height = 1 if self.item_bits == 64 else 4  # consecutive rows that a lane holds
        blocks_across = max(LANES * height // self.size**2, 1)
        rest, column = divmod(lane, self.size)
        band, block = divmod(rest, blocks_across)
        bands = LANES // blocks_across // self.size
        later_blocks, row = divmod((item // height * bands + band) * height + item % height, self.size)
        return later_blocks + block, row, column

    def __str__(self) -> str:
        return f"{self.blocks} of {self.size}x{self.size}x{self.depth} f{self.item_bits}"
