"""What a handler's code is made with: it reads its micro-op's words, and goes on to the next handler."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.vectors import Row
from fastgcn.interpreter.forms import Leaf
from fastgcn.interpreter.layout import BASE_MASK, Base
from fastgcn.machine.host import HostTarget
from fastgcn.native.llvm import I1, I8, I32, I64

# Of the worker, the wavefront, the micro-op and the interpreter's context. It gives the next key.
HANDLER = ir.FunctionType(I64, [I64, I64, I32.as_pointer(), I64.as_pointer()])
CONVENTION = "preserve_nonecc"  # handlers may use all registers without saving them
# The context has the address of each Base less its number, and then that of the last micro-op that can fail.
FALLIBLE = len(Base)


class MaskRow(Row):
    """A bit for each lane, which lie in memory as one 64-bit word."""

    def __init__(self, frame: Frame, place: Any) -> None:
        super().__init__(frame.vectors, place)
        self._frame = frame

    def word(self) -> Any:
        return self._build.load(self._build.pointer(self.base, 0, I64), align=4)

    def __getitem__(self, lane: Any) -> Any:
        frame, build = self._frame, self._build
        place = build.gep(self.base, [build.lshr(lane, I64(3))])
        part = build.load(build.pointer(place, 0, ir.IntType(frame.loop.chunk)), align=1)
        if frame.host.has_mask_registers:
            return frame.vectors.as_bits(build.bitcast(part, frame.vectors.of(I1)))
        return frame.vectors.widened(part)


def handler_at(build: Any, entry: Any, micro_op: Any) -> Any:
    distance = build.sext(build.load(micro_op), I64)
    return build.inttoptr(build.add(entry.ptrtoint(I64), distance), HANDLER.as_pointer())


class MicroOp:
    """Reads the words of one micro-op in order, in the function that is its handler."""

    def __init__(self, handler: ir.Function, entry: ir.Function, host: HostTarget) -> None:
        worker, wave, self._start, self._context = self._arguments = handler.args
        self.frame = Frame(handler.append_basic_block(), host, worker, wave)
        self._build, self._entry, self._length = self.frame.build, entry, 1

    def word(self, kind: Any = I32) -> Any:
        place = self._build.pointer(self._start, 4 * self._length, kind)
        self._length += kind.width // 32
        return self._build.load(place, align=4)

    def skip(self, count: Any) -> None:
        self._start = self._build.gep(self._start, [count])

    def end(self) -> Any:
        return self._build.pointer(self._start, 4 * self._length, I32)

    def place(self, word: Any = None) -> Any:
        build = self._build
        offset = build.sext(word or self.word(), I64)
        base = build.load(build.gep(self._context, [build.and_(offset, I64(BASE_MASK))]))
        return build.inttoptr(build.add(base, offset), I8.as_pointer())

    def later(self, read: Callable[[Any], Any]) -> Callable[[], Any]:
        """Passes a word over. It is read each time that the result is called, so only where it is needed."""
        place = self.end()
        self._length += 1
        return lambda: read(self._build.load(place))

    def operand(self, leaf: Leaf, word: Any = None) -> Any:
        """A Row, or a uniform value."""
        frame, build, place = self.frame, self._build, self.place(word)
        if leaf.is_varying:
            return MaskRow(frame, place) if leaf is Leaf.MASK else frame.row(place, 0, leaf.width)
        value = build.load(build.pointer(place, 0, ir.IntType(max(leaf.width, 32))), align=4)
        return build.trunc(value, I1) if leaf is Leaf.BIT else value

    def store(self, place: Any, value: Any) -> None:
        """A Row, or a uniform value."""
        build = self._build
        if isinstance(value, Row):
            self.frame.copy_row(value, self.frame.row(place))
        else:
            value = build.sext(value, I64) if value.type == I1 else value
            build.store(value, build.pointer(place, 0, value.type), align=4)

    def may_fail(self) -> None:
        build = self._build
        build.store(build.ptrtoint(self._arguments[2], I64), build.pointer(self._context, 8 * FALLIBLE, I64))

    def go_on(self) -> None:
        """Each handler has its own jump, which the host then predicts separately."""
        build, (worker, wave, _, context), following = self._build, self._arguments, self.end()
        handler = handler_at(build, self._entry, following)
        build.ret(build.call(handler, [worker, wave, following, context], cconv=CONVENTION, tail="musttail"))
