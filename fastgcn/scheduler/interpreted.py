"""One kernel's microcode. A block is encoded as it was lifted, and better as it turns out hot.

Callers hold the translation lock.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from fastgcn.errors import ArgumentError
from fastgcn.interpreter.microcode import Microcode, encode
from fastgcn.ir.code import Code
from fastgcn.ir.nodes import Block
from fastgcn.ir.ops import MATRIX
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.library import library

if TYPE_CHECKING:
    from fastgcn.jit.opt.pipeline import Optimiser

# The interpreter's weight, for each node of a block, from which it pays to encode that again.
_WORTH_SELECTING, _WORTH_OPTIMISING = 8_000, 40_000
_START_OPTIMISER, _ANALYSE_NODE = 10_000_000, 10_000  # it goes over the whole kernel first
_POLICIES = ("hot", "always", "never")


def microcode_of(block: Block, delays: Delays) -> Microcode:
    """As it was lifted. The routines that it calls are made ready."""
    native = library(delays)
    for product in {node.imm for node in block.nodes if node.op is MATRIX}:
        native.provide(product, delays)
    return encode(block.nodes, native.handlers)


def _policy() -> str:
    policy = os.environ.get("FASTGCN_REENCODE", "").strip().lower() or _POLICIES[0]
    if policy not in _POLICIES:
        raise ArgumentError(f"FASTGCN_REENCODE must be one of {', '.join(_POLICIES)}, not {policy!r}")
    return policy


class InterpretedCode:
    def __init__(self, code: Code) -> None:
        self._code, self._policy = code, _policy()
        self._versions: dict[int, list[Microcode]] = {}  # all are kept, since other threads may be in them
        self._heat: Counter[int] = Counter()
        self._optimised: set[int] = set()

    def microcode(self, key: int, optimiser: Callable[[], Optimiser], delays: Delays) -> Microcode:
        if key not in self._versions:
            self._versions[key] = [microcode_of(self._code.block(key), delays)]
            if self._policy == "always":
                self._optimise([key], optimiser(), delays)
        return self._versions[key][-1]

    def review(
        self, heat: Mapping[int, int], outlook: float, optimiser: Callable[[], Optimiser], delays: Delays
    ) -> set[int]:
        """Gives the keys that have new microcode. The rest of the launch is `outlook` times that heat."""
        if self._policy == "never":
            return set()
        warm, hot = set(), {}
        for key in heat.keys() - self._optimised:
            self._heat[key] += heat[key]
            stake, size = max(self._heat[key], heat[key] * outlook), self._size(key)
            if stake > size * _WORTH_OPTIMISING:
                hot[key] = stake
            if stake > size * _WORTH_SELECTING and len(self._versions[key]) == 1:
                warm.add(key)
        if hot and (self._optimised or sum(hot.values()) > self._cost_of_analysing()):
            self._optimise(list(hot), optimiser(), delays)
        for key in warm - self._optimised:
            self._add(self._code.block(key), delays)
        return warm | (hot.keys() & self._optimised)

    def _size(self, key: int) -> int:
        return len(self._code.block(key).nodes)

    def _cost_of_analysing(self) -> int:
        return _START_OPTIMISER + _ANALYSE_NODE * sum(map(self._size, self._versions))

    def _optimise(self, keys: list[int], optimiser: Optimiser, delays: Delays) -> None:
        for block in optimiser.for_interpreter(keys):
            self._add(block, delays)
        self._optimised.update(keys)

    def _add(self, block: Block, delays: Delays) -> None:
        """Where its guards fail, the version before it runs."""
        from fastgcn.interpreter.selection import encode_selected

        versions = self._versions[block.key]
        versions.append(encode_selected(block.nodes, library(delays).handlers, versions[-1]))
