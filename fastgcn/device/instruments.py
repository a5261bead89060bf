"""How tools take part in a launch: as services that may also rewrite its code."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from fastgcn.device.completion import Completion
from fastgcn.errors import ArgumentError
from fastgcn.scheduler.variants import Transform, shuffling_stores


class Instrument:
    """Instruments attach in order, before the device's services, and finish after those, in reverse.

    When they attach, `run.program` holds the translations of the blocks that all of them rewrote. For a
    state of each worker's own, see `Launch.notebooks`.
    """

    rewrite: Transform | None = None

    def attach(self, run: Completion) -> None:
        pass

    def finish(self, run: Completion) -> None:
        pass


class Shuffle(Instrument):
    """Lets a seed choose where hardware leaves the order open."""

    def __init__(self, seed: int) -> None:
        self._seed, self.rewrite = seed, shuffling_stores

    def attach(self, run: Completion) -> None:
        # Never zero, and unrelated for seeds that are close.
        run.launch.seed, run.launch.threads = random.Random(int(self._seed)).randrange(1, 1 << 32), 1


_AMBIENT: ContextVar[tuple[Instrument, ...]] = ContextVar("instruments", default=())
ambient_instruments = _AMBIENT.get


@contextmanager
def instrumented(*instruments: Instrument) -> Iterator[None]:
    """For each `Kernel.run` in this thread, whatever code calls it."""
    token = _AMBIENT.set(instruments)
    try:
        yield
    finally:
        _AMBIENT.reset(token)


def refuse_checks(launch: Mapping[str, Any]) -> None:
    """A checked launch runs a program of its own, in which no other tool has a part."""
    if launch.get("check"):
        raise ArgumentError("a launch cannot be checked and looked into at once; leave out check")
