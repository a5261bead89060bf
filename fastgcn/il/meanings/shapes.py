"""Turns a function of symbolic values into an opcode's meaning.

Each decorator takes the opcodes' names and the type of each source. The function also gets, as keywords,
those of `options` that a statement has. The type that it returns decides how the result is written.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from fastgcn.il.context import LiftContext
from fastgcn.il.meanings.registry import meaning
from fastgcn.il.modifiers import OF_RESULTS

Body = TypeVar("Body", bound=Callable[..., Any])
Shape = Callable[[LiftContext, Callable[..., Any], list[tuple[Any, Any]]], Any]
RESULT_OPTIONS = " ".join(OF_RESULTS)


def _shaped(shape: Shape, names: str, *kinds: Any, options: str = "") -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        @meaning(names, 1 + len(kinds), f"{options} {RESULT_OPTIONS}")
        def record(ctx: LiftContext) -> None:
            chosen = {name: value or True for name, value in ctx.options.items() if name not in OF_RESULTS}
            sources = list(zip(ctx.operands[1:], kinds, strict=True))
            ctx.write_result(shape(ctx, partial(body, **chosen), sources))

        return body

    return register


def _each(ctx: LiftContext, body: Callable[..., Any], sources: list[tuple[Any, Any]]) -> Any:
    wanted = ctx.computed()
    vectors = [ctx.read(operand, kind, wanted) for operand, kind in sources]
    return {at: body(*(vector[at] for vector in vectors)) for at in wanted}


def _from(component: int, ctx: LiftContext, body: Callable[..., Any], sources: list[tuple[Any, Any]]) -> Any:
    return body(*(ctx.scalar(operand, kind, component) for operand, kind in sources))


def _whole(ctx: LiftContext, body: Callable[..., Any], sources: list[tuple[Any, Any]]) -> Any:
    return body(*([value for _, value in sorted(ctx.read(*source).items())] for source in sources))


each = partial(_shaped, _each)
"""Component by component."""
from_x = partial(_shaped, partial(_from, 0))
"""Once, on each source's x, or its x and y if it has 64 bits."""
from_w = partial(_shaped, partial(_from, 3))
"""Once, on each source's w."""
whole = partial(_shaped, _whole)
"""Once, on lists of four components. The result is one value, or a dict by component."""
