"""Where emitted code finds the worker, the wavefront and its temporaries."""

from typing import Any

from llvmlite import ir

from fastgcn.machine.layouts import TEMPORARY_BYTES, Wave, Worker, register_offset
from fastgcn.native.llvm import I8, I32, I64, LaneBuilder


class State:
    def __init__(self, build: LaneBuilder, worker: Any, wave: Any) -> None:
        self._build = build
        self.worker, self.wave = (build.inttoptr(address, I8.as_pointer()) for address in (worker, wave))
        self.vector_registers = self.wave  # or the place that lane compaction has moved them to
        self.temporaries = 0  # bytes taken

    def field(self, name: str, index: int = 0) -> Any:
        """A pointer to a 64-bit field of the wavefront or, if it has none of that name, of the worker."""
        base, struct = (self.wave, Wave) if name in Wave.layout else (self.worker, Worker)
        return self._build.pointer(base, struct.layout[name].offset + 8 * index, I64)

    def load(self, name: str, index: int = 0) -> Any:
        return self._build.load(self.field(name, index))

    def call(self, routine: Any, *args: Any, convention: str | None = None) -> Any:
        """The routine at that address, which takes the worker and then these, each as a 64-bit word."""
        build = self._build
        words = [I64(arg) if isinstance(arg, int) else build.zext(arg, I64) for arg in args]
        function = build.inttoptr(routine, ir.FunctionType(I64, [I64] * (1 + len(args))).as_pointer())
        return build.call(function, [build.ptrtoint(self.worker, I64), *words], cconv=convention)

    def temporary(self, size: int) -> int:
        """The offset in the worker of that many unused bytes."""
        self.temporaries += size
        assert self.temporaries <= TEMPORARY_BYTES
        return Worker.layout["temporaries"].offset + self.temporaries - size

    def scalar(self, register: int, kind: Any = I32) -> Any:
        return self._build.pointer(self.wave, register_offset(register), kind)

    def read_scalar(self, register: int, width: int = 32) -> Any:
        build = self._build
        if width == 64:
            low, high = (build.zext(self.read_scalar(half), I64) for half in (register, register + 1))
            return build.or_(low, build.shl(high, I64(32)))
        # Volatile, so that two loads never become one: that would stall after two separate stores.
        return build.load(self.scalar(register), volatile=True)

    def write_scalar(self, register: int, value: Any) -> None:
        """A 64-bit value goes to a pair."""
        self._build.store(value, self.scalar(register), align=4)

    def is_due(self) -> Any:
        """Whether the wavefront's quantum is spent."""
        return self._build.icmp_signed(">=", self.load("cycles"), self.load("deadline"))
