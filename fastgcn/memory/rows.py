"""Tests on the addresses of all of an access's lanes at once, as a routine finds them in the worker."""

from typing import Any

from llvmlite import ir

from fastgcn.machine.layouts import Worker
from fastgcn.machine.memory import APERTURE_SHIFT
from fastgcn.machine.registers import LANES
from fastgcn.native.compiler import inlined
from fastgcn.native.llvm import I1, I32, I64, splat
from fastgcn.native.primitives import primitive
from fastgcn.native.references import address

_ROW = ir.VectorType(I32, LANES)
_WORD = 0xFFFFFFFF


def row_at(build: Any, row: Any) -> Any:
    return build.load(build.inttoptr(row, _ROW.as_pointer()), align=4)


def spread(build: Any, word: Any) -> Any:
    return splat(build, build.trunc(word, I32), LANES)


@primitive
def lanes_above(build: Any, row: Any, addend: Any, bound: Any) -> Any:
    """Those whose word in the row exceeds the bound, after adding. All three are unsigned dwords."""
    words = build.add(row_at(build, row), spread(build, addend))
    return build.bitcast(build.icmp_unsigned(">", words, spread(build, bound)), I64)


@primitive
def lanes_in_line(build: Any, row: Any, first: Any, step: Any) -> Any:
    """Those whose word is `first` plus their number of steps."""
    line = build.add(spread(build, first), build.mul(spread(build, step), _ROW(list(range(LANES)))))
    return build.bitcast(build.icmp_unsigned("==", row_at(build, row), line), I64)


@primitive
def copy_lanes(build: Any, destination: Any, source: Any, lanes: Any) -> None:
    """From one row to another, which no other thread uses."""
    chosen = build.bitcast(lanes, ir.VectorType(I1, LANES))
    words = build.select(chosen, row_at(build, source), row_at(build, destination))
    build.store(words, build.inttoptr(destination, _ROW.as_pointer()), align=4)


@inlined
def lanes_in(worker: Worker, base: int, aperture: int) -> int:
    """Of an access to device addresses."""
    carries, distance = lanes_above(address(worker.low), 0, _WORD - base), (base >> APERTURE_SHIFT) - aperture
    return ~(
        lanes_above(address(worker.high), distance, 0) & ~carries
        | lanes_above(address(worker.high), distance + 1, 0) & carries
    )
