"""What the names in a block's generated Python mean. The block runs once, and each operation emits itself."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.codegen import control
from fastgcn.codegen.compaction import Compacted
from fastgcn.codegen.frame import Frame
from fastgcn.codegen.operations import EMITTERS
from fastgcn.codegen.scalar_loop import ScalarLoop
from fastgcn.codegen.sparse import Sparse
from fastgcn.codegen.vectors import HeldRow, Row
from fastgcn.ir import ops
from fastgcn.ir.immediates import Scalar
from fastgcn.machine.memory import Atomic, Space
from fastgcn.machine.registers import SHADOW_SCALARS, VECTOR
from fastgcn.native.llvm import I1, I64, as_value, element_of

SCALARS_BY_NAME = {
    str(Scalar(register, width)): Scalar(register, width)
    for register in range(SHADOW_SCALARS.stop)
    for width in (32, 64)
}


def _operator(op: ops.Op) -> Any:
    def apply(self: "Traced", other: Any) -> "Traced":
        kind = element_of(self.value.type)
        if type(other) is int and op is not ops.SHL and op is not ops.LSHR:
            other = kind(other)
        return Traced(self.frame, EMITTERS[op](self.frame, self.value, untraced(other)))

    return apply


class Traced:
    """An LLVM value, or a row of them."""

    __slots__ = ("frame", "value")

    def __init__(self, frame: Frame, value: Any) -> None:
        self.frame, self.value = frame, value

    __add__, __sub__, __mul__ = map(_operator, (ops.ADD, ops.SUB, ops.MUL))
    __and__, __or__, __xor__ = map(_operator, (ops.AND, ops.OR, ops.XOR))
    __lshift__, __rshift__ = map(_operator, (ops.SHL, ops.LSHR))
    __eq__, __ne__, __lt__, __le__ = map(_operator, (ops.EQ, ops.NE, ops.ULT, ops.ULE))

    def __invert__(self) -> "Traced":
        return self ^ (True if self.value.type == I1 else -1)

    def __getitem__(self, lane: Any) -> "Traced":
        return Traced(self.frame, self.value[lane])

    def __setitem__(self, lane: Any, value: Any) -> None:
        self.value[lane] = untraced(value)


def untraced(value: Any) -> Any:
    return value.value if type(value) is Traced else value


class Registers:
    """A block's `wave`, whose attributes are the scalar registers."""

    _frame: Frame

    def __init__(self, frame: Frame) -> None:
        vars(self)["_frame"] = frame

    def __getattr__(self, name: str) -> Traced:
        return Traced(self._frame, self._frame.state.read_scalar(*SCALARS_BY_NAME[name]))

    def __setattr__(self, name: str, value: Any) -> None:
        self._frame.state.write_scalar(SCALARS_BY_NAME[name].register, as_value(untraced(value)))


class Tracer:
    """The operations of one region's source. It is also that source's `v`, the vector registers."""

    frame: Frame  # of the block that is being traced

    def namespace(self) -> dict[str, Any]:
        emitters: dict[str, Callable[..., Any]] = {
            **{op.name: emit for op, emit in EMITTERS.items()},
            "float_environment": control.float_environment,
            "new_row": Frame.new_row,
            "held_row": lambda frame, width: HeldRow(frame.vectors, width),
            "side_exit": _side_exit,
            "chunks": _chunks,
            "unrolled_chunks": lambda frame: frame.loop.unrolled_chunks(),
            "Compacted": lambda *args, **keywords: _Methods(self, Compacted(*args, **keywords)),
            "Sparse": lambda *args, **keywords: _Methods(self, Sparse(*args, **keywords)),
            "scalar_loop": lambda *args, **keywords: _Methods(self, ScalarLoop(*args, **keywords)),
        }
        names = {name: partial(self._emit, emit) for name, emit in emitters.items()}
        constants = {**Space.__members__, **Atomic.__members__, "ALL": I64((1 << 64) - 1)}
        return names | constants | {"u64": I64, "v": self}

    def __getitem__(self, number: int) -> Traced:
        return Traced(self.frame, self.frame.register_row(VECTOR + number))

    def _emit(self, emit: Callable[..., Any], *operands: Any, **keywords: Any) -> Any:
        return self.call(emit, self.frame, *operands, **keywords)

    def call(self, function: Callable[..., Any], *operands: Any, **keywords: Any) -> Any:
        result = function(*map(untraced, operands), **keywords)
        if type(result) is list:
            parts = [Traced(self.frame, part) for part in result]
            return parts[0] if len(parts) == 1 else parts
        return Traced(self.frame, result) if isinstance(result, ir.Value | Row) else result


class _Methods:
    """An emitter that is an object, whose methods take and give traced values."""

    def __init__(self, tracer: Tracer, emitter: Any) -> None:
        self._tracer, self._emitter = tracer, emitter

    def __getattr__(self, name: str) -> Any:
        return partial(self._tracer.call, getattr(self._emitter, name))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._emitter)


def _side_exit(frame: Frame, key: int, **registers: Any) -> Any:
    values = {SCALARS_BY_NAME[name].register: untraced(value) for name, value in registers.items()}
    return frame.exits.speculate(key, values)


def _chunks(frame: Frame, within: Any = None, **traits: Any) -> Iterator[Any]:
    chunk = frame.host.chunk_for(**traits) if traits else frame.host.shortest_chunk
    return frame.loop.chunks(chunk, within=within)
