"""Functions that emit their own LLVM IR where native code calls them.

numba's `@intrinsic` makes a type for each, keeps it for good, and is slow to resolve a call.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.imputils import lower_builtin, lower_constant
from numba.core.types.misc import VarArg
from numba.core.typing.templates import Signature
from numba.extending import models, register_model, typeof_impl

from fastgcn.native.llvm import I64


class AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, I64)


class Intrinsic(ir.Constant):
    """`emit` takes numba's context, LLVM's builder and the arguments. Integers arrive as int64.

    It is a constant so as to reach the code that lowers a call of it.
    """

    def __init__(self, result: Any, emit: Callable[..., Any]) -> None:
        super().__init__(I64, 0)
        self.result, self.emit = result, emit

    def __call__(self, *args: Any) -> Any:
        raise TypeError("only native code can call this")


class _IntrinsicType(types.Callable):
    def __init__(self, result: Any) -> None:
        self._result = result
        super().__init__(f"Intrinsic({result})")

    def get_call_type(self, _context: Any, args: Any, _keywords: Any) -> Signature:
        widened = (types.int64 if isinstance(arg, types.Integer | types.Boolean) else arg for arg in args)
        return Signature(self._result, tuple(widened), self)

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, _signature: Any) -> Any:
        return Intrinsic


register_model(_IntrinsicType)(AddressModel)
typeof_impl.register(Intrinsic)(lambda intrinsic, _context: _IntrinsicType(intrinsic.result))
lower_constant(_IntrinsicType)(lambda _context, _builder, _type, intrinsic: intrinsic)


@lower_builtin(Intrinsic, _IntrinsicType, VarArg(types.Any))
def _lower_call(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    result = args[0].emit(context, builder, *args[1:])
    return context.get_dummy_value() if result is None else result
