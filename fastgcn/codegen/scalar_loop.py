"""Runs a loop for one lane after another. See `optimiser/solo.py`.

Results are put aside until every lane has ended, so that a failure leaves the wavefront as it was.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir

from fastgcn.codegen import control, lane_moves  # noqa: F401  (control registers its operations)
from fastgcn.codegen.addressing import extreme, mapped_at
from fastgcn.codegen.frame import Row, as_value, frame
from fastgcn.codegen.guards import assume
from fastgcn.codegen.lanes import EMITTERS
from fastgcn.ir import ops
from fastgcn.machine.layouts import register_offset
from fastgcn.machine.registers import EXEC_HALVES
from fastgcn.native.llvm import I1, I8, I32, I64, call, verbatim

_MAX_PASSES = 1 << 16
_FLOAT = ir.FloatType()


def _variable(kind: Any) -> Any:
    with frame().builder.goto_entry_block():
        return frame().builder.alloca(kind)


def _starting_as(initial: Any, block: Any = None) -> Any:
    """A variable that gets this value here, or at the end of an earlier basic block."""
    build, place = frame().builder, _variable(initial.type)
    with build.goto_block(block or build.block):
        build.store(initial, place)
    return place


def _opaque(value: Any) -> Any:
    """Keeps LLVM from deriving more counters from it than the host has registers for."""
    if value.type == I1:
        return value
    return verbatim(
        frame().builder, value.type, f'call {value.type} asm "", "=r,0"({{0}}) memory(none)', value
    )


def _dword(value: Any, number: int) -> Any:
    return frame().builder.trunc(frame().builder.lshr(value, value.type(32 * number)), I32)


def _scalar(register: int, kind: Any) -> Any:
    return frame().pointer(frame().wave, register_offset(register), kind)


def _row(register: int) -> Row:
    return Row(frame().wave, register_offset(register))


class Solo:
    """Iterate over it for the loop's body, which recalls all that it needs before it retains anything."""

    def __init__(self, key: Any, exit_key: Any, instructions: int, cycles: int, clear: list[int]) -> None:
        """`clear` are the first registers of the masks that collect the lanes as they leave."""
        self._clear = clear
        self._key, self._exit_key, self._counts = key, exit_key, (instructions, cycles)
        self._places: dict[tuple[str, tuple[int, ...]], Any] = {}
        self._retained: dict[tuple[str, tuple[int, ...]], Any] = {}
        self.next_key: Any = None

    def __iter__(self) -> Iterator[None]:
        here, build = frame(), frame().builder
        here.speculate(self._key)
        active = EMITTERS[ops.PACK](*(build.load(_scalar(half, I32)) for half in EXEC_HALVES))
        assume(build.icmp_unsigned("!=", active, I64(0)))
        for register in self._clear:
            overlap = build.and_(build.load(_scalar(register, I64), align=4), active)
            assume(build.icmp_unsigned("==", overlap, I64(0)))
        allowed, waiting, longest = self._allowed_passes(), _starting_as(active), _starting_as(I64(0))
        self._before = build.block
        self._starting = self._next_block()
        self._lane = call(build, "llvm.cttz.i64", I64, build.load(waiting), I1(1))
        left = _starting_as(allowed)
        body = self._next_block()
        yield
        build.store(_opaque(build.sub(build.load(left), I64(1))), left)
        ended, leaving = build.append_basic_block(), build.block
        here.proceed_if(self._retained["mask", EXEC_HALVES], ended, (15, 1))
        build.cbranch(build.icmp_unsigned("!=", build.load(left), I64(0)), body, ended).set_weights((2000, 1))

        goes_on = self._arriving_at(ended, {leaving: I1(0), build.block: I1(1)})
        self._retained["mask", EXEC_HALVES] = goes_on
        self._retained |= {("mask", (first, first + 1)): build.not_(goes_on) for first in self._clear}
        passes = build.sub(allowed, build.load(left))
        is_longest = build.icmp_unsigned(">", passes, build.load(longest))
        build.store(extreme("umax", passes, build.load(longest)), longest)
        aside = {key: self._put_aside(*key, value, is_longest) for key, value in self._retained.items()}
        others = build.and_(build.load(waiting), build.sub(build.load(waiting), I64(1)))
        build.store(others, waiting)
        here.proceed_if(build.icmp_unsigned("==", others, I64(0)), self._starting, (1, 31))
        self._commit(aside, active, build.trunc(build.load(longest), I32))

    def _arriving_at(self, block: Any, ways: dict[Any, Any]) -> Any:
        """A bit that depends on the way in, and so costs the loop nothing."""
        frame().builder.position_at_end(block)
        bit = frame().builder.phi(I1)
        for way, value in ways.items():
            bit.add_incoming(value, way)
        return bit

    def _next_block(self) -> Any:
        build = frame().builder
        block = build.append_basic_block()
        build.branch(block)
        build.position_at_end(block)
        return block

    def _allowed_passes(self) -> Any:
        """Up to the one after which the wavefront would be preempted."""
        here, build = frame(), frame().builder
        remaining = build.sub(build.load(here.field("deadline")), build.load(here.field("cycles")))
        later = build.sub(extreme("smax", remaining, I64(1)), I64(1))
        return extreme("umin", build.add(build.udiv(later, I64(self._counts[1])), I64(1)), I64(_MAX_PASSES))

    def _initial(self, storage: str, registers: tuple[int, ...]) -> Any:
        build = frame().builder
        if storage == "mask":
            return build.trunc(build.lshr(build.load(_scalar(registers[0], I64), align=4), self._lane), I1)
        dwords = [
            build.load(
                _scalar(register, I32) if storage == "scalar" else _row(register).pointer(self._lane, I32)
            )
            for register in registers
        ]
        return EMITTERS[ops.PACK](*dwords) if len(dwords) == 2 else dwords[0]

    def recall(self, storage: str, *registers: int) -> Any:
        build = frame().builder
        with build.goto_block(self._starting):
            initial = self._initial(storage, registers)
            held = build.bitcast(initial, _FLOAT) if storage == "float" else initial
        self._places[storage, registers] = _starting_as(held, self._starting)
        return build.bitcast(build.load(self._places[storage, registers]), initial.type)

    def retain(self, value: Any, storage: str, *registers: int) -> None:
        build, value = frame().builder, as_value(value)
        if place := self._places.get((storage, registers)):
            value = value if storage == "float" else _opaque(value)
            build.store(build.bitcast(value, _FLOAT) if storage == "float" else value, place)
        self._retained[storage, registers] = value

    def lane_load(self, size: int, address: Any, is_read: Any) -> list[Any]:
        """Each load remembers the buffer that it found last."""
        here, build = frame(), frame().builder
        assume(as_value(is_read))
        start, places, host = (_starting_as(I64(0), self._before) for _ in range(3))
        offset = _starting_as(build.sub(address, build.load(start)))
        with build.if_then(build.icmp_unsigned(">=", build.load(offset), build.load(places)), likely=False):
            found = mapped_at(address, writing=False)
            room = extreme("usub.sat", build.sub(found.end, found.start), I64(size - 1))
            build.store(build.sub(address, found.start), offset)
            assume(build.icmp_unsigned("<", build.load(offset), room))
            first = build.add(found.start, found.to_host)
            for place, value in ((start, found.start), (places, room), (host, first)):
                build.store(value, place)
        pointer = build.inttoptr(build.add(build.load(offset), build.load(host)), I8.as_pointer())
        data = build.load(here.pointer(pointer, 0, lane_moves.lane_type(size)), align=1)
        if isinstance(data.type, ir.VectorType):
            return [build.extract_element(data, I32(at)) for at in range(data.type.count)]
        return [build.zext(data, I32)]

    def _put_aside(self, storage: str, registers: tuple[int, ...], value: Any, is_longest: Any) -> Any:
        here, build = frame(), frame().builder
        if storage in ("vector", "float"):
            rows = [here.new_row() for _ in registers]
            for number, row in enumerate(rows):
                build.store(_dword(value, number), row.pointer(self._lane, I32))
            return rows
        total = _starting_as(I64(0) if storage == "mask" else value.type(0), self._before)
        if storage == "mask":
            build.store(build.or_(build.load(total), build.shl(build.zext(value, I64), self._lane)), total)
        else:
            build.store(build.select(is_longest, value, build.load(total)), total)
        return total

    def _commit(self, aside: dict[tuple[str, tuple[int, ...]], Any], active: Any, passes: Any) -> None:
        here, build = frame(), frame().builder
        here.commit()
        build.store(I64(0), here.field("notes"))
        rows: list[tuple[Row, Row, ops.Op]] = []
        for (storage, registers), result in aside.items():
            if storage in ("vector", "float"):
                finish = ops.CANONICAL if storage == "float" else ops.COPY
                rows += [
                    (_row(register), row, finish) for register, row in zip(registers, result, strict=True)
                ]
            elif storage == "scalar":
                for number, register in enumerate(registers):
                    build.store(_dword(build.load(result), number), _scalar(register, I32))
            else:
                mask = _scalar(registers[0], I64)
                others = build.and_(build.load(mask, align=4), build.not_(active))
                build.store(build.or_(others, build.load(result)), mask, align=4)
        for lane in here.steps():
            bits = here.lanes_of(active)
            for row, result, finish in rows:
                row[lane] = EMITTERS[ops.SELECT](bits, EMITTERS[finish](result[lane]), row[lane])
        EMITTERS[ops.COUNT](*(build.mul(passes, I32(amount)) for amount in self._counts))
        goes_on = build.icmp_unsigned("!=", build.load(aside["mask", EXEC_HALVES]), I64(0))
        self.next_key = EMITTERS[ops.PREEMPTIBLE](build.select(goes_on, self._key, self._exit_key))
