"""Keeps LLVM from looking far back along chains of integer operations, such as a hash's.

For each operation it would search those before for known bits, which doubles its time and finds nothing.
"""

from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Emitter, Frame
from fastgcn.ir import ops
from fastgcn.native.llvm import I32, like

_SUMS = {ops.ADD, ops.SUB}
LINKS = _SUMS | {ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.LSHR, ops.ASHR}
_DEEP = 3  # operations


def _opaque(frame: Frame, words: Any) -> Any:
    """The fence is only for floats, and becomes no instruction."""
    build = frame.build
    floats = build.bitcast(words, like(words, ir.FloatType()))
    return build.bitcast(build.intrinsic("arithmetic.fence", floats), words.type)


def link(frame: Frame, op: ops.Op, emit: Emitter, vectors: list[Any]) -> Any:
    """Emit `op`. Deep sums are hidden from it, unless it is a sum, whose terms LLVM should put in order."""
    loop, depth = frame.loop, 0
    for position, vector in enumerate(vectors):
        its_depth, is_sum = loop.known.get(("depth", vector), (0, False))
        if is_sum and its_depth >= _DEEP and op not in _SUMS:
            vectors[position] = loop.shared(("opaque", vector), partial(_opaque, frame, vector))
        else:
            depth = max(depth, its_depth)
    result = emit(frame, *vectors)
    if result.type.element == I32:
        loop.known["depth", result] = depth + 1, op in _SUMS
    return result
