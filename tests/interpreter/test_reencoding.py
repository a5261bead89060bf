"""Encoding a block again changes no result, count or fault."""

import numpy as np
import pytest

import fastgcn
from fastgcn.jit.opt.passes import FOR_INTERPRETER
from fastgcn.scheduler import interpreted
from tests.api.samples import Recurrence
from tests.jit.comparing import INPUTS, OUTPUTS, kernel_of, outcome
from tests.jit.random_idioms import KINDS
from tests.jit.random_programs import Program
from tests.jit.test_differential import differences, outcomes
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(200 if metafunc.config.getoption("sweep") else 2))


def test_random_programs_agree_with_their_blocks_as_lifted(seed, monkeypatch):
    program = Program(seed)
    monkeypatch.setenv("FASTGCN_REENCODE", "never")
    expected = list(outcomes(program, "interpreter"))
    monkeypatch.setenv("FASTGCN_REENCODE", "always")
    for disabled in ("", ",".join(FOR_INTERPRETER)):
        monkeypatch.setenv("FASTGCN_DISABLE_PASSES", disabled)
        for got, wanted in zip(outcomes(program, "interpreter"), expected, strict=True):
            assert list(differences(got, wanted)) == []


@pytest.mark.parametrize("kind", KINDS)
def test_random_idioms_agree_with_their_blocks_as_lifted(kind, seed, monkeypatch):
    idiom, results = KINDS[kind](seed), {"never": [], "always": []}
    launches = list(idiom.launches(6))
    for policy, found in results.items():
        monkeypatch.setenv("FASTGCN_REENCODE", policy)
        kernel = idiom.kernel()
        for source, *launch in launches:
            result = outcome(kernel, "interpreter", changed := source.copy(), *launch)
            found.append(result if isinstance(result, str) else (*result, changed.tolist()))
    assert results["always"] == results["never"]


@pytest.mark.parametrize(
    ("policy", "steps", "expected"), [("", 100, 0), ("", 2_000_000, 1), ("never", 2_000_000, 0)]
)
def test_only_hot_blocks_are_optimised(policy, steps, expected, monkeypatch):
    optimised, optimise = [], interpreted.InterpretedCode._optimise

    def watched(self, keys, *others):
        optimised.extend(keys)
        optimise(self, keys, *others)

    monkeypatch.setattr(interpreted.InterpretedCode, "_optimise", watched)
    monkeypatch.setenv("FASTGCN_REENCODE", policy)
    Recurrence().check(steps, engine="interpreter")
    assert len(optimised) == expected


@pytest.mark.parametrize("length", [4096, 300], ids=["whole", "faulting"])
@pytest.mark.parametrize("value", [3.0, np.nan], ids=["usual", "rare"])
def test_a_load_that_comes_before_a_guard(value, length, monkeypatch):
    """Whether a case is rare depends on what is loaded, and so the load goes ahead of the block's writes."""
    body = f"v_add_u32 v8, 1, v8\n{INPUTS}v_min_f32 v2, 1.0, v2\nv_mov_b32 v3, v8{OUTPUTS}"
    source, results = np.full(length, value, np.float32), []
    for policy in ("never", "always"):
        monkeypatch.setenv("FASTGCN_REENCODE", policy)
        results.append(outcome(kernel_of(body), "interpreter", source, (), 128))
    assert results[0] == results[1]
    assert "unlikely" in kernel_of(body).ir()
    assert isinstance(results[0], str) == (length == 300)


def test_an_unknown_policy_is_refused(monkeypatch):
    monkeypatch.setenv("FASTGCN_REENCODE", "sometimes")
    with pytest.raises(fastgcn.ArgumentError, match="hot, always, never"):
        Recurrence().check()
