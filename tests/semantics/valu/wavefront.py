"""Applies a lane's model to a wavefront: which bits are read, which lanes run, and where results go."""

from functools import cache
from random import Random

from tests.semantics.harness import Round
from tests.semantics.state import ALL_LANES, LANES
from tests.semantics.valu.forms import Constant
from tests.semantics.valu.ieee import F16, F32, width_of
from tests.semantics.valu.model import lane as lane_model
from tests.semantics.valu.model.outcomes import joined, mapped

PARTS = {f"BYTE_{n}": (8 * n, 8) for n in range(4)} | {
    "WORD_0": (0, 16),
    "WORD_1": (16, 16),
    "DWORD": (0, 32),
}
"""SDWA's selections, as an offset and a width."""

_LANE_NUMBERS = tuple(range(LANES))
_JUNK = tuple(Random(0).sample(range(2**32), LANES))
_results = cache(lane_model.results)
_flags = cache(lane_model.flags)


def mask_of(bits):
    return sum(1 << lane for lane, bit in enumerate(bits) if bit)


def dpp_source(control, lane):
    """The lane that `lane` reads, or None."""
    kind, _, argument = control.partition(":")
    if kind == "quad_perm":
        return lane // 4 * 4 + int(argument.strip("[]").split(",")[lane % 4])
    if kind in ("row_mirror", "row_half_mirror"):
        return lane ^ (15 if kind == "row_mirror" else 7)
    if kind == "row_bcast":
        group = int(argument) + 1
        return lane // group * group - 1 if lane >= group else lane
    group = 16 if kind.startswith("row") else LANES
    place = lane % group + (int(argument) if kind.endswith("l") else -int(argument))
    return lane // group * group + place % group if "_ro" in kind or 0 <= place < group else None


class MaskWithOpenBits(tuple):
    """The bits that must be set, and those that may be."""

    def __call__(self, actual):
        return actual & ~self[1] == self[0]

    def __repr__(self):
        return f"{self[0]:#x}, perhaps with {self[1]:#x}"


def inputs_for(written, wave, other_wave):
    """The registers that hold a wave of samples. Spare upper halves get another wave's."""
    inputs = (
        {written.destination: _JUNK}
        if written.model.result in ("f16", "i16", "u16") or written.form.sdwa
        else {}
    )
    for n, (source, type_) in enumerate(zip(written.sources, written.model.sources, strict=True)):
        column = wave[n]
        if source is None or isinstance(source, Constant):
            continue
        if width_of(type_) == 16:
            column = tuple(high << 16 | low for low, high in zip(column, other_wave[n], strict=True))
        elif written.model.mix and (written.form.op_sel_hi or 0) >> n & 1:
            halves = ([F16.bits(F32.value(bits)) for bits in each[n]] for each in (wave, other_wave))
            column = tuple(high << 16 | low for low, high in zip(*halves, strict=True))
        inputs[source] = (
            mask_of(column) if width_of(type_) == 1 else column[0] if source[0] == "s" else column
        )
    inputs.pop(None, None)
    return inputs


def round_for(written, inputs):
    model, form = written.model, written.form
    exec_ = inputs.get("exec", ALL_LANES)
    running = [exec_ >> lane & 1 for lane in _LANE_NUMBERS]
    registers = [_column(*each, inputs) for each in zip(written.sources, model.sources, strict=True)]
    if form.dpp:
        registers[0], running = _permuted(form.dpp, registers[0], running)
    generation = written.target.generation if model.varies else None
    context = lane_model.Context(generation, form.mode, form.clamp, form.omod)
    operands = _operands(written, registers, form.op_sel, form.neg)
    expected = {}
    if model.result:
        results = _results(model, context, operands)
        if model.packed:
            upper = _operands(
                written, registers, 7 if form.op_sel_hi is None else form.op_sel_hi, form.neg_hi
            )
            results = [
                joined(pair, 16) for pair in zip(results, _results(model, context, upper), strict=True)
            ]
        else:
            results = _placed(written, results, inputs.get(written.destination))
        expected[written.destination] = [
            each if runs else None for each, runs in zip(results, running, strict=True)
        ]
    if model.flag:
        flags = _flags(model, context, operands)
        # No source says what a lane that DPP stops gives the mask.
        unsure = exec_ & (mask_of(each is None for each in flags) | ~mask_of(running))
        mask = mask_of(flags) & exec_ & ~unsure
        expected[written.flag_register] = MaskWithOpenBits((mask, unsure)) if unsure else mask
        if written.opcode.operation.startswith(("v_cmpx", "v_cmpsx")):
            expected["exec"] = mask
    return Round(inputs, expected)


def _column(source, type_, inputs):
    if source is None:
        return _LANE_NUMBERS
    value = source.bits if isinstance(source, Constant) else inputs[source]
    if width_of(type_) == 1:
        return tuple(value >> lane & 1 for lane in _LANE_NUMBERS)
    return (value,) * LANES if isinstance(value, int) else value


def _permuted(dpp, column, active):
    sources = [dpp_source(dpp.control, lane) for lane in _LANE_NUMBERS]
    found = [source is not None and active[source] for source in sources]
    running = [
        active[lane]
        and (found[lane] or dpp.bound_ctrl)
        and dpp.row_mask >> lane // 16 & dpp.bank_mask >> lane // 4 % 4 & 1
        for lane in _LANE_NUMBERS
    ]
    return tuple(
        column[source] if there else 0 for source, there in zip(sources, found, strict=True)
    ), running


def _operands(written, registers, upper_halves, negated):
    form, operands = written.form, []
    for n, (column, type_) in enumerate(zip(registers, written.model.sources, strict=True)):
        width, shift = width_of(type_), 16 * (upper_halves >> n & 1)
        if form.sdwa and n < len(form.sdwa.sources):
            offset, size = PARTS[form.sdwa.sources[n]]
            column = [(bits >> offset) % 2**size for bits in column]
            if form.sdwa.sext >> n & 1:
                column = [lane_model.signed(bits, size) % 2**32 for bits in column]
        if written.model.mix and (form.op_sel_hi or 0) >> n & 1:
            (mode,) = written.model.modes(lane_model.Context(None, form.mode))
            column = [F32.bits(F16.value(F16.as_input(bits >> shift & 0xFFFF, mode))) for bits in column]
        elif width == 16:
            column = [bits >> shift & 0xFFFF for bits in column]
        if (form.abs | negated) >> n & 1:
            cleared, flipped = ((mask >> n & 1) << width - 1 for mask in (form.abs, negated))
            column = [bits & ~cleared ^ flipped for bits in column]
        operands.append(tuple(column))
    return tuple(operands)


def _placed(written, results, olds):
    """Results that fill only part of their register."""
    model, form = written.model, written.form
    if form.sdwa:
        (offset, size), unused = PARTS[form.sdwa.destination], form.sdwa.unused
    elif width_of(model.result) == 16 and model.preserves and written.target.generation >= 9:
        offset, size, unused = 16 * (model.high or form.op_sel >> 3), 16, "PRESERVE"
    else:
        return results

    def place(bits, old):
        part = lane_model.signed(bits, size) if unused == "SEXT" else bits % 2**size
        return (part << offset) % 2**32 | (old & ~(2**size - 1 << offset) if unused == "PRESERVE" else 0)

    return [
        mapped(lambda bits, old=old: place(bits, old), each) for each, old in zip(results, olds, strict=True)
    ]
