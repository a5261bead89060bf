"""A fused form, or one with uniform operands, gives what its operations do one by one on rows."""

import ctypes
import re

import numpy as np
import pytest

from fastgcn.interpreter.forms import FUSED, WITH_UNIFORM_OPERANDS, Leaf, leaves_of
from fastgcn.interpreter.microcode import encode
from fastgcn.interpreter.selection import encode_selected
from fastgcn.ir import ops, state
from fastgcn.ir.builder import Builder
from fastgcn.ir.values import U32, U64, Bit, ballot, lanes
from fastgcn.machine.layouts import Worker, register_offset
from fastgcn.machine.registers import LANES, VECTOR
from fastgcn.machine.structs import size_of
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.library import library
from fastgcn.scheduler.workspace import Pages
from tests.jit.test_differential import dwords

RESULT = 20  # registers from here on get the result; each operand has a pair before it


def recorded(build, expression, operands):
    if isinstance(expression, Leaf):
        return next(operands)
    op = expression[0]
    args = [recorded(build, operand, operands) for operand in expression[1:]]
    return build.apply(op, *args, imm=0 if op.kind is ops.Kind.FLOAT else None)


def operand(leaf, register, on_rows):
    if leaf is Leaf.MASK:
        return lanes(state.get_pair(register)).node
    register += VECTOR * (leaf.is_varying or on_rows)
    return (state.get_pair if leaf.width == 64 else state.get)(register).node


def nodes_of(form, on_rows):
    with Builder(0) as build:
        operands = (operand(leaf, 2 * at, on_rows) for at, leaf in enumerate(leaves_of(form)))
        value = recorded(build, form, operands)
        if value.width == 1:
            state.put_pair(RESULT, ballot(Bit.of(value)))
        elif value.width == 64:
            state.put_pair(VECTOR + RESULT, U64.of(value))
        else:
            state.put(VECTOR + RESULT, U32.of(value))
        return state.leave(U64(4), [4], 1, 4, may_loop=False).nodes


def result_of(microcode, form, seed):
    """A uniform operand's rows hold copies of it."""
    worker, wave = Pages(size_of(Worker)), Pages(register_offset(VECTOR + RESULT + 2))
    words, random = np.frombuffer(wave.bytes, np.uint32), np.random.default_rng(seed)
    scalars = words[register_offset(0) // 4 :][: RESULT + 2]
    rows = words[register_offset(VECTOR) // 4 :][: (RESULT + 2) * LANES].reshape(-1, LANES)
    scalars[:RESULT], rows[:RESULT] = dwords(random, RESULT), dwords(random, RESULT, LANES)
    for at, leaf in enumerate(leaves_of(form)):
        if not leaf.is_varying:
            rows[2 * at : 2 * at + 2] = scalars[2 * at : 2 * at + 2, None]
    interpret = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)(library(Delays()).handlers.entry)
    assert interpret(worker.address, wave.address, microcode.address) == 4
    return scalars[RESULT:].copy(), rows[RESULT:].copy()


def with_one_nan(rows, form):
    """Which NaN float arithmetic gives is left open."""
    last = form[2] if form[0] is ops.SELECT else form
    if isinstance(last, Leaf) or last[0].kind is not ops.Kind.FLOAT:
        return rows
    if Leaf.WIDE_ROW in leaves_of(form):
        return np.where(np.isnan(rows.T.copy().view(np.float64).T), 0, rows)
    return np.where(np.isnan(rows.view(np.float32)), 0, rows)


class Used(dict):
    def __getitem__(self, form):
        self.setdefault("used", []).append(form)
        return super().__getitem__(form)


@pytest.mark.parametrize(
    "form", [*WITH_UNIFORM_OPERANDS, *FUSED], ids=lambda form: re.sub(r"<Leaf\.|: \d+>|[ ]", "", repr(form))
)
def test_a_form_is_chosen_and_means_what_its_operations_do(form):
    handlers = library(Delays()).handlers
    plain, watched = encode(nodes_of(form, on_rows=True), handlers), Used(handlers.words)
    selected = encode_selected(nodes_of(form, on_rows=False), handlers._replace(words=watched), plain)
    assert form in watched["used"]
    for seed in range(4):
        (mask, rows), (expected_mask, expected_rows) = (
            result_of(each, form, seed) for each in (selected, plain)
        )
        assert (mask == expected_mask).all()
        assert (with_one_nan(rows, form) == with_one_nan(expected_rows, form)).all()
