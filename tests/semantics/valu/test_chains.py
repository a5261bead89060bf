"""Seeded chains of operations that feed one another in one block.

The translator carries facts from one instruction to the next: which bits are known, which NaNs are quiet,
which mode the host is in. A single instruction cannot show a mistake in those.
"""

from random import Random

from tests.semantics.harness import Case, Round, family
from tests.semantics.state import ALL_LANES, LANES, anything
from tests.semantics.valu import samples, wavefront
from tests.semantics.valu.cases import data_sources, float_sources, modelled
from tests.semantics.valu.forms import Form, Written, register_numbers
from tests.semantics.valu.ieee import DEFAULT_MODE, DOWN, UP, Mode, width_of
from tests.semantics.valu.model import MODELS
from tests.semantics.valu.model.lane import fields
from tests.semantics.valu.model.outcomes import Allowed, joined

CHAINS = 10
LENGTH = 8
MODES = (DEFAULT_MODE, Mode(denormals32=0), Mode(UP, DOWN, 3, 0, ieee=0))
# For each type that a chain mostly works on, an operation whose samples it starts from.
STARTS = {"f16": "v_fma_f16", "f32": "v_fma_f32", "f64": "v_fma_f64", "u32": "v_xad_u32"}
MOST_LANES_LEFT_OPEN = 16


def can_chain(opcode, model):
    plain_sources = all(1 < width_of(each) <= 64 for each in model.sources)
    return plain_sources and not model.flag and model.literal is None and "qsad" not in opcode.operation


class Chain:
    def __init__(self, exec_):
        self.exec = exec_
        self.lines = ["s_mov_b64 exec, -1"] * (exec_ == ALL_LANES)
        self.dwords = {n: (0x01010101 * n,) * LANES for n in range(12)}
        self.open_lanes = set()

    def read(self, name):
        columns = [self.dwords[n] for n in register_numbers(name)]
        return tuple(joined(parts, 32) for parts in zip(*columns, strict=True))

    def write(self, name, values):
        numbers = register_numbers(name)
        olds = self.read(name)
        lanes = [new if isinstance(new, int) else old for new, old in zip(values, olds, strict=True)]
        self.dwords.update(
            zip(numbers, zip(*(fields(each, 32, len(numbers)) for each in lanes), strict=True), strict=True)
        )

    def try_to_add(self, written):
        """A lane whose result is not exactly defined goes unchecked from then on, so there must be few."""
        inputs = {name: self.read(name) for name in (*written.sources, written.destination)}
        results = wavefront.round_for(written, inputs | {"exec": self.exec}).expected[written.destination]
        open_lanes = self.open_lanes | {n for n, each in enumerate(results) if isinstance(each, Allowed)}
        if len(open_lanes) <= MOST_LANES_LEFT_OPEN:
            self.open_lanes = open_lanes
            self.lines.append(str(written))
            self.write(written.destination, results)

    def registers(self):
        return {
            f"v{n}": [anything if lane in self.open_lanes else each for lane, each in enumerate(column)]
            for n, column in self.dwords.items()
        }


def random_chain(target, type_, mode, random, **keywords):
    every = [each for each in modelled(target) if can_chain(*each)]
    typical = [(opcode, model) for opcode, model in every if type_ in (model.result, model.sources[0])]
    chain = Chain(random.choice([ALL_LANES, random.getrandbits(64) | random.getrandbits(64)]))
    start = MODELS[STARTS[type_]]
    holders = Written(target, every[0][0], start, Form()).sources
    for name, column in zip(holders, random.choice(samples.waves(start)), strict=True):
        chain.write(name, column)
    inputs = chain.registers() | {"exec": chain.exec}
    while len(chain.lines) < LENGTH:
        opcode, model = random.choice(typical if random.random() < 0.8 else every)
        neg = random.getrandbits(3) & random.getrandbits(3) & float_sources(model)
        form = Form(long=True, mode=mode, neg=neg, overlap=(random.choice(data_sources(model)), 0))
        chain.try_to_add(Written(target, opcode, model, form))
    return Case(
        "\n".join(chain.lines), [Round(inputs, chain.registers())], setup={"mode": mode.bits}, **keywords
    )


@family(("gfx700", "gfx803", "gfx906"))
def test_chains(target):
    random = Random(target.name)
    for mode in MODES:
        for type_ in STARTS:
            for number in range(CHAINS if type_ != "f16" or target.generation >= 8 else 0):
                yield random_chain(target, type_, mode, random, jit=number == 0 and target.name == "gfx906")
