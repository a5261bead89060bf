"""The quick way through an integer atomic whose lanes all lie in LDS, or all in one buffer.

Lanes act in ascending order, as in `memory/slow_path.py`, which does all other atomics.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from fastgcn.codegen.addressing import Bounds, mapped_at, require_within
from fastgcn.codegen.frame import Frame
from fastgcn.codegen.lanes import INTEGER_EMITTERS
from fastgcn.codegen.paths import Paths
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.machine.layouts import Launch
from fastgcn.machine.memory import Access, Atomic, Space
from fastgcn.machine.registers import LANES
from fastgcn.native.llvm import EVEN, I1, I8, I32, I64, as_value, call, constant, suffix

# The others often change nothing, and then need no locked instruction.
_ALWAYS_WRITE = {Atomic.ADD: "add", Atomic.SUB: "sub", Atomic.XOR: "xor", Atomic.SWAP: "xchg"}
_UNROLL = 8


def has_quick_way(access: Access) -> bool:
    is_integer = access.atomic in ops.UPDATES or access.atomic in (Atomic.SWAP, Atomic.COMPARE_SWAP)
    return is_integer and access.space in (Space.LDS, Space.GLOBAL, Space.FLAT)


class _Spread(NamedTuple):
    """Of a dword over the active lanes."""

    least: Any
    greatest: Any
    bits: Any  # that are set in any


class QuickAtomic:
    def __init__(self, frame: Frame, access: Access, operands: Sequence[Any], results: list[Row]) -> None:
        self._frame, self._build, self._results = frame, frame.build, results
        self._space, self._size, self._kind = access
        self._base, self._low, self._high, self._mask, *self._data = operands
        self._word = I32 if access.size == 4 else I64

    def attempt(self, at: int, otherwise: Any) -> None:
        """Goes on `otherwise`, with nothing changed, if it cannot be done this way."""
        frame, build = self._frame, self._build
        launch = build.inttoptr(frame.state.load("launch"), I8.as_pointer())
        seed = build.load(build.pointer(launch, Launch.layout["seed"].offset, I64))
        build.proceed_if(build.icmp_unsigned("==", seed, I64(0)), otherwise)
        low, high = self._survey()
        with build.if_then(build.icmp_unsigned("!=", self._active, I64(0))):
            self._pointer = self._located(low, high, at, otherwise)
            fuel = frame.state.field("fuel")
            build.store(build.sub(build.load(fuel), I64(LANES)), fuel)
            if self._space is Space.LDS:
                self._each_lane(partial(self._update_lane, self._update_alone))
            else:
                self._in_shared_memory(low)

    def _survey(self) -> list[_Spread]:
        """Finds the active lanes, and the spread of both halves of their addresses."""
        frame, build, halves = self._frame, self._build, (self._low, self._high)

        def so_far(values: Any, mask: Any) -> list[Any]:
            kept = build.and_(values, mask)
            raised = build.or_(values, build.xor(mask, constant(mask.type, -1)))
            return [
                frame.loop.carry(constant(mask.type, -1), partial(build.intrinsic, "umin", raised)),
                frame.loop.carry(constant(mask.type, 0), partial(build.intrinsic, "umax", kept)),
                frame.loop.carry(constant(mask.type, 0), partial(build.or_, kept)),
            ]

        for lane in frame.loop.chunks(frame.host.shortest_chunk):
            mask = frame.in_chunk(self._mask)
            self._active = I64(-1) if self._mask is True else frame.emit(ops.BALLOT, mask)
            vectors = [so_far(half[lane], mask) if isinstance(half, Row) else None for half in halves]

        def reduced(name: str, vector: Any) -> Any:
            return call(build, f"llvm.vector.reduce.{name}.{suffix(vector.type)}", I32, vector)

        spreads = (
            map(reduced, ("umin", "umax", "or"), each) if each else [as_value(half)] * 3
            for half, each in zip(halves, vectors, strict=True)
        )
        return [_Spread(*(build.zext(dword, I64) for dword in spread)) for spread in spreads]

    def _located(self, low: _Spread, high: _Spread, at: int, otherwise: Any) -> Any:
        """What to add `low` to for a host address."""
        frame, build = self._frame, self._build
        first = build.add(self._base, low.least)
        length = build.add(build.sub(low.greatest, low.least), I64(self._size))
        if self._space is Space.LDS:
            first, to_host = build.and_(first, I64(0xFFFFFFFF)), frame.state.load("window_address", Space.LDS)
            end = build.intrinsic("umin", frame.state.load("window_size", Space.LDS), high.least)
            require_within(frame, Bounds(I64(0), end, to_host), first, length, otherwise)
            return build.sub(build.add(first, to_host), low.least)
        build.proceed_if(build.icmp_unsigned("==", high.least, high.greatest), otherwise)
        first = build.add(first, build.shl(high.least, I64(32)))
        to_host = mapped_at(frame, first, length, True, otherwise, at).to_host
        pointer = build.sub(build.add(first, to_host), low.least)
        misalignment = build.and_(build.or_(pointer, low.bits), I64(self._size - 1))
        build.proceed_if(build.icmp_unsigned("==", misalignment, I64(0)), otherwise)
        return pointer

    def _in_shared_memory(self, low: _Spread) -> None:
        build, paths = self._build, Paths(self._frame)
        if self._kind not in _ALWAYS_WRITE:  # a plain load must not overtake the wavefront's earlier stores
            build.fence("seq_cst")
        if self._kind in ops.UPDATES:
            with paths.attempt() as far_apart:
                shift = build.intrinsic("cttz", build.or_(low.bits, I64(1 << 32)), I1(1))
                words = build.add(build.lshr(build.sub(low.greatest, low.least), shift), I64(1))
                lanes = build.intrinsic("ctpop", self._active)
                saves_a_quarter = build.icmp_unsigned(
                    "<=", build.mul(words, I64(4)), build.mul(lanes, I64(3))
                )
                build.proceed_if(saves_a_quarter, far_apart, EVEN)
                self._combine_lanes(low.least, shift, words)
                paths.done([])
        self._each_lane(partial(self._update_lane, self._update_shared))
        paths.done([])
        paths.join()

    def _combine_lanes(self, least: Any, shift: Any, words: Any) -> None:
        """Lanes that meet in a word total their operands first, since locked instructions are slow."""
        frame, build, (op, _) = self._frame, self._build, ops.UPDATES[self._kind]
        totals, neutral = frame.new_row(self._word.width), self._word(self._neutral())
        for lane in frame.loop.chunks():
            totals[lane] = neutral

        def total_of(lane: Any) -> Any:
            return totals.pointer(build.lshr(build.sub(self._offset(lane), least), shift), self._word)

        def add_to_total(lane: Any) -> None:
            place = total_of(lane)
            before = build.load(place)
            combine = INTEGER_EMITTERS[ops.ADD if op is ops.SUB else op]
            build.store(combine(frame, before, self._operand(self._data, lane)), place)
            self._give(lane, before)

        def apply_total(number: Any) -> None:
            place = self._place(build.add(least, build.shl(number, shift)))
            total = build.load(totals.pointer(number, self._word))
            build.store(self._update_shared(place, total, total), totals.pointer(number, self._word))

        def find_old(lane: Any) -> None:
            before = self._operand(self._results, lane)
            self._give(lane, self._combined(build.load(total_of(lane)), before, before))

        self._each_lane(add_to_total)
        build.repeat(words, apply_total)
        if self._results:
            self._each_lane(find_old)

    def _neutral(self) -> int:
        _, dword = ops.UPDATES[self._kind]
        return dword if self._size == 4 else dword << 32 | 0xFFFFFFFF * (dword & 1)

    def _each_lane(self, body: Callable[[Any], None]) -> None:
        """For the active ones, of which there must be one."""
        build = self._build
        if self._mask is True:

            def some(first: Any) -> None:
                for lane in range(_UNROLL):
                    body(build.add(first, I64(lane)))

            build.repeat(I64(LANES), some, _UNROLL, LANES // _UNROLL)
            return
        build.for_each_bit(self._active, body)

    def _dword(self, whole: Any, lane: Any) -> Any:
        return self._build.load(whole.pointer(lane, I32)) if isinstance(whole, Row) else as_value(whole)

    def _offset(self, lane: Any) -> Any:
        return self._build.zext(self._dword(self._low, lane), I64)

    def _place(self, offset: Any) -> Any:
        start = self._build.inttoptr(self._pointer, I8.as_pointer())
        return self._build.pointer(self._build.gep(start, [offset]), 0, self._word)

    def _operand(self, wholes: Sequence[Any], lane: Any) -> Any:
        dwords = [self._dword(whole, lane) for whole in wholes[: self._size // 4]]
        return dwords[0] if self._size == 4 else self._frame.emit(ops.PACK, *dwords)

    def _give(self, lane: Any, word: Any) -> None:
        for at, row in enumerate(self._results):
            dword = self._build.trunc(self._build.lshr(word, self._word(32 * at)), I32)
            self._build.store(dword, row.pointer(lane, I32))

    def _combined(self, old: Any, a: Any, b: Any) -> Any:
        if self._kind is Atomic.COMPARE_SWAP:
            return self._build.select(self._build.icmp_unsigned("==", old, a), b, old)
        if self._kind is Atomic.SWAP:
            return a
        return INTEGER_EMITTERS[ops.UPDATES[self._kind][0]](self._frame, old, a)

    def _update_lane(self, update: Callable[[Any, Any, Any], Any], lane: Any) -> None:
        a, b = self._operand(self._data, lane), self._operand(self._data[2:], lane)
        self._give(lane, update(self._place(self._offset(lane)), a, b))

    def _update_alone(self, place: Any, a: Any, b: Any) -> Any:
        old = self._build.load(place, align=1)
        self._build.store(self._combined(old, a, b), place, align=1)
        return old

    def _update_shared(self, place: Any, a: Any, b: Any) -> Any:
        build = self._build
        if self._kind in _ALWAYS_WRITE:
            return build.atomic_rmw(_ALWAYS_WRITE[self._kind], place, a, "seq_cst")
        again, finished = build.next_block(), build.append_basic_block()
        old = build.load_atomic(place, "acquire", self._size)
        new = self._combined(old, a, b)
        build.proceed_if(build.icmp_unsigned("!=", old, new), finished, (1, 3))
        is_stored = build.extract_value(build.cmpxchg(place, old, new, "seq_cst"), 1)
        build.cbranch(is_stored, finished, again)
        build.position_at_end(finished)
        return old
