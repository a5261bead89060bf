"""LDS reads that transpose.

Each 16 lanes read a matrix of 16 columns, one part of a row for each lane, and get a column each.
"""

from functools import partial

from fastgcn.ir import effects
from fastgcn.ir.values import U32, lane_id, permute
from fastgcn.numerics.bitwise import align_bits, packed
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory.data_share import places_of
from fastgcn.semantics.memory.elements import pick
from fastgcn.semantics.registry import register

_COLUMNS = 16


def _item(dwords: list[U32], offset: U32, width: int) -> U32:
    """`width` bits, from each lane's own `offset` on."""
    low = pick(dwords, offset >> 5)
    bits = align_bits(pick(dwords, (offset >> 5) + 1), low, offset) if 32 % width else low >> offset
    return bits.field(0, width)


def _read_transposed(size: int, width: int, ctx: LiftContext) -> None:
    effects.require(
        (ctx.exec_mask == -1) | (ctx.exec_mask == 0), "a transposing read needs all 64 lanes active"
    )
    (place,) = places_of(ctx, size, 0, must_align=True)
    read, rows = effects.load(place, size, ctx.exec), 8 * size // width
    column = lane_id() & _COLUMNS - 1
    first_source = (lane_id() & -_COLUMNS) + (column >> rows.bit_length() - 1)
    offset = (column & rows - 1) * width
    items = [
        _item([permute(dword, first_source + row * _COLUMNS // rows) for dword in read], offset, width)
        for row in range(rows)
    ]
    ctx.write_dwords("vdst", packed(items, width))


for _bits, _width in ((64, 4), (96, 6), (64, 8), (64, 16)):
    register(f"ds_read_b{_bits}_tr_b{_width}", partial(_read_transposed, _bits // 8, _width))
