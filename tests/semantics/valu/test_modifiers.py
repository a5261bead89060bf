"""neg, abs, clamp, omod, op_sel, SDWA and DPP, on every operation that takes them."""

import itertools
from dataclasses import replace

from fastgcn.isa import Format
from tests.semantics.harness import family
from tests.semantics.valu.cases import case, data_sources, float_sources, modelled, seeded, swept
from tests.semantics.valu.forms import SHORT_FORMATS, Constant, Dpp, Form, Sdwa
from tests.semantics.valu.ieee import DOWN, FORMATS, UP, Mode, width_of
from tests.semantics.valu.wavefront import PARTS

GFX8_ON = ("gfx803", "gfx900", "gfx906")
GFX9 = ("gfx900", "gfx906")
WITH_OMOD = Mode(denormals32=0, denormals64=0, ieee=0)
UNUSED = ("PAD", "SEXT", "PRESERVE")
DPP_CONTROLS = [
    *(f"row_{kind}:{count}" for kind in ("shl", "shr", "ror") for count in range(1, 16)),
    *(f"wave_{kind}:1" for kind in ("shl", "rol", "shr", "ror")),
    *(f"quad_perm:[{order}]" for order in ("0,1,2,3", "3,2,1,0", "1,0,3,2", "2,2,2,2", "1,2,3,0", "0,3,3,1")),
    "row_mirror",
    "row_half_mirror",
]


def one(target, operation):
    return next((opcode, model) for opcode, model in modelled(target) if opcode.operation == operation)


def negatable(opcode, model):
    if opcode.operation == "v_cndmask_b32":
        return 0b11
    # Changing one copy of v_div_scale's repeated operand would break its precondition.
    return 0 if model.only_rows or model.literal else float_sources(model)


@family()
def test_neg_and_abs(target):
    for opcode, model in swept(target):
        sources = negatable(opcode, model)
        if sources and (opcode.format is not Format.VOP3P or model.mix):
            for neg, abs_ in ((0b101, 0b010), (0b011, 0b101)):
                yield case(target, opcode, model, Form(long=True, neg=neg & sources, abs=abs_ & sources))
    for T in ("f32", "f64"):
        yield case(target, *one(target, f"v_div_scale_{T}"), Form(neg=0b111), waves=2)


def takes_float_clamp(target, model):
    """Before gfx8, an encoding with a scalar destination has no clamp bit."""
    return model.result in FORMATS and model.literal is None and (target.generation >= 8 or not model.flag)


@family()
def test_clamp(target):
    for opcode, model in swept(target):
        if takes_float_clamp(target, model):
            for mode in (Mode(), Mode(dx10_clamp=0)):
                yield case(target, opcode, model, Form(long=True, clamp=True, mode=mode), waves=2)
        elif model.saturates and target.generation >= 8:
            yield case(target, opcode, model, Form(long=True, clamp=True), waves=6)


@family()
def test_omod(target):
    """It applies only with IEEE off and the result's denormals flushed."""
    forms = [Form(long=True, omod=factor, mode=WITH_OMOD) for factor in (2.0, 0.5)]
    forms.append(Form(long=True, omod=4.0, clamp=True, mode=WITH_OMOD._replace(round32=UP, round64=DOWN)))
    for change in ({"ieee": 1}, {"denormals32": 2}, {"denormals64": 3}):
        forms.append(Form(long=True, omod=4.0, mode=WITH_OMOD._replace(**change)))
    for opcode, model in swept(target):
        # LLVM assembles omod for none of the opcodes that have op_sel.
        has_omod = opcode.format is not Format.VOP3P and not model.op_sel
        if takes_float_clamp(target, model) and has_omod:
            yield from (case(target, opcode, model, form) for form in forms)


@family(GFX9)
def test_op_sel(target):
    for opcode, model in modelled(target):
        if model.op_sel:
            halves = [n for n, each in enumerate(model.sources) if width_of(each) == 16]
            halves += [3] * (width_of(model.result) == 16)
            for op_sel in [1 << n for n in halves] + [sum(1 << n for n in halves)]:
                form = Form(op_sel=op_sel, neg=op_sel & float_sources(model) & 0b101, partial_exec=True)
                yield case(target, opcode, model, form)


@family(GFX9)
def test_packed_and_mixed_selection(target):
    for opcode, model in modelled(target):
        if model.packed or model.mix:
            random, every = seeded(opcode, "halves"), 2 ** len(model.sources)
            for op_sel_hi in range(every):
                neg, other = (random.randrange(every) & float_sources(model) for _ in range(2))
                form = Form(op_sel=random.randrange(every), op_sel_hi=op_sel_hi, neg=neg)
                form = replace(form, abs=other) if model.mix else replace(form, neg_hi=other)
                yield case(target, opcode, model, form)
                if model.mix:
                    yield case(target, opcode, model, replace(form, mode=Mode(denormals32=0)))


