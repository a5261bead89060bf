"""Instruments together, on both engines. What each should give follows from the program."""

import numpy as np
import pytest

import fastgcn
from fastgcn.tools.profile.profiler import Profiler
from fastgcn.tools.profile.stores import StoreStamps
from tests.semantics.harness import load
from tests.tools.debug.test_amd_il import RESULTS, SHADER

# The first ten lanes of each wavefront store, each to its own dword. The hazard spans a change of EXEC, at
# which a profile cuts the block, and only the odd workgroups come to it that way.
FLAWED = """
    s_load_dwordx2 s[4:5], s[0:1], 0
    v_lshlrev_b32 v1, 3, v0
    ds_write_b32 v1, v0
    s_mov_b32 s8, 0
    s_bitcmp1_b32 s2, 0
    s_waitcnt lgkmcnt(0)
    s_cbranch_scc0 joined
    v_readfirstlane_b32 s8, v0
joined:
    s_mov_b64 exec, 0x3ff
    v_readlane_b32 s9, v0, s8
    ds_read_b32 v3, v1
    v_lshl_add_u32 v2, s2, 6, v0
    v_lshlrev_b32 v2, 2, v2
    global_store_dword v2, v3, s[4:5]
    s_endpgm
"""
GROUPS = 5
LAUNCH = {"global_size": 64 * GROUPS, "local_size": 64, "check": "all"}
STORED = np.tile(np.where(np.arange(64) < 10, np.arange(64), 0), (GROUPS, 1))
EXECUTIONS = [GROUPS] * 7 + [2] + [GROUPS] * 7
FINDINGS = [("wait-states", "v_readlane_b32", 2), ("early-read", "global_store_dword", GROUPS)]
variously = pytest.mark.parametrize(
    "options",
    [{"engine": engine, "seed": seed} for engine in ("interpreter", "jit") for seed in (None, 7)],
    ids=str,
)


@pytest.fixture(scope="module")
def flawed():
    return load(FLAWED, "gfx900", lds_bytes=512)


@pytest.fixture
def out():
    out = np.zeros((GROUPS, 64), np.uint32)
    yield out
    assert (out == STORED).all()


def assert_as_alone(result, kernel, options):
    found = [(each.rule, each.locations[0].instruction.split()[0], each.count) for each in result.findings]
    assert found == FINDINGS
    alone = kernel.run(np.zeros_like(STORED, np.uint32), **LAUNCH, seed=options["seed"])
    assert result.findings == alone.findings


@variously
def test_a_checked_profile(flawed, out, options):
    profile = fastgcn.profile(flawed, out, **LAUNCH, **options)
    assert_as_alone(profile.result, flawed, options)
    rows = {row.text.split()[0]: row for row in profile.rows}
    assert [row.executions for row in profile.rows] == EXECUTIONS
    # Every other dword is written, so two lanes of each 32 meet in a bank.
    write, store = rows["ds_write_b32"], rows["global_store_dword"]
    assert (write.lanes, write.lds_cycles, write.lds_conflicts) == (64 * GROUPS, 4 * GROUPS, 2 * GROUPS)
    assert (store.lanes, store.bytes, store.lines) == (10 * GROUPS, 40 * GROUPS, GROUPS)
    interpreted = profile.total.executions if options["engine"] == "interpreter" else 0
    assert profile.result.stats.interpreted_instructions == interpreted


@variously
def test_a_checked_stepper(flawed, out, options):
    with fastgcn.Stepper(flawed, out, group=3, **LAUNCH, **options) as stepper:
        stepper.break_at("s_mov_b64")
        assert stepper.run()
        assert [stepper.step().changes for _ in range(2)] == [{"exec": 0x3FF}, {}]
        assert (stepper.step().changes["v3"] == STORED[3]).all()
        assert_as_alone(stepper.finish(), flawed, options)


def test_a_checked_trace_returns_the_result(flawed, out):
    steps, numbers = fastgcn.trace(flawed, out, group=1, **LAUNCH, seed=7), []
    with pytest.raises(StopIteration) as end:
        while True:
            numbers.append(next(steps).number)
    assert numbers == list(range(15))
    assert_as_alone(end.value.value, flawed, {"seed": 7})


def test_all_at_once(flawed, out):
    stamps, profiler = StoreStamps({"out": out}), Profiler()
    with fastgcn.Stepper(flawed, out, group=3, **LAUNCH, seed=7, instruments=[stamps, profiler]) as stepper:
        while not stepper.finished:
            stepper.step()
    assert_as_alone(stepper.result, flawed, {"seed": 7})
    assert [row.executions for row in profiler.rows(flawed.instructions())] == EXECUTIONS
    store = stamps.store_of("out", 3 * 64 + 9)
    assert (store.workgroup, store.lane, "global_store" in store.place.description) == ((3, 0, 0), 9, True)
    assert stamps.store_of("out", 10) is None


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
def test_amd_il(engine):
    kernel = fastgcn.load(SHADER.replace(b"mov r3.z, l0.z", b"mov g[vAbsTidFlat.x], r7.y"))["main"]
    launch = {"g": np.zeros((128, 4), np.uint32), "global_size": 128, "check": "all", "engine": engine}
    profile = fastgcn.profile(kernel, **launch)
    assert [row.lanes for row in profile.rows if row.text.startswith("imul")] == [118]
    with fastgcn.Stepper(kernel, **launch) as stepper:
        while not stepper.finished:
            stepper.step()
    for result in (profile.result, stepper.result):
        (finding,) = result.findings
        assert (finding.rule, finding.count, "r7.y" in finding.summary) == ("undefined-store", 2, True)
    assert (launch["g"][:, 1] == RESULTS).all()


def test_a_stepped_matrix_instruction():
    code = "v_mov_b32 v0, 2.0\ns_nop 1\nv_mfma_f32_4x4x1f32 a[0:3], v0, v0, a[0:3]\ns_endpgm"
    steps = list(fastgcn.trace(load(code, "gfx908", agprs=4), global_size=64))
    assert (steps[2].changes["a3"].view(np.float32) == 2 * 2).all()
