"""numba's compiler for functions of plain integers, without the steps that take most of its time."""

import operator
from collections.abc import Iterator
from enum import EnumType
from typing import Any

from numba.core import compiler, interpreter, ir, lowering, typed_passes, types
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass

from fastgcn.native.intrinsics import Intrinsic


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


@register_pass(mutates_CFG=True, analysis_only=False)
class _Translation(FunctionPass):
    _name = "fastgcn_translation"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.func_ir, known = _Reader(state.func_id).interpret(state.bc), dict[Any, Any]()
        for block in state.func_ir.blocks.values():
            block.body = [new for statement in block.body for new in _plain(statement, block.scope, known)]
        return True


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


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "fastgcn_lowering"
    lowering_class = _Lower


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = PassManager("fastgcn")
        for step in (_Translation, typed_passes.NopythonTypeInference, _Lowering):
            passes.add_pass(step)
        passes.finalize()
        return [passes]
