"""Every opcode lifts or is known not to, nothing makes the lifter raise, and blocks end where they should."""

import random
import re

import pytest

from fastgcn import errors
from fastgcn.ir import ops
from fastgcn.ir.effects import COMPLAINTS
from fastgcn.isa.decoder import decode, disassemble
from fastgcn.isa.instruction import Format
from fastgcn.isa.tables import opcodes
from fastgcn.isa.targets import TARGETS
from fastgcn.machine.keys import IMAGE_MODE_SHIFT, STOP_SHIFT, Stop, make_key
from fastgcn.semantics.lift import Shape, lift, mode_key, why_unsupported
from tests.isa import samples

GCN = [name for name, target in TARGETS.items() if "cdna1" not in target.features]
DISTINCT = ["gfx600", "gfx700", "gfx803", "gfx810", "gfx900", "gfx906"]
GRAPHICS_FORMATS = (Format.EXP, Format.VINTRP)
GRAPHICS_IMAGES = re.compile(r"image_.*(_c(_|$)|_pck|get_lod|gather4h)")
NOT_EMULATED = ("v_interp_", "s_rfe_")
MODE = 0x3C0

S_NOP, S_ENDPGM, S_BARRIER, S_SLEEP_2 = 0xBF800000, 0xBF810000, 0xBF8A0000, 0xBF8E0002
S_BRANCH_TO_ITSELF, S_CBRANCH_SCC1_PAST_ONE = 0xBF82FFFF, 0xBF850001
S_TRAP_2, S_TRAP_3, S_SETPC = 0xBF920002, 0xBF920003, 0xBE801D00
SET_ROUNDING_FROM_S0, SET_ROUNDING_TO_3 = 0xB9000801, (0xBA000801, 3)
V_MOV_V9_0 = 0x7E120280


def lifted(*words, vgprs=8):
    code = b"".join(word.to_bytes(4, "little") for word in words)
    return lift(disassemble(code, "gfx900"), key(0), Shape(TARGETS["gfx900"], vgprs))


def key(address, mode=MODE, stop=Stop.NONE):
    return make_key(address, mode_key(mode)) | stop << STOP_SHIFT


def find(block, op):
    return [node for node in block.nodes if node.op is op]


def certain_failures(block):
    return [COMPLAINTS[node.imm] for node in find(block, ops.REQUIRE) if node.args[0].op is ops.CONST]


def counts(block):
    (count,) = find(block, ops.COUNT)
    return [arg.imm for arg in count.args]


def exit_key(block):
    return block.nodes[-1].args[0].imm


@pytest.mark.parametrize("name", GCN)
def test_only_the_listed_opcodes_lack_a_meaning(name):
    every = opcodes(TARGETS[name])
    listed = [op for op in every if op.format in GRAPHICS_FORMATS or op.operation.startswith(NOT_EMULATED)]
    listed += [op for op in every if GRAPHICS_IMAGES.match(op.operation)]
    assert {op.operation for op in every if why_unsupported(op)} == {op.operation for op in listed}


@pytest.mark.parametrize("name", DISTINCT)
def test_every_opcode_lifts(name):
    target, rng = TARGETS[name], random.Random(name)
    stops_by_design = ("s_trap", "s_sethalt", "s_setkill", "s_sendmsg", "s_sendmsghalt")
    wanted = {op.operation for op in opcodes(target) if not why_unsupported(op)}.difference(stops_by_design)
    for form in samples.forms(target):
        for _ in range(1000):
            if form.opcode.operation not in wanted:
                break
            instruction = decode(samples.sample(form, target, rng, 0.1), 0, target)
            if not certain_failures(lift([instruction], key(0), Shape(target, 256))):
                wanted.discard(instruction.opcode.operation)
    assert not wanted


@pytest.mark.parametrize("name", [*DISTINCT, "gfx908", "gfx90a", "gfx942"])
def test_random_code_never_raises(name, request):
    target, rng = TARGETS[name], random.Random(name)
    forms = list(samples.forms(target))
    for _ in range(20_000 if request.config.getoption("sweep") else 300):
        pieces = [samples.sample(rng.choice(forms), target, rng, rng.random()) for _ in range(2)]
        instructions = disassemble(b"".join(pieces) if rng.random() < 0.8 else rng.randbytes(15), name)
        for start in range(len(instructions)):
            shape = Shape(target, rng.choice((4, 256, 256)), rng.choice((0, 256)), 256)
            image_mode = rng.randrange(1, 1 << STOP_SHIFT - IMAGE_MODE_SHIFT) << IMAGE_MODE_SHIFT
            its_key = key(instructions[start].address, rng.getrandbits(32)) | image_mode
            block = lift(instructions[start:], its_key, shape)
            assert counts(block)[0] == len(block.origins) > 0


def test_a_barrier_ends_the_block():
    block = lifted(S_NOP, S_BARRIER, S_NOP)
    assert (exit_key(block), block.successors) == (key(8, stop=Stop.BARRIER), (key(8),))
    assert counts(block) == [2, 8]


def test_a_sleep_counts_and_stops_at_the_end_of_its_block():
    block = lifted(S_SLEEP_2, S_NOP)
    assert (exit_key(block), counts(block)) == (key(8, stop=Stop.SLEEP), [2, 136])
    assert exit_key(lifted(S_SLEEP_2, S_ENDPGM)) == key(8, stop=Stop.END)


@pytest.mark.parametrize(
    ("word", "successors", "may_loop"),
    [(S_BRANCH_TO_ITSELF, [0], True), (S_CBRANCH_SCC1_PAST_ONE, [8, 4], False), (S_ENDPGM, [], False)],
)
def test_successors(word, successors, may_loop):
    block = lifted(word)
    assert block.successors == tuple(map(key, successors))
    assert bool(find(block, ops.PREEMPTIBLE)) == may_loop


def test_a_computed_jump_can_be_preempted():
    block = lifted(S_SETPC)
    assert block.successors is None
    assert find(block, ops.PREEMPTIBLE)


def test_a_constant_mode_goes_into_the_next_key():
    assert lifted(*SET_ROUNDING_TO_3, S_NOP).successors == (key(12, MODE | 3),)


def test_a_mode_from_a_register_ends_the_block():
    block = lifted(SET_ROUNDING_FROM_S0, S_NOP)
    assert (block.successors, len(block.origins)) == (None, 1)


@pytest.mark.parametrize(
    ("word", "error", "words"),
    [
        (S_TRAP_2, errors.Error, "trap 2"),
        (0xFFFFFFFF, errors.UnsupportedInstruction, "not a valid instruction"),
        (V_MOV_V9_0, errors.UnsupportedInstruction, "v9"),
    ],
)
def test_a_failure_waits_until_it_is_executed(word, error, words):
    block = lifted(S_TRAP_3, word, S_NOP)
    ((raised, message),) = certain_failures(block)
    assert raised is error
    assert words in message
    assert (block.successors, len(block.origins)) == ((), 2)
