"""Has numba compile the generated Python of one region. See `source.py` for what it looks like."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_constant, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, Signature, infer_getattr
from numba.extending import register_model, typeof_impl

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.state import State
from fastgcn.jit.tracing import SCALARS_BY_NAME, Registers, Traced, Tracer, untraced
from fastgcn.machine.host import HostTarget
from fastgcn.native.compiler import NativeFunction, compile_object
from fastgcn.native.llvm import I64, LaneBuilder, as_value
from fastgcn.native.references import AddressModel


class _WaveType(types.Type):
    """Its attributes are the scalar registers and their pairs, each as an int64, and `is_due`."""


class _Fused(ir.Constant):
    """A block's function. As a constant, it reaches the code that lowers a call of it."""

    def __init__(self, tracer: Tracer, results: int, body: Callable[..., Any]) -> None:
        super().__init__(I64, 0)
        self.tracer, self.results, self.body = tracer, results, body


class _FusedType(types.Callable):
    """Blocks share their types, since numba keeps every type that it has seen."""

    def __init__(self, results: int) -> None:
        self._result = {0: types.none, 1: types.int64}.get(results) or types.UniTuple(types.int64, results)
        super().__init__(f"Fused({results})")

    def get_call_type(self, _context: Any, args: Any, _keywords: Any) -> Signature:
        return Signature(self._result, (types.int64, _WAVE, *[types.int64] * len(args[2:])), self)

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, _signature: Any) -> Any:
        return _Fused


_WAVE = _WaveType("Wave")
register_model(_WaveType)(AddressModel)
register_model(_FusedType)(AddressModel)
typeof_impl.register(_Fused)(lambda block, _context: _FusedType(block.results))
lower_constant(_FusedType)(lambda _context, _builder, _type, block: block)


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


@lower_builtin(_Fused, _FusedType, types.VarArg(types.Any))
def _trace(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    block, worker, wave, *values = args
    host = context.active_code_library.host
    frame = block.tracer.frame = Frame(builder.block, host, worker, wave, context.call_conv.return_value)
    widths = [SCALARS_BY_NAME[name].width for name in list(signature(block.body).parameters)[2:]]
    parameters = [
        Traced(frame, frame.build.trunc(*each)) for each in zip(values, map(ir.IntType, widths), strict=True)
    ]
    returned = block.body(worker, Registers(frame), *parameters)
    results = [
        frame.build.zext(as_value(untraced(result)), I64)
        for result in (returned if block.results > 1 else [returned][: block.results])
    ]
    builder.position_at_end(frame.build.block)
    if block.results > 1:
        return cgutils.pack_array(builder, results)
    return results[0] if results else context.get_dummy_value()


def compile_region(source: str, host: HostTarget, as_text: bool = False) -> bytes:
    """An object file with the function `region`, or its assembly. The caller holds the translation lock."""
    tracer = Tracer()
    namespace = tracer.namespace() | {
        "__name__": __name__,
        "int64": np.int64,  # numba would give each Python int a type of its own
        "Wave": _WAVE,
        "fused": lambda results: lambda body: _Fused(tracer, results, body),
    }
    exec(compile(source, "<region>", "exec"), namespace)
    return compile_object([NativeFunction(namespace["region"])], host, thorough=False, as_text=as_text)
