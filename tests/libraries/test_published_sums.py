"""Matrix instructions against values from an MI300X, in rocm-systems, and against the `mmasim` package."""

import re

import numpy as np
import pytest

from fastgcn.isa import opcodes
from fastgcn.isa.targets import TARGETS
from tests.semantics.cdna import sums
from tests.semantics.cdna.matrices import TYPES, Shape, case
from tests.semantics.harness import check

VECTORS = "emulation/rocjitsu/tests/fixtures/float_dot/cdna3_mfma_cases.h"
GENERATIONS = {"gfx908": "CDNA1", "gfx90a": "CDNA2", "gfx942": "CDNA3"}


def dense_float_opcodes(target):
    return {
        each.operation: each for each in opcodes(TARGETS[target]) if each.operation.startswith("v_mfma_f")
    }


def test_values_measured_on_an_mi300x(checkout, engine):
    """Each is a row of A, a column of B, C and D, as f32 bits."""
    tables = re.findall(
        r"Cases_(\w+?)_(\d+x\w+)\[\] = \{(.*?)\}", (checkout("rocm-systems") / VECTORS).read_text(), re.S
    )
    assert tables
    cases = []
    for types, dimensions, words in tables:
        types = f"{types}_{types}" if types in ("fp8", "bf8") else types
        opcode = dense_float_opcodes("gfx942")[f"v_mfma_f32_{dimensions}_{types}"]
        shape = Shape.of(opcode.operation)
        square = shape.blocks, shape.size, shape.size
        values = np.uint32([int(word, 16) for word in re.findall(r"0x\w+", words)]).view(np.float32)
        for row in values.reshape(-1, 2 * shape.depth + 2):
            a, b = (np.tile(each, (*square[:2], 1)) for each in np.split(row[:-2], 2))
            cases.append(case(opcode, a, b, *(np.full(square, each) for each in row[-2:]), agprs=True))
    check("gfx942", engine, cases)


@np.errstate(all="ignore")
def modelled(model, a, b, c):
    torch = pytest.importorskip("torch")

    def tensor(array, dtype):
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype)

    blocks = zip(tensor(a, model.a_type), tensor(b, model.b_type), tensor(c, model.c_type), strict=True)
    d = np.stack([model(a, b.T, c).numpy() for a, b, c in blocks])
    if a.itemsize == 1:  # beside a large sum it drops an infinity or a NaN, which an MI300X keeps
        rough = (a.astype(float)[:, :, None] * b.astype(float)[:, None]).sum(-1) + c
        d = np.where(np.isfinite(rough), d, rough.astype(d.dtype))
    return np.where(np.isnan(d), sums.DEFAULT_NAN, d)  # it does not model their bits


@pytest.mark.parametrize("target", GENERATIONS)
def test_random_operands_against_mma_sim(target):
    simulator, rng, cases = pytest.importorskip("mmasim.amd.sim"), np.random.default_rng(0), []
    for opcode in dense_float_opcodes(target).values():
        model = simulator.MFMA(GENERATIONS[target], opcode.mnemonic.removeprefix("v_mfma_"))
        shape = Shape.of(opcode.operation)
        square = shape.blocks, shape.size
        for kind in sums.KINDS:
            a, b = (
                sums.numbers(rng, kind, TYPES[each], (*square, shape.depth)) for each in (shape.a, shape.b)
            )
            c = sums.numbers(rng, kind, TYPES[shape.result], (*square, shape.size), is_addend=True)
            cases.append(case(opcode, a, b, c, modelled(model, a, b, c), agprs=True))
    check(target, "interpreter", cases)
