"""Matrix instructions against values from an MI300X, in rocm-systems, and against the `mmasim` package."""

import re

import numpy as np
import pytest

from fastgcn.isa import opcodes
from fastgcn.isa.targets import TARGETS
from tests.semantics.cdna import sums
from tests.semantics.cdna.matrices import TYPES, Shape, case
from tests.semantics.harness import check

VECTORS = ["tests/fixtures/float_dot/cdna3_mfma_cases.h", "lib/arith/tests/mfma/gfx942_cases.h"]
GENERATIONS = {"gfx908": "CDNA1", "gfx90a": "CDNA2", "gfx942": "CDNA3"}


def dense_float_opcodes(target):
    return {
        each.operation: each for each in opcodes(TARGETS[target]) if each.operation.startswith("v_mfma_f")
    }


def in_order_of_lanes(shape, quads):
    """For 8-bit floats the files put the first half of every lane's `k` first."""
    if shape.a not in ("fp8", "bf8"):
        return quads.ravel()
    return quads.reshape(2, 64 // shape.size, -1).swapaxes(0, 1).ravel()


def measured_case(opcode, shape, words):
    """A row of A, a column of B, C and D, as f32 bits. Before a sparse row come two dwords of indices."""
    square, indices, values = (shape.blocks, shape.size, shape.size), None, words.view(np.float32)
    a, b = np.split(values[2 * shape.sparse : -2], [shape.depth >> shape.sparse])
    if shape.sparse:
        chosen = (words[:2, None] >> 2 * np.arange(16) & 3).ravel()[: len(a)]
        a, b, chosen = (in_order_of_lanes(shape, each) for each in (a, b, chosen))
        items = shape.operand_items(np.tile(chosen, (*square[:2], 1)))
        indices = (items << 2 * np.arange(items.shape[1])).sum(1)
    factors = (np.tile(each, (*square[:2], 1)) for each in (a, b))
    return case(opcode, *factors, *(np.full(square, each) for each in values[-2:]), indices=indices)


@pytest.mark.parametrize("file", VECTORS)
def test_values_measured_on_an_mi300x(file, checkout, engine):
    if not (path := checkout("rocm-systems") / "emulation/rocjitsu" / file).exists():
        pytest.skip(f"this revision has no {file}")
    pattern = r" k(?:Cdna3MfmaCases_|(smfmac)_)?(\w+?)_(\d+x\w+)\[\] = \{(.*?)\}"
    known, cases = {each.operation: each for each in opcodes(TARGETS["gfx942"])}, []
    for kind, types, dimensions, text in re.findall(pattern, path.read_text(), re.S):
        types = f"{types}_{types}" if types in ("fp8", "bf8") else types
        opcode = known[f"v_{kind or 'mfma'}_f32_{dimensions}_{types}"]
        shape, words = Shape.of(opcode.operation), re.findall(r"0x([\da-f]+)", text)
        length = 3 * shape.depth // 2 + 4 if shape.sparse else 2 * shape.depth + 2
        rows = np.uint32([int(word, 16) for word in words]).reshape(-1, length)
        cases += [measured_case(opcode, shape, row) for row in rows]
    assert cases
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
