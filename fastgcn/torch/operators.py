"""PyTorch's own operators for the device. Each runs the CPU's kernel on the same bytes."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._library.utils import lookup_op

from fastgcn.torch import generators, graphs, memory, precision

# These have one kernel for all devices, which would look for code that the CPU build lacks.
_SHARED_KERNELS = ("copy_", "convolution", "convolution_backward")
# A GPU refuses host tensors other than scalars, except in these.
_INDEXING = "index", "_index_put_impl_"
_TAKE_HOST_TENSORS = {"copy_", *_INDEXING, "_ctc_loss", "_ctc_loss_backward"}
_ONLY_ALLOCATE = "empty", "empty_strided", "resize_"  # which a graph does not repeat
# Like views, these only move pointers or read one element, so the CPU's kernels take device tensors.
_DIRECT = ("set_.source", "is_set_to", "_local_scalar_dense")


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_map(function, item) for item in value]
    return function(value)


class _Operator:
    def __init__(self, name: str) -> None:
        self.op = lookup_op(name if "::" in name else f"aten::{name}")
        self.name = self.op._opname
        parameters = self.op._schema.arguments
        self.names = [parameter.name for parameter in parameters]
        self.written = [parameter.name for parameter in parameters if parameter.is_write]
        self.is_direct = self.op.is_view or name.startswith(_DIRECT)
        takes_numbers = torch._C._should_allow_numbers_as_tensors(self.name)
        self.strict_tensors = [p.name for p in parameters if str(p.type) == "Tensor" and not takes_numbers]

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        with torch._C.DisableTorchFunction(), torch._C._DisableAutocast():
            if self.is_direct:
                return self.op._op_dk(torch._C.DispatchKey.CPU, *positional, **keywords)
            given = dict(zip(self.names, positional, strict=False), **keywords)
            if self.name in _INDEXING and not given["self"].is_cuda:
                raise RuntimeError(
                    "indices should be either on cpu or on the same device as the indexed tensor (cpu)"
                )
            given = precision.with_numbers(self.op, given)
            arguments = {name: _map(self._to_host, value) for name, value in given.items()}
            self._wrap_numbers(arguments)
            results = self._run(arguments)
            if graphs.is_capturing() and self.name not in _ONLY_ALLOCATE:
                graphs.record(functools.partial(self._run_again, arguments, results))
            if self.written:
                return self._update(given, arguments, results)
            return self._to_device(results)

    def _to_host(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            if value.is_cuda:
                return memory.on_host(value)
            if value.dim() and self.name not in _TAKE_HOST_TENSORS:
                raise RuntimeError(
                    "Expected all tensors to be on the same device, but found at least two devices, "
                    f"cuda:0 and {value.device}! (in {self.op})"
                )
        elif isinstance(value, torch.device):
            memory.check_index(value.index)
            return memory.HOST
        return value

    def _to_device(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(self._to_device, value))
        return memory.on_device(value) if isinstance(value, torch.Tensor) else value

    def _wrap_numbers(self, arguments: dict[str, Any]) -> None:
        """PyTorch passes on as numbers what were tensors for it, and few operators take them back."""
        for name in self.strict_tensors:
            if isinstance(number := arguments[name], int | float | complex):
                partner = next(value for value in arguments.values() if isinstance(value, torch.Tensor))
                arguments[name] = torch.tensor(number, dtype=type(number)).to(
                    torch.result_type(partner, number)
                )

    def _run(self, arguments: dict[str, Any]) -> Any:
        if "generator" in self.names:
            arguments = {**arguments, "generator": generators.draw_from(arguments.get("generator"))}
        return precision.call(self.op, arguments, self.written)

    def _run_again(self, arguments: dict[str, Any], results: Any) -> None:
        with torch._C.DisableTorchFunction(), torch._C._DisableAutocast(), torch.inference_mode():
            pairs = zip(_tensors(results), _tensors(self._run(arguments)), strict=True)
            for old, new in pairs:
                old.copy_(new)

    def _update(self, given: dict[str, Any], arguments: dict[str, Any], results: Any) -> Any:
        """Follows what was resized, and returns the caller's own tensors where they are the results."""
        originals = {}
        for name in self.written:
            for tensor, host in zip(_tensors(given.get(name)), _tensors(arguments.get(name)), strict=True):
                originals[id(host)] = tensor
                if tensor is not host:
                    memory.follow_tensor(tensor, host)

        def returned(result: Any) -> Any:
            return originals[id(result)] if id(result) in originals else self._to_device(result)

        return tuple(map(returned, results)) if isinstance(results, tuple) else returned(results)


def _tensors(value: Any) -> list[torch.Tensor]:
    values = value if isinstance(value, list | tuple) else [value]
    return [item for item in values if isinstance(item, torch.Tensor)]


_operator = functools.cache(_Operator)


def run_on_host(name: str, /, *positional: Any, **keywords: Any) -> Any:
    return _operator(name)(*positional, **keywords)


def host_kernels() -> dict[str, Callable[..., Any]]:
    """ATen's go by their bare names. c10d's are the collectives, which Gloo then takes for the CPU's."""
    on_cpu = torch._C._dispatch_get_registrations_for_dispatch_key("CPU")
    names = [name.removeprefix("aten::") for name in on_cpu if name.startswith(("aten::", "c10d::"))]
    return {name: functools.partial(run_on_host, name) for name in (*names, *_SHARED_KERNELS)}
