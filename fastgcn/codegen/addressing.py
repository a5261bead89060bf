"""Where one chunk's lanes point, and the tests that let an access go straight to host memory."""

from typing import Any, NamedTuple

from fastgcn.codegen.frame import Frame
from fastgcn.ir import ops
from fastgcn.machine.layouts import Mapping, Worker
from fastgcn.machine.memory import MAX_SLOTS, SLOT_SHIFT, WINDOWS, Slot, Space
from fastgcn.machine.structs import size_of
from fastgcn.native.llvm import (
    I1,
    I8,
    I32,
    I64,
    as_value,
    call,
    constant,
    is_vector,
    numbers,
    suffix,
)

# A base may lie this far before its buffer, with an index that makes up for it.
_UNDERSHOOT = 1 << 30
_NOWHERE = -(1 << 40)


class Bounds(NamedTuple):
    start: Any
    end: Any
    to_host: Any


def mapped_at(frame: Frame, address: Any, writing: bool) -> Bounds:
    build = frame.build
    slot = build.and_(build.lshr(address, I64(SLOT_SHIFT)), I64(MAX_SLOTS - 1))
    entry = build.gep(frame.state.worker, [build.mul(slot, I64(size_of(Mapping)))])
    names = ("write_start", "write_end", "to_host") if writing else ("start", "end", "to_host")
    offsets = (Worker.layout["memory_map"].offset + Mapping.layout[name].offset for name in names)
    return Bounds(*(build.load(build.pointer(entry, offset, I64)) for offset in offsets))


def all_zero(frame: Frame, vector: Any) -> Any:
    build = frame.build
    combined = call(build, f"llvm.vector.reduce.or.{suffix(vector.type)}", I32, vector)
    return build.icmp_unsigned("==", combined, I32(0))


class _Range(NamedTuple):
    """The memory that indices can reach: index `lowest` is at `pointer`, which has `length` bytes."""

    lowest: Any
    pointer: Any
    length: Any


