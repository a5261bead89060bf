"""Probes that are left out beforehand hide nothing, whatever engine, threads and instruments run the rest."""

from pathlib import Path

import numpy as np
import pytest

import fastgcn
import kernels
from kernels.emulate import run
from tests.tools.checks.marked import expect, kernel_of, launch, table
from tests.workloads.test_builds import choose

LOAD = "buffer_load_dword v1, v0, s[0:3], 0 offen"
STORE = "buffer_store_dword v{}, v0, s[0:3], 0 offen"
CALL, RETURN = "s_call_b64 s[10:11], 1f", "s_setpc_b64 s[10:11]"
# From workgroup 100 on, it skips the write to LDS and the wait; and it always lacks a wait state.
LATE_FAULTS = f"""s_cmp_lt_u32 s6, 100
    s_cbranch_scc0 1f
    ds_write_b32 v0, v0
    1: ds_read_b32 v2, v0
    {LOAD}
    s_waitcnt lgkmcnt(0)
    v_add_u32 v3, 1, v2
    s_cbranch_scc0 2f
    s_waitcnt vmcnt(0)
    2: v_readfirstlane_b32 s8, v1  ; early-read
    v_readlane_b32 s9, v0, s8  ; wait-states
    {STORE.format(3)}  ; undefined-store: LDS"""


@table(
    a_load_from_the_last_pass=(
        "gfx900",
        f"""s_mov_b32 s8, 2
        v_mov_b32 v1, 0
        1: v_mov_b32 v2, v1  ; early-read
        {LOAD}
        s_sub_u32 s8, s8, 1
        s_cbranch_scc0 1b""",
        {"check": "waitcnt"},
    ),
    a_load_before_a_call=(
        "gfx900",
        f"{LOAD}\n{CALL}\ns_endpgm\n1: v_mov_b32 v2, v1  ; early-read\n{RETURN}",
    ),
    an_undefined_result_of_a_call=(
        "gfx900",
        f"{CALL}\n{STORE.format(2)}  ; undefined-store: v7\ns_endpgm\n1: v_mov_b32 v2, v7\n{RETURN}",
    ),
    a_jump_that_cannot_be_followed=(
        "gfx900",
        f"""{LOAD}
        s_getpc_b64 s[10:11]
        v_mov_b32 v3, s10
        v_readfirstlane_b32 s10, v3
        s_add_u32 s10, s10, 16
        s_setpc_b64 s[10:11]
        v_add_u32 v2, v1, v7  ; early-read
        {STORE.format(2)}  ; undefined-store: v7""",
    ),
    the_lanes_that_skipped_a_write=(
        "gfx900",
        f"""v_cmp_gt_u32 vcc, 40, v0
        s_and_saveexec_b64 s[8:9], vcc
        s_cbranch_execz 1f
        v_mov_b32 v1, 1
        1: s_or_b64 exec, exec, s[8:9]
        {STORE.format(1)}  ; undefined-store: lane 10""",
    ),
    each_lane_has_its_own_origin=(
        "gfx900",
        f"""v_cmp_gt_u32 vcc, 40, v0
        v_cndmask_b32 v1, v7, v8, vcc
        s_branch 1f
        1: {STORE.format(1)}  ; undefined-store: on v8""",
    ),
)
def test_faults_that_cross_blocks(target, code, options):
    expect(code, target, **options)


@pytest.mark.parametrize("writer", [0, 256])
def test_reads_that_share_a_probe_are_told_apart(writer):
    code = f"""v_and_b32 v1, 252, v0
        v_readfirstlane_b32 s8, v0
        s_cmp_eq_u32 s8, {writer}
        s_cbranch_scc0 1f
        ds_write_b32 v1, v1 offset:256
        s_endpgm
        1: ds_read_b32 v2, v1
        ds_read_b32 v3, v1 offset:256
        ds_read_b32 v4, v1 offset:{512 if writer else 1000}
        s_waitcnt lgkmcnt(0)
        v_add3_u32 v2, v2, v3, v4
        {STORE.format(2)}"""
    findings = launch(kernel_of(code, "gfx900"), waves=2, check="race,bounds").findings
    found = {each.rule: {place.instruction for place in each.locations} for each in findings}
    assert found.pop("data-race") == {"ds_write_b32 v1, v1 offset:256", "ds_read_b32 v3, v1 offset:256"}
    assert found == ({} if writer else {"dropped-access": {"ds_read_b32 v4, v1 offset:1000"}})


@pytest.mark.parametrize(("barrier", "rules"), [("s_barrier", []), ("", ["data-race"])])
def test_a_count_is_read_after_many_atomics(barrier, rules):
    code = f"""v_and_b32 v1, 252, v0
        v_lshlrev_b32 v1, 1, v1
        ds_add_u32 v1, v1
        ds_add_u32 v1, v1
        s_waitcnt 0
        {barrier}
        v_cmp_lt_u32 vcc, 767, v0
        s_cbranch_vccz 9f
        ds_read_b32 v2, v1
        s_waitcnt 0
        {STORE.format(2)}"""
    findings = launch(kernel_of(code, "gfx900"), waves=4, check="race").findings
    assert sorted({each.rule for each in findings}) == rules


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 4}, {"engine": "jit"}], ids=str)
def test_faults_in_late_workgroups(options):
    findings = expect(LATE_FAULTS, groups=300, check="waitcnt,hazard,uninit", **options)
    assert [(each.workgroup[0], each.count) for each in findings] == [(100, 200), (0, 300), (100, 200)]


def test_blocks_that_a_profile_or_the_stepper_cuts():
    kernel = kernel_of(
        f"""v_add_u32 v2, 1, v7
        v_mov_b32 v3, 1
        v_readfirstlane_b32 s8, v0
        s_mov_b64 exec, 15
        v_readlane_b32 s9, v0, s8
        {STORE.format(3)}
        {STORE.format(2)}""",
        "gfx900",
    )
    arguments, options = [np.zeros(4096, np.uint32)], {"global_size": 64, "local_size": 64, "check": "all"}
    with pytest.raises(StopIteration) as end:
        steps = fastgcn.trace(kernel, *arguments, **options)
        while True:
            next(steps)
    whole = launch(kernel).findings
    assert [each.rule for each in whole] == ["wait-states", "undefined-store"]
    assert end.value.value.findings == fastgcn.profile(kernel, *arguments, **options).result.findings == whole


def test_a_kernel_that_is_proved_clean_runs_its_unchecked_code():
    workload = kernels.workload("transpose")
    kernel = fastgcn.load(workload.code_object("gfx803"))[workload.name]
    run(kernel, workload.launch(workload.test_size), engine="jit")
    result = run(kernel, workload.launch(workload.test_size), engine="jit", check="waitcnt,hazard")
    assert (result.findings, result.stats.compile_seconds) == ([], 0)


@pytest.mark.parametrize("target", ["gfx700", "gfx942"])
def test_an_input_that_is_also_written_has_a_history(target, monkeypatch):
    choose("default", monkeypatch)
    for name, kernel in fastgcn.load(Path(__file__).with_name("pointers.cl"), target).kernels.items():
        out, other = np.zeros((2, 4096), np.int32)
        for source, rules in ((other.copy(), []), (out, ["data-race"]), (other.copy(), [])):
            findings = kernel[1, 128](out, source, np.zeros(128, np.uint64), check="race").findings
            assert [each.rule for each in findings] == rules, name
