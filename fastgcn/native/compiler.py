"""Compiles Python functions to a self-contained object file with numba.

numba's usual path would keep every function in memory for good, and tie the code to the running interpreter.
"""

import inspect
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar, cast, get_type_hints

import llvmlite.binding as llvm
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import typeof_impl

from fastgcn.machine.host import HostTarget
from fastgcn.native.host import target_machine
from fastgcn.native.llvm import COLD_CONVENTION
from fastgcn.native.numba_passes import lowered
from fastgcn.native.references import numba_type

F = TypeVar("F", bound=Callable[..., Any])
# Calls such as memcpy would otherwise need stubs, which llvmlite's memory manager leaves no room for.
_CALLS_THROUGH_GOT = '\n!llvm.module.flags = !{!999999}\n!999999 = !{i32 7, !"RtLibUseGOT", i32 1}\n'


class NativeFunction:
    """A function with the C ABI, whose arguments and result are all 64 bits wide."""

    def __init__(self, function: Callable[..., Any], inline: bool = False, convention: str = "") -> None:
        hints = get_type_hints(function)
        self.function, self.name = function, function.__name__
        self.inline, self.convention = inline, convention
        self.arguments = tuple(numba_type(hints[name]) for name in inspect.signature(function).parameters)
        self.result = numba_type(hints["return"])


_DEFINED: dict[str, NativeFunction] = {}


def native(function: F, **traits: Any) -> F:
    """Make an annotated function callable from native code, and only from there."""
    assert function.__name__ not in _DEFINED
    _DEFINED[function.__name__] = NativeFunction(function, **traits)
    return cast(F, _DEFINED[function.__name__])


def inlined(function: F) -> F:
    """Like `native`, and compiled into each caller so that constant arguments specialise it."""
    return native(function, inline=True)


def cold(function: F) -> F:
    """Like `native`, for lane code alone to call from its loops, whose values then stay in registers."""
    return native(function, convention=COLD_CONVENTION)


@typeof_impl.register(NativeFunction)
def _type_of_native(function: NativeFunction, _context: Any) -> Any:
    result = types.int64 if function.result is types.none else function.result
    return types.ExternalFunction(function.name, result(*function.arguments))


def _lower(function: NativeFunction, host: HostTarget, exported: bool) -> tuple[str, list[str]]:
    """The function's LLVM module, and the names in it."""
    body = lowered(function.function, function.arguments, function.result, host)
    body.calling_convention, body.linkage = function.convention, "" if exported else "weak_odr"
    if function.inline:
        body.attributes.add("alwaysinline")
    return str(body.module).replace(f'@"{body.name}"', f'@"{function.name}"'), list(body.module.globals)


def _optimise(module: Any, machine: Any, thorough: bool) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.loop_unrolling = options.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, options)
    if thorough:
        passes = builder.getModulePassManager()
    else:
        # Lane code arrives simplified. Passes that fold floats would also ignore denormal flushing.
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_sccp_pass()
        passes.add_jump_threading_pass()
        passes.add_global_dead_code_eliminate_pass()
    passes.run(module, builder)


@global_compiler_lock
def compile_object(exports: Sequence[Any], host: HostTarget, thorough: bool, as_text: bool = False) -> bytes:
    """An object file with these native functions and all that they call, or its assembly."""
    pending, seen = list(exports), {function.name for function in exports}
    texts = []
    for function in pending:
        text, names = _lower(function, host, exported=function in exports)
        texts.append(text)
        called = [name for name in names if name in _DEFINED and name not in seen]
        seen.update(called)
        pending += [_DEFINED[name] for name in called]

    # After an error or Ctrl-C, the garbage collector might free the context before its modules, and crash.
    with llvm.create_context() as context, ExitStack() as modules:
        texts[0] += _CALLS_THROUGH_GOT
        linked, *others = (modules.enter_context(llvm.parse_assembly(text, context)) for text in texts)
        for other in others:
            linked.link_in(other)
        machine = target_machine(host)
        _finish(linked, exports, machine, thorough)
        return machine.emit_assembly(linked).encode() if as_text else machine.emit_object(linked)


def _finish(linked: Any, exports: Sequence[Any], machine: Any, thorough: bool) -> None:
    for symbol in (*linked.functions, *linked.global_variables):
        if not symbol.is_declaration and all(symbol.name != function.name for function in exports):
            symbol.linkage = "internal"
    linked.verify()
    _optimise(linked, machine, thorough)
    # A reference to numba's or Python's run time would crash a process that loads this from the cache.
    foreign = [
        symbol.name
        for symbol in (*linked.functions, *linked.global_variables)
        if symbol.is_declaration and not symbol.name.startswith("llvm.")
    ]
    assert not foreign, f"native code refers to {foreign}"
