"""Operators, or their options, that only a GPU has kernels for. Each is written in terms of others."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from fastgcn.torch.operators import run_on_host


def _dropout(tensor: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    """The CPU's takes no generator, so it would draw from the host's."""
    kept = 1.0 if train is False else 1 - p
    mask = torch.empty_like(tensor, dtype=torch.bool).bernoulli_(kept)
    return tensor * mask * (1 / kept if kept else 0), mask


def _softmax(name: str, tensor: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return run_on_host(name, tensor.float() if half_to_float else tensor, dim, False)


def _softmax_backward(name: str, gradient: Tensor, output: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    wide = torch.promote_types(gradient.dtype, torch.float32)
    return run_on_host(name, gradient.to(wide), output.to(wide), dim, wide).to(dtype)


def _histogram(tensor: Tensor, *bins: Any) -> Tensor:
    return run_on_host("histc", tensor if tensor.is_floating_point() else tensor.double(), *bins).to(tensor)


def _product(name: str, *arguments: Any, out: Tensor | None = None, **scales: Any) -> Tensor:
    *tensors, dtype = arguments
    wide = torch.promote_types(dtype, torch.float32)
    result = run_on_host(name, *(tensor.to(wide) for tensor in tensors), **scales).to(dtype)
    return result if out is None else out.resize_(result.shape).copy_(result)


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    inputs: Tensor, hidden: Tensor, cell: Tensor, input_bias: Any = None, hidden_bias: Any = None
) -> tuple[Tensor, ...]:
    admit, forget, candidate, emit = (_biased(inputs, input_bias) + _biased(hidden, hidden_bias)).chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


def _gru_cell(
    inputs: Tensor, hidden: Tensor, state: Tensor, input_bias: Any = None, hidden_bias: Any = None
) -> tuple[Tensor, ...]:
    input_reset, input_update, input_new = _biased(inputs, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(hidden, hidden_bias).chunk(3, 1)
    new = (input_new + (input_reset + hidden_reset).sigmoid() * hidden_new).tanh()
    return new + (input_update + hidden_update).sigmoid() * (state - new), state.new_empty(0)


# Autograd must see inside these, as the device has no kernels for their derivatives.
COMPOSITE_KERNELS: dict[str, Callable[..., Any]] = {
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_gru_cell": _gru_cell,
}
KERNELS: dict[str, Callable[..., Any]] = {
    **COMPOSITE_KERNELS,
    "native_dropout": _dropout,
    "histc": _histogram,
    "record_stream": lambda tensor, stream: None,
    "set_": lambda tensor: tensor.set_(tensor.new_empty(0)),
    "_efficientzerotensor": torch.zeros,
    **{name: partial(_softmax, name) for name in ("_softmax", "_log_softmax")},
    **{
        name: partial(_softmax_backward, name)
        for name in ("_softmax_backward_data", "_log_softmax_backward_data")
    },
    **{
        f"{name}.{overload}": partial(_product, name)
        for name in ("mm", "bmm", "addmm", "baddbmm")
        for overload in ("dtype", "dtype_out")
    },
    **{
        f"_use_{library}_ctc_loss{overload}": lambda *arguments: False
        for library in ("cudnn", "miopen")
        for overload in ("", ".Tensor")
    },
}
