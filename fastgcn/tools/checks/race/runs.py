"""Cuts an access into runs of lanes that touch one stretch of memory."""

from typing import Any

from llvmlite import ir

from fastgcn.machine.registers import LANES, ROW_BYTES
from fastgcn.memory.rows import row_at, spread
from fastgcn.native.compiler import inlined
from fastgcn.native.llvm import I1, I32, I64, call, constant, shuffle
from fastgcn.native.primitives import copier, lowest_bit, primitive


@primitive
def lanes_stepping(build: Any, row: Any, step: Any) -> Any:
    """Those whose word is `step` more than the lane before has. Lane 0 counts for nothing."""
    words = row_at(build, row)
    before = shuffle(build, words, words, [0, *range(LANES - 1)])
    return build.bitcast(build.icmp_unsigned("==", words, build.add(before, spread(build, step))), I64)


def _extreme(name: str, neutral: int) -> Any:
    def reduce(build: Any, row: Any, addend: Any, lanes: Any) -> Any:
        words = build.add(row_at(build, row), spread(build, addend))
        words = build.select(
            build.bitcast(lanes, ir.VectorType(I1, LANES)), words, constant(words.type, neutral)
        )
        return call(build, f"llvm.vector.reduce.{name}.v{LANES}i32", I32, words)

    return primitive(reduce)


copy_row = copier(ROW_BYTES)
least_word, greatest_word = _extreme("umin", -1), _extreme("umax", 0)


@primitive
def count_bits(build: Any, mask: Any) -> Any:
    return call(build, "llvm.ctpop.i64", I64, mask)


@inlined
def last_of_run(first: int, followers: int) -> int:
    """`followers` are the lanes that go on from the lane before them."""
    return first + lowest_bit(~(followers >> first >> 1 & (1 << LANES - 1 - first) - 1))


@inlined
def place_in_rows(lane: int, byte: int) -> int:
    """Of that byte of a lane's data."""
    return (byte >> 2) * ROW_BYTES + 4 * lane + (byte & 3)
