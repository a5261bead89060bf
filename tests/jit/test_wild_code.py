"""Random machine code ends in a result or in `fastgcn.Error`, and touches only its own memory.

`--sweep` tries twenty times as much.
"""

from random import Random

import numpy as np
import pytest

import fastgcn
from fastgcn.isa import decode, target_named
from tests.isa.samples import forms, sample
from tests.loaders.samples import S_ENDPGM

TARGETS = ("gfx600", "gfx700", "gfx803", "gfx906", "gfx90a", "gfx942")
GUARD = 0xA5
# Registers that an instruction is likely to name hold descriptors and pointers, so that not all fault.
SETUP = {
    "user_sgprs": ["descriptor:0", "scratch_descriptor", "arguments:4", "descriptor:1"],
    "lds_bytes": 1024,
    "scratch_bytes": 32,
}


def instructions(target, random):
    """Any opcode, with some fields set to anything; now and then, any bits."""
    # A matrix instruction would compile a routine of its own.
    every = [form for form in forms(target) if "matrix" not in form.opcode.traits]
    by_format = [[form for form in every if form.encoding is kind] for kind in {f.encoding: 0 for f in every}]
    while True:
        if random.random() < 0.1:
            code = random.randbytes(8)
        else:
            form = random.choice(random.choice((every, random.choice(by_format))))
            code = sample(form, target, random, random.choice((0, 0.1, 0.3)))
        instruction = decode(code, 0, target)
        if not (instruction.opcode and "matrix" in instruction.opcode.traits):
            yield code[: instruction.size]


def outcome(code, target, mode, engine, timeout):
    """The memory and instruction count, or else the error."""
    whole = np.full(3 * 4096, GUARD, np.uint8)
    data, constants = whole[4096:-4096], np.frombuffer(bytes(range(256)), np.uint8)
    try:
        kernel = fastgcn.load(code + S_ENDPGM, target, mode=mode, **SETUP)["main"]
        result = kernel.run(
            data, constants, global_size=200, local_size=128, engine=engine, threads=1, timeout=timeout
        )
    except fastgcn.Error as error:
        return error
    finally:
        assert (whole[:4096] == GUARD).all() and (whole[-4096:] == GUARD).all(), code.hex()
        assert constants.tobytes() == bytes(range(256)), code.hex()
    return data.tobytes(), result.stats.wave_instructions


@pytest.mark.parametrize("target", TARGETS)
def test_wild_code(target, pytestconfig):
    """Pieces that run to their end on the interpreter are then strung together for the JIT."""
    random = Random(target)
    source = instructions(target_named(target), random)
    for _ in range(20 if pytestconfig.getoption("sweep") else 1):
        mode, survivors = random.getrandbits(10), []
        for _ in range(150):
            code = b"".join(next(source) for _ in range(random.randint(1, 3)))
            if not isinstance(outcome(code, target, mode, "interpreter", 0.01), Exception):
                survivors.append(code)
        assert 10 < len(survivors) < 150
        code, expected = b"", (b"", 4)
        for piece in survivors[:25]:
            longer = outcome(code + piece, target, mode, "interpreter", 0.01)
            if not isinstance(longer, Exception) and longer[1] > expected[1]:
                code, expected = code + piece, longer
        assert outcome(code, target, mode, "jit", 60) == expected, code.hex()