def takes_a_second_dword(opcode, model):
    narrow = all(width_of(each) <= 32 for each in (model.result or "mask", *model.sources))
    return opcode.format in SHORT_FORMATS and narrow and model.literal is None


def random_sdwa(opcode, model, random):
    def part(type_):
        return random.choice(["DWORD", "DWORD", "WORD_1"] if type_ == "f32" else list(PARTS))

    types = [model.sources[n] for n in data_sources(model)]
    floats = float_sources(model)
    # LLVM versions disagree on whether these take sext or neg.
    plain = opcode.operation in ("v_cndmask_b32", "v_ldexp_f16")
    sext = 0 if plain else random.getrandbits(len(types)) & ~floats
    destination = "DWORD" if model.accumulates else random.choice(list(PARTS))
    clamps = model.result in FORMATS or model.saturates
    return Form(
        sdwa=Sdwa(tuple(map(part, types)), sext, destination, random.choice(UNUSED)),
        neg=random.getrandbits(2) & floats,
        abs=random.getrandbits(2) & floats,
        clamp=clamps and random.random() < 0.3,
        partial_exec=True,
    )


@family(GFX8_ON)
def test_sdwa_on_every_operation(target):
    for opcode, model in swept(target):
        if takes_a_second_dword(opcode, model) and not (model.accumulates and target.generation >= 9):
            random = seeded(opcode, "sdwa")
            for _ in range(3):
                yield case(target, opcode, model, random_sdwa(opcode, model, random))


@family(GFX8_ON)
def test_every_sdwa_selection(target):
    xor = one(target, "v_xor_b32")
    for part, unused in itertools.product(PARTS, UNUSED):
        yield case(target, *xor, Form(sdwa=Sdwa(("DWORD", "DWORD"), 0, part, unused)))
        yield case(target, *xor, Form(sdwa=Sdwa(("WORD_1", part), 0, part, unused), overlap=(0, 0)))
    for part, sext in itertools.product(PARTS, range(4)):
        yield case(target, *xor, Form(sdwa=Sdwa((part, "BYTE_2"), sext)))
        yield case(target, *xor, Form(sdwa=Sdwa(("WORD_0", part), sext)))


@family(GFX9)
def test_sdwa_additions_of_gfx9(target):
    selection = Sdwa(("BYTE_1", "WORD_1"), sext=0b01)
    for operation in ("v_sub_u32", "v_cmp_lt_i32", "v_cmpx_lt_i32"):
        for scalars in (0b01, 0b10):
            yield case(target, *one(target, operation), Form(sdwa=selection, scalars=scalars), waves=3)
        constants = (Constant("-5", 2**32 - 5), None, None)
        yield case(target, *one(target, operation), Form(sdwa=selection, constants=constants))
        yield case(target, *one(target, operation), Form(sdwa=selection, flag_register="vcc"))
    for operation, part in (("v_mul_f32", "DWORD"), ("v_add_f16", "WORD_1")):
        form = Form(sdwa=Sdwa((part, part), 0, part, "PRESERVE"), omod=0.5, mode=WITH_OMOD)
        yield case(target, *one(target, operation), form, waves=3)


@family(GFX8_ON)
def test_dpp_on_every_operation(target):
    """LLVM assembles no comparison with DPP for these targets."""
    for opcode, model in swept(target):
        if takes_a_second_dword(opcode, model) and model.result:
            random, floats = seeded(opcode, "dpp"), float_sources(model)
            for bound_ctrl in (False, True):
                dpp = Dpp(random.choice(DPP_CONTROLS), 0xF, random.randrange(1, 16) | 1, bound_ctrl)
                neg, abs_ = (random.getrandbits(2) & floats for _ in range(2))
                yield case(target, opcode, model, Form(dpp=dpp, neg=neg, abs=abs_, partial_exec=bound_ctrl))


@family(GFX8_ON)
def test_every_dpp_control(target):
    subtract = one(target, "v_sub_co_u32")
    patterns = [Dpp(control) for control in DPP_CONTROLS]
    # The manuals disagree about the rows that have no row before them.
    patterns += [Dpp("row_bcast:15", 0xE), Dpp("row_bcast:15", 0xA), Dpp("row_bcast:31", 0xC)]
    patterns += [Dpp("row_shr:3", mask, 0xF) for mask in (0, 1, 2, 4, 8)]
    patterns += [Dpp("wave_ror:1", 0xF, mask) for mask in (0, 1, 2, 4, 8)]
    for dpp in patterns:
        yield case(target, *subtract, Form(dpp=dpp, overlap=(0, 0)))
        yield case(target, *subtract, Form(dpp=dpp, partial_exec=True))
        yield case(target, *subtract, Form(dpp=dpp._replace(bound_ctrl=True), partial_exec=True))
