"""Counts how often each instruction runs, on how many lanes, and what it asks of memory."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastgcn.device.completion import Completion
from fastgcn.device.instruments import Instrument
from fastgcn.device.program import Program
from fastgcn.ir.nodes import Node, Origin
from fastgcn.native.code_loader import TRANSLATION
from fastgcn.tools.profile.counting import Counting
from fastgcn.tools.profile.layouts import (
    FIRST_ACCESS,
    LAST_ACCESS,
    TRAFFIC_SHIFT,
    Traffic,
    TrafficState,
)
from fastgcn.tools.profile.report import Row
from fastgcn.tools.routines import attach_routine

_FIELDS = len(Traffic.layout)


class _CountingTraffic(Counting):
    def __init__(self, program: Program, slot: int) -> None:
        super().__init__(program, slot)
        self.traffic: dict[int, int] = defaultdict(lambda: self.allocate(_FIELDS))  # counters, by address

    def detail(self, access: Node, siblings: list[Node]) -> int | None:
        ends = FIRST_ACCESS * (access is siblings[0]) | LAST_ACCESS * (access is siblings[-1])
        return self.traffic[access.address] << TRAFFIC_SHIFT | ends


class Profiler(Instrument):
    rewriter = _CountingTraffic

    def attach(self, run: Completion) -> None:
        self._counting: _CountingTraffic = run.rewriters[self.rewriter]
        self._source = run.dispatch.program.image.code
        self._states = attach_routine(run, self._counting.slot, "profile.traffic.count_traffic", TrafficState)
        for state in self._states:
            state.banks = 16 if self._source.target.has("lds_16_banks") else 32
            state.crosses_reads = self._source.target.has("cdna1")
            state.has_wide_reads = self._source.target.has("cdna4")

    def rows(self, instructions: Iterable[Origin]) -> list[Row]:
        """For those instructions, and any others that ran."""
        counting, texts = self._counting, {each.address: str(each) for each in instructions}
        executions, lanes = Counter[int](), Counter[int]()
        sums: dict[int, Any] = defaultdict(lambda: np.zeros(_FIELDS, np.int64))
        with TRANSLATION:
            totals = counting.totals(self._states)
            for origin, passes, active in counting.executions(totals):
                executions[origin.address] += passes
                lanes[origin.address] += active
                if passes and origin.address not in texts:
                    texts[origin.address] = str(origin)
            addresses = sorted(texts)
            for address, first in counting.traffic.items():  # AMD IL has steps that it never lists
                sums[addresses[bisect_right(addresses, address) - 1]] += totals[first : first + _FIELDS]

        def row(address: int) -> Row:
            is_vector = address in counting.vector_addresses
            counts = executions[address], executions[address] * is_vector, lanes[address] * is_vector
            source = self._source.source_line(address)
            traffic = dict(zip(Traffic.layout, sums[address].tolist(), strict=True))
            return Row(*counts, **traffic, address=address, text=texts[address], source=source)

        return list(map(row, addresses))
