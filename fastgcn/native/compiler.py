"""Compiles Python functions to a self-contained object file with numba.

This is the one place that reaches into numba's compiler. Its usual path would keep every function in
memory for good, tie the code to the running interpreter, and spend most of its time in passes that
lane code has no use for.
"""

import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from enum import EnumType
from typing import Any, TypeVar, cast, get_type_hints

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import compiler, registry, typed_passes, types, untyped_passes
from numba.core import ir as numba_ir
from numba.core.codegen import CodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.extending import intrinsic, typeof_impl

from fastgcn.machine.host import HostTarget
from fastgcn.native.host import target_machine
from fastgcn.native.references import numba_type

F = TypeVar("F", bound=Callable[..., Any])
I64 = ir.IntType(64)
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


def _comparison(relation: str) -> Any:
    @intrinsic
    def compare(_context: Any, _left: Any, _right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.icmp_signed(relation, *args)

        return types.boolean(types.int64, types.int64), generate

    return compare


_COMPARISONS = {operator.eq: _comparison("=="), operator.ne: _comparison("!=")}


@register_pass(mutates_CFG=False, analysis_only=False)
class _PlainIntegers(FunctionPass):
    """All values here are integers. So enum members become constants, since numba's own enum types do not
    mix with integers; and tests skip its search through the overloads of `==` and `bool`, which is slow."""

    _name = "fastgcn_plain_integers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        known: dict[Any, Any] = {}  # the variables that hold an enum, or `bool`
        for block in state.func_ir.blocks.values():
            block.body = [
                new for statement in block.body for new in self._plain(statement, block.scope, known)
            ]
        return True

    def _plain(self, statement: Any, scope: Any, known: dict[Any, Any]) -> Iterator[Any]:
        value = statement.value if isinstance(statement, numba_ir.Assign) else None
        op = value.op if isinstance(value, numba_ir.Expr) else None
        if isinstance(value, numba_ir.Global) and (value.value is bool or isinstance(value.value, EnumType)):
            known[statement.target] = value.value
            return
        if op == "getattr" and value.value in known:
            statement.value = numba_ir.Const(int(known[value.value][value.attr]), value.loc)
        elif op == "call" and value.func in known:
            statement.value = value.args[0]
        elif op == "binop" and value.fn in _COMPARISONS:
            function = scope.make_temp(value.loc)
            yield numba_ir.Assign(
                numba_ir.Global("compare", _COMPARISONS[value.fn], value.loc), function, value.loc
            )
            statement.value = numba_ir.Expr.call(function, (value.lhs, value.rhs), (), value.loc)
        yield statement


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = PassManager("fastgcn")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            _PlainIntegers,
            typed_passes.NopythonTypeInference,
            typed_passes.NativeLowering,
        ):
            passes.add_pass(step)
        passes.finalize()
        return [passes]


def _lower(function: NativeFunction, library: _Collector, exported: bool) -> Any:
    """The function's LLVM module, with a C entry point in front of numba's own convention."""
    target = registry.cpu_target
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    pipeline = _Pipeline(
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
