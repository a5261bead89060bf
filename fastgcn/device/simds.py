"""A device's SIMDs: their shared registers, and whose turn it is to get a group."""

import threading
from typing import Any

import numpy as np

from fastgcn.machine.registers import LANES
from fastgcn.machine.simds import INSTRUCTION_CYCLES, SHARED_REGISTERS, Simds, team_size
from fastgcn.machine.structs import aligned, size_of
from fastgcn.memory.arrays import host_address
from fastgcn.scheduler.workspace import Pages


class SimdArray:
    def __init__(self, count: int, atomic: bool = False) -> None:
        self.count, self.atomic = count, atomic
        self.registers = np.zeros((count, SHARED_REGISTERS, 4, LANES), np.uint32)
        self._next = 0
        self._undefined: np.ndarray | None = None
        self._is_fresh = True
        self.users: list[Any] = []  # launches, in line
        self._dealing = threading.Lock()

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

    def lend(self, launch: Any) -> Pages:
        """To the first of `users`. The groups' memory lasts as long as the object that this gives."""
        team, start = team_size(launch.group_waves), aligned(size_of(Simds))
        pages = Pages(start + self.count * team * launch.group_bytes)
        simds = Simds.from_address(pages.address)
        simds.count, simds.team, simds.groups = self.count, team, pages.address + start
        # With a clock that counts whole instructions, nothing comes between an instruction's read and write.
        simds.clock_mask = -INSTRUCTION_CYCLES if self.atomic else -1
        simds.first = self.deal(launch.groups)
        launch.simds, launch.threads = pages.address, 1
        simds.registers = host_address(self.registers)
        return pages
