"""Has numba compile the generated Python of one region. See `source.py` for what it looks like."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.types.containers import UniTuple
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import register_model

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.state import State
from fastgcn.jit.tracing import SCALARS_BY_NAME, Registers, Traced, Tracer, untraced
from fastgcn.machine.host import HostTarget
from fastgcn.native.compiler import NativeFunction, compile_object
from fastgcn.native.intrinsics import AddressModel, Intrinsic
from fastgcn.native.llvm import I64, LaneBuilder, as_value


class _WaveType(types.Type):
    """Its attributes are the scalar registers and their pairs, each as an int64, and `is_due`."""


_WAVE = _WaveType("Wave")
register_model(_WaveType)(AddressModel)


@infer_getattr
class _Registers(AttributeTemplate):
    key = _WaveType

    def generic_resolve(self, _wave: _WaveType, name: str) -> Any:
        return types.boolean if name == "is_due" else types.int64


@lower_getattr_generic(_WaveType)
def _read(_context: Any, builder: Any, _type: Any, wave: Any, name: str) -> Any:
    build = LaneBuilder(builder.block)
    state = State(build, I64(0), wave)
    value = state.is_due() if name == "is_due" else build.zext(state.read_scalar(*SCALARS_BY_NAME[name]), I64)
    builder.position_at_end(build.block)
    return value


@lower_setattr_generic(_WaveType)
def _write(_context: Any, builder: Any, _signature: Any, args: Any, name: str) -> None:
    build, (register, width) = LaneBuilder(builder.block), SCALARS_BY_NAME[name]
    State(build, I64(0), args[0]).write_scalar(register, build.trunc(args[1], ir.IntType(width)))
    builder.position_at_end(build.block)


def _fused(tracer: Tracer, body: Any, results: int) -> Intrinsic:
    """A call of a block's function runs it once, on LLVM's values, so that it emits itself."""
    names = body.__code__.co_varnames[2 : body.__code__.co_argcount]

    def trace(context: Any, builder: Any, worker: Any, wave: Any, *values: Any) -> Any:
        host = context.active_code_library.host
        frame = tracer.frame = Frame(builder.block, host, worker, wave)
        parameters = (
            Traced(frame, frame.build.trunc(value, ir.IntType(SCALARS_BY_NAME[name].width)))
            for name, value in zip(names, values, strict=True)
        )
        returned = body(worker, Registers(frame), *parameters)
        words = [
            frame.build.zext(as_value(untraced(each)), I64)
            for each in (returned if results > 1 else [returned][:results])
        ]
        builder.position_at_end(frame.build.block)
        return cgutils.pack_array(builder, words) if results > 1 else next(iter(words), None)

    kind = {0: types.none, 1: types.int64}.get(results) or UniTuple(types.int64, results)
    return Intrinsic(kind, trace)


def compile_region(source: str, host: HostTarget, as_text: bool = False) -> bytes:
    """An object file with the function `region`, or its assembly. The caller holds the translation lock."""
    tracer = Tracer()
    namespace: dict[str, Any] = tracer.namespace() | {
        "__name__": __name__,
        "int64": np.int64,  # numba would give each Python int a type of its own
        "Wave": _WAVE,
        "fused": lambda results: partial(_fused, tracer, results=results),
    }
    exec(compile(source, "<region>", "exec"), namespace)
    return compile_object([NativeFunction(namespace["region"])], host, thorough=False, as_text=as_text)
