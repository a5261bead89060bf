"""Compiles the generated Python of one region. See `engine/source.py` for what it looks like."""

from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from fastgcn.codegen import control, float_lanes, guards, matrix, memory  # noqa: F401  (they register)
from fastgcn.codegen.compaction import Packed
from fastgcn.codegen.frame import Frame, HeldRow, Row, as_value, frame
from fastgcn.codegen.lanes import EMITTERS
from fastgcn.codegen.scalar_loop import Solo
from fastgcn.machine.layouts import register_offset
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import SCALARS, VECTOR, register_name
from fastgcn.native.compiler import NativeFunction, compile_object
from fastgcn.native.llvm import I32, I64, verbatim
from fastgcn.native.processor import processor

_SCALAR_NUMBERS = {register_name(number): number for number in range(SCALARS)}
_blocks: list[tuple[int, Callable[[], Any]]] = []


class _ScalarRegisters:
    def __getattr__(self, name: str) -> Any:
        # Volatile, so that two loads never become one: that would stall after two separate stores.
        return verbatim(frame().builder, I32, "load volatile i32, {0}", _scalar_pointer(name))

    def __setattr__(self, name: str, value: Any) -> None:
        frame().builder.store(as_value(value), _scalar_pointer(name))


def _scalar_pointer(name: str) -> Any:
    return frame().pointer(frame().wave, register_offset(_SCALAR_NUMBERS[name]), I32)


class _VectorRegisters:
    def __getitem__(self, number: int) -> Row:
        return Row(frame().vector_registers, register_offset(VECTOR + number))


def _block(key: int) -> Callable[[Callable[[], Any]], int]:
    """Blocks are known to `run_if_at` by number, so that numba sees one intrinsic and not thousands."""

    def register(body: Callable[[], Any]) -> int:
        _blocks.append((key, body))
        return len(_blocks) - 1

    return register


def _run_if_at(block: int, key: int, worker: int, wave: int) -> int:
    """Gives the next key. It holds the test too, since numba is slow to analyse many branches."""
    raise NotImplementedError("only numba calls this")


@infer_global(_run_if_at)
class _RunIfAt(AbstractTemplate):
    """numba's `intrinsic` would do the same, and register itself anew for every block."""

    prefer_literal = True

    def generic(self, args: Any, _keywords: Any) -> Any:
        return types.int64(args[0], types.int64, types.int64, types.int64)


@lower_builtin(_run_if_at, types.IntegerLiteral, types.int64, types.int64, types.int64)
def _emit_block(_context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (start, body), before = _blocks[signature.args[0].literal_value], builder.block
    with builder.if_then(builder.icmp_unsigned("==", args[1], I64(start))):
        following, last = Frame(builder, args[2], args[3], processor().step).run(body), builder.block
    result = builder.phi(I64)
    result.add_incoming(args[1], before)
    result.add_incoming(following, last)
    return result


_NAMES = {
    **{op.name: emit for op, emit in EMITTERS.items()},
    **Space.__members__,
    "__name__": __name__,
    "b64": I64,
    "block": _block,
    "each_step": lambda: frame().each_step(),
    "held_row": HeldRow,
    "float_environment": control.float_environment,
    "new_row": lambda width: frame().new_row(width),
    "Packed": Packed,
    "run_if_at": _run_if_at,
    "s": _ScalarRegisters(),
    "Solo": Solo,
    "steps": lambda **traits: frame().steps(
        processor().step_for(**traits) if traits else processor().shortest_step
    ),
    "v": _VectorRegisters(),
}


def compile_region(source: str) -> bytes:
    """An object file with the function `region`. The caller holds the translation lock."""
    namespace = dict(_NAMES)
    try:
        exec(compile(source, "<region>", "exec"), namespace)
        return compile_object([NativeFunction(namespace["region"])], thorough=False)
    finally:
        _blocks.clear()
