"""Where one chunk's lanes point, and the tests that let an access go straight to host memory."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.paths import Paths
from fastgcn.ir import ops
from fastgcn.ir.immediates import Indexed
from fastgcn.machine.layouts import LOOKUPS, Mapping
from fastgcn.machine.memory import APERTURE_SHIFT, WINDOWS, Aperture
from fastgcn.native.llvm import (
    COLD_CONVENTION,
    EVEN,
    I8,
    I32,
    I64,
    LIKELY,
    as_value,
    constant,
    is_vector,
    numbers,
)

_NOWHERE = -(1 << 40)


class Bounds(NamedTuple):
    start: Any
    end: Any
    to_host: Any


def _cache_entry(frame: Frame, at: Any) -> Any:
    """Each instruction has its own in the worker, as far as they go round. See `memory/lookup.py`."""
    build = frame.build
    if isinstance(at, ir.Value):  # the interpreter has one access for all instructions
        return build.and_(build.lshr(build.zext(at, I64), I64(2)), I64(LOOKUPS - 1))
    return I64(at // 4 % LOOKUPS)


def _cached(frame: Frame, entry: Any) -> Any:
    build = frame.build
    return build.load(build.gep(frame.state.field("lookups"), [entry]))


def _looked_up(frame: Frame, entry: Any, address: Any) -> Any:
    return frame.state.call(frame.state.load("lookup_routine"), entry, address, convention=COLD_CONVENTION)


def _bounds(frame: Frame, found: Any, writing: bool) -> Bounds:
    build = frame.build
    mapping = build.gep(frame.state.worker, [found])
    names = ("write_start", "write_end", "to_host") if writing else ("start", "end", "to_host")
    return Bounds(*(build.load(build.pointer(mapping, Mapping.layout[name].offset, I64)) for name in names))


def require_within(frame: Frame, bounds: Bounds, address: Any, size: Any, otherwise: Any) -> None:
    build = frame.build
    build.proceed_if(build.icmp_signed(">=", address, bounds.start), otherwise)
    build.proceed_if(build.icmp_signed("<=", size, build.sub(bounds.end, address)), otherwise)


def mapped_at(frame: Frame, address: Any, size: Any, writing: bool, otherwise: Any, at: Any) -> Bounds:
    """Of the allocation that has all those bytes. If none has, it goes on `otherwise`, if that is given."""
    entry, paths = _cache_entry(frame, at), Paths(frame)
    with paths.attempt() as missed:
        bounds = _bounds(frame, _cached(frame, entry), writing)
        require_within(frame, bounds, address, size, missed)
        paths.done(list(bounds))
    bounds = _bounds(frame, _looked_up(frame, entry, address), writing)
    if otherwise is not None:
        require_within(frame, bounds, address, size, otherwise)
    paths.done(list(bounds))
    return Bounds(*paths.join())


class _Range(NamedTuple):
    """The memory that indices can reach: index `lowest` is at `pointer`, which has `length` bytes."""

    lowest: Any
    pointer: Any
    length: Any


class Addresses:
    """See `jit/opt/indexing.py` for the parts. In a window, `high` is a uniform limit."""

    def __init__(self, frame: Frame, form: Indexed, operands: Sequence[Any], at: Any, writing: bool) -> None:
        """The operands are those of a CHECKED_LOAD. A plain access has None for the addend."""
        build, (addend, base, index, high, mask) = frame.build, operands
        self._frame, self.base, self.at, self.writing = frame, base, at, writing
        self.space, self.size, self.shift, self.signed, self.predicted_stride = form
        self.index, self.high = frame.vectors.spread(index), as_value(high)
        self.mask = frame.vectors.spread(mask)
        self.is_plain, self.addend = addend is None, as_value(addend or 0)
        stride, rest = divmod(form.size, 1 << form.shift)
        self.contiguous_stride = stride if not rest and form.stride in (None, stride) else None
        """The one that makes indices contiguous, unless another is predicted."""
        self.may_scatter = form.stride is None or form.stride not in (0, self.contiguous_stride)
        self.in_window = form.space < WINDOWS
        # Whether the index alone is expected to be small, of either sign, and not up to 2**32.
        self._is_relative = self.in_window or self.signed or addend not in (None, 0)
        self._once = frame.loop.hoisted
        self._bounds: Bounds | None = None  # once they are known to be the first active lane's
        if not self.in_window and self.is_plain:  # then nothing is known of `high`
            self.high = frame.vectors.spread(high)
            likely = self._in_first_lane(self.high)
            self.base = build.add(base, build.shl(build.zext(likely, I64), I64(32)))
            self.high, self._once = build.sub(self.high, frame.vectors.splat(likely)), frame.loop.shared
            self._bounds = mapped_at(frame, self._first_address(), I64(1), writing, None, at)
        elif not self.in_window:
            self._entry = self._once(self._key("entry"), lambda: _cache_entry(frame, at))

    def _address(self, index: Any) -> Any:
        build = self._frame.build
        wide = (build.sext if self.signed else build.zext)(build.add(index, self.addend), I64)
        return build.add(self.base, build.shl(wide, I64(self.shift)))

    def _in_first_lane(self, vector: Any) -> Any:
        """The first that is active."""
        frame, build = self._frame, self._frame.build
        lane = build.lowest_lane(frame.vectors.bitmask(self.mask), frame.loop.chunk)
        return build.extract_element(vector, lane)

    def _first_address(self) -> Any:
        return self._address(self._in_first_lane(self.index))

    def _twice(self, test: Callable[["Addresses", Any], Any], otherwise: Any) -> list[Any]:
        """What `test` gives, which goes to the basic block that it is passed if it fails.

        A loop takes it that an access goes where it went last. If not, it has a second chance with the
        allocation of the first active lane.
        """
        frame = self._frame
        if self.in_window or self._bounds:
            return test(self, otherwise)
        paths, fresh = Paths(frame), copy.copy(self)
        known: dict[Any, Any] = {}
        with paths.attempt() as missed:
            paths.done(test(self, missed))
        fresh._bounds = _bounds(frame, _looked_up(frame, self._entry, self._first_address()), self.writing)
        fresh._once = lambda key, make: known[key] if key in known else known.setdefault(key, make())
        paths.done(test(fresh, otherwise))
        return paths.join()

    def _range(self) -> _Range:
        frame, build, shift = self._frame, self._frame.build, I64(self.shift)

        def of_window() -> _Range:
            size, start = (frame.state.load(name, self.space) for name in ("window_size", "window_address"))
            length = build.intrinsic("umin", size, build.zext(self.high, I64))
            return _Range(I64(0), build.inttoptr(start, I8.as_pointer()), length)

        def of_buffer() -> _Range:
            start, end, to_host = self._bounds or _bounds(frame, _cached(frame, self._entry), self.writing)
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
        if self.in_window:
            return (*what, self.space, self.high)
        return (*what, self.base, self.shift, self.signed, self.writing)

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
        errors = build.or_(errors, self.high) if is_vector(self.high) else errors
        return frame.vectors.all_zero(build.and_(errors, self.mask))

    def _first_index(self, stride: int) -> Any:
        """The first lane's, if the active lanes' indices have that stride, or else one that is nowhere."""
        frame, build = self._frame, self._frame.build

        def first() -> Any:
            index = build.extract_element(self.index, I32(0))
            steps = numbers([stride * lane for lane in range(frame.loop.chunk)])
            expected = build.add(frame.vectors.splat(index), steps)
            wide = (build.sext if self._is_relative else build.zext)(index, I64)
            return build.select(self._with_high(build.xor(self.index, expected)), wide, I64(_NOWHERE))

        high = self.high if is_vector(self.high) else None
        key = ("first index", self.index, high, self.mask, stride, self._is_relative)
        return frame.loop.shared(key, first)

    def prepare(self, stride: int | None) -> None:
        """Make the test for a stride where later accesses can share it."""
        self._bias()
        if stride is not None:
            self._first_index(stride)

    def evenly_spaced(self, stride: int, size: int, otherwise: Any) -> Any:
        """Where the first lane points, if indices have that stride and `size` bytes there are in range."""
        build, weights = self._frame.build, EVEN if self.predicted_stride is None else LIKELY

        def test(where: Addresses, otherwise: Any) -> list[Any]:
            position = build.add(where._first_index(stride), where._bias())
            build.proceed_if(build.icmp_unsigned("<", position, where._count(size)), otherwise, weights)
            return [build.gep(where._range().pointer, [build.shl(position, I64(self.shift))])]

        return (test(self, otherwise) if self.may_scatter else self._twice(test, otherwise))[0]

    def scattered(self, size: int, otherwise: Any) -> tuple[Any, Any]:
        """A host pointer and each lane's offset from it, if all active lanes are in range."""
        pointer, offsets = self._twice(lambda where, failure: where._scattered(size, failure), otherwise)
        return pointer, offsets

    def _scattered(self, size: int, otherwise: Any) -> list[Any]:
        frame, build, count, bias = self._frame, self._frame.build, self._count(size), self._bias()

        def splats() -> tuple[Any, Any]:
            capped = build.intrinsic("umin", count, I64(1 << 31 - self.shift))  # offsets are signed
            return frame.vectors.splat(build.trunc(bias, I32)), frame.vectors.splat(build.trunc(capped, I32))

        biases, counts = self._once(self._key("splats", size, bias), splats)
        positions = build.add(self.index, biases)
        build.proceed_if(self._with_high(frame.emit(ops.ULE, counts, positions)), otherwise)
        return [self._range().pointer, build.shl(positions, constant(positions.type, self.shift))]

    def alone(self, otherwise: Any) -> Any:
        """In a chunk of one lane, where it points, if that is in range."""
        build = self._frame.build
        if self.in_window:
            position = build.zext(build.add(self.index, build.trunc(self.base, I32)), I64)
            build.proceed_if(build.icmp_unsigned("<", position, self._count(self.size)), otherwise)
            return build.gep(self._range().pointer, [position])
        address = build.add(self._address(self.index), build.shl(build.zext(self.high, I64), I64(32)))
        to_host = mapped_at(self._frame, address, I64(self.size), self.writing, otherwise, self.at).to_host
        return build.inttoptr(build.add(address, to_host), I8.as_pointer())

    def is_private(self) -> Any:
        """Whether evenly spaced lanes in range are in scratch, which no other thread can be writing."""
        build = self._frame.build
        upper = build.lshr(self._address(build.extract_element(self.index, I32(0))), I64(APERTURE_SHIFT))
        return build.icmp_unsigned("==", upper, I64(Aperture.SCRATCH))

    def low_and_high(self) -> tuple[Any, Any]:
        """As the routines take them."""
        frame, build, kind = self._frame, self._frame.build, self.index.type
        high = self.high if is_vector(self.high) else frame.vectors.splat(self.high)
        index = build.add(self.index, frame.vectors.splat(self.addend))
        if self.signed or self.shift:
            places = constant(kind, min(32 - self.shift, 31))
            high = build.add(high, (build.ashr if self.signed else build.lshr)(index, places))
        return build.shl(index, constant(kind, self.shift)), high
