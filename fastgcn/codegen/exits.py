"""The ways out of a function from the middle of a block: after a fault, and when a guard fails."""

from collections.abc import Callable, Mapping
from typing import Any

from fastgcn.codegen.state import State
from fastgcn.machine.keys import STOP_SHIFT, Stop
from fastgcn.machine.layouts import LAST_GUARD
from fastgcn.native.llvm import I64, LaneBuilder


def deoptimised(key: int) -> Any:
    return I64(key | Stop.DEOPT << STOP_SHIFT)


class SideExit:
    """Indexing it with a guard's number gives the basic block for that guard to go to."""

    def __init__(self, build: LaneBuilder, state: State, leave: Callable[[], None]) -> None:
        self._build, self._block = build, build.append_basic_block()
        with build.goto_block(self._block):
            self._guard = build.phi(I64)
            build.store(self._guard, state.field("failed_guard"))
            leave()

    def __getitem__(self, guard: int) -> Any:
        block = self._build.append_basic_block()
        with self._build.goto_block(block):
            self._build.branch(self._block)
        self._guard.add_incoming(I64(min(guard, LAST_GUARD)), block)
        return block


class Exits:
    def __init__(self, build: LaneBuilder, state: State) -> None:
        self._build, self._state = build, state
        self._fault: Any = None
        self.speculating: SideExit | None = None

    def speculate(self, key: int, registers: Mapping[int, Any]) -> SideExit:
        """Until `commit`, a fault takes this exit too: the access may be one that should not happen.

        It stores the registers that were held as values, and hands the block back to the scheduler.
        """

        def leave() -> None:
            for register, value in registers.items():
                self._state.write_scalar(register, value)
            self._build.ret(deoptimised(key))

        self.speculating = SideExit(self._build, self._state, leave)
        return self.speculating

    def commit(self) -> None:
        self.speculating = None

    def fault(self) -> Any:
        """The basic block to go to once the fault record is filled in."""
        if self.speculating:
            return self.speculating[0]
        if self._fault is None:
            self._fault = self._build.append_basic_block()
            with self._build.goto_block(self._fault):
                self._build.ret(I64(Stop.FAULT << STOP_SHIFT))
        return self._fault
