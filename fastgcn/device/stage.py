"""A workspace with the buffers that a launch needs besides, lent to one launch at a time."""

import os

from fastgcn.device.abi import ARGUMENTS_ADDRESS
from fastgcn.device.models import MODELS
from fastgcn.machine.memory import Space
from fastgcn.memory.allocations import mapping
from fastgcn.native import code_loader
from fastgcn.scheduler.workspace import Pages, Workspace

_GDS_BYTES = max(model.gds_bytes for model in MODELS.values())
_CLEAN_GDS = bytes(_GDS_BYTES)


class Stage:
    def __init__(self, delays: code_loader.Delays) -> None:
        self.space = Workspace(code_loader.library(delays))
        self._arguments = Pages(4096)
        self._segment = bytearray()
        self._mapping = mapping(ARGUMENTS_ADDRESS, 0, self._arguments.address)
        self._gds = Pages(_GDS_BYTES)
        self._windows = ((int(Space.GDS), self._gds.address, _GDS_BYTES),)
        self.gds_is_used = False

    def map_arguments(self, segment: bytearray) -> tuple[int, bytes]:
        if segment != self._segment:  # a kernel cannot write there
            if len(segment) > self._arguments.size:
                self._arguments = Pages(len(segment))
            self._arguments.bytes[: len(segment)] = self._segment = segment
            self._mapping = mapping(ARGUMENTS_ADDRESS, len(segment), self._arguments.address)
        return self._mapping

    def clean_windows(self) -> tuple[tuple[int, int, int], ...]:
        """For a launch without a device."""
        if self.gds_is_used:
            self._gds.bytes[:] = _CLEAN_GDS
            self.gds_is_used = False
        return self._windows


_idle: list[Stage] = []


def borrow(delays: code_loader.Delays) -> Stage:
    try:
        return _idle.pop()
    except IndexError:
        return Stage(delays)


def give_back(stage: Stage) -> None:
    stage.space.end()
    _idle.append(stage)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
