"""The commands and the tools for looking inside, on AMD IL."""

import json
from pathlib import Path

import numpy as np
import pytest

import fastgcn
from fastgcn.cli import main
from tests.il.harness import kernel_of, text_of
from tests.il.programs import Generator

BODY = """dcl_cb cb0[1]
dcl_shared_temp sr1
utof r0.x, vAbsTidFlat
ult r1.y, vAbsTidFlat, cb0[0].x
if_logicalnz r1.y
    mul_ieee r0.x, r0.x, cb0[0].y
    iadd sr0.x, sr0.x, 1
endif
mov g[vAbsTidFlat.x].x, r0"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("k.il").write_text(text_of(BODY))
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.mark.parametrize(
    "arguments",
    ["cb0=uint:2,0x40400000 G=zeros:float:64x4", "zeros:float:64x4 uint:2,0x40400000 --device rv770"],
)
def test_run(command, arguments):
    assert command(f"run k.il {arguments} -g 64 -o out")[0] == 0
    assert np.load("out/g.npy")[:, 0].tolist() == [0, 3, *range(2, 64)]


def test_a_resource_that_is_missing_or_a_mistake_is_wrong_usage(command):
    status, _, errors = command("run k.il cb0=1 -g 64")
    assert (status, "g is not bound" in errors) == (2, True)
    Path("k.il").write_text(text_of("mvo r0, r1"))
    status, _, errors = command("info k.il")
    assert (status, "k.il: line 3, column 1: unknown instruction 'mvo'; did you mean 'mov'?" in errors) == (
        2,
        True,
    )


def test_info(command):
    report = json.loads(command("info k.il --json")[1])
    (kernel,) = report["kernels"]
    assert [parameter["name"] for parameter in kernel["parameters"]] == ["g", "cb0"]
    assert (report["targets"], kernel["shared_registers"], kernel["required_group_size"]) == (
        ["amdil"],
        1,
        [64, 1, 1],
    )


def test_disasm(command):
    listing = [line.partition(";")[0].strip() for line in command("disasm k.il")[1].splitlines()]
    assert [line for line in listing if line] == [*map(str.strip, BODY.splitlines()[2:]), "end"]
    assert "store [shared_registers 4]" in command("disasm k.il --ir")[1]
    assert "def region(" in command("disasm k.il --python")[1]


def test_a_trace_names_temporaries():
    steps = list(fastgcn.trace(kernel_of(BODY), g=np.zeros((64, 4), "f4"), cb0=[2, 3.0], global_size=64))
    changed = [" ".join(step.changes) for step in steps]
    assert changed == ["r0.x", "r1.y", "exec", "r0.x", "exec", "", "", ""]
    assert steps[3].text().endswith("r0.x = 1:3.0")


@pytest.mark.parametrize("seed", range(6))
def test_a_profile_counts_what_a_plain_launch_runs(seed):
    kernel, (plain, profiled) = (
        kernel_of("\n".join(Generator(seed).program().lines)),
        np.zeros((2, 384, 4), "u4"),
    )
    count = kernel.run(g=plain, global_size=100).stats.wave_instructions
    assert sum(row.executions for row in fastgcn.profile(kernel, g=profiled, global_size=100).rows) == count
    assert np.array_equal(plain, profiled)
