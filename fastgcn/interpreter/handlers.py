"""The interpreter: one LLVM switch with a handler for each form of micro-op.

Handlers only fetch operands and store results. What they compute is the same code that regions use.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import types

from fastgcn.codegen import control, matrix, probes
from fastgcn.codegen.frame import Frame
from fastgcn.codegen.operations import EMITTERS
from fastgcn.codegen.vectors import Row
from fastgcn.interpreter.microcode import FORMS, SET_ENVIRONMENT, Form, operand_is_uniform, result_count
from fastgcn.ir import ops
from fastgcn.ir.ops import Kind
from fastgcn.machine.layouts import TEMPORARY_BYTES, Wave, Worker
from fastgcn.machine.memory import Access
from fastgcn.machine.registers import ROW_BYTES
from fastgcn.native.compiler import native
from fastgcn.native.intrinsics import Intrinsic
from fastgcn.native.llvm import I1, I8, I32, I64


class _MicroOp:
    """Reads the words of one micro-op in order."""

    def __init__(self, frame: Frame, start: Any, form: Form) -> None:
        self._frame, self._build = frame, frame.build
        self._start, self._form, self._length = start, form, 1

    def word(self) -> Any:
        self._length += 1
        return self._build.load(self._build.gep(self._start, [I64(self._length - 1)]))

    def skip(self, count: Any) -> None:
        self._start = self._build.gep(self._start, [count])

    def end(self) -> Any:
        return self._build.gep(self._start, [I64(self._length)])

    def place(self, word: Any = None) -> Any:
        build, state = self._build, self._frame.state
        offset = build.sext(word or self.word(), I64)
        temporaries = build.pointer(state.worker, Worker.layout["temporaries"].offset + TEMPORARY_BYTES, I8)
        base = build.select(build.icmp_signed("<", offset, I64(0)), temporaries, state.wave)
        return build.gep(base, [offset])

    def width(self, kind: str) -> int:
        return self._form.width if kind == "T" else 32 if kind.startswith("parts") else int(kind.rstrip("u"))

    def operands(self) -> Iterator[Any]:
        form, kinds = self._form, self._form.op.operands
        if form.op is ops.STORE and isinstance(form.detail, Access):
            kinds = kinds[: 4 + form.detail.dwords]
        for index, kind in enumerate(kinds):
            place, width = self.place(), self.width(kind)
            uniform = form.detail == "spread" or operand_is_uniform(form, index)
            yield _load_uniform(self._frame, place, width) if uniform else self._frame.row(place, 0, width)


def _load_uniform(frame: Frame, place: Any, width: int) -> Any:
    value = frame.build.load(frame.build.pointer(place, 0, ir.IntType(max(width, 32))))
    return frame.build.trunc(value, I1) if width == 1 else value


def _store(frame: Frame, place: Any, value: Any) -> None:
    if isinstance(value, Row):
        frame.copy_row(value, frame.row(place))
    else:
        value = frame.build.zext(value, I32) if value.type == I1 else value
        frame.build.store(value, frame.build.pointer(place, 0, value.type))


def _emit_constant(frame: Frame, form: Form, words: _MicroOp) -> None:
    value = frame.build.trunc(frame.emit(ops.PACK, words.word(), words.word()), ir.IntType(form.width))
    if form.varying:
        frame.copy_row(value, frame.row(words.place(), 0, form.width))
    else:
        _store(frame, words.place(), value)


def _emit_matrix(frame: Frame, words: _MicroOp) -> None:
    build = frame.build
    number, count, places = words.word(), build.zext(words.word(), I64), words.end()

    def enter(index: Any) -> None:
        build.store(words.place(build.load(build.gep(places, [index]))), matrix.row_address(frame, index))

    build.repeat(count, enter)
    matrix.call_product(frame, number)
    words.skip(count)


def _emit_probe(frame: Frame, words: _MicroOp) -> None:
    build = frame.build

    def copy_rows(field: str, copy: Callable[[Row, Row], None]) -> None:
        """Between a counted list of places and the worker's rows from that one on."""
        count, places = build.zext(words.word(), I64), words.end()

        def copy_one(index: Any) -> None:
            own = build.gep(frame.state.worker, [build.mul(index, I64(ROW_BYTES))])
            place = words.place(build.load(build.gep(places, [index])))
            copy(frame.row(place), frame.row(own, Worker.layout[field].offset))

        with build.if_then(build.icmp_unsigned("!=", count, I64(0))):
            build.repeat(count, copy_one)
        words.skip(count)

    slot, code = words.word(), frame.emit(ops.PACK, words.word(), words.word())
    operands = [_load_uniform(frame, words.place(), 64) for _ in range(3)]
    copy_rows("low", frame.copy_row)
    probes.call_probe(frame, slot, code, *operands)
    copy_rows("data", lambda place, own: frame.copy_row(own, place))


