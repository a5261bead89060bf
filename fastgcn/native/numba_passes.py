"""numba's compiler for functions of plain integers, without the steps that take most of its time.

Its contexts are made here, since numba's own would first load all that it knows of NumPy and Python.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from enum import EnumType
from functools import cache
from importlib import import_module
from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import (
    base,
    bytecode,
    callconv,
    cgutils,
    funcdesc,
    interpreter,
    ir,
    lowering,
    typeinfer,
    types,
)
from numba.core.errors import NumbaWarning, WarningsFixer  # type: ignore[attr-defined]
from numba.core.targetconfig import ConfigStack
from numba.core.typing import context as typing_context
from numba.core.typing import templates

from fastgcn.machine.host import HostTarget
from fastgcn.native.host import target_machine
from fastgcn.native.intrinsics import Intrinsic
from fastgcn.native.llvm import I64


def _comparison(relation: str) -> Intrinsic:
    return Intrinsic(types.boolean, lambda _context, builder, *args: builder.icmp_signed(relation, *args))


_COMPARISONS = {operator.eq: _comparison("=="), operator.ne: _comparison("!=")}


class _Reader(interpreter.Interpreter):
    def post_process(self, _peepholes: Any, function: Any) -> Any:
        """Those are for lists, dictionaries and `with`."""
        return function


def _plain(statement: Any, scope: Any, known: dict[Any, Any]) -> Iterator[Any]:
    """Enum members become constants, since numba's own enum types do not mix with integers.

    Tests skip its search through the overloads of `==` and `bool`. An intrinsic is named just ahead of its
    call, so that it never passes through memory. `known` has the variables that stood for any of these.
    """
    value: Any = statement.value if isinstance(statement, ir.Assign) else None
    op = value.op if isinstance(value, ir.Expr) else None
    if isinstance(value, ir.Var) and value in known:
        first = known.setdefault(statement.target, known[value])
        assert first is known[value], f"{value.loc}: native code cannot choose a function or an enum"
        return
    if isinstance(value, ir.Global | ir.FreeVar) and (
        value.value is bool or isinstance(value.value, EnumType | Intrinsic)
    ):
        known[statement.target] = value.value
        return
    if op == "getattr" and value.value in known:
        statement.value = ir.Const(int(known[value.value][value.attr]), value.loc)
    elif op == "call" and known.get(value.func) is bool:
        statement.value = value.args[0]
    elif (op == "call" and value.func in known) or (op == "binop" and value.fn in _COMPARISONS):
        intrinsic = known[value.func] if op == "call" else _COMPARISONS[value.fn]
        args, name = value.args if op == "call" else (value.lhs, value.rhs), scope.make_temp(value.loc)
        yield ir.Assign(ir.Global("intrinsic", intrinsic, value.loc), name, value.loc)
        statement.value = ir.Expr.call(name, args, (), value.loc)
    yield statement


class _Declarations(templates.RegistryLoader):
    """Leaves out overloads that are written in Python, which would bring in numba's own contexts."""

    def new_registrations(self, name: str) -> Iterator[Any]:
        for item in super().new_registrations(name):
            template = getattr(item[1], "templates", [None])[0] if name == "globals" else item
            if not hasattr(template, "_overload_func"):
                yield item


class _Typing(typing_context.BaseContext):
    def __init__(self) -> None:
        super().__init__()
        self._registries[templates.builtin_registry] = _Declarations(templates.builtin_registry)
        self._signatures: dict[Any, Any] = {}

    def refresh(self) -> None:
        self.install_registry(templates.builtin_registry)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        """numba would search an operator's overloads at each use, and in each round of inferring."""
        key = function, tuple(args)
        if key not in self._signatures:
            self._signatures[key] = super().resolve_function_type(function, args, keywords)
        return self._signatures[key]


