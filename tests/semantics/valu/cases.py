"""Turns an opcode and a form into a case."""

from dataclasses import replace
from functools import cache
from random import Random
from zlib import crc32

from fastgcn.isa import opcodes, target_named
from tests.semantics.harness import Case
from tests.semantics.valu import samples, wavefront
from tests.semantics.valu.forms import Constant, Written
from tests.semantics.valu.ieee import FORMATS, width_of
from tests.semantics.valu.model import MODELS, cdna4

# In the sweeps over forms, a target gets the operations that the next one lacks, those that vary between
# generations, and of the others one in this many.
_NEXT_AND_SHARE = {
    "gfx600": ("gfx700", 12),
    "gfx700": ("gfx803", 6),
    "gfx803": ("gfx900", 4),
    "gfx900": ("gfx906", 12),
    "gfx942": ("gfx906", 100),
}
_SWEPT_PREDICATES = ("lt", "nlg", "class")
_ONE_IN_JIT = 150


@cache
def modelled(target):
    """gfx950's float dot products, sine and cosine have rules of their own, which `test_cdna4.py` tries."""
    own = {"v_dot2_f32_f16", "v_dot2c_f32_f16", "v_sin_f32", "v_cos_f32"}
    known = MODELS.keys() - (own if target.has("cdna4") else set())
    models = MODELS | cdna4.CHANGED if target.has("cdna4") else MODELS
    return [(each, models[each.operation]) for each in opcodes(target) if each.operation in known]


@cache
def swept(target):
    """The opcodes that are tried in every form: all but the comparisons' many predicates."""
    chosen = [
        (opcode, model)
        for opcode, model in modelled(target)
        if model.result or opcode.operation.split("_")[2] in _SWEPT_PREDICATES
    ]
    if target.name not in _NEXT_AND_SHARE:
        return chosen
    name, share = _NEXT_AND_SHARE[target.name]
    later = {each.operation for each in opcodes(target_named(name))}
    return [
        (opcode, model)
        for number, (opcode, model) in enumerate(chosen)
        if opcode.operation not in later or (model.varies and target.generation < 9) or number % share == 0
    ]


def seeded(opcode, purpose):
    return Random(f"{opcode.operation} {purpose}")


def float_sources(model):
    """A mask of the sources in the text that take neg and abs."""
    return sum(1 << n for n, each in enumerate(model.sources[: 3 - model.accumulates]) if each in FORMATS)


def data_sources(model):
    """The numbers of the sources that may be registers or constants."""
    shown = model.sources[: 3 - model.accumulates]
    return [n for n, each in enumerate(shown) if width_of(each) > 1 and n != model.literal]


def case(target, opcode, model, form, waves=1, **keywords):
    """Runs that many waves of the model's samples, or all of them for None."""
    if model.literal is not None and not form.constants[model.literal]:
        form = with_literal(form, model, FORMATS[model.result].bits(-3.3))
    written = Written(target, opcode, model, form)
    text = str(written)

    def rounds():
        every = samples.waves(model)
        # The choice does not depend on the target, so that targets share the model's results.
        random = seeded(opcode, form)
        for index in (
            range(len(every)) if waves is None else random.sample(range(len(every)), min(waves, len(every)))
        ):
            inputs = wavefront.inputs_for(written, every[index], every[index - 1])
            if form.partial_exec:
                inputs["exec"] = random.getrandbits(64) | random.getrandbits(64)
            yield wavefront.round_for(written, inputs)

    keywords.setdefault("jit", crc32(text.encode()) % _ONE_IN_JIT == 0)
    return Case(text, rounds, setup={"mode": form.mode.bits}, **keywords)


def with_constant(form, n, constant):
    constants = tuple(constant if place == n else each for place, each in enumerate(form.constants))
    return replace(form, constants=constants)


def with_literal(form, model, bits):
    return with_constant(form, model.literal, Constant(hex(bits), bits))
