"""Every modelled operation in its plain forms, on all its samples, and in every float mode."""

from tests.semantics.harness import TARGETS, WITH_CDNA, family
from tests.semantics.valu.cases import case, modelled, swept, with_literal
from tests.semantics.valu.forms import SHORT_FORMATS, Form
from tests.semantics.valu.ieee import DOWN, FORMATS, NEAREST, TO_ZERO, UP, Mode
from tests.semantics.valu.model import cdna4
from tests.semantics.valu.samples import edges

# The two halves of each field differ, so that an operation that obeys the wrong one is caught.
MODES = [
    Mode(NEAREST, NEAREST, 0, 3),
    Mode(NEAREST, NEAREST, 3, 0, ieee=0),
    Mode(NEAREST, TO_ZERO, 1, 2),
    Mode(TO_ZERO, NEAREST, 2, 1, dx10_clamp=0),
    Mode(UP, DOWN, 3, 0),
    Mode(DOWN, UP, 0, 3, ieee=0),
    Mode(DOWN, TO_ZERO, 3, 1),
    Mode(UP, DOWN, 1, 3),
    Mode(TO_ZERO, UP, 0, 0),
]


def uses_floats(model):
    return any(each in FORMATS for each in (model.result, *model.sources))


@family(WITH_CDNA, always_all=True)
def test_native_encoding(target):
    for opcode, model in modelled(target):
        yield case(target, opcode, model, Form(), waves=None, covers=[opcode.operation], jit=False)
        if model.literal is not None:
            for bits in edges(model.result)[:12]:
                yield case(target, opcode, model, with_literal(Form(), model, bits))


@family()
def test_vop3_encoding_with_some_lanes_off(target):
    for opcode, model in modelled(target):
        if model.literal is None:
            yield case(target, opcode, model, Form(long=True, partial_exec=True), waves=2)


@family()
def test_short_encoding_with_some_lanes_off(target):
    for opcode, model in swept(target):
        if opcode.format in SHORT_FORMATS:
            yield case(target, opcode, model, Form(partial_exec=True))


@family(("gfx942", *TARGETS))
def test_float_modes(target):
    for mode in MODES:
        for opcode, model in swept(target):
            if uses_floats(model):
                yield case(target, opcode, model, Form(mode=mode), waves=4)


@family(["gfx950"])
def test_float_modes_where_gfx950_differs(target):
    for mode in MODES:
        for opcode, model in modelled(target):
            if opcode.operation in cdna4.CHANGED:
                jit = mode == MODES[0] and "mixlo" in opcode.operation
                yield case(target, opcode, model, Form(mode=mode), waves=None if jit else 2, jit=jit)


@family(("gfx900", "gfx906"), always_all=True)
def test_f16_overflow_can_saturate(target):
    for opcode, model in swept(target):
        if model.result == "f16":
            yield case(target, opcode, model, Form(mode=Mode(f16_saturates=1)), waves=4)
