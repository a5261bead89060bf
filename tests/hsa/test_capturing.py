"""One program's launches: captured, run alone, and recorded through HIP."""

import json
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fastgcn
from tests import external
from tests.hsa.running import PROGRAMS, hip_program, run

# Scalars of each size, a null pointer and an address in a structure, in source that is still to be linked.
SOURCE = """typedef struct { char step; global int *from; } Pair;
kernel void k(global int *out, global int *none, Pair pair, short factor) {
    int i = get_group_id(0);
    out[i] += pair.from[i] * factor + pair.step + (none == 0);
}"""
CASE = """version = 1
file = "k.cl"
options = "-mcode-object-version=4"
arguments = ["out", "null", ["char:5", "from+4"], 10]
grid = 2
local_size = 1
repeat = 2
buffers.out = { fill = 1, type = "int", shape = 2 }
buffers.from = { values = [1, 2, 3], type = "int" }
"""


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captured")
    program, cases = hip_program(PROGRAMS / "captured.hip", folder), folder / "cases"
    done = run("--device", "gfx900", "--json", "--capture", cases, "--capture-limit", 1, program)
    return SimpleNamespace(done=done, report=json.loads(done.stdout), cases=cases)


def test_cooperative_queues_and_pitched_memory_work(captured):
    assert "ok cooperative_launches\nok pitched_memory\n" in captured.done.stderr


def test_grid_sync_in_an_ordinary_launch_is_explained(captured):
    (error,) = captured.report["errors"]
    assert "hipLaunchCooperativeKernel" in error["message"] and captured.done.returncode == -signal.SIGABRT


def check_walk(buffers):
    assert buffers["argument1"].view(np.int32).tolist() == [740, 730, 720, 710]
    assert buffers["total"].view(np.int32).tolist() == [1007]


def test_the_launches_run_alone(captured):
    walk, rotate = map(Path, captured.report["captured"])
    assert (walk.parent.name, rotate.parent.name) == ("walk.1", "rotate.1")
    walked, rotated = (fastgcn.run_case(case, check="all") for case in (walk, rotate))
    assert walked.problems == rotated.problems == []
    check_walk(walked.buffers)
    np.testing.assert_array_equal(rotated.buffers["argument0"], np.roll(np.arange(1024), -100))


def test_hip_records_cases_and_they_count_as_emulated(captured, tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)
    (tmp_path / "case.toml").write_text(CASE)
    fastgcn.load(tmp_path / "k.cl", "gfx900")  # or the test is skipped
    walk, libraries = captured.cases / "walk.1/case.toml", ":".join(map(str, external.hip_runtime()))
    record = sys.executable, "-m", "fastgcn", "record", "--runs", 2, "--json", walk, tmp_path
    done = run("--device", "gfx900", *record, variables={"LD_LIBRARY_PATH": libraries, "ROCM_PATH": ""})
    assert done.returncode == 0, done.stderr
    paths = {Path(each["path"]).parent: Path(each["path"]) for each in json.loads(done.stdout)["recordings"]}
    walked, built = (fastgcn.load_recording(paths[folder]) for folder in (walk.parent, tmp_path))
    check_walk(walked.outputs)
    assert built.outputs["out"].tolist() == [1 + 2 * 26, 1 + 2 * 36]
    assert walked.unstable == {} and walked.about.emulated and "emulated" in paths[tmp_path].name
    comparison = fastgcn.compare(walk, walked)
    assert comparison.passed and "(emulated)" in comparison.reference and "fastgcn exec" in str(comparison)
