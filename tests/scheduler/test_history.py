"""What a process leaves in the disk cache for the next one that runs the same kernel."""

import numpy as np
import pytest

import fastgcn
from fastgcn.device import faults
from fastgcn.ir import effects
from fastgcn.native import cache
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler import policy
from fastgcn.scheduler.library import library
from tests.api.samples import Recurrence, assembled, check_saxpy, output_of, saxpy, start_python
from tests.loaders.samples import needs_assembler, words

WARM = 100_000  # steps


def test_a_second_job_interprets_nothing_and_imports_no_compiler(request):
    Recurrence().check(engine="interpreter")
    interpreter = cache.fetch("library")
    for fixture in ("eager", "compiled"):
        request.getfixturevalue(fixture)
    cache.keep("library", interpreter)
    assert Recurrence().check(WARM).interpreted_instructions > 0
    second = """
stats, names = Recurrence().check(), ("numba", "fastgcn.jit.opt.pipeline", "fastgcn.native.compiler_pool")
print(stats.interpreted_instructions, stats.compile_seconds, [name for name in names if name in sys.modules])
"""
    assert output_of(start_python(second)) == ("0 0.0 []\n", "")


def test_a_history_belongs_to_its_code(eager, compiled):
    Recurrence(1).check(WARM)
    assert Recurrence(1).check().interpreted_instructions == 0
    assert Recurrence(2).check().interpreted_instructions == 57


def test_the_same_words_for_another_target_do_not_get_its_code(eager, compiled):
    """The loop's first word is `v_subrev_co_u32` on gfx900, and `v_and_b32` on gfx700."""
    code = words("36020281 80828102 BF84FFFD BF810000")
    for target in ("gfx900", "gfx700"):
        kernel = fastgcn.load(code, target, user_sgprs=["arguments:4"], vgprs=2)["main"]
        assert kernel[1, 1](None, WARM).stats.interpreted_instructions > 0
    assert len(compiled) == 2


def test_the_fallback_version_is_remembered_too(eager, compiled):
    """Half of the wavefronts are divided by the bounds check."""
    kernel = saxpy()
    while len(compiled) < 2:
        check_saxpy(kernel, 100)
    again = saxpy()
    assert check_saxpy(again, 128).stats.interpreted_instructions == 0
    assert "# The fallback version" in again.python()
    assert len(compiled) == 2


def test_remembered_code_keeps_its_guards_and_its_checks(eager, compiled):
    check_saxpy(saxpy(), 64_000 * 4)
    kernel = saxpy()
    assert check_saxpy(kernel, 128).stats.interpreted_instructions == 0
    assert check_saxpy(kernel, 100).stats.deoptimisations > 0
    assert "guard(" in kernel.failed_guards()
    with pytest.raises(fastgcn.MemoryFault, match="lane 10"):
        saxpy()[1, 64](np.ones(10, np.float32), np.ones(64, np.float32), 2.0, 64)


@needs_assembler
def test_remembered_code_finds_its_matrix_routines(eager, compiled):
    code = """v_mov_b32 v1, 1.0
    1: v_mfma_f32_16x16x4f32 v[4:7], v1, v1, v[4:7]
       s_sub_u32 s2, s2, 1
       s_cbranch_scc0 1b
       global_store_dword v2, v4, s[0:1]"""
    routines = library(Delays()).matrix_routines
    before = routines[:]
    for is_second in (False, True):
        out = np.zeros(1, np.float32)
        stats = assembled(code, "gfx90a")[1, 64](out, 49_999).stats
        assert (out[0], stats.interpreted_instructions == 0) == (200_000, is_second)
        routines[:] = before if is_second else [0] * len(routines)


def test_remembered_code_says_why_it_stops(eager, compiled, monkeypatch):
    """The words of a complaint are noted when its instruction is lifted, which here is `s_trap 2`."""
    code = words("80828102 BF84FFFE BF920002 BF810000")
    messages = []
    for steps in (30 * WARM, 1):
        monkeypatch.setattr(effects, "COMPLAINTS", complaints := {})
        monkeypatch.setattr(faults, "COMPLAINTS", complaints)
        kernel = fastgcn.load(code, "gfx900", user_sgprs=["arguments:4"], vgprs=2)["main"]
        with pytest.raises(fastgcn.Error, match="s_trap") as caught:
            kernel[1, 1](None, steps)
        messages.append(str(caught.value))
    assert (len(compiled), messages[0]) == (1, messages[1])


def test_versions_that_the_cache_has_dropped_are_compiled_again(eager, compiled, empty_cache):
    Recurrence().check(WARM)
    (empty_cache / cache.name_of(compiled[0])).unlink()
    assert Recurrence().check(WARM).compile_seconds > 0
    assert Recurrence().check().interpreted_instructions == 0


def test_heat_adds_up_over_jobs_that_are_each_too_short(compiled, monkeypatch):
    """Then one waits for the compiler at its start."""
    monkeypatch.setattr(policy.Policy, "worth_compiling", lambda *_: [])
    jobs = [Recurrence().check(30 * WARM)]
    while jobs[-1].interpreted_instructions and len(jobs) < 50:
        jobs.append(Recurrence().check(30 * WARM))
    assert 1 < len(jobs) < 50
    assert [job.compile_seconds > 0 for job in jobs] == [False] * (len(jobs) - 1) + [True]
    assert Recurrence().check().compile_seconds == 0
