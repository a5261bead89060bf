"""Runs a launch on a thread of its own, and holds it still between one wavefront's instructions."""

import ctypes
import math
import threading
import time
from collections.abc import Callable, Set
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from fastgcn.device.completion import Completion
from fastgcn.device.geometry import Geometry, Size, axes, padded
from fastgcn.device.instruments import Instrument
from fastgcn.device.options import is_count
from fastgcn.device.result import Result
from fastgcn.errors import ArgumentError
from fastgcn.interpreter.microcode import Microcode
from fastgcn.ir.nodes import Block, Origin
from fastgcn.machine.keys import address_of
from fastgcn.machine.layouts import Wave, WaveState, Worker, register_offset
from fastgcn.machine.registers import LANES, ROW_BYTES, SCALARS, VECTOR
from fastgcn.machine.structs import pointer_to
from fastgcn.scheduler.interpreted import microcode_of
from fastgcn.scheduler.snapshot import current_group, current_wave
from fastgcn.tools.debug.steps import Names, Registers, Step


class Order(NamedTuple):
    """What to do until the next pause."""

    steps: int | None = None
    """That many instructions, each reported; or else run unreported to a breakpoint."""
    breakpoints: Set[int] = frozenset()


class Paused(NamedTuple):
    instruction: Origin
    executed: int


class _Abandoned(Exception):
    pass


def _memory(address: int, size: int) -> np.ndarray:
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


def _wave_in_launch(geometry: Geometry, group: Size, wave: int) -> int:
    position, counts = padded(axes(group, "group"), 0), geometry.group_count
    if not all(0 <= place < count for place, count in zip(position, counts, strict=True)):
        raise ArgumentError(f"there is no workgroup {position}; the launch has {'x'.join(map(str, counts))}")
    waves = -(-math.prod(geometry.extent(position)) // LANES)
    if not is_count(wave) or wave >= waves:
        raise ArgumentError(f"there is no wavefront {wave!r}; workgroup {position} has 0 to {waves - 1}")
    index = position[0] + counts[0] * (position[1] + counts[1] * position[2])
    return index * geometry.group_waves + int(wave)


class Tracer(Instrument):
    """The launch's thread puts Steps in `events`, then a Paused, or at last a Result or an exception.

    After a Paused it waits for an Order. `registers` and `lds` are copies, brought up to date at each pause
    and written back after it, so they outlive the launch's own memory.
    """

    registers: Registers
    lds: np.ndarray
    _wave: Wave

    def __init__(
        self, run: Callable[..., Result], keywords: dict[str, Any], names: Names, group: Size, wave: int
    ) -> None:
        """`run` makes the launch, given `keywords` with this among the instruments."""
        self.events: SimpleQueue[Step | Paused | Result | BaseException] = SimpleQueue()
        self.orders: SimpleQueue[Order | None] = SimpleQueue()
        self._progress, self._names, self._chosen = keywords.get("progress"), names, (group, wave)
        self._abandoned = False
        self._live: tuple[Registers, np.ndarray] | None = None
        self._order = Order(steps=0)
        self._running: tuple[int, Origin, Registers] | None = None  # a step that is yet to be reported
        self._pieces: dict[tuple[int, bool], tuple[Block, Microcode]] = {}
        own = {"instruments": [*keywords.get("instruments", ()), self], "progress": self._attend}
        self._thread = threading.Thread(target=self._launch, args=(run, keywords | own), daemon=True)
        self._thread.start()

    def abandon(self) -> None:
        """End the launch where it is."""
        self._abandoned = True
        self.orders.put(None)

    def join(self) -> None:
        self._thread.join()

    def _launch(self, run: Callable[..., Result], keywords: dict[str, Any]) -> None:
        outcome: Result | BaseException
        try:
            outcome = run(**keywords)
        except BaseException as error:
            outcome = error
        self._report(None)
        self.events.put(outcome)

    def _attend(self, done: int, total: int) -> None:
        if self._abandoned:
            raise _Abandoned
        if self._running and self._wave.state == WaveState.AT_BARRIER:  # where it may stay for good
            self._report(None)
        if self._progress:
            self._progress(done, total)

    def attach(self, run: Completion) -> None:
        self._run, run.on_step, run.launch.threads = run, self._on_step, 1
        run.launch.stepped_wave = _wave_in_launch(run.dispatch.geometry, *self._chosen) + 1

    def _view(self, worker: Worker) -> tuple[Registers, np.ndarray]:
        """A group stays where it is while it is resident."""
        if self._live is None:
            self._wave = current_wave(worker)
            launch, wave = self._run.launch, pointer_to(self._wave)
            scalars = _memory(wave + register_offset(0), 4 * SCALARS).view(np.uint32)
            vectors = _memory(wave + register_offset(VECTOR), launch.vector_rows * ROW_BYTES).view(np.uint32)
            lds = _memory(pointer_to(current_group(worker)) + launch.lds_offset, launch.lds_bytes)
            self._live = Registers(scalars, vectors.reshape(-1, LANES)), lds
            self.registers, self.lds = self._live[0].copy(), lds.copy()
        return self._live

    def _report(self, now: Registers | None) -> None:
        if self._running:
            (number, instruction, before), self._running = self._running, None
            self.events.put(self._names.step(number, instruction, before, now or before))

    def _piece(self, key: int, is_whole: bool) -> tuple[Block, Microcode]:
        """A block or its first instruction, as the other instruments have left it, and the microcode."""
        if (key, is_whole) not in self._pieces:
            code, delays = self._run.program.code, self._run.delays
            with delays.translating():
                block = code.block(key) if is_whole else code.prefix(key, 1)
                self._pieces[key, is_whole] = block, microcode_of(block, delays)
        return self._pieces[key, is_whole]

    def _on_step(self, worker: Worker) -> None:
        run, key, is_whole = self._run, current_wave(worker).key, False
        single, _ = self._piece(key, False)
        if single.origins:  # or else it is AMD IL's bookkeeping, which counts to the instruction before
            started = time.perf_counter()
            self._pause(worker, single)
            run.delays.total += time.perf_counter() - started
            steps, breakpoints = self._order
            if steps is None and not breakpoints:
                run.launch.stepped_wave = 0
                return
            if steps is None:
                later = self._piece(key, True)[0].origins[1:]
                is_whole = not any(each.address in breakpoints for each in later)
        run.launch.step = self._piece(key, is_whole)[1].address

    def _pause(self, worker: Worker, single: Block) -> None:
        registers, lds = self._view(worker)
        executed, instruction = self._wave.instructions, single.origins[0]
        self._report(registers)
        if self._order.steps == 0 or address_of(single.key) in self._order.breakpoints:
            self._wait(Paused(instruction, executed), (*registers, lds))
        steps, breakpoints = self._order
        if steps is not None:
            self._order, self._running = (
                Order(steps - 1, breakpoints),
                (executed, instruction, registers.copy()),
            )
            if single.successors == ():  # no pause follows the last
                self._report(None)

    def _wait(self, paused: Paused, live: tuple[np.ndarray, ...]) -> None:
        pairs = list(zip((*self.registers, self.lds), live, strict=True))
        for copy, original in pairs:
            copy[:] = original
        self.events.put(paused)
        order = self.orders.get()
        if order is None:
            raise _Abandoned
        self._order = order
        for copy, original in pairs:
            original[:] = copy
        self._wave.affine_rows = self._wave.pristine_rows = 0  # compiled code may be next
