"""Looks up the coefficients of `machine/cubics.py`."""

from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Frame, emits
from fastgcn.ir import ops
from fastgcn.machine.cubics import COLUMN_WORDS, COLUMNS
from fastgcn.native.llvm import I1, I8, I32, I64, as_value, call, constant, is_vector, like, suffix, verbatim

_COLUMN_BYTES = 4 * COLUMN_WORDS


def _columns(module: ir.Module) -> Any:
    if "columns" not in module.globals:
        data = bytearray(b"".join(word.to_bytes(4, "little") for column in COLUMNS for word in column))
        table = ir.GlobalVariable(module, ir.ArrayType(I8, len(data)), "columns")
        table.linkage, table.global_constant, table.align = "private", True, 64
        table.initializer = table.value_type(data)
    return module.globals["columns"]


def _permuted(build: Any, parts: list[Any], index: Any) -> Any:
    """Of a column that lies in these registers. That is several times as quick as gathering."""
    if index.type.count == 16:
        return call(build, "llvm.x86.avx512.vpermi2var.d.512", index.type, parts[0], index, parts[1])
    if len(parts) == 1:
        return call(build, "llvm.x86.avx2.permd", index.type, *parts, index)
    half = len(parts) // 2
    bit = build.and_(index, constant(index.type, half * index.type.count))
    is_low = build.icmp_unsigned("==", bit, constant(index.type, 0))
    return build.select(is_low, _permuted(build, parts[:half], index), _permuted(build, parts[half:], index))


def _entries(frame: Frame, start: Any, index: Any) -> Any:
    build = frame.build
    if is_vector(index) and index.type.count in frame.host.permuted_lanes:
        starts = range(0, _COLUMN_BYTES, 4 * index.type.count)
        return _permuted(build, [build.load(build.pointer(start, at, index.type)) for at in starts], index)
    index = build.and_(index, constant(index.type, COLUMN_WORDS - 1))
    places = verbatim(build, like(index, I32.as_pointer()), "getelementptr i32, {0}, {1}", start, index)
    if not is_vector(index):
        return build.load(places)
    name = f"llvm.masked.gather.{suffix(index.type)}.v{index.type.count}p0"
    return call(build, name, index.type, places, I32(4), constant(like(index, I1), 1), index)


@emits(ops.LOOK_UP)
def _look_up(frame: Frame, index: Any, column: Any) -> Any:
    build = frame.build
    offset = build.mul(build.zext(as_value(column), I64), I64(_COLUMN_BYTES))
    start = verbatim(build, I8.as_pointer(), "getelementptr i8, {0}, {1}", _columns(build.module), offset)
    index = as_value(index) if frame.loop.lane is None else frame.vectors.spread(index)
    return frame.vectors.piecewise(partial(_entries, frame, start), index)
