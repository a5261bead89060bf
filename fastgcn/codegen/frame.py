"""What every emitter is given: the place in an LLVM function where lane operations go."""

from collections.abc import Callable
from typing import Any

from fastgcn.codegen.exits import Exits
from fastgcn.codegen.lane_loop import LaneLoop
from fastgcn.codegen.state import State
from fastgcn.codegen.vectors import Row, Vectors
from fastgcn.ir.ops import Op
from fastgcn.machine.host import HostTarget
from fastgcn.machine.layouts import Worker, register_offset
from fastgcn.machine.registers import LANES, ROW_BYTES
from fastgcn.native.llvm import LaneBuilder

Emitter = Callable[..., Any]
EMITTERS: dict[Op, Emitter] = {}


def emits(op: Op) -> Callable[[Emitter], Emitter]:
    """Register a function of a Frame, the operands, and the immediate's fields by name."""

    def register(emit: Emitter) -> Emitter:
        EMITTERS[op] = emit
        return emit

    return register


class Frame:
    def __init__(self, block: Any, host: HostTarget, worker: Any, wave: Any) -> None:
        """It appends to the basic block `block`. `worker` and `wave` are their addresses."""
        self.host, self.build = host, LaneBuilder(block)
        self.state = State(self.build, worker, wave)
        self.loop = LaneLoop(self.build, host.chunk)
        self.vectors = Vectors(self.build, self.loop, host)
        self.exits = Exits(self.build, self.state)
        self.passes: Any = None  # inside a kernel's loop, how many it has made
        self.held: dict[int, Row] = {}  # vector registers that a loop keeps out of the wavefront

    def emit(self, op: Op, *operands: Any, **immediate: Any) -> Any:
        return EMITTERS[op](self, *operands, **immediate)

    def row(self, base: Any, offset: int = 0, width: int = 32) -> Row:
        return Row(self.vectors, base, offset, width)

    def register_row(self, register: int) -> Row:
        return self.held.get(register) or self.row(self.state.vector_registers, register_offset(register))

    def worker_row(self, name: str, index: int = 0) -> Row:
        return self.row(self.state.worker, Worker.layout[name].offset + ROW_BYTES * index)

    def new_row(self, width: int = 32) -> Row:
        return self.row(self.state.worker, self.state.temporary(LANES * max(width, 32) // 8), width)

    def in_chunk(self, whole: Any) -> Any:
        """The current chunk of a whole operand, which is a row or a uniform value."""
        return whole[self.loop.lane] if isinstance(whole, Row) else self.vectors.spread(whole)

    def copy_row(self, source: Any, destination: Row) -> None:
        for lane in self.loop.chunks():
            destination[lane] = self.in_chunk(source)
