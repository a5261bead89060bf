"""Seeded mutations of every format: a loader either succeeds or raises fastgcn.Error.

FASTGCN_FUZZ_ROUNDS sets the number of mutations for each sample.
"""

import os
import random
import re

import pytest

from fastgcn.errors import Error, LoadError
from fastgcn.loaders import read, toolchain
from tests.loaders import samples
from tests.loaders.test_hetpas import SAME_PROGRAMS, SCRIPT

ROUNDS = int(os.environ.get("FASTGCN_FUZZ_ROUNDS", "250"))
BINARIES = {
    **{name: samples.prebuilt(name) for name in ("v2.hsaco", "v5.hsaco", "preemptible.o", "cdna3.hsaco")},
    "bundle": samples.bundle({"gfx900": samples.prebuilt("unlinked.o")}),
    "library": samples.library(
        [samples.compressed(samples.bundle({"gfx900": samples.prebuilt("v5.hsaco")}), 1, "zlib")]
    ),
    "zstd": samples.compressed(samples.bundle({"gfx600": samples.prebuilt("v4.hsaco")}), 3, "zstd"),
    "catalyst": samples.scale_binary(),
}
TEXTS = {
    "listing": samples.prebuilt("scale.isa").decode(),
    "script": SCRIPT.replace("300", "3"),
    **{name: f"isa79xx\n{hetpas}" for name, (hetpas, _) in SAME_PROGRAMS.items()},
    "control flow": "isa79xx s_temp_range 0..9 script gcn_macrogen('while', 'vf32', v0<1)\n"
    "script gcn_macrogen('if', '', scc0) script gcn_macrogen('endif') script gcn_macrogen('endw')",
}


def mutated_bytes(data, generator):
    data = bytearray(data)
    for _ in range(generator.choice((1, 1, 2, 8))):
        # Headers and tables are at the ends.
        at = generator.choice((1, -1)) * int(generator.random() ** 2 * len(data)) % len(data)
        patch = generator.choice((b"\0", b"\xff", b"\xff" * 8, b"\x80", generator.randbytes(1)))
        data[at : at + len(patch)] = patch
    return data[: generator.randrange(len(data))] if generator.random() < 0.05 else data


def mutated_text(text, generator):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(generator.choice((1, 2, 4))):
        at = generator.randrange(len(pieces))
        odd = generator.choice(("", "9" * 30, "1e999", "-", "(", "]", ",", "\n", "#", "²", "0.5", " not "))
        pieces[at] = generator.choice((odd, generator.choice(pieces), pieces[at] * 2))
    return "".join(pieces).encode()


def outcome(data):
    try:
        container = read(data)
        for name in container.kernel_names:
            code, kernel = container.kernel(name)
            assert 0 <= kernel.entry < len(code.image) == len(code.relocated(1 << 40))
            assert all(each.offset + each.size <= kernel.argument_bytes for each in kernel.parameters or ())
        for name in container.variable_names:
            code, variable = container.variable(name)
            assert variable.offset + variable.size <= len(code.image)
    except Error:
        return "refused"
    return "loaded"


@pytest.mark.parametrize("name", BINARIES)
def test_mutated_binaries(name):
    generator = random.Random(name)
    assert outcome(BINARIES[name]) == "loaded"
    assert "refused" in {outcome(mutated_bytes(BINARIES[name], generator)) for _ in range(ROUNDS)}


@pytest.mark.parametrize("name", TEXTS)
def test_mutated_text(name, monkeypatch):
    def refuse(*_):
        raise LoadError("the fuzzing stops before LLVM")

    monkeypatch.setattr(toolchain, "assemble", refuse)
    generator = random.Random(name)
    assert "refused" in {outcome(mutated_text(TEXTS[name], generator)) for _ in range(ROUNDS)}
