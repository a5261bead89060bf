"""Keeps `torch.compile` out of Python code that stands for a GPU's native code."""

from collections.abc import Callable
from typing import Any, TypeVar

import wrapt

_Function = TypeVar("_Function", bound=Callable[..., Any])


def never_traced(function: _Function) -> _Function:
    """Like `torch.compiler.disable`, but it adds no wrapper and imports nothing of PyTorch."""

    def skip_with_callees(torch: Any) -> None:
        frames = torch._C._dynamo.eval_frame
        strategy = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
        frames.set_code_exec_strategy(function.__code__, strategy)

    wrapt.register_post_import_hook(skip_with_callees, "torch")
    return function


def as_native(function: Callable[..., Any]) -> Callable[..., Any]:
    """A new function each time, since the compiler tells PyTorch's own apart by identity."""
    return never_traced(lambda *arguments, **keywords: function(*arguments, **keywords))
