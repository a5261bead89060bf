"""Keeps `torch.compile` out of Python code that stands for a GPU's native code."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

_Function = TypeVar("_Function", bound=Callable[..., Any])
_frames: Any = torch._C._dynamo.eval_frame
_SKIP_WITH_CALLEES = _frames._FrameExecStrategy(_frames._FrameAction.SKIP, _frames._FrameAction.SKIP)


def never_traced(function: _Function) -> _Function:
    """Like `torch.compiler.disable`, but it adds no wrapper and does not import the compiler."""
    _frames.set_code_exec_strategy(function.__code__, _SKIP_WITH_CALLEES)
    return function


def as_native(function: Callable[..., Any]) -> Callable[..., Any]:
    """A new function each time, since the compiler tells PyTorch's own apart by identity."""
    return never_traced(lambda *arguments, **keywords: function(*arguments, **keywords))
