"""Constants that instructions look up, as dwords to be read from the top bit down."""

from collections.abc import Sequence

from fastgcn.ir.values import U32, select


def _dwords(text: str) -> tuple[int, ...]:
    return tuple(int(word, 16) for word in text.split())


# The first 1,201 bits after the point.
TWO_OVER_PI = _dwords("""
    a2f9836e 4e441529 fc2757d1 f534ddc0 db629599 3c439041 fe5163ab debbc561
    b7246e3a 424dd2e0 06492eea 09d1921c fe1deb1c b129a73e e88235f5 2ebb4484
    e99c7026 b45f7e41 3991d639 835339f4 9c845f8b bdf9283b 1ff897ff de05980f
    ef2f118b 5a0a6d1f 6d367ecf 27cb09b7 4f463f66 9e5fea2d 7527bac7 ebe5f17b
    3d0739f7 8a5292ea 6bfb5fb1 1f8d5d08 56033046 fc7b0000
""")

# Four bits an entry: the shader engines that a rectangle of tiles covers.
SCREEN_PARTITIONS = _dwords("""
    137f5fff 7fffffff f26efaff fbffffff df4cff5f ffdfffff 9bf8fffa fffeffff
    ffff4cdf 6fffefff fffff89b f99ffdff ffff7f13 ff9fffbf ffff6ef2 6ff6fff7
    bfffffff 23bfafff f7ffffff f19df5ff ffefffff ef8cffaf fffdffff 67f4fff5
    9fffdfff ffff8cef f66ffeff fffff467 ff6fff7f ffffbf23 9ff9fffb ffff9df1
""")


def dwords_at(table: Sequence[int], index: U32, count: int) -> list[U32]:
    """`count` dwords from each lane's `index` on, with zeros past the end."""
    index = index.min(len(table))
    levels = len(table).bit_length()
    window = [U32(dword) for dword in [*table, *[0] * ((1 << levels) + count - len(table))]]
    for level in reversed(range(levels)):
        distance, moves = 1 << level, index.bit(level)
        window = [select(moves, window[at + distance], window[at]) for at in range(distance + count - 1)]
    return window
