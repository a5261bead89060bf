"""The LLVM function that lane operations are being emitted into.

Generated Python runs once, while numba lowers the intrinsic that stands for it. Its values are LLVM
values: an integer where all lanes agree, or else a vector of one step's lanes. A bit per lane is a
32-bit word of all zeros or all ones.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from fastgcn.machine.keys import STOP_SHIFT, Stop
from fastgcn.machine.layouts import TEMPORARY_BYTES, Wave, Worker
from fastgcn.machine.registers import LANES, RUN
from fastgcn.native.llvm import (
    I1,
    I8,
    I32,
    I64,
    VOID,
    LaneBuilder,
    call,
    constant,
    is_vector,
    like,
    numbers,
    pointer_to,
    shuffle,
    undefined,
    vector_of,
    verbatim,
)
from fastgcn.native.processor import processor

LIKELY, UNLIKELY = (2000, 1), (1, 2000)

_FAULT = I64(Stop.FAULT << STOP_SHIFT)
_NO_ACCESS = I64(-1)

_frames: list[Frame] = []


def frame() -> Frame:
    return _frames[-1]


class Row:
    """One value for each of a wavefront's lanes, in memory. Index it with the current step."""

    def __init__(self, base: Any, offset: int, width: int = 32) -> None:
        self.base, self.offset, self.element = base, offset, ir.IntType(max(width, 32))

    def pointer(self, lane: Any, kind: Any) -> Any:
        size = self.element.width // 8
        build = frame().builder
        start = frame().shared(
            ("row", self.base, lane, size),
            lambda: verbatim(
                build, self.base.type, f"getelementptr i{8 * size}, {{0}}, {{1}}", self.base, lane
            ),
        )
        return frame().pointer(start, self.offset, kind)

    def __getitem__(self, lane: Any) -> Any:
        return frame().builder.load(self.pointer(lane, frame().vector(self.element)), align=32)

    def __setitem__(self, lane: Any, value: Any) -> None:
        vector = frame().spread(as_value(value))
        # Volatile, or LLVM would turn a blend with the old value into a masked store, which is far slower.
        verbatim(
            frame().builder,
            VOID,
            "store volatile {0}, {1}, align 32",
            vector,
            self.pointer(lane, vector.type),
        )


class HeldRow(Row):
    """One that stays in the host's registers, if it is only ever indexed with constants."""

    def __init__(self, width: int) -> None:
        build = frame().builder
        with build.goto_entry_block():
            size = LANES * max(width, 32) // 8
            super().__init__(verbatim(build, I8.as_pointer(), f"alloca [{size} x i8], align 64"), 0, width)

    def __setitem__(self, lane: Any, value: Any) -> None:
        vector = frame().spread(as_value(value))
        frame().builder.store(vector, self.pointer(lane, vector.type), align=32)


def as_value(value: Any) -> Any:
    """Generated code writes constants as Python does, and `b64(n)` for wide ones."""
    if isinstance(value, int):
        return I1(value) if isinstance(value, bool) else I32(value)
    return value


