"""CUDA graphs, as lists of calls.

A GPU runs nothing while it captures. Here the calls run, so that their results have shapes and places,
and the tensors that existed before get their contents back at the end.
"""

import itertools
from collections.abc import Callable
from typing import Any, ClassVar

_pool_ids = itertools.count(1)


def new_pool() -> tuple[int, int]:
    return 0, next(_pool_ids)


class CUDAGraph:
    capturing: ClassVar["CUDAGraph | None"] = None

    def __init__(self, keep_graph: bool = False) -> None:
        self._pool = new_pool()
        self.reset()

    def capture_begin(self, *pool: Any, **options: Any) -> None:
        from fastgcn.torch.memory import Allocation  # the driver needs this module without PyTorch

        self._before = [(held.host, held.host.clone()) for held in list(Allocation.live)]
        CUDAGraph.capturing = self

    def capture_end(self) -> None:
        CUDAGraph.capturing = None
        while self._before:
            storage, contents = self._before.pop()
            storage.copy_(contents)

    def replay(self) -> None:
        for call in self.calls:
            call()
            record(call)

    def reset(self) -> None:
        self.calls: list[Callable[[], object]] = []

    def pool(self) -> tuple[int, int]:
        return self._pool

    def instantiate(self) -> None:
        pass

    def register_generator_state(self, generator: Any) -> None:
        pass


def is_capturing() -> bool:
    return CUDAGraph.capturing is not None


def record(call: Callable[[], object]) -> None:
    """Adds work that has just run to the graph being captured, if any. It must keep its tensors alive."""
    if CUDAGraph.capturing is not None:
        CUDAGraph.capturing.calls.append(call)
