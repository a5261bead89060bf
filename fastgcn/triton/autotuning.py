"""Autotuning without timing: the first configuration that fits wins, and on request all are compared."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import wrapt

from fastgcn.programs.report import Report
from fastgcn.triton.launcher import INTERCEPTOR, Launch
from fastgcn.triton.session import current

# Configurations sum in different orders. Floats may differ by this much of the largest that was written.
_ROUNDINGS, _WIDE_TOLERANCE = 4, 1e-3


def adapt(autotuner: Any) -> None:
    """Triton's own code still prunes, calls the hooks and leaves out what needs too many resources."""
    wrapt.wrap_function_wrapper(autotuner, "_bench", _bench)
    # A GPU that shares Triton's cache would take these choices for measured ones.
    autotuner.check_disk_cache = lambda tuner, key, configs, bench: bench()


def _bench(original: Callable[..., Any], tuner: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if not isinstance(tuner.nargs, _Tuning):
        tuner.nargs = _Tuning(tuner.base_fn.__name__, tuner.nargs)
    tuner.do_bench = partial(tuner.nargs.score, keywords["config"], tuner.nargs | keywords)
    try:
        return original(*args, **keywords)
    finally:
        del tuner.do_bench


class _Tuning(dict[str, Any]):
    """It stands for the tuner's arguments by name, so it lasts for one call of the kernel, as they do."""

    def __init__(self, kernel: str, arguments: dict[str, Any]) -> None:
        super().__init__(arguments)
        self._kernel = kernel
        self._winner: Any = None
        self._outputs: dict[str, Any] = {}  # the winner's

    def score(self, config: Any, named: dict[str, Any], call: Launch, quantiles: Sequence[float]) -> Any:
        """In place of its times."""
        if current().settings.autotune == "all":
            tensors = dict(_tensors_in(named.items()))
            self._compare(config, tensors, _outputs_of(call, tensors))
        elif self._winner is None:
            _intercepted(call, lambda launch: None)
        if self._winner is None:
            self._winner = config
        return [0.0 if self._winner is config else math.inf] * len(quantiles)

    def _compare(self, config: Any, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        if self._winner is None:
            self._outputs = outputs
        elif differences := [
            f"\n  {name}: {difference}"
            for name, tensor in outputs.items()
            if (difference := _difference(inputs[name], self._outputs.get(name, tensor), tensor))
        ]:
            heading = f"autotune: configurations of {self._kernel} disagree\n  ({self._winner})\n  ({config})"
            current().publish(Report(problems=[heading + "".join(differences)]))


def _intercepted(call: Launch, interceptor: Callable[[Launch], None]) -> None:
    token = INTERCEPTOR.set(interceptor)
    try:
        call()
    finally:
        INTERCEPTOR.reset(token)


def _tensors_in(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, value in named:
        if isinstance(value, tuple):
            yield from _tensors_in((f"{name}[{index}]", each) for index, each in enumerate(value))
        elif hasattr(value, "untyped_storage"):
            yield name, value
        elif hasattr(value, "base"):  # a descriptor, or from `reinterpret`
            yield from _tensors_in([(name, value.base)])


def _outputs_of(call: Launch, tensors: dict[str, Any]) -> dict[str, Any]:
    """As the launch leaves them, before any hook restores them. Then all are put back as they were."""
    storages = [tensor.untyped_storage() for tensor in tensors.values()]
    inputs, outputs = [storage.clone() for storage in storages], {}

    def keep_outputs(launch: Launch) -> None:
        launch()
        outputs.update({name: tensor.detach().clone() for name, tensor in tensors.items()})

    try:
        _intercepted(call, keep_outputs)
    finally:
        for storage, before in zip(storages, inputs, strict=True):
            storage.copy_(before)
    return outputs


def _difference(before: Any, first: Any, other: Any) -> str:
    import torch

    if first.is_floating_point():
        step = torch.finfo(first.dtype).eps
        tolerance = max(_ROUNDINGS * step, min(math.sqrt(step), _WIDE_TOLERANCE))
        first, other = first.double(), other.double()
        written = first[first != before.detach().double()]  # the rest may be padding, of any size
        largest = written.nan_to_num(0, 0, 0).abs().max().item() if written.numel() else 0
        differs = ~torch.isclose(first, other, rtol=0, atol=tolerance * largest, equal_nan=True)
    else:
        differs = first != other
    if not (count := int(differs.sum())):
        return ""
    at = tuple(differs.nonzero()[0].tolist())
    values = f"{first[at].item()} against {other[at].item()}"
    return f"{count:,} of {first.numel():,} elements differ, the first at {list(at)}: {values}"
