"""When `engine="auto"` compiles, and that moving between engines changes nothing."""

import numpy as np
import pytest

from fastgcn.scheduler import execution, executor
from fastgcn.scheduler.policy import Policy
from tests.api.samples import Recurrence, assembled, check_saxpy, saxpy
from tests.jit.random_programs import Program
from tests.jit.test_differential import differences, outcomes
from tests.loaders.samples import needs_assembler
from tests.sampling import swept_if

HOT = 20_000_000  # steps


@pytest.mark.parametrize("threads", [1, 3])
def test_stats_count_what_the_interpreter_ran(threads):
    slow, fast = (
        Recurrence().check(500, 200, engine=name, threads=threads) for name in ("interpreter", "jit")
    )
    assert (slow.interpreted_instructions, slow.deoptimisations) == (200 * 2507, 0)
    assert (fast.interpreted_instructions, fast.deoptimisations) == (0, 0)


def test_stats_count_the_guards_that_fail():
    """Only the last wavefront has idle lanes, which compiled code does not expect."""
    stats = check_saxpy(saxpy(), 10_000, engine="jit").stats
    assert stats.deoptimisations == 1
    assert 0 < stats.interpreted_instructions <= stats.wave_instructions // stats.wavefronts


def test_a_short_launch_compiles_nothing(compiled):
    assert Recurrence().check(steps=1000, groups=10).compile_seconds == 0
    assert compiled == []


@pytest.mark.parametrize(("groups", "threads"), [(1, 1), (2000, 1), (2000, 3)])
def test_a_long_launch_is_compiled_well_before_its_end(groups, threads, compiled):
    stats = Recurrence().check(4 * HOT // groups, groups, threads=threads)
    assert stats.compile_seconds > 0
    assert len(compiled) == 1
    assert stats.interpreted_instructions < stats.wave_instructions // 2


def test_repeated_short_launches_add_up(compiled):
    recurrence = Recurrence()
    compiling = [recurrence.check(steps=HOT // 1000).compile_seconds > 0 for _ in range(1000)]
    assert sum(compiling) == len(compiled) == 1
    assert compiling.index(True) > 10


def test_each_engine_keeps_to_itself(compiled):
    recurrence = Recurrence()
    assert recurrence.check(HOT // 4, engine="interpreter").compile_seconds == 0
    assert recurrence.check(1, engine="jit").compile_seconds > 0
    assert recurrence.check(HOT).compile_seconds == 0
    assert len(compiled) == 1


def test_auto_takes_what_jit_compiled(compiled):
    Recurrence().check(engine="jit")
    stats = Recurrence().check(4 * HOT)
    assert (stats.compile_seconds, len(compiled)) == (0, 1)
    assert stats.interpreted_instructions < stats.wave_instructions // 2


@needs_assembler
def test_only_the_hot_part_of_a_big_kernel_is_compiled(compiled):
    cold = ".rept 2000\nv_add_u32 v1, 3, v1\n.endr"
    loop = "1: v_add_u32 v1, 1, v1\ns_sub_u32 s2, s2, 1\ns_cbranch_scc0 1b"
    out = np.zeros(1, np.uint32)
    assembled(f"{cold}\n{loop}\n{cold}\nglobal_store_dword v0, v1, s[0:1]")[1, 1](out, HOT)
    assert out[0] == 12_000 + HOT + 1
    assert "s_sub_u32" in "".join(compiled)
    assert "".join(compiled).count("v_add_u32") < 500


@needs_assembler
@pytest.mark.parametrize("seed", [23, swept_if(True, 30)])
def test_changing_engine_in_mid_flight_changes_nothing(seed, compiled, monkeypatch):
    """Compiled regions drop the registers that are dead, while their neighbours are still interpreted."""

    def one_new_region(_policy, units, *_outlook):
        return [unit for unit in units if not unit.installed][:1]

    random_program = Program(seed)
    expected = list(outcomes(random_program, "interpreter"))
    monkeypatch.setattr(executor, "_FIRST_FUEL", 300)
    monkeypatch.setattr(executor, "_MAX_FUEL", 300)
    monkeypatch.setattr(execution, "_REVIEW_WEIGHT", 10_000)
    monkeypatch.setattr(Policy, "worth_compiling", one_new_region)
    for got, wanted in zip(outcomes(random_program, "auto"), expected, strict=True):
        assert list(differences(got, wanted)) == []
    assert compiled