class _CConvention(callconv.BaseCallConv):
    """numba's own passes results through memory and returns a status, but nothing here can raise."""

    def get_function_type(self, _result: Any, arguments: Any) -> Any:
        return llvm_ir.FunctionType(I64, [I64] * len(arguments))

    def decorate_function(self, function: Any, *_details: Any, **_options: Any) -> None:
        function.attributes.add("nounwind")

    def get_arguments(self, function: Any) -> Any:
        return function.args

    def init_call_helper(self, _builder: Any) -> None:
        pass

    def return_value(self, builder: Any, value: Any) -> None:
        builder.ret(value if value.type == I64 else I64(0))

    def return_user_exc(self, builder: Any, *_exception: Any, **_place: Any) -> None:
        """`range` would raise for a step of zero."""
        builder.unreachable()


class _Context(base.BaseContext):
    call_conv = property(_CConvention)

    def init(self) -> None:
        self.error_model = callconv.create_error_model("numpy", self)

    def load_additional_registries(self) -> None:
        for name in ("iterators", "numbers", "rangeobj", "tupleobj"):
            import_module(f"numba.cpython.{name}")

    def is_true(self, builder: Any, _type: Any, value: Any) -> Any:
        return builder.icmp_unsigned("!=", value, value.type(0))

    def codegen(self) -> None:
        pass


class _Library:
    """Takes the place of numba's, and only has the LLVM IR made."""

    def __init__(self, host: HostTarget) -> None:
        self.host = host  # intrinsics find it here

    def create_ir_module(self, _name: str) -> Any:
        module = llvm_ir.Module()
        module.triple, module.data_layout = self.host.triple, _data_layout(self.host)
        return module

    def add_ir_module(self, _module: Any) -> None:
        pass


class _Flags:
    debuginfo = dbg_directives_only = dbg_optnone = False


class _Lower(lowering.Lower):
    def _find_singly_assigned_variable(self) -> None:
        """A slot of Python's stack is assigned once, and is copied to a `$phi` to reach another block."""
        names = self.fndesc.typemap
        self._singly_assigned_vars = {
            name for name in names if name[0] == "$" and not name.startswith("$phi")
        }
        self._blk_local_varmap: dict[str, Any] = {}

    def pre_block(self, block: Any) -> None:
        """There is no `del` and no `try` to look for."""
        self._cur_ir_block = block

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        """There are no references to count and no debugger to inform."""
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def alloca(self, _name: str, kind: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind))


@cache
def _data_layout(host: HostTarget) -> str:
    return str(target_machine(host).target_data)


@cache
def _context() -> _Context:
    return _Context(_Typing(), "cpu")


def _read(function: Callable[..., Any]) -> Any:
    identity, known = bytecode.FunctionIdentity.from_function(function), dict[Any, Any]()
    body = _Reader(identity).interpret(bytecode.ByteCode(identity))
    for block in body.blocks.values():
        block.body = [new for statement in block.body for new in _plain(statement, block.scope, known)]
    return body


def _inferred(context: _Context, body: Any, arguments: Sequence[Any], result: Any) -> Any:
    """The types of its variables, of its result and of its calls."""
    inferer = typeinfer.TypeInferer(context.typing_context, body, WarningsFixer(NumbaWarning))
    with context.typing_context.callstack.register(context.target, inferer, body.func_id, arguments):
        for index, (name, kind) in enumerate(zip(body.arg_names, arguments, strict=True)):
            inferer.seed_argument(name, index, kind)
        inferer.seed_return(result)
        inferer.build_constraint()
        inferer.propagate()
        return inferer.unify()


def lowered(function: Callable[..., Any], arguments: Sequence[Any], result: Any, host: HostTarget) -> Any:
    """As an LLVM function, in a module of its own. The caller holds numba's lock."""
    context, library, body = _context(), _Library(host), _read(function)
    context.refresh()
    with ConfigStack().enter(_Flags()), context.push_code_library(library):
        typed = _inferred(context, body, arguments, result)
        description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            body, *typed, context.mangler, inline=False, noalias=False, abi_tags=()
        )
        lower = _Lower(context, library, description, body)
        lower.lower()
    return lower.function
