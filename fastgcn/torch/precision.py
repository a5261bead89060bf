"""Runs the CPU's operators on narrow floats as a GPU does: in float32, rounding once at the end."""

from typing import Any

import torch

# The CPU's kernels for these round partial results, or are many times slower than in float32.
_ALWAYS_WIDENED = {
    *("mm", "bmm", "mv", "dot", "addmm", "addmv", "addbmm", "baddbmm", "_addmm_activation"),
    *("convolution", "convolution_backward", "nll_loss_forward", "nll_loss2d_forward"),
    *("native_layer_norm", "native_layer_norm_backward", "native_group_norm", "native_group_norm_backward"),
    *("_softmax", "_log_softmax", "embedding_dense_backward"),
}
# The CPU first rounds a number in these places to the tensor's type.
_ROUNDED_NUMBERS = dict.fromkeys(("add", "sub", "rsub"), ("self", "other")) | dict.fromkeys(
    ("mul", "div"), ("self",)
)
_STATISTICS = ("mean", "rstd")  # a GPU keeps those of a layer norm in float32


def with_numbers(op: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Beside a narrow tensor, a GPU takes a scalar that is on the host as it takes a number."""
    if op._opname.removesuffix("_") in _ROUNDED_NUMBERS:
        for side, opposite in (("self", "other"), ("other", "self")):
            scalar, tensor = arguments[side], arguments[opposite]
            is_scalar = isinstance(scalar, torch.Tensor) and scalar.is_cpu and not scalar.dim()
            if is_scalar and not scalar.is_complex() and _narrow_type({opposite: tensor}) and tensor.dim():
                return arguments | {side: scalar.item()}
    return arguments


def call(op: Any, arguments: dict[str, Any], written: list[str]) -> Any:
    """`written` names the arguments that the operator changes."""
    name = op._opname.removesuffix("_")
    has_number = any(isinstance(arguments.get(side), int | float) for side in _ROUNDED_NUMBERS.get(name, ()))
    if (has_number or name in _ALWAYS_WIDENED) and (narrow := _narrow_type(arguments)):
        return _call_widened(op, arguments, written, narrow)
    try:
        return op(**arguments)
    except NotImplementedError:
        if narrow := _narrow_type(arguments):
            return _call_widened(op, arguments, written, narrow)
        raise


def _narrow_type(arguments: dict[str, Any]) -> torch.dtype | None:
    """The type of all the floating-point tensors, if it is narrow. A mixture is left for PyTorch to judge."""
    types = {
        value.dtype
        for name, value in arguments.items()
        if isinstance(value, torch.Tensor) and value.is_floating_point() and name not in _STATISTICS
    }
    return only if len(types) == 1 and (only := types.pop()).itemsize < 4 else None


def _converted(value: Any, old: torch.dtype, new: torch.dtype) -> Any:
    return value.to(new) if isinstance(value, torch.Tensor) and value.dtype == old else value


def _call_widened(op: Any, arguments: dict[str, Any], written: list[str], narrow: torch.dtype) -> Any:
    wide = {name: _converted(value, narrow, torch.float32) for name, value in arguments.items()}
    results = op(**wide)
    outputs = {
        id(wide[name]): arguments[name].resize_(wide[name].shape).copy_(wide[name]) for name in written
    }

    def narrowed(result: Any) -> Any:
        return outputs[id(result)] if id(result) in outputs else _converted(result, torch.float32, narrow)

    if op is torch.ops.aten.native_layer_norm.default:
        return narrowed(results[0]), *results[1:]
    return tuple(map(narrowed, results)) if isinstance(results, tuple) else narrowed(results)
