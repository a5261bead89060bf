"""Where operands come from and go to: SGPRs, constants, literals, and registers that overlap."""

from dataclasses import replace

from tests.semantics.harness import Case, Round, family
from tests.semantics.valu import samples, wavefront
from tests.semantics.valu.cases import (
    case,
    data_sources,
    modelled,
    seeded,
    swept,
    with_constant,
    with_literal,
)
from tests.semantics.valu.forms import SHORT_FORMATS, Constant, Form, Written, register_numbers
from tests.semantics.valu.ieee import FORMATS, width_of
from tests.semantics.valu.model.lane import fields

INVERSE_TWO_PI = {16: 0x3118, 32: 0x3E22F983, 64: 0x3FC45F306DC9C882}


def inline_constants(target, type_):
    width = width_of(type_)
    constants = [Constant(str(n), n % 2 ** max(width, 32)) for n in (0, 1, 2, 31, 64, -1, -16)]
    # The sources disagree on the precision of float constants for 16-bit integers, and for f16 before gfx8.
    if width == 16 and (type_ != "f16" or target.generation < 8):
        return constants
    format_ = FORMATS[f"f{width}"]
    constants += [Constant(str(x), format_.bits(x)) for x in (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0)]
    if target.generation >= 8:
        constants.append(Constant(str(FORMATS["f64"].value(INVERSE_TWO_PI[64])), INVERSE_TWO_PI[width]))
    return constants


def literal(type_):
    """For 64 bits, the dword is the upper half of a float and is extended for an integer."""
    if type_ == "f64":
        return Constant("-2.25", FORMATS["f64"].bits(-2.25))
    if type_ == "i64":
        return Constant("-100", 2**64 - 100)
    bits = 0xC123 if width_of(type_) == 16 else 0xC0234567
    return Constant(hex(bits), bits)


def free_sources(model):
    """v_div_scale must repeat an operand, and a 128-bit source must be in VGPRs."""
    return [n for n in data_sources(model) if not model.only_rows and width_of(model.sources[n]) <= 64]


def reads_a_scalar_already(model):
    return model.literal is not None or any(each in ("mask", "vcc") for each in model.sources)


@family()
def test_sgpr_sources(target):
    for opcode, model in swept(target):
        if not reads_a_scalar_already(model):
            sources = free_sources(model)
            for n in sources:
                yield case(
                    target, opcode, model, Form(long=n > 0, scalars=1 << n, partial_exec=True), waves=2
                )
            if len(sources) > 1 and len({width_of(model.sources[n]) for n in sources}) == 1:
                yield case(
                    target, opcode, model, Form(long=True, scalars=sum(1 << n for n in sources)), waves=2
                )


@family()
def test_inline_constants(target):
    for opcode, model in swept(target):
        random = seeded(opcode, "constants")
        for n in free_sources(model)[: 1 if model.literal else None]:
            # How a constant fills an upper half is in the literal cases.
            form = Form(long=n > 0, op_sel_hi=0 if model.packed else None)
            type_ = "u16" if model.mix or opcode.operation.startswith("v_dot2") else model.sources[n]
            constant = random.choice(inline_constants(target, type_))
            yield case(target, opcode, model, with_constant(form, n, constant))


@family()
def test_every_inline_constant(target):
    for opcode, model in modelled(target):
        if opcode.operation in ("v_mov_b32", "v_add_f16", "v_add_f64", "v_lshr_b64", "v_lshrrev_b64"):
            n = int("rev" in opcode.operation)
            for constant in inline_constants(target, model.sources[n]):
                form = with_constant(Form(long=True), n, constant)
                yield case(target, opcode, model, form)
                if model.result in FORMATS:
                    yield case(target, opcode, model, replace(form, neg=1, abs=constant.bits % 3 == 0))


@family()
def test_literals(target):
    for opcode, model in swept(target):
        if opcode.format in SHORT_FORMATS and not reads_a_scalar_already(model):
            yield case(target, opcode, model, with_constant(Form(), 0, literal(model.sources[0])))


@family()
def test_destination_overlaps_a_source(target):
    for opcode, model in swept(target):
        # The quad sums may not overlap their sources.
        if model.result and not model.accumulates and "qsad" not in opcode.operation:
            wide = width_of(model.result) > 32
            for n in data_sources(model):
                shifts = (0, 1, -1) if wide and n == 0 else (0,)
                for shift in shifts:
                    yield case(target, opcode, model, Form(overlap=(n, shift), partial_exec=True))


@family()
def test_mask_overlaps_a_source(target):
    for opcode, model in swept(target):
        if model.flag:
            flags = ["vcc"] + ["exec"] * (model.result is None) + ["s[6:7]"] * ("mask" in model.sources)
            for flag in flags:
                yield case(target, opcode, model, Form(long=True, flag_register=flag, partial_exec=True))
            if "mask" not in model.sources and not model.only_rows:
                yield case(target, opcode, model, Form(long=True, flag_register="s[8:9]", scalars=1))


def moved_in(target, opcode, model, row, from_sgprs):
    """The sources are set in the same block, so the translator knows them to be constant or uniform."""
    form = Form() if model.literal is None else with_literal(Form(), model, row[model.literal])
    written = Written(target, opcode, model, form)
    wave = [(bits,) * 64 for bits in row]
    registers = wavefront.inputs_for(written, wave, wave)
    code, inputs, moved = ["s_mov_b64 exec, -1"], {}, {}
    for name, value in registers.items():
        if isinstance(value, int):
            inputs[name] = value
            continue
        numbers = register_numbers(name)
        registers[name] = (value[0],) * 64
        for number, dword in zip(numbers, fields(value[0], 32, len(numbers)), strict=True):
            inputs[f"s{16 + number}"] = moved[f"v{number}"] = dword
            code.append(f"v_mov_b32 v{number}, {f's{16 + number}' if from_sgprs else hex(dword)}")
    return Case(
        "\n".join([*code, str(written)]),
        lambda: [Round(inputs, moved | wavefront.round_for(written, registers).expected)],
        jit=seeded(opcode, row).random() < 0.02,
    )


@family(("gfx700", "gfx906"))
def test_sources_known_when_translating(target):
    for opcode, model in swept(target):
        rows = list(zip(*samples.waves(model)[0], strict=True))
        for number, row in enumerate(seeded(opcode, target).sample(rows, 3)):
            yield moved_in(target, opcode, model, row, from_sgprs=number == 0)
