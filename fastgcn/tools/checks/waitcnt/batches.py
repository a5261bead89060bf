"""Sums up what a stretch of instructions does to the counters, where no register has to be watched.

The race check needs only how many operations have been issued and how many are done, and only at its own
probes.
"""

from collections.abc import Container, Mapping

from fastgcn.tools.checks.layouts import BATCH_BITS, BATCHED_QUEUES, Queue
from fastgcn.tools.checks.waitcnt.queues import COUNTERS

_UNKNOWN = (1 << BATCH_BITS) - 1


class Batch:
    def __init__(self, saturation: Mapping[Queue, int], busy: Container[Queue]) -> None:
        """Only the `busy` queues may have anything in flight at its start."""
        self._limits = {**saturation, Queue.SCALAR: _UNKNOWN}
        self._left = {queue: _UNKNOWN * (queue in busy) for queue in BATCHED_QUEUES}  # at most
        self._follows_probe = False  # whose access is then among those issued
        self._start()

    def _start(self) -> None:
        self._issued, self._before = dict.fromkeys(BATCHED_QUEUES, 0), dict(self._left)

    def issue(self, queue: Queue) -> None:
        if queue in BATCHED_QUEUES:
            self._issued[queue] += 1
            self._left[queue] = min(self._left[queue] + 1, self._limits[queue])

    def forget(self, queue: Queue) -> None:
        """Something may have been issued that it did not see."""
        self._left[queue] = self._before[queue] = _UNKNOWN

    def wait(self, counts: Mapping[str, int]) -> None:
        for queue in BATCHED_QUEUES:
            count = counts.get(COUNTERS[queue][0], _UNKNOWN)
            if queue is not Queue.SCALAR or count == 0:
                self._left[queue] = min(self._left[queue], count)

    def take(self, for_probe: bool) -> tuple[int, int] | None:
        """For each queue, how many were issued and how many are left; None if no probe could tell."""
        matters = any(
            (self._issued[queue] or left != self._before[queue])
            and (left or self._before[queue] or self._follows_probe)
            for queue, left in self._left.items()
        )
        issued, left = (
            sum(count << BATCH_BITS * place for place, count in enumerate(counts.values()))
            for counts in (self._issued, self._left)
        )
        self._follows_probe = for_probe
        self._start()
        return (issued, left) if matters else None
