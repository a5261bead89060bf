"""Runs a loop for one lane after another. See `jit/opt/scalar_loops.py`.

Results are put aside until every lane has ended, so that a failure leaves the wavefront as it was.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir

from fastgcn.codegen import lane_moves
from fastgcn.codegen.addressing import mapped_at
from fastgcn.codegen.frame import Frame
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.machine.registers import EXEC_HALVES
from fastgcn.native.llvm import I1, I8, I32, I64, as_value, verbatim

_MAX_PASSES = 1 << 16
_FLOAT = ir.FloatType()


class ScalarLoop:
    """Iterate over it for the loop's body, which reads all its variables before it writes any."""

    def __init__(
        self, frame: Frame, key: Any, exit_key: Any, instructions: int, cycles: int, clear: list[int]
    ) -> None:
        """`clear` are the first registers of the masks that collect the lanes as they leave."""
        self._frame, self._clear = frame, clear
        self._key, self._exit_key, self._counts = key, exit_key, (instructions, cycles)
        self._places: dict[tuple[str, tuple[int, ...]], Any] = {}
        self._written: dict[tuple[str, tuple[int, ...]], Any] = {}
        self._first_values: dict[Any, Any] = {}  # of the variables, by what reading them gave
        self._next_key: Any = None

    def __iter__(self) -> Iterator[None]:
        frame, build = self._frame, self._frame.build
        frame.exits.speculate(self._key.constant, {})
        active = frame.state.read_scalar(EXEC_HALVES[0], 64)
        self._guard(build.icmp_unsigned("!=", active, I64(0)))
        for register in self._clear:
            self._guard(build.icmp_unsigned("==", build.and_(self._mask(register), active), I64(0)))
        allowed = self._allowed_passes()
        waiting, longest = self._starting_as(active), self._starting_as(I64(0))
        self._before = build.block
        self._starting = build.next_block()
        self._lane = build.intrinsic("cttz", build.load(waiting), I1(1))
        self._budget, self._checking = allowed, build.next_block()
        left, body = build.variable(I64), build.append_basic_block()
        build.position_at_end(body)
        yield
        with build.goto_block(self._checking):
            build.store(self._budget, left)
            build.branch(body)
        build.store(self._opaque(build.sub(build.load(left), I64(1))), left)
        ended, leaving = build.append_basic_block(), build.block
        build.proceed_if(self._written["mask", EXEC_HALVES], ended, (15, 1))
        build.branch_if(build.icmp_unsigned("!=", build.load(left), I64(0)), body, ended)

        goes_on = self._arriving_at(ended, {leaving: I1(0), build.block: I1(1)})
        self._written["mask", EXEC_HALVES] = goes_on
        self._written |= {("mask", (first, first + 1)): build.not_(goes_on) for first in self._clear}
        self._guard(build.not_(build.and_(goes_on, build.icmp_unsigned("<", self._budget, allowed))))
        passes = build.sub(self._budget, build.load(left))
        is_longest = build.icmp_unsigned(">", passes, build.load(longest))
        build.store(build.intrinsic("umax", passes, build.load(longest)), longest)
        aside = {key: self._put_aside(*key, value, is_longest) for key, value in self._written.items()}
        others = build.and_(build.load(waiting), build.sub(build.load(waiting), I64(1)))
        build.store(others, waiting)
        build.proceed_if(build.icmp_unsigned("==", others, I64(0)), self._starting, (1, 31))
        self._commit(aside, active, build.trunc(build.load(longest), I32))

    def exit(self) -> Any:
        return self._next_key

    def _arriving_at(self, block: Any, ways: dict[Any, Any]) -> Any:
        """A bit that depends on the way in, and so costs the loop nothing."""
        self._frame.build.position_at_end(block)
        bit = self._frame.build.phi(I1)
        for way, value in ways.items():
            bit.add_incoming(value, way)
        return bit

    def _allowed_passes(self) -> Any:
        """Up to the one after which the wavefront would be preempted."""
        frame, build = self._frame, self._frame.build
        remaining = build.sub(frame.state.load("deadline"), frame.state.load("cycles"))
        later = build.sub(build.intrinsic("smax", remaining, I64(1)), I64(1))
        passes = build.add(build.udiv(later, I64(self._counts[1])), I64(1))
        return build.intrinsic("umin", passes, I64(_MAX_PASSES))

    def _initial(self, storage: str, registers: tuple[int, ...]) -> Any:
        frame, build = self._frame, self._frame.build
        if storage == "mask":
            return build.trunc(build.lshr(self._mask(registers[0]), self._lane), I1)
        if storage == "scalar":
            dwords = [build.load(frame.state.scalar(register)) for register in registers]
        else:
            dwords = [build.load(frame.register_row(each).pointer(self._lane, I32)) for each in registers]
        return frame.emit(ops.PACK, *dwords) if len(dwords) == 2 else dwords[0]

    def read(self, storage: str, *registers: int) -> Any:
        build = self._frame.build
        with build.goto_block(self._starting):
            initial = self._initial(storage, registers)
            held = build.bitcast(initial, _FLOAT) if storage == "float" else initial
        self._places[storage, registers] = self._starting_as(held, self._starting)
        value = build.bitcast(build.load(self._places[storage, registers]), initial.type)
        self._first_values[value] = initial
        return value

    def write(self, value: Any, storage: str, *registers: int) -> None:
        build, value = self._frame.build, as_value(value)
        if place := self._places.get((storage, registers)):
            if storage == "float":  # frozen, or LLVM would carry it round the loop in an integer register
                build.store(verbatim(build, _FLOAT, "freeze {0}", build.bitcast(value, _FLOAT)), place)
            else:
                build.store(value := self._opaque(value), place)
        self._written[storage, registers] = value

    def lane_load(self, address: Any, is_read: Any, size: int, at: int, step: int = 0) -> list[Any]:
        self._guard(as_value(is_read))
        host = self._along(address, size, step, at) if step else self._anywhere(address, size, at)
        return lane_moves.of_one_lane(self._frame, self._frame.build.inttoptr(host, I8.as_pointer()), size)

    def _along(self, address: Any, size: int, step: int, at: int) -> Any:
        """The host address. A lane makes no more passes than keep it within its first buffer."""
        frame, build, first = self._frame, self._frame.build, self._first_values[address]
        with build.goto_block(self._checking):
            found = mapped_at(frame, first, I64(size), False, frame.exits.fault(), at)
            room = build.udiv(build.add(build.sub(found.end, first), I64(step - size)), I64(step))
            self._budget, self._checking = build.intrinsic("umin", self._budget, room), build.block
        return build.add(address, found.to_host)

    def _anywhere(self, address: Any, size: int, at: int) -> Any:
        """The host address. Each load remembers the buffer that it found last."""
        frame, build = self._frame, self._frame.build
        start, places, host = (self._starting_as(I64(0), self._before) for _ in range(3))
        offset = self._starting_as(build.sub(address, build.load(start)))
        with build.if_then(build.icmp_unsigned(">=", build.load(offset), build.load(places)), likely=False):
            found = mapped_at(frame, address, I64(size), False, None, at)
            room = build.intrinsic("usub.sat", build.sub(found.end, found.start), I64(size - 1))
            build.store(build.sub(address, found.start), offset)
            self._guard(build.icmp_unsigned("<", build.load(offset), room))
            first = build.add(found.start, found.to_host)
            for place, value in ((start, found.start), (places, room), (host, first)):
                build.store(value, place)
        return build.add(build.load(offset), build.load(host))

    def _put_aside(self, storage: str, registers: tuple[int, ...], value: Any, is_longest: Any) -> Any:
        frame, build = self._frame, self._frame.build
        if storage in ("vector", "float"):
            rows = [frame.new_row() for _ in registers]
            for number, row in enumerate(rows):
                build.store(self._dword(value, number), row.pointer(self._lane, I32))
            return rows
        total = self._starting_as(I64(0) if storage == "mask" else value.type(0), self._before)
        if storage == "mask":
            build.store(build.or_(build.load(total), build.shl(build.zext(value, I64), self._lane)), total)
        else:
            build.store(build.select(is_longest, value, build.load(total)), total)
        return total

    def _commit(self, aside: dict[tuple[str, tuple[int, ...]], Any], active: Any, passes: Any) -> None:
        frame, build = self._frame, self._frame.build
        frame.exits.commit()
        frame.emit(ops.TRACK_ROWS, not_affine=-1, written=-1)
        rows: list[tuple[Row, Row]] = []
        for (storage, registers), result in aside.items():
            if storage in ("vector", "float"):
                rows += zip(map(frame.register_row, registers), result, strict=True)
            elif storage == "scalar":
                for number, register in enumerate(registers):
                    frame.state.write_scalar(register, self._dword(build.load(result), number))
            else:
                others = build.and_(self._mask(registers[0]), build.not_(active))
                frame.state.write_scalar(registers[0], build.or_(others, build.load(result)))
        for lane in frame.loop.chunks():
            bits = frame.vectors.lanes_of(active)
            for row, result in rows:
                row[lane] = frame.emit(ops.SELECT, bits, result[lane], row[lane])
        frame.emit(ops.COUNT, *(build.mul(passes, I32(amount)) for amount in self._counts))
        goes_on = build.icmp_unsigned("!=", build.load(aside["mask", EXEC_HALVES]), I64(0))
        self._next_key = frame.emit(ops.PREEMPTIBLE, build.select(goes_on, self._key, self._exit_key))

    def _guard(self, condition: Any) -> None:
        self._frame.build.proceed_if(condition, self._frame.exits.fault())

    def _starting_as(self, initial: Any, block: Any = None) -> Any:
        """A variable that gets this value here, or at the end of an earlier basic block."""
        build = self._frame.build
        place = build.variable(initial.type)
        with build.goto_block(block or build.block):
            build.store(initial, place)
        return place

    def _opaque(self, value: Any) -> Any:
        """Keeps LLVM from deriving more counters from it than the host has registers for."""
        template = f'call {value.type} asm "", "=r,0"({{0}}) memory(none)'
        return value if value.type == I1 else verbatim(self._frame.build, value.type, template, value)

    def _mask(self, register: int) -> Any:
        return self._frame.build.load(self._frame.state.scalar(register, I64), align=4)

    def _dword(self, value: Any, number: int) -> Any:
        return self._frame.build.trunc(self._frame.build.lshr(value, value.type(32 * number)), I32)
