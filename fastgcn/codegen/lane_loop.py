"""The loop that takes a wavefront's lanes through a stretch of operations, a chunk at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fastgcn.machine.registers import LANES
from fastgcn.native.llvm import I64, LaneBuilder

_NO_ACCESS = I64(-1)


class LaneLoop:
    """A frame has one, which stands for each of its loops in turn."""

    def __init__(self, build: LaneBuilder, chunk: int) -> None:
        self._build = build
        self.chunk = chunk
        self.lane: Any = None  # inside a loop, the first lane of the chunk
        self.known: dict[Any, Any] = {}  # what has been computed for this chunk
        self.within: Any = None  # a mask that has a lane of every chunk that runs
        self.results: list[Any] = []  # what the last loop carried
        self._preheader: Any = None
        self._header: Any = None
        self._hoisted: dict[Any, Any] = {}
        self._carried: list[tuple[Any, Any]] = []
        self._from_last_chunk: list[Any] = []
        self._accesses = 0  # that can fault
        self._abandon: Any = None  # the basic block that goes on with the next chunk after a fault
        self._fault: Any = None

    def chunks(self, chunk: int | None = None, end: Any = None, within: Any = None) -> Iterator[Any]:
        """Emits the loop around the body of a `for` statement, which runs once.

        It may skip the chunks that have no lane `within` a mask.
        """
        build, self.within = self._build, within
        with self.with_chunk(chunk or self.chunk):
            first = I64(0) if within is None else self._first_chunk_of(within)
            self._preheader, self._header = build.block, build.next_block()
            self.lane = self.carry(first, lambda lane: lane)
            yield self.lane
            following, last = self._following_lane(), I64(0)
            if end is not None:
                last = self.hoisted("end", lambda: build.and_(end, I64(LANES - 1)))
            self._carried[0] = (self.lane, following)
            for variable, value in self._carried:
                variable.add_incoming(value, build.block)
            build.proceed_if(build.icmp_unsigned("==", following, last), self._header, (1, 7))
            if self._abandon:
                self._fail_if_abandoned(last)
        self._end()

    def unrolled_chunks(self, chunk: int | None = None) -> Iterator[Any]:
        """Like `chunks`, with the body emitted once for each."""
        self._preheader, self._header = self._build.block, None
        self._build.next_block()
        with self.with_chunk(chunk or self.chunk):
            for first in range(0, LANES, self.chunk):
                self.lane, self.known = I64(first), {}
                self._from_last_chunk, self._carried = [value for _, value in self._carried], []
                yield self.lane
        self._end()

    def _end(self) -> None:
        self.within, self.results = None, [value for _, value in self._carried[1:]]
        self.lane, self.known, self._hoisted, self._carried = None, {}, {}, []
        self._accesses, self._abandon = 0, None

    def _first_chunk_of(self, mask: Any) -> Any:
        return self._build.and_(self._build.lowest_lane(mask, LANES), I64(-self.chunk))

    def _following_lane(self) -> Any:
        """Lane 0 follows the last chunk."""
        if self.within is not None:
            later = self._build.shl(I64(-1 << self.chunk), self.lane)
            return self._first_chunk_of(self._build.and_(self.within, later))
        # Wrapping hides the count from LLVM's strength reduction, which is slow and finds nothing here.
        return self._build.and_(self._build.add(self.lane, I64(self.chunk)), I64(LANES - 1))

    @contextmanager
    def with_chunk(self, chunk: int) -> Iterator[None]:
        usual, self.chunk = self.chunk, chunk
        yield
        self.chunk = usual

    def carry(self, initial: Any, update: Callable[[Any], Any]) -> Any:
        """A variable that lives from chunk to chunk; gives its updated value."""
        build, variable = self._build, None
        if self._header is None:
            value = update(self._from_last_chunk.pop(0) if self._from_last_chunk else initial)
        else:
            block = build.block
            build.position_at_start(self._header)
            variable = build.phi(initial.type)
            variable.add_incoming(initial, self._preheader)
            build.position_at_end(block)
            value = update(variable)
        self._carried.append((variable, value))
        return value

    def shared(self, key: Any, make: Callable[[], Any]) -> Any:
        """Compute something once a chunk."""
        if self.lane is None:
            return make()
        if key not in self.known:
            self.known[key] = make()
        return self.known[key]

    @contextmanager
    def side_path(self) -> Iterator[None]:
        """Code that not every chunk runs, so that what it computes cannot be shared afterwards."""
        known = dict(self.known)
        yield
        self.known = known

    def hoisted(self, key: Any, make: Callable[[], Any]) -> Any:
        """Compute something before the loop."""
        if key not in self._hoisted:
            with self._build.goto_block(self._preheader):
                self._hoisted[key] = make()
        return self._hoisted[key]

    def fault_in_order(self, fault: Any) -> Any:
        """Where the last path of one of the loop's accesses goes in place of the basic block `fault`.

        An earlier access may yet fault in a later chunk, and is then the one to name. So the other chunks
        still run, each up to where the earliest fault so far was.
        """
        self._accesses += 1
        if self._accesses == 1:
            return fault
        build, number, earliest = self._build, I64(self._accesses), self._earliest_fault()
        self._fault, self._abandon = fault, self._abandon or build.append_basic_block()
        build.proceed_if(build.icmp_unsigned("<", number, build.load(earliest)), self._abandon)
        failed = build.append_basic_block()
        with build.goto_block(failed):
            build.store(number, earliest)
            build.branch(self._abandon)
        return failed

    def _earliest_fault(self) -> Any:
        return self.hoisted("earliest fault", lambda: self._build.in_memory(_NO_ACCESS))

    def _fail_if_abandoned(self, last: Any) -> None:
        build = self._build
        with build.goto_block(self._abandon):
            following = self._following_lane()
            for variable, _ in self._carried:
                variable.add_incoming(following if variable is self.lane else variable, self._abandon)
            build.cbranch(build.icmp_unsigned("==", following, last), self._fault, self._header)
        is_clean = build.icmp_unsigned("==", build.load(self._earliest_fault()), _NO_ACCESS)
        build.proceed_if(is_clean, self._fault)