class Addresses:
    """See `jit/opt/indexing.py` for the parts. In a window, `high` is a uniform limit."""

    def __init__(
        self,
        frame: Frame,
        space: Space,
        base: Any,
        index: Any,
        high: Any,
        mask: Any,
        writing: bool,
        **form: Any,
    ) -> None:
        build = frame.build
        self._frame, self.space, self.base, self.writing = frame, space, base, writing
        self.index, self.high = frame.vectors.spread(index), as_value(high)
        self.mask = frame.vectors.spread(mask)
        self.shift, self.signed = form.get("shift", 0), form.get("signed", False)
        self.addend = as_value(form.get("plus", 0))
        self.in_window = space < WINDOWS
        # Whether the index alone is expected to be small, of either sign, and not up to 2**32.
        self._is_relative = self.in_window or self.signed or "plus" in form
        self._once = frame.loop.hoisted
        if not self.in_window and not form:  # a plain access, so nothing is known of `high`
            self.high = frame.vectors.spread(high)
            lane = call(build, "llvm.cttz.i64", I64, frame.vectors.bitmask(self.mask), I1(0))
            likely = build.extract_element(self.high, build.and_(lane, I64(frame.loop.chunk - 1)))
            self.base = build.add(base, build.shl(build.zext(likely, I64), I64(32)))
            self.high, self._once = build.sub(self.high, frame.vectors.splat(likely)), frame.loop.shared

    def _range(self) -> _Range:
        frame, build, shift = self._frame, self._frame.build, I64(self.shift)

        def of_window() -> _Range:
            size, start = (frame.state.load(name, self.space) for name in ("window_size", "window_address"))
            return _Range(
                I64(0),
                build.inttoptr(start, I8.as_pointer()),
                build.intrinsic("umin", size, build.zext(self.high, I64)),
            )

        def of_buffer() -> _Range:
            start, end, to_host = mapped_at(frame, build.add(self.base, I64(_UNDERSHOOT)), self.writing)
            least, beyond = (-(1 << 31), 1 << 31) if self.signed else (0, 1 << 32)
            lowest = build.neg(build.ashr(build.sub(self.base, start), shift))
            lowest = build.intrinsic("smin", build.intrinsic("smax", lowest, I64(least)), I64(beyond))
            first = build.add(self.base, build.shl(lowest, shift))
            # However the base wrapped, this leaves only bytes of the buffer.
            length = build.intrinsic("usub.sat", build.sub(end, start), build.sub(first, start))
            length = build.intrinsic("umin", length, build.shl(build.sub(I64(beyond), lowest), shift))
            return _Range(lowest, build.inttoptr(build.add(first, to_host), I8.as_pointer()), length)

        if self.in_window:
            return frame.loop.hoisted(("window", self.space, self.high), of_window)
        return self._once(self._key("range"), of_buffer)

    def _key(self, *what: Any) -> tuple[Any, ...]:
        place = (
            (self.space, self.high) if self.in_window else (self.base, self.shift, self.signed, self.writing)
        )
        return (*what, *place)

    def _count(self, size: int) -> Any:
        """How many indices from the lowest on have `size` bytes in range."""
        build, length = self._frame.build, self._range().length

        def count() -> Any:
            room = build.add(length, I64((1 << self.shift) - size))
            return build.ashr(build.intrinsic("smax", room, I64(0)), I64(self.shift))

        return self._once(self._key("count", size), count)

    def _bias(self) -> Any:
        """What to add to the index to count from the lowest."""
        build, lowest = self._frame.build, self._range().lowest

        def bias() -> Any:
            addend = build.trunc(self.base, I32) if self.in_window else self.addend
            return build.sub(build.sext(addend, I64), lowest)

        return self._once(self._key("bias", self.base, self.addend), bias)

    def _with_high(self, errors: Any) -> Any:
        frame, build = self._frame, self._frame.build
        return all_zero(
            frame, build.and_(build.or_(errors, self.high) if is_vector(self.high) else errors, self.mask)
        )

    def _first_index(self, stride: int) -> Any:
        """The first lane's, if the active lanes' indices have that stride, or else one that is nowhere."""
        frame, build = self._frame, self._frame.build

        def first() -> Any:
            index = build.extract_element(self.index, I32(0))
            expected = build.add(
                frame.vectors.splat(index), numbers([stride * lane for lane in range(frame.loop.chunk)])
            )
            wide = (build.sext if self._is_relative else build.zext)(index, I64)
            return build.select(self._with_high(build.xor(self.index, expected)), wide, I64(_NOWHERE))

        high = self.high if is_vector(self.high) else None
        return frame.loop.shared(
            ("first index", self.index, high, self.mask, stride, self._is_relative), first
        )

    def prepare(self, stride: int | None) -> None:
        """Make the test for a stride where later accesses can share it."""
        self._bias()
        if stride is not None:
            self._first_index(stride)

    def evenly_spaced(self, stride: int, size: int, otherwise: Any, weights: tuple[int, int]) -> Any:
        """Where the first lane points, if indices have that stride and `size` bytes there are in range."""
        build = self._frame.build
        position = build.add(self._first_index(stride), self._bias())
        build.proceed_if(build.icmp_unsigned("<", position, self._count(size)), otherwise, weights)
        return build.gep(self._range().pointer, [build.shl(position, I64(self.shift))])

    def scattered(self, size: int, otherwise: Any) -> tuple[Any, Any]:
        """A host pointer and each lane's offset from it, if all active lanes are in range."""
        frame, build, count, bias = self._frame, self._frame.build, self._count(size), self._bias()

        def splats() -> tuple[Any, Any]:
            capped = build.intrinsic("umin", count, I64(1 << 31 - self.shift))  # offsets are signed
            return frame.vectors.splat(build.trunc(bias, I32)), frame.vectors.splat(build.trunc(capped, I32))

        biases, counts = self._once(self._key("splats", size, bias), splats)
        positions = build.add(self.index, biases)
        build.proceed_if(self._with_high(frame.emit(ops.ULE, counts, positions)), otherwise)
        return self._range().pointer, build.shl(positions, constant(positions.type, self.shift))

    def is_private(self) -> Any:
        """Whether it is scratch memory, which no other thread can be writing."""
        build = self._frame.build

        def test() -> Any:
            slot = build.lshr(build.add(self.base, I64(_UNDERSHOOT)), I64(SLOT_SHIFT))
            return build.icmp_unsigned("==", slot, I64(Slot.SCRATCH))

        return self._once(self._key("private"), test)

    def low_and_high(self) -> tuple[Any, Any]:
        """As the routines take them."""
        frame, build, kind = self._frame, self._frame.build, self.index.type
        high = self.high if is_vector(self.high) else frame.vectors.splat(self.high)
        index = build.add(self.index, frame.vectors.splat(self.addend))
        if self.signed or self.shift:
            places = constant(kind, min(32 - self.shift, 31))
            high = build.add(high, (build.ashr if self.signed else build.lshr)(index, places))
        return build.shl(index, constant(kind, self.shift)), high
