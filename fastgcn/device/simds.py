"""A device's SIMDs: their shared registers, and whose turn it is to get a group."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastgcn.errors import Timeout
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import LANES
from fastgcn.machine.simds import INSTRUCTION_CYCLES, SHARED_REGISTERS, Simds, team_size
from fastgcn.machine.structs import aligned, size_of
from fastgcn.memory.allocations import host_address
from fastgcn.scheduler.workspace import Pages


class SimdArray:
    def __init__(self, count: int, atomic: bool = False) -> None:
        self.count, self.atomic = count, atomic
        self.registers = np.zeros((count, SHARED_REGISTERS, 4, LANES), np.uint32)
        self.window = (int(Space.SHARED_REGISTERS), host_address(self.registers), self.registers.nbytes)
        self._next = 0
        self._undefined: np.ndarray | None = None
        self._is_fresh = True
        self._in_use, self._dealing = threading.Lock(), threading.Lock()

    def deal(self, groups: int) -> int:
        """The SIMD that gets a launch's first group. Every launch moves that on, whatever it uses."""
        with self._dealing:
            first, self._next = self._next, (self._next + groups) % self.count
        return first

    def undefined_bits(self) -> np.ndarray:
        """For a launch that keeps track of them."""
        if self._undefined is None:
            self._undefined = np.full_like(self.registers, 0xFFFFFFFF if self._is_fresh else 0)
        return self._undefined

    def lose_track(self) -> None:
        """Anything may have been written, so all of it counts as defined."""
        self._undefined, self._is_fresh = None, False

    @contextmanager
    def lent_to(self, launch: Any, timeout: float | None) -> Iterator[Pages]:
        """Launches take turns. The groups' memory lasts as long as the object that this gives."""
        team, start = team_size(launch.group_waves), aligned(size_of(Simds))
        pages = Pages(start + self.count * team * launch.group_bytes)
        simds = Simds.from_address(pages.address)
        simds.count, simds.team, simds.groups = self.count, team, pages.address + start
        # With a clock that counts whole instructions, nothing comes between an instruction's read and write.
        simds.clock_mask = -INSTRUCTION_CYCLES if self.atomic else -1
        launch.simds, launch.threads = pages.address, 1
        if not self._in_use.acquire(timeout=-1 if timeout is None else min(timeout, threading.TIMEOUT_MAX)):
            raise Timeout(f"another launch kept the shared registers for the whole timeout of {timeout:g} s")
        try:
            simds.first = self.deal(launch.groups)
            yield pages
        finally:
            self._in_use.release()
