"""Every workload is right on every target, from the committed code objects."""

import itertools

import numpy as np
import pytest

import fastgcn
import kernels
from kernels.emulate import run_checked
from tests.sampling import swept_if

SWEPT_TARGETS = ("gfx700", "gfx908", "gfx90a")
WITHOUT_EDGES = ("bitonic_sort", "fft", "gemm_blocked", "gemm_tiled")  # where no guard should fail
# Compiling is slow, so the JIT gets each workload on one target, and the targets take turns.
JIT_SPREAD = list(zip(kernels.NAMES, itertools.cycle(kernels.TARGETS)))


def run_prebuilt(name, target, **options):
    workload = kernels.workload(name)
    return run_checked(workload, workload.code_object(target), workload.test_size, **options)


def mnemonics(name, target):
    kernel = fastgcn.load(kernels.workload(name).code_object(target))[name]
    return [str(instruction).split()[0] for instruction in kernel.instructions()]


@pytest.mark.parametrize("target", [swept_if(name in SWEPT_TARGETS, name) for name in kernels.TARGETS])
@pytest.mark.parametrize("name", kernels.NAMES)
def test_interpreter_matches_the_reference(name, target):
    launch, result = run_prebuilt(name, target, engine="interpreter")
    assert result.stats.wavefronts == np.prod(launch.global_size) // 64


@pytest.mark.parametrize(("name", "target"), JIT_SPREAD)
def test_jit_matches_the_reference_and_the_interpreter(name, target):
    compiled, compiled_result = run_prebuilt(name, target, engine="jit")
    interpreted, interpreted_result = run_prebuilt(name, target, engine="interpreter", threads=1)
    for argument, value in compiled.arguments.items():
        if isinstance(value, np.ndarray):
            assert value.tobytes() == interpreted.arguments[argument].tobytes(), argument
    assert compiled_result.stats.wave_instructions == interpreted_result.stats.wave_instructions
    if name in WITHOUT_EDGES:
        assert compiled_result.stats.deoptimisations == compiled_result.stats.interpreted_instructions == 0


@pytest.mark.parametrize("target", kernels.TARGETS)
def test_the_compiler_kept_what_the_workloads_are_meant_to_exercise(target):
    assert len(mnemonics("hmac_sha256", target)) > 5000
    assert "s_swappc_b64" in mnemonics("miller_rabin", target)
    assert "v_div_fixup_f64" in mnemonics("lennard_jones", target)
    assert "ds_add_u32" in mnemonics("histogram", target)
    assert fastgcn.load(kernels.workload("edit_distance").code_object(target))[
        "edit_distance"
    ].info.scratch_bytes
