"""Buffers that lie at an address or in a variable, and arguments that point into buffers."""

import pytest

import fastgcn
from tests.api.samples import opencl

SOURCE = """global int calls = 5;
kernel void k(global int *out, global ulong *table) { *out = *(global int *)*table + ++calls; }"""
CASE = """version = 1
file = "k.o"
arguments = ["out+4", "table"]
global_size = 1
repeat = 2

[buffers]
out = { fill = 0, type = "int", shape = 2 }
table = { values = [0x10004], type = "ulong" }
far = { values = [100, 200], type = "int", address = 0x10000 }
count = { values = [30], type = "int", variable = "calls" }

[expect]
out = [0, 232]
count = [32]
"""


def outcome(folder, text):
    (folder / "k.o").write_bytes(opencl(SOURCE)["k"].program.image.code.file())
    (folder / "case.toml").write_text(text)
    return fastgcn.run_case(folder / "case.toml")


@pytest.mark.parametrize("pointer", ["out+4", "out + 0X4"])
def test_buffers_lie_where_they_are_told(tmp_path, pointer):
    assert outcome(tmp_path, CASE.replace("out+4", pointer)).problems == []


def test_an_argument_can_be_any_address(tmp_path):
    assert outcome(tmp_path, CASE.replace("out+4", "Address:0x10000")).buffers["far"].tolist() == [232, 200]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("out+4", "our+4", r"arguments\[0\]: .* did you mean 'out'"),
        ("out+4", "out+four", r"arguments\[0\]: .*'four'"),
        ("out+4", "address:-1", r"arguments\[0\]: .*-1"),
        ("out+4", "count", "count is a variable of the code"),
        ('"ulong" }', '"ulong", address = 0x10004 }', "buffers.far.address: .* overlap"),
        ("address = 0x10000", "address = 0", "buffers.far.address: expected integer >= 4096"),
        ('"calls"', '"cals"', "buffers.count.variable: there is no variable 'cals'"),
        ('[30], type = "int"', '[30], type = "long"', "the code has 4 bytes there, but the buffer has 8"),
        ('variable = "calls"', "variable = 0x10000000", "the code has 0 bytes there"),
        ('"calls" }', '"calls", address = 0x20000 }', "leave out its address"),
        ("repeat", "code_address = 0x10000\nrepeat", "would overlap the code"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    with pytest.raises(fastgcn.LoadError, match=message):
        outcome(tmp_path, CASE.replace(old, new))
