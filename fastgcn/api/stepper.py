"""Stepping through one wavefront, and tracing it."""

import weakref
from collections.abc import Generator, Iterator
from functools import partial
from typing import Any, Self

import numpy as np

from fastgcn.api.kernel import Kernel, require_kernel
from fastgcn.device.geometry import Size
from fastgcn.device.options import is_count
from fastgcn.device.result import Result
from fastgcn.errors import ArgumentError
from fastgcn.ir.nodes import Origin
from fastgcn.machine.registers import Register
from fastgcn.tools.debug.steps import Names, Step, lanes_of
from fastgcn.tools.debug.tracer import Order, Paused, Tracer

_TRACE_BATCH = 256  # instructions that a trace runs ahead of its reader


def _register(first: int, bits: int) -> Any:
    """An attribute for a scalar register or pair, as an int."""
    words = slice(first, first + (bits + 31) // 32)

    def get(self: "Stepper") -> int:
        return int.from_bytes(self._tracer.registers.scalars[words].tobytes(), "little")

    def put(self: "Stepper", value: int) -> None:
        if not is_count(value) or int(value) >> bits:
            raise ArgumentError(f"the register holds 0 to {2**bits - 1:#x}, not {value!r}")
        place = self._tracer.registers.scalars[words]
        place[:] = np.frombuffer(int(value).to_bytes(place.nbytes, "little"), np.uint32)

    return property(get, put)


class Stepper:
    """A launch, with the arguments of `Kernel.run`, held before one wavefront's first instruction.

    The other wavefronts take their usual turns, on one thread, and stand still whenever this one does.
    `sgprs`, `vgprs`, `agprs` and `lds` are arrays that follow the wavefront, and may be written to.
    """

    exec = _register(Register.EXEC, 64)
    vcc = _register(Register.VCC, 64)
    m0 = _register(Register.M0, 32)
    scc = _register(Register.SCC, 1)

    def __init__(self, kernel: Kernel, *args: Any, group: Size = 0, wave: int = 0, **launch: Any) -> None:
        require_kernel(kernel)
        kernel = kernel._stepwise
        self.breakpoints: set[int] = set()
        self.instruction: Origin | None = None
        """The next to run; None once the launch has ended."""
        self.executed = 0
        """The wavefront's instructions so far, as of the last pause."""
        self.result: Result | None = None
        self._kernel = kernel
        names = Names(kernel.program)
        self._tracer = tracer = Tracer(partial(kernel.run, *args), launch, names, group, wave)
        self._abandon = weakref.finalize(self, tracer.abandon)
        list(self._events())
        self.sgprs = tracer.registers.scalars[: Register.SCC]
        self.vgprs = tracer.registers.vectors[: kernel.info.addressable_vgprs]
        self.agprs = tracer.registers.vectors[names.first_agpr :][: kernel.info.agprs]
        self.vectors = {name: tracer.registers.vectors[row] for row, name in names.vectors.items()}
        """Each vector register by its name, which in AMD IL is a temporary's component: "r0.x"."""
        self.lds = tracer.lds

    @property
    def finished(self) -> bool:
        return self.instruction is None

    @property
    def active(self) -> np.ndarray:
        """EXEC as a bool for each lane."""
        return lanes_of(self.exec)

    def break_at(self, where: int | str) -> list[int]:
        """Add breakpoints, and give their offsets.

        `where` is an offset, the start of an instruction's text, or a source line as "file:line".
        """
        instructions = self._kernel.instructions()
        if isinstance(where, str):
            wanted = " ".join(where.lower().split())
            found = [each.address for each in instructions if wanted and str(each).lower().startswith(wanted)]
            found = found or self._starts_of_line(wanted, [each.address for each in instructions])
        else:
            found = [each.address for each in instructions if each.address == where]
        if not found:
            what = f"offset {where:#x}" if is_count(where) else f"the text or source line {where!r}"
            raise ArgumentError(f"no instruction of {self._kernel.name} has {what}")
        self.breakpoints.update(found)
        return found

    def _starts_of_line(self, wanted: str, addresses: list[int]) -> list[int]:
        matches = [(self._kernel.source_line(address) or "").lower() == wanted for address in addresses]
        starts = zip(addresses, matches, [False, *matches], strict=False)
        return [address for address, here, before in starts if wanted and here and not before]

    def step(self) -> Step:
        """Run one instruction. After the wavefront's last, the rest of the launch runs too."""
        (step,) = self._obey(Order(steps=1))
        return step

    def run(self) -> bool:
        """Go on to the next breakpoint. False if the launch ended first."""
        list(self._obey(Order(breakpoints=frozenset(self.breakpoints))))
        return not self.finished

    def finish(self) -> Result:
        """Run to the end of the launch, past any breakpoints."""
        if self.result is None:
            list(self._obey(Order()))
        assert self.result is not None
        return self.result

    def close(self) -> None:
        """End the launch where it is. Arrays keep what was stored so far."""
        self.instruction = None
        self._abandon()
        self._tracer.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        at = self.instruction
        return f"<Stepper of {self._kernel.name}, {f'at {at.address:#06x}: {at}' if at else 'finished'}>"

    def _obey(self, order: Order) -> Iterator[Step]:
        if self.finished:
            raise ArgumentError(f"the launch of {self._kernel.name} has ended")
        self._tracer.orders.put(order)
        return self._events()

    def _events(self) -> Iterator[Step]:
        try:
            while isinstance(event := self._tracer.events.get(), Step):
                yield event
            if isinstance(event, BaseException):
                raise event
        except BaseException:
            self.close()
            raise
        if isinstance(event, Paused):
            self.instruction, self.executed = event
        else:
            self.instruction, self.result = None, event


def trace(
    kernel: Kernel, *args: Any, group: Size = 0, wave: int = 0, start: int | str | None = None, **launch: Any
) -> Generator[Step, None, Result | None]:
    """One wavefront's instructions, from where it first reaches `start`, which is as for `break_at`.

    The launch runs as they are taken, and is abandoned if they are not all taken. If it fails, the
    instruction that was running comes last, and then the error is raised. Otherwise the generator
    returns the launch's result.
    """
    with Stepper(kernel, *args, group=group, wave=wave, **launch) as stepper:
        assert stepper.instruction is not None
        if start is not None and stepper.instruction.address not in stepper.break_at(start):
            stepper.run()
        while not stepper.finished:
            yield from stepper._obey(Order(steps=_TRACE_BATCH))
    return stepper.result
