"""The interpreter: a function for each form of micro-op, which ends by jumping to the next one's.

Handlers only fetch operands and store results. What they compute is the same code that regions use.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from fastgcn.codegen import control, matrix, probes
from fastgcn.codegen.frame import Frame
from fastgcn.codegen.operations import EMITTERS
from fastgcn.codegen.state import State
from fastgcn.codegen.vectors import Row
from fastgcn.interpreter.accesses import Access, emit_spacing
from fastgcn.interpreter.forms import (
    FORMS,
    FUSED,
    SET_ENVIRONMENT,
    WITH_UNIFORM_OPERANDS,
    Expression,
    Leaf,
    Statement,
    leaves_of,
    result_of,
)
from fastgcn.interpreter.layout import TEMPORARIES_MIDDLE, Base, Header
from fastgcn.interpreter.operands import CONVENTION, FALLIBLE, HANDLER, MicroOp, handler_at
from fastgcn.ir import ops
from fastgcn.machine.host import HostTarget
from fastgcn.machine.keys import STOP_SHIFT, Stop
from fastgcn.machine.layouts import Worker
from fastgcn.machine.registers import EXEC_HALVES, ROW_BYTES
from fastgcn.native.host import target_machine
from fastgcn.native.llvm import EVEN, I32, I64, UNLIKELY, VOID, LaneBuilder, call

# The handlers of these have their loops unrolled. The others' are quicker to compile.
_COMMON = {form[0] for form in (*WITH_UNIFORM_OPERANDS, *FUSED)} - {ops.FDIV} | {
    *(ops.COPY, ops.PACK, ops.HIGH, ops.FNEG, ops.FABS)
}
_LEAVES = {f"{leaf.width}{'' if leaf.is_varying else 'u'}": leaf for leaf in Leaf}  # as in signatures


def _evaluated(frame: Frame, expression: Expression | Leaf, operands: Iterator[Any]) -> Any:
    if isinstance(expression, Leaf):
        return frame.in_chunk(next(operands)) if expression.is_varying else next(operands)
    return frame.emit(expression[0], *[_evaluated(frame, operand, operands) for operand in expression[1:]])


def _emit_expression(words: MicroOp, expression: Expression) -> None:
    frame, result, place = words.frame, result_of(expression), words.place()
    operands = [words.operand(leaf) for leaf in leaves_of(expression)]
    if not result.is_varying:
        words.store(place, _evaluated(frame, expression, iter(operands)))
        return
    is_unrolled = expression[0] in _COMMON and Leaf.WIDE_ROW not in leaves_of(expression)
    for lane in frame.loop.unrolled_chunks() if is_unrolled else frame.loop.chunks():
        value = _evaluated(frame, expression, iter(operands))
        if result is Leaf.MASK:
            mask = frame.emit(ops.BALLOT, value)
        else:
            frame.row(place, 0, result.width)[lane] = value
    if result is Leaf.MASK:
        words.store(place, mask)


def _emit_spread(words: MicroOp, width: int) -> None:
    row, value = words.operand(Leaf(width + 1)), words.operand(Leaf(width))
    for lane in words.frame.loop.unrolled_chunks():
        row[lane] = value


def _emit_matrix(words: MicroOp) -> None:
    frame, build = words.frame, words.frame.build
    number, count, places = words.word(), build.zext(words.word(), I64), words.end()

    def enter(index: Any) -> None:
        build.store(words.place(build.load(build.gep(places, [index]))), matrix.row_address(frame, index))

    build.repeat(count, enter)
    matrix.call_product(frame, number)
    words.skip(count)


def _emit_probe(words: MicroOp) -> None:
    frame, build = words.frame, words.frame.build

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

    slot, code = words.word(), words.word(I64)
    operands = [words.operand(Leaf.WIDE_WORD) for _ in range(3)]
    copy_rows("low", frame.copy_row)
    probes.call_probe(frame, slot, code, *operands)
    copy_rows("data", lambda place, own: frame.copy_row(own, place))


def _emit_finish(words: MicroOp) -> None:
    """It branches, so that the host can run ahead into the next block."""
    frame, build = words.frame, words.frame.build
    is_taken = build.icmp_unsigned("!=", words.operand(Leaf.WIDE_WORD), I64(0))
    frame.emit(ops.COUNT, words.word(), words.word())
    is_preemptible = build.icmp_unsigned("!=", words.word(), I32(0))

    def leave() -> None:
        key, late = words.word(I64), build.append_basic_block()
        build.proceed_if(build.not_(build.and_(is_preemptible, frame.state.is_due())), late)
        build.ret(key)
        build.position_at_end(late)
        build.ret(frame.emit(ops.PREEMPTIBLE, key))

    otherwise = build.append_basic_block()
    build.proceed_if(is_taken, otherwise, EVEN)
    leave()
    build.position_at_end(otherwise)
    leave()


def _emit_operation(words: MicroOp, form: Statement) -> None:
    frame, op, keywords = words.frame, form.op, {}
    if op in ops.FAULTING:
        words.may_fail()
        keywords["at"] = words.word()
    if op is ops.ATOMIC or op is ops.REQUIRE:
        keywords["code" if op is ops.ATOMIC else "complaint"] = words.word()
    elif op is ops.SCALAR_LOAD:
        keywords["dwords"] = form.size
    places = [words.place() for _ in range(2 if op is ops.ATOMIC else form.size or bool(op.result))]
    operands = [words.operand(_LEAVES[kind]) for kind in op.operands]
    if op is ops.LANE_ID:
        for lane in frame.loop.chunks():
            frame.row(places[0])[lane] = frame.emit(op)
    elif op is ops.LEAVE:
        frame.build.ret(*operands)
    else:
        results = EMITTERS[op](frame, *operands, **keywords)
        for place, value in zip(places, results if isinstance(results, list) else [results], strict=False):
            words.store(place, value)


def _emit_statement(words: MicroOp, form: Statement) -> None:
    frame, op = words.frame, form.op
    if form == SET_ENVIRONMENT:
        control.float_environment(frame, words.word())
    elif op is ops.COPY:
        _emit_spread(words, form.size)
    elif op is ops.SPACING:
        emit_spacing(words, form.in_window)
    elif op.kind is ops.Kind.ACCESS:
        Access(words, form).emit()
    elif op is ops.MATRIX:
        _emit_matrix(words)
    elif op in ops.PROBES:
        _emit_probe(words)
    elif op is ops.GUARD:
        words.may_fail()
        frame.emit(op, frame.exits.fault(), words.operand(Leaf.BIT))
    elif op is ops.FINISH:
        _emit_finish(words)
    else:
        _emit_operation(words, form)


def _emit_entry(entry: ir.Function, host: HostTarget) -> None:
    """It runs one block and gives the next key. Until it commits, a fault takes the side exit too."""
    build = LaneBuilder(entry.append_basic_block())
    (worker, wave, first), context = entry.args, build.alloca(I64, FALLIBLE + 1)
    before, attempt = build.block, build.next_block()
    microcode = build.phi(I64)

    def header(field: Header) -> Any:
        return build.load(build.inttoptr(build.add(microcode, I64(int(field))), I64.as_pointer()), align=4)

    side_exit, done = build.append_basic_block(), build.append_basic_block()
    with build.if_then(build.icmp_unsigned("!=", header(Header.NEEDS_ALL_LANES), I64(0))):
        halves = map(State(build, worker, wave).read_scalar, EXEC_HALVES)
        build.proceed_if(build.icmp_unsigned("==", build.and_(*halves), I32(-1)), side_exit, EVEN)
    temporaries = build.add(worker, I64(Worker.layout["temporaries"].offset + TEMPORARIES_MIDDLE))
    for base, address in zip(Base, (wave, temporaries, microcode), strict=True):
        build.store(build.sub(address, I64(int(base))), build.pointer(context, 8 * base, I64))
    start = build.inttoptr(build.add(microcode, header(Header.START)), I32.as_pointer())
    key = build.call(handler_at(build, entry, start), [worker, wave, start, context], cconv=CONVENTION)

    build.proceed_if(build.icmp_unsigned("==", key, I64(Stop.FAULT << STOP_SHIFT)), done, UNLIKELY)
    failed = build.sub(build.load(build.pointer(context, 8 * FALLIBLE, I64)), microcode)
    build.cbranch(build.icmp_unsigned("<", failed, header(Header.COMMIT)), side_exit, done)
    build.position_at_end(side_exit)
    microcode.add_incoming(first, before)
    microcode.add_incoming(header(Header.SIDE_EXIT), side_exit)
    build.branch(attempt)
    build.position_at_end(done)
    if host.is_x86 and host.lanes >= 8:
        call(build, "llvm.x86.avx.vzeroupper", VOID)
    build.ret(key)


def compile_interpreter(host: HostTarget) -> bytes:
    """An object file with the function `interpret`, and `handlers`: the address of each of the FORMS'."""
    module = ir.Module()
    module.triple = host.triple
    # A host without FMA calls the C library, which takes stubs that llvmlite leaves no room for.
    module.add_named_metadata("llvm.module.flags", [I32(7), "RtLibUseGOT", I32(1)])
    entry, handlers = ir.Function(module, ir.FunctionType(I64, [I64] * 3), "interpret"), []
    entry.linkage = "dso_local"
    _emit_entry(entry, host)
    for number, form in enumerate(FORMS):
        handlers.append(ir.Function(module, HANDLER, f"handler{number}"))
        handlers[-1].linkage, handlers[-1].calling_convention = "internal", CONVENTION
        words = MicroOp(handlers[-1], entry, host)
        if isinstance(form, Statement):
            _emit_statement(words, form)
        else:
            _emit_expression(words, form)
        if not words.frame.build.block.is_terminated:
            words.go_on()
    for function in (entry, *handlers):
        function.attributes.add("nounwind")
    table = ir.GlobalVariable(module, ir.ArrayType(HANDLER.as_pointer(), len(handlers)), "handlers")
    table.initializer = table.value_type(handlers)
    if host.is_x86:  # the entry clears the upper halves once, in place of each handler
        host = replace(host, features=f"{host.features},-vzeroupper")
    with llvm.create_context() as context, llvm.parse_assembly(str(module), context) as parsed:
        parsed.verify()
        return target_machine(host).emit_object(parsed)