def _emit_operation(frame: Frame, form: Form, words: _MicroOp) -> None:
    op = form.op
    keywords = {"at": words.word()} if op in ops.FAULTING else {}
    if op is ops.ATOMIC or op is ops.REQUIRE:
        keywords["code" if op is ops.ATOMIC else "complaint"] = words.word()
    elif isinstance(form.detail, Access):
        keywords |= {"space": form.detail.space, "size": form.detail.size}
    elif isinstance(form.detail, int):
        keywords["dwords"] = form.detail
    places = [words.place() for _ in range(result_count(form))]
    operands = list(words.operands())

    def results(values: list[Any]) -> list[Any]:
        result = EMITTERS[op](frame, *values, **keywords)
        return result if isinstance(result, list) else [result] if places else []

    if form.varying or op.kind in (Kind.SOURCE, Kind.BALLOT, Kind.ACCESS):
        for lane in frame.loop.chunks():
            values = results([operand[lane] if isinstance(operand, Row) else operand for operand in operands])
            if op is not ops.BALLOT:
                for place, value in zip(places, values, strict=True):
                    frame.row(place, 0, words.width(op.result))[lane] = value
        if op is not ops.BALLOT:
            return
    else:
        values = results(operands)
    for place, value in zip(places, values, strict=True):
        _store(frame, place, value)


def _emit_interpreter(frame: Frame, microcode: Any) -> Any:
    build = frame.build
    first, entry = build.inttoptr(microcode, I32.as_pointer()), build.block
    dispatch, invalid, leave = (build.append_basic_block() for _ in range(3))
    build.branch(dispatch)
    build.position_at_end(invalid)
    build.unreachable()
    build.position_at_end(dispatch)
    position = build.phi(first.type)
    position.add_incoming(first, entry)
    switch = build.switch(build.load(position), invalid)

    for number, form in enumerate(FORMS):
        if form.op is ops.LEAVE:
            switch.add_case(I32(number), leave)
            continue
        build.position_at_end(build.append_basic_block())
        switch.add_case(I32(number), build.block)
        words, frame.state.temporaries = _MicroOp(frame, position, form), 0
        if form == SET_ENVIRONMENT:
            control.float_environment(frame, words.word())
        elif form.op is ops.CONST:
            _emit_constant(frame, form, words)
        elif form.op is ops.MATRIX:
            _emit_matrix(frame, words)
        elif form.op in ops.PROBES:
            _emit_probe(frame, words)
        else:
            _emit_operation(frame, form, words)
        position.add_incoming(words.end(), build.block)
        build.branch(dispatch)
    build.position_at_end(leave)
    return _load_uniform(frame, _MicroOp(frame, position, Form(ops.LEAVE)).place(), 64)


@partial(Intrinsic, types.int64)
def _interpret(context: Any, builder: Any, worker: Any, wave: Any, microcode: Any) -> Any:
    frame = Frame(builder.block, context.active_code_library.host, worker, wave)
    key = _emit_interpreter(frame, microcode)
    builder.position_at_end(frame.build.block)
    return key


@native
def interpret(worker: Worker, wave: Wave, microcode: int) -> int:
    """Run one block, and give the next key."""
    return _interpret(worker, wave, microcode)
