"""Emulated outputs against those of a real GPU. docs/recording.md gives the reason for each bound."""

from pathlib import Path

import numpy as np
import pytest

import fastgcn
import kernels
from fastgcn.cases.tolerance import BIT_FOR_BIT, Tolerance, elements
from fastgcn.isa.targets import target_named
from kernels.workload import Rounding

RECORDING = "nvidia-h200.recording.npz"
ULP = 4


def bound(name, target, recorded):
    rounding = kernels.workload(name).rounding
    unfused = Rounding.FUSED in rounding and target_named(target).generation < 9
    if not (unfused or Rounding.APPROXIMATED in rounding):
        return BIT_FOR_BIT
    if Rounding.CANCELLING in rounding:
        return Tolerance(absolute=ULP * float(np.spacing(abs(recorded).max())), nan="never")
    return Tolerance(ulp=ULP, nan="never")


@pytest.mark.parametrize("name", kernels.NAMES)
def test_every_target_gives_what_the_gpu_gave(name):
    case = fastgcn.load_case(kernels.workload(name).case)
    recording = fastgcn.load_recording(case.path.with_name(RECORDING))
    assert recording.about.device == "NVIDIA H200" and recording.about.code
    assert recording.mismatches(case) == [] and recording.unstable == {}
    for target in case.targets:
        result = fastgcn.run_case(case, target, engine="interpreter")
        assert result.passed
        for key, recorded in recording.outputs.items():
            tolerance = bound(name, target, recorded) if key in case.expect else BIT_FOR_BIT
            assert not tolerance.wrong(elements(result.buffers[key]), elements(recorded)).any(), (target, key)


@pytest.mark.parametrize(
    ("name", "total"), [("count_17", 17), ("count_640", 640), ("count_1297", 657), ("trace_657", 640)]
)
def test_shared_registers_give_what_the_rv770_gave(name, total):
    folder = Path(kernels.__file__).with_name("shared_registers")
    case = fastgcn.load_case(folder / f"{name}.case.toml")
    recording = fastgcn.load_recording(folder / f"{name}.rv770.recording.npz")
    (output,) = case.expect
    assert (
        recording.mismatches(case) == [] and recording.outputs[output].reshape(640, -1)[:, 0].sum() == total
    )
    np.testing.assert_array_equal(fastgcn.run_case(case).buffers[output], recording.outputs[output])
