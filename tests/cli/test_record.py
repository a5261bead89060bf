"""`fastgcn record`, on PoCL."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import fastgcn
import kernels
from tests.cases.samples import SAXPY, write_case

cl = pytest.importorskip("pyopencl")
opencl = pytest.importorskip("fastgcn.cases.opencl")

POCL = "Portable Computing Language"
pytestmark = pytest.mark.skipif(
    not any(POCL in opencl.label(device) for device in opencl.devices()), reason="PoCL is not installed"
)

SOURCE = """#include "step.h"
typedef struct { char a; float b; } Pair;
kernel void k(global int *out, local int *shared, global int *none, Pair pair, short2 v, ulong n) {
    int i = get_global_id(0);
    shared[get_local_id(0)] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] += shared[1 - get_local_id(0)] * STEP + pair.a + (int)pair.b + v.y + (n >> 32) + (none == 0);
}
"""
CASE = """version = 1
file = "k.cl"
options = "-O2 -D TEN=10 -I headers"
arguments = ["out", "local:8", "null", ["char:100", "float:200"], "short:0,300", 0x19000000000]
grid = 2
local_size = 2
global_offset = 2
repeat = 2
buffers.out = { fill = 5, type = "int", shape = 6 }
expect.out = [5, 5, 2067, 2047, 2107, 2087]
"""


@pytest.fixture
def case(cli):
    path = write_case(Path("my case"), CASE, targets=())
    Path("my case/k.cl").write_text(SOURCE, "utf-8-sig", newline="\r\n")
    Path("my case/headers").mkdir()
    Path("my case/headers/step.h").write_text("#define STEP TEN")
    return path


def test_it_records_every_kind_of_argument_without_numba_or_clang(case, cli):
    command = [sys.executable, "-X", "importtime", "-m", "fastgcn", "record", case, "--device", POCL]
    environment = {"PYTHONPATH": str(Path(fastgcn.__file__).parent.parent), "FASTGCN_CLANG": "none"}
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-2000:]
    assert "is not a GPU" in process.stderr and "numba" not in process.stderr
    assert "expects" not in process.stdout

    (path,) = Path("my case").glob("*.recording.npz")
    recording = fastgcn.load_recording(path)
    assert recording.inputs["out"].tolist() == [5] * 6
    assert recording.outputs["out"].tolist() == [5, 5, *(5 + 2 * (10 * i + 1001) for i in (3, 2, 5, 4))]
    assert POCL in recording.about.platform and recording.about.driver and recording.about.runs == 5
    assert recording.unstable == {} and recording.mismatches(fastgcn.load_case(case)) == []

    saved = path.read_bytes()
    again = cli("record", case, "--device", POCL)
    assert again.status == 2 and "--overwrite" in again.err and path.read_bytes() == saved


def test_outputs_that_do_not_repeat_are_marked(case, cli, monkeypatch):
    steady, flips = opencl.DeviceRun.__call__, iter([0, 0, 3, 0, 1])

    def unsteady(run, inputs):
        outputs = steady(run, inputs)
        if place := next(flips):
            outputs["out"][place] ^= 1
        return outputs

    monkeypatch.setattr(opencl.DeviceRun, "__call__", unsteady)
    outcome = cli("record", case, "--device", POCL, "-o", "r.npz", "--json")
    assert outcome.json["recordings"][0]["unstable"] == {"out": 2}
    assert fastgcn.load_recording("r.npz").unstable["out"].nonzero()[0].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("grid", 'expect_error = "Deadlock"\ngrid', "might hang the device"),
        ("grid", "lds_bytes = 4\ngrid", "OpenCL has nothing for"),
        ("grid", 'kernel = "kk"\ngrid', "did you mean 'k'"),
        ('"null", ', "", "k takes 6, but got 5"),
        ('"null"', '"ulong:1"', "arguments[2]: is for a int*, and takes a buffer"),
        ('"short:0,300"', "3", "arguments[4]: is for a short2 of unknown size"),
    ],
)
def test_what_cannot_be_recorded_is_told(case, cli, old, new, message):
    case.write_text(CASE.replace(old, new))
    outcome = cli("record", case, "--device", POCL, "-o", "r.npz")
    assert outcome.status != 0 and message in outcome.err and not Path("r.npz").exists()


def test_devices_are_listed_and_chosen(case, cli):
    assert POCL in cli("record", "--list").out
    outcome = cli("record", case, "--device", "no such card")
    assert outcome.status == 2 and POCL in outcome.err


def test_an_amd_card_gets_the_code_object_for_its_target(tmp_path, monkeypatch):
    """With a stand-in for the driver, which shows only what it would be given."""
    given = []
    program = SimpleNamespace(build=lambda: None)
    monkeypatch.setattr(cl, "Program", lambda context, devices, codes: given.extend(codes) or program)
    for name in ("Context", "Kernel"):
        monkeypatch.setattr(cl, name, lambda *arguments: arguments)
    monkeypatch.setattr(cl, "CommandQueue", lambda context: SimpleNamespace(context=context))
    case = fastgcn.load_case(write_case(tmp_path, SAXPY, targets=("gfx600", "gfx900")))
    for name, target in (("Tahiti", "gfx600"), ("gfx900:xnack-", "gfx900")):
        card = SimpleNamespace(name=name, vendor_id=0x1002, type=cl.device_type.GPU)
        (built,) = opencl.DeviceRun(card, case, from_source=False).built
        assert given.pop() == kernels.workload("saxpy").code_object(target).read_bytes()
        assert (built.kernel[1], built.type_names[2:]) == ("saxpy", ["float32", "uint32"])
