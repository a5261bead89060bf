"""Compiles Python functions to a self-contained object file with numba.

numba's usual path would keep every function in memory for good, and tie the code to the running interpreter.
"""

import inspect
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar, cast, get_type_hints

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import compiler, registry, types
from numba.core.codegen import CodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import typeof_impl

from fastgcn.machine.host import HostTarget
from fastgcn.native.host import target_machine
from fastgcn.native.llvm import I64
from fastgcn.native.numba_passes import Pipeline
from fastgcn.native.references import numba_type

F = TypeVar("F", bound=Callable[..., Any])
# Calls such as memcpy would otherwise need stubs, which llvmlite's memory manager leaves no room for.
_CALLS_THROUGH_GOT = '\n!llvm.module.flags = !{!999999}\n!999999 = !{i32 7, !"RtLibUseGOT", i32 1}\n'


class NativeFunction:
    """A function with the C ABI, whose arguments and result are all 64 bits wide."""

    def __init__(self, function: Callable[..., Any], inline: bool = False) -> None:
        hints = get_type_hints(function)
        self.function = function
        self.name = function.__name__
        self.inline = inline
        self.arguments = tuple(numba_type(hints[name]) for name in inspect.signature(function).parameters)
        self.result = numba_type(hints["return"])


_DEFINED: dict[str, NativeFunction] = {}


def native(function: F) -> F:
    """Make an annotated function callable from native code, and only from there."""
    assert function.__name__ not in _DEFINED
    _DEFINED[function.__name__] = NativeFunction(function)
    return cast(F, _DEFINED[function.__name__])


def inlined(function: F) -> F:
    """Like `native`, and compiled into each caller so that constant arguments specialise it."""
    result = native(function)
    _DEFINED[function.__name__].inline = True
    return result


@typeof_impl.register(NativeFunction)
def _type_of_native(function: NativeFunction, _context: Any) -> Any:
    result = types.int64 if function.result is types.none else function.result
    return types.ExternalFunction(function.name, result(*function.arguments))


class _Collector(CodeLibrary):
    """Takes the place of numba's library, and only gathers the LLVM IR."""

    def __init__(self, codegen: Any, host: HostTarget) -> None:
        super().__init__(codegen, "fastgcn")
        self.host = host  # intrinsics find it here
        self.modules: list[Any] = []
        self.helpers: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(module)

    def add_linking_library(self, library: Any) -> None:
        if library not in self.helpers:
            self.helpers.append(library)

    finalize = get_function = get_llvm_str = get_asm_str = None


def _lower(function: NativeFunction, library: _Collector, exported: bool) -> Any:
    """The function's LLVM module, with a C entry point in front of numba's own convention."""
    target = registry.cpu_target
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    pipeline = Pipeline(
        target.typing_context, target.target_context, library, function.arguments, function.result, flags, {}
    )
    description = pipeline.compile_extra(function.function).fndesc
    module = library.modules[-1]
    body = module.get_global(description.mangled_name)
    body.linkage = "internal"
    body.attributes.add("alwaysinline")

    entry = ir.Function(module, ir.FunctionType(I64, [I64] * len(function.arguments)), function.name)
    entry.attributes.add("nounwind")
    if function.inline:
        entry.attributes.add("alwaysinline")
    if not exported:
        entry.linkage = "weak_odr"
    builder = ir.IRBuilder(entry.append_basic_block())
    _, result = target.target_context.call_conv.call_function(
        builder, body, function.result, function.arguments, entry.args
    )
    builder.ret(I64(0) if function.result is types.none else result)
    return module


def _optimise(module: Any, machine: Any, thorough: bool) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.loop_unrolling = options.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, options)
    if thorough:
        passes = builder.getModulePassManager()
    else:
        # Lane code arrives simplified. Passes that fold floats would also ignore denormal flushing.
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_jump_threading_pass()
        passes.add_global_dead_code_eliminate_pass()
    passes.run(module, builder)


@global_compiler_lock
def compile_object(exports: Sequence[Any], host: HostTarget, thorough: bool, as_text: bool = False) -> bytes:
    """An object file with these native functions and all that they call, or its assembly."""
    library = _Collector(registry.cpu_target.target_context.codegen(), host)
    pending, seen = list(exports), {function.name for function in exports}
    texts = []
    for function in pending:
        module = _lower(function, library, exported=function in exports)
        texts.append(str(module))
        called = [name for name in module.globals if name in _DEFINED and name not in seen]
        seen.update(called)
        pending += [_DEFINED[name] for name in called]
    texts += [str(helper._get_module_for_linking()) for helper in library.helpers]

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