class Frame:
    def __init__(self, builder: Any, worker: Any, wave: Any, step: int) -> None:
        self._outer, self.builder = builder, LaneBuilder(builder.block)
        self.worker = self.builder.inttoptr(worker, I8.as_pointer())
        self.wave = self.builder.inttoptr(wave, I8.as_pointer())
        self.vector_registers = self.wave  # or the place that a packed loop has moved them to
        self.step = step
        self.lane: Any = None  # inside a loop, the first lane of the step
        self.temporaries = 0  # bytes taken
        self._preheader: Any = None
        self._header: Any = None
        self._shared: dict[Any, Any] = {}
        self._hoisted: dict[Any, Any] = {}
        self._carried: list[tuple[Any, Any]] = []
        self._from_last_step: list[Any] = []
        self._accesses = 0  # of the loop, that can fault
        self._abandon: Any = None  # the basic block that goes on with the next step after a fault
        self._on_failure = _FAULT
        self._exits: dict[Any, Any] = {}  # basic blocks, by the key that they give

    @property
    def _piece(self) -> int:
        return min(self.step, processor().lanes)

    def run(self, body: Callable[[], Any]) -> Any:
        """Emit `body`, and give the key that it returns or, after a failure, one that says so."""
        _frames.append(self)
        try:
            key = body()
        finally:
            _frames.pop()
        key = self._joined_with_failures(key) if self._exits else key
        self._outer.position_at_end(self.builder.block)
        return key

    def _joined_with_failures(self, key: Any) -> Any:
        build = self.builder
        joined, arrivals = build.append_basic_block(), [(key, build.block), *self._exits.items()]
        for _, block in arrivals:
            build.position_at_end(block)
            build.branch(joined)
        build.position_at_end(joined)
        result = build.phi(I64)
        for value, block in arrivals:
            result.add_incoming(value, block)
        return result

    def speculate(self, key: Any) -> None:
        self._on_failure = I64(key.constant | Stop.DEOPT << STOP_SHIFT)

    def commit(self) -> None:
        self._on_failure = _FAULT

    def failure(self) -> Any:
        """The basic block to go to when an assumption fails, or once the fault record is filled in."""
        if self._on_failure not in self._exits:
            self._exits[self._on_failure] = self.builder.append_basic_block()
        return self._exits[self._on_failure]

    def failure_in_order(self) -> Any:
        """Like `failure`, for the last path of one of a loop's accesses.

        An earlier access may yet fault in a later step, and is then the one to name. So the other steps
        still run, each up to where the earliest fault so far was.
        """
        self._accesses += 1
        if self._accesses == 1 or self._on_failure is not _FAULT:
            return self.failure()
        build, number, earliest = self.builder, I64(self._accesses), self._earliest_fault()
        self._abandon = self._abandon or build.append_basic_block()
        self.proceed_if(build.icmp_unsigned("<", number, build.load(earliest)), self._abandon)
        failed = build.append_basic_block()
        with build.goto_block(failed):
            build.store(number, earliest)
            build.branch(self._abandon)
        return failed

    def _earliest_fault(self) -> Any:
        return self.hoisted("earliest fault", lambda: self._stored(_NO_ACCESS))

    def _fail_if_abandoned(self, last: Any) -> None:
        build = self.builder
        with build.goto_block(self._abandon):
            following = self._following_lane()
            for variable, _ in self._carried:
                variable.add_incoming(following if variable is self.lane else variable, self._abandon)
            build.cbranch(build.icmp_unsigned("==", following, last), self.failure(), self._header)
        self.proceed_if(
            build.icmp_unsigned("==", build.load(self._earliest_fault()), _NO_ACCESS), self.failure()
        )

    def proceed_if(self, condition: Any, otherwise: Any, weights: tuple[int, int] = LIKELY) -> None:
        onward = self.builder.append_basic_block()
        self.builder.cbranch(condition, onward, otherwise).set_weights(weights)
        self.builder.position_at_end(onward)

    def vector(self, element: Any) -> Any:
        return vector_of(element, self.step)

    def pointer(self, base: Any, offset: int, kind: Any) -> Any:
        return verbatim(self.builder, pointer_to(kind), f"getelementptr i8, {{0}}, i64 {offset}", base)

    def field(self, name: str, index: int = 0) -> Any:
        """A pointer to a 64-bit field of the wavefront or, if it has none of that name, of the worker."""
        base, struct = (self.wave, Wave) if name in Wave.layout else (self.worker, Worker)
        return self.pointer(base, struct.layout[name].offset + 8 * index, I64)

    def worker_row(self, name: str, index: int = 0) -> Row:
        return Row(self.worker, Worker.layout[name].offset + 4 * LANES * index)

    def new_row(self, width: int = 32) -> Row:
        row = Row(self.worker, Worker.layout["temporaries"].offset + self.temporaries, width)
        self.temporaries += LANES * row.element.width // 8
        assert self.temporaries <= TEMPORARY_BYTES
        return row

    def steps(self, step: int | None = None, end: Any = None) -> Iterator[Any]:
        """The loop over a wavefront's lanes."""
        build, usual = self.builder, self.step
        self.step = step or usual
        assert self.step >= processor().shortest_step
        self._preheader, self._header = build.block, build.append_basic_block()
        build.branch(self._header)
        build.position_at_end(self._header)
        self.lane = self.carry(I64(0), lambda lane: lane)
        yield self.lane
        following = self._following_lane()
        last = I64(0) if end is None else self.hoisted(("end", end), lambda: build.and_(end, I64(LANES - 1)))
        self._carried[0] = (self.lane, following)
        for variable, value in self._carried:
            variable.add_incoming(value, build.block)
        self.proceed_if(build.icmp_unsigned("==", following, last), self._header, (1, 7))
        if self._abandon:
            self._fail_if_abandoned(last)
        self._accesses, self._abandon = 0, None
        self.step, self.lane, self._shared, self._hoisted, self._carried = usual, None, {}, {}, []

    def _following_lane(self) -> Any:
        # Wrapping hides the count from LLVM's strength reduction, which is slow and finds nothing here.
        return self.builder.and_(self.builder.add(self.lane, I64(self.step)), I64(LANES - 1))

    def each_step(self) -> Iterator[Any]:
        """Like `steps`, with the body emitted once for each."""
        build = self.builder
        self._preheader, self._header, body = build.block, None, build.append_basic_block()
        build.branch(body)
        build.position_at_end(body)
        for first in range(0, LANES, self.step):
            self.lane, self._shared = I64(first), {}
            self._from_last_step, self._carried = [value for _, value in self._carried], []
            yield self.lane
        self.lane, self._shared, self._hoisted, self._carried = None, {}, {}, []

    @contextmanager
    def unrolled(self, step: int) -> Iterator[None]:
        """For code outside the loop that goes through the lanes itself."""
        usual, self.step = self.step, step
        yield
        self.step = usual

    def carry(self, initial: Any, update: Callable[[Any], Any]) -> Any:
        """A variable that lives from step to step; gives its updated value."""
        if self._header is None:
            self._carried.append(
                (None, update(self._from_last_step.pop(0) if self._from_last_step else initial))
            )
            return self._carried[-1][1]
        block = self.builder.block
        self.builder.position_at_start(self._header)
        variable = self.builder.phi(initial.type)
        variable.add_incoming(initial, self._preheader)
        self.builder.position_at_end(block)
        self._carried.append((variable, update(variable)))
        return self._carried[-1][1]

    def shared(self, key: Any, make: Callable[[], Any]) -> Any:
        """Compute something once a step."""
        if self.lane is None:
            return make()
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    @contextmanager
    def side_path(self) -> Iterator[None]:
        """Code that not every step runs, so that what it computes cannot be shared afterwards."""
        known = dict(self._shared)
        yield
        self._shared = known

    def hoisted(self, key: Any, make: Callable[[], Any]) -> Any:
        """Compute something before the loop."""
        if key not in self._hoisted:
            with self.builder.goto_block(self._preheader):
                self._hoisted[key] = make()
        return self._hoisted[key]

    def splat(self, value: Any) -> Any:
        if isinstance(value, ir.Constant):
            return constant(self.vector(value.type), value.constant)
        return self._copies(value, self.step)

    def _copies(self, value: Any, count: int) -> Any:
        first = self.builder.insert_element(undefined(vector_of(value.type, count)), value, I32(0))
        return shuffle(self.builder, first, first, [0] * count)

    def spread(self, value: Any) -> Any:
        """The vector form of a lane value, or of a uniform one from before the loop."""
        if is_vector(value):
            return value
        if isinstance(value, ir.Constant):
            return self.hoisted(
                (value, self.step), lambda: self.splat(I32(-value.constant) if value.type == I1 else value)
            )
        widened = (lambda: self.builder.sext(value, I32)) if value.type == I1 else (lambda: value)
        return self.hoisted((value, self.step), lambda: self.splat(widened()))

    def truth(self, bits: Any) -> Any:
        """LLVM's form of a condition."""
        if not is_vector(bits):
            return bits
        return self.shared(
            ("truth", bits), lambda: self.builder.icmp_signed("<", bits, constant(bits.type, 0))
        )

    def as_bits(self, condition: Any) -> Any:
        return self.builder.sext(condition, like(condition, I32)) if is_vector(condition) else condition

    def pieces(self, vector: Any) -> list[Any]:
        """A step's lanes, cut to the width of the host's registers."""
        if self._piece == self.step:
            return [vector]
        orders = (range(first, first + self._piece) for first in range(0, self.step, self._piece))
        return self.shared(
            ("pieces", vector), lambda: [shuffle(self.builder, vector, vector, order) for order in orders]
        )

    def piecewise(self, emit: Callable[..., Any], *operands: Any) -> Any:
        """Apply `emit` a host register at a time. LLVM packs and unpacks conditions that are any wider."""
        if not is_vector(operands[0]):
            return emit(*operands)
        return self._joined([emit(*parts) for parts in zip(*map(self.pieces, operands), strict=True)])

    def by_runs(self, emit: Callable[[], list[Any]]) -> list[Any]:
        """For a step of several runs, the values that `emit` gives for each as if it were the step."""
        lane, runs = self.lane, []
        for first in range(0, self.step, RUN):
            self.lane = self.builder.or_(lane, I64(first))
            with self.unrolled(RUN), self.side_path():
                runs.append(emit())
        self.lane = lane
        return [self._joined(list(pieces)) for pieces in zip(*runs, strict=True)]

    def _joined(self, pieces: list[Any]) -> Any:
        results = pieces
        while len(results) > 1:
            order = range(2 * results[0].type.count)
            results = [
                shuffle(self.builder, results[at], results[at + 1], order) for at in range(0, len(results), 2)
            ]
        self._shared["pieces", results[0]] = pieces
        return results[0]

    def bitmask(self, bits: Any) -> Any:
        """The step's lanes as an integer, lowest first."""
        build = self.builder

        def gather() -> Any:
            if ("mask", bits) in self._shared:
                return build.zext(self._shared["mask", bits], I64)
            total = None
            for number, piece in enumerate(self.pieces(bits)):
                mask = build.zext(self._signs(piece), I64)
                total = build.or_(total, build.shl(mask, I64(number * self._piece))) if number else mask
            return total

        return self.shared(("bitmask", bits), gather)

    def _signs(self, piece: Any) -> Any:
        build = self.builder
        if self._piece == 8:  # AVX's own instruction, which LLVM does not reliably find
            floats = build.bitcast(piece, like(piece, ir.FloatType()))
            return call(build, "llvm.x86.avx.movmsk.ps.256", I32, floats)
        return build.bitcast(self.truth(piece), ir.IntType(self._piece))

    def lanes_of(self, mask: Any) -> Any:
        """The step's part of a wavefront's mask, a bit per lane."""
        build, kind = self.builder, ir.IntType(self.step)
        if processor().lanes == 16:  # AVX-512 has registers for masks
            part = build.trunc(build.lshr(mask, self.lane), kind)
            bits = self.as_bits(build.bitcast(part, self.vector(I1)))
        else:
            # A broadcast from memory takes the fewest instructions.
            stored = self.hoisted(("stored", mask), lambda: self._stored(mask))
            offset = self.shared("byte", lambda: build.lshr(self.lane, I64(3)))
            place = verbatim(build, kind.as_pointer(), "getelementptr i8, {0}, {1}", stored, offset)
            part = build.load(place, align=1)
            bits = self.widened(part)
        self._shared["mask", bits] = part
        return bits

    def _stored(self, mask: Any) -> Any:
        row = self.new_row()
        place = self.pointer(row.base, row.offset, I64)
        verbatim(self.builder, VOID, "store volatile {0}, {1}, align 8", mask, place)
        return place

    def widened(self, part: Any) -> Any:
        """A bit per lane, from an integer of as many bits as the step has lanes."""
        build = self.builder
        words = build.bitcast(self._copies(part, 32), self.vector(I32))
        signs = build.shl(words, numbers(range(31, 31 - self.step, -1)))
        return build.ashr(signs, constant(signs.type, 31))
