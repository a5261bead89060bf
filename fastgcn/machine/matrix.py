"""The matrix products that native code performs, and where their elements lie in a wavefront.

Each lane holds a few items of each matrix, packed into its registers from the lowest bits up. Lane
`i + size * (block + blocks * n)` holds the n-th run of `k` of row `i` of A, and likewise of column `i` of B.
"""

import math
from typing import Literal, NamedTuple, get_args

from fastgcn.machine.formats import FORMATS
from fastgcn.machine.registers import LANES

Summing = Literal[
    "fused",  # each product is added to C by an FMA
    "exact",  # a group and C are summed exactly, and rounded once
    "pairwise",  # a group is summed as a tree in f32, and added to C; denormals are flushed throughout
    "aligned",  # a group's products are cut off below the largest, and summed in fixed point
    "interleaved",  # likewise, but those of even and of odd `k` apart
    "coarse",  # likewise, but each eight apart, and with fewer bits
]

# What each field of a Product can be, in order.
_CHOICES: tuple[tuple[object, ...], ...] = (
    *((4, 16, 32), (1, 2, 4, 16), (1, 2, 4, 8, 16, 32, 64, 128), tuple(FORMATS), tuple(FORMATS)),
    *(get_args(Summing), (1, 2, 4, 8, 16, 32), *[(False, True)] * 3),
)
PRODUCTS = math.prod(map(len, _CHOICES))
# An aligned sum keeps these many bits after the leading one: of its terms, and of their total.
UNIT_BITS, TOTAL_BITS = 24, 31
OVERFLOW = 2.0**128  # there a product from here on is infinite, unless it is scaled


class Product(NamedTuple):
    """D = A B + C for each of `blocks` square matrices D, in ascending order of `k`.

    Its operands are the rows of A, B and C, and then that of the indices or those of the scales.
    """

    size: int
    blocks: int
    depth: int
    """The products in one element's sum."""
    a: str
    b: str
    """Their formats. C and D are f64 if these are, and otherwise f32."""
    summing: Summing = "fused"
    group: int = 1
    """The products that are added to C at a time."""
    sparse: bool = False
    """A holds two of every four elements, and a row has two bits for each that say which."""
    scaled: bool = False
    """For A and for B, a row's lowest byte is the biased exponent of a factor for all of the lane's items."""
    saturating: bool = False
    """After each group, an infinity becomes the largest f32 of its sign, and a NaN 0."""

    @property
    def number(self) -> int:
        """The same in every process, and below PRODUCTS."""
        number = 0
        for value, choices in zip(self, _CHOICES, strict=True):
            number = number * len(choices) + choices.index(value)
        return number

    @property
    def span(self) -> int:
        """The elements of A or B that have the same `k`."""
        return self.size * self.blocks

    @property
    def items(self) -> int:
        """Of A, in each lane."""
        return self.depth * self.span // LANES

    @property
    def a_rows(self) -> int:
        return self.items * FORMATS[self.a].bits // 32

    @property
    def b_rows(self) -> int:
        return (self.items << self.sparse) * FORMATS[self.b].bits // 32

    @property
    def result_bits(self) -> int:
        return max(FORMATS[self.a].bits, 32)

    @property
    def result_items(self) -> int:
        return self.size * self.size * self.blocks // LANES

    @property
    def result_rows(self) -> int:
        return self.result_items * self.result_bits // 32

    @property
    def addend_rows(self) -> slice:
        """Where those of C are among the operands."""
        first = self.a_rows + self.b_rows
        return slice(first, first + self.result_rows)

    def element_at(self, item: int, lane: int) -> tuple[int, int, int]:
        """The block, row and column of an element of C or D."""
        height = 1 if self.result_bits == 64 else 4  # consecutive rows that a lane holds
        blocks_across = max(LANES * height // self.size**2, 1)
        rest, column = divmod(lane, self.size)
        band, block = divmod(rest, blocks_across)
        bands = LANES // blocks_across // self.size
        later_blocks, row = divmod((item // height * bands + band) * height + item % height, self.size)
        return later_blocks + block, row, column

    def __str__(self) -> str:
        return f"{self.blocks} of {self.size}x{self.size}x{self.depth} {self.a} {self.b} {self.summing}"
