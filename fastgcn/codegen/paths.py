"""Alternative ways through one operation, tried in order, each giving the same number of values."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from fastgcn.codegen.frame import Frame
from fastgcn.native.llvm import I64


class Paths:
    def __init__(self, frame: Frame) -> None:
        self._frame, self._build = frame, frame.build
        self._joined = frame.build.append_basic_block()
        self._arrivals: list[tuple[Any, list[Any]]] = []
        self._apart = ExitStack()  # what is computed between attempts is no more certain than within one
        self._apart.enter_context(frame.loop.side_path())

    @contextmanager
    def attempt(self) -> Iterator[Any]:
        """Yields the basic block of the next attempt."""
        otherwise = self._build.append_basic_block()
        with self._frame.loop.side_path():
            yield otherwise
        self._build.position_at_end(otherwise)

    def done(self, values: list[Any]) -> None:
        self._arrivals.append((self._build.block, values))
        self._build.branch(self._joined)

    def unless_idle(self, mask: Any, values: list[Any]) -> None:
        with self.attempt() as otherwise:
            is_idle = self._build.icmp_unsigned("==", self._frame.vectors.bitmask(mask), I64(0))
            self._build.proceed_if(is_idle, otherwise, (1, 4))
            self.done(values)

    def join(self) -> list[Any]:
        self._apart.close()
        self._build.position_at_end(self._joined)
        results = [self._build.phi(value.type) for value in self._arrivals[0][1]]
        for block, values in self._arrivals:
            for result, value in zip(results, values, strict=True):
                result.add_incoming(value, block)
        return results
