"""Where one chunk's lanes point, and the tests that let an access go straight to host memory."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.paths import Paths
from fastgcn.ir import ops
from fastgcn.machine.layouts import LOOKUPS, Mapping
from fastgcn.machine.memory import APERTURE_SHIFT, WINDOWS, Aperture, Space
from fastgcn.native.llvm import (
    COLD_CONVENTION,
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

_NOWHERE = -(1 << 40)


class Bounds(NamedTuple):
    start: Any
    end: Any
    to_host: Any


def _cache_entry(frame: Frame, at: Any) -> Any:
    """Each access has its own in the worker, as far as they go round. See `memory/lookup.py`."""
    build = frame.build
    if isinstance(at, ir.Value):  # the interpreter has one access for all instructions
        return build.and_(build.lshr(build.zext(at, I64), I64(2)), I64(LOOKUPS - 1))
    return I64(len(build.function.blocks) // 2 % LOOKUPS)


def _cached(frame: Frame, entry: Any) -> Any:
    build = frame.build
    return build.load(build.gep(frame.state.field("lookups"), [entry]))


def _looked_up(frame: Frame, entry: Any, address: Any) -> Any:
    build = frame.build
    routine = build.inttoptr(frame.state.load("lookup_routine"), ir.FunctionType(I64, [I64] * 3).as_pointer())
    return build.call(
        routine, [build.ptrtoint(frame.state.worker, I64), entry, address], cconv=COLD_CONVENTION
    )


def _bounds(frame: Frame, found: Any, writing: bool) -> Bounds:
    build = frame.build
    mapping = build.gep(frame.state.worker, [found])
    names = ("write_start", "write_end", "to_host") if writing else ("start", "end", "to_host")
    return Bounds(*(build.load(build.pointer(mapping, Mapping.layout[name].offset, I64)) for name in names))


def require_within(frame: Frame, bounds: Bounds, address: Any, size: Any, otherwise: Any) -> None:
    build = frame.build
    build.proceed_if(build.icmp_signed(">=", address, bounds.start), otherwise)
    build.proceed_if(build.icmp_signed("<=", size, build.sub(bounds.end, address)), otherwise)


def mapped_at(frame: Frame, address: Any, size: Any, writing: bool, otherwise: Any, at: Any = None) -> Bounds:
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
        at: Any,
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
        self._bounds: Bounds | None = None  # once they are known to be the first active lane's
        if not self.in_window and not form:  # a plain access, so nothing is known of `high`
            self.high = frame.vectors.spread(high)
            lane = call(build, "llvm.cttz.i64", I64, frame.vectors.bitmask(self.mask), I1(0))
            likely = build.extract_element(self.high, build.and_(lane, I64(frame.loop.chunk - 1)))
            self.base = build.add(base, build.shl(build.zext(likely, I64), I64(32)))
            self.high, self._once = build.sub(self.high, frame.vectors.splat(likely)), frame.loop.shared
            self._bounds = mapped_at(frame, self._first_address(), I64(1), writing, None, at)
        elif not self.in_window:
            self._entry = self._once(self._key("entry"), lambda: _cache_entry(frame, None))

    def _address(self, index: Any) -> Any:
        build = self._frame.build
        wide = (build.sext if self.signed else build.zext)(build.add(index, self.addend), I64)
        return build.add(self.base, build.shl(wide, I64(self.shift)))

    def _first_address(self) -> Any:
        """The first active lane's."""
        frame, build = self._frame, self._frame.build
        lane = call(build, "llvm.cttz.i64", I64, frame.vectors.bitmask(self.mask), I1(0))
        return self._address(build.extract_element(self.index, build.and_(lane, I64(frame.loop.chunk - 1))))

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
            return _Range(
                I64(0),
                build.inttoptr(start, I8.as_pointer()),
                build.intrinsic("umin", size, build.zext(self.high, I64)),
            )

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

    def evenly_spaced(
        self, stride: int, size: int, otherwise: Any, weights: tuple[int, int], is_last: bool
    ) -> Any:
        """Where the first lane points, if indices have that stride and `size` bytes there are in range."""
        build = self._frame.build

        def test(where: Addresses, otherwise: Any) -> list[Any]:
            position = build.add(where._first_index(stride), where._bias())
            build.proceed_if(build.icmp_unsigned("<", position, where._count(size)), otherwise, weights)
            return [build.gep(where._range().pointer, [build.shl(position, I64(self.shift))])]

        return (self._twice(test, otherwise) if is_last else test(self, otherwise))[0]

    def scattered(self, size: int, otherwise: Any) -> tuple[Any, Any]:
        """A host pointer and each lane's offset from it, if all active lanes are in range."""
        pointer, offsets = self._twice(lambda where, failure: where._scattered(size, failure), otherwise)
        return pointer, offsets

    def _scattered(self, size: int, otherwise: Any) -> tuple[Any, Any]:
        frame, build, count, bias = self._frame, self._frame.build, self._count(size), self._bias()

        def splats() -> tuple[Any, Any]:
            capped = build.intrinsic("umin", count, I64(1 << 31 - self.shift))  # offsets are signed
            return frame.vectors.splat(build.trunc(bias, I32)), frame.vectors.splat(build.trunc(capped, I32))

        biases, counts = self._once(self._key("splats", size, bias), splats)
        positions = build.add(self.index, biases)
        build.proceed_if(self._with_high(frame.emit(ops.ULE, counts, positions)), otherwise)
        return self._range().pointer, build.shl(positions, constant(positions.type, self.shift))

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
