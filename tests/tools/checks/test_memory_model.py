"""What is right here is what LLVM's AMDGPUUsage gives for a release and an acquire at agent scope."""

import pytest

from tests.tools.checks.marked import expect, expect_in_any_order, table, use

WAIT, TWO_GROUPS = "s_waitcnt vmcnt(0)", {"groups": 2}
FIRST_LANE = "s_mov_b64 exec, 1\nv_mov_b32 v1, 1"
VECTOR_LOAD = "buffer_load_dword v3, off, s[0:3], 0 offset:64"
SCALAR_LOAD = "s_buffer_load_dword s8, s[0:3], 64"
LARGER = f"{WAIT}\nv_cmp_gt_u32 vcc, v3, v1\nv_cndmask_b32 v3, v1, v3, vcc"
GFX9 = {"release": WAIT, "poll": "glc", "acquire": "buffer_wbinvl1_vol"}
SEQUENCES = {
    "gfx600": GFX9 | {"acquire": "buffer_wbinvl1"},
    "gfx803": GFX9,
    "gfx90a": GFX9,
    "gfx942": {
        "release": f"buffer_wbl2 sc1\n{WAIT}",
        "flag": "sc1",
        "poll": "sc1",
        "acquire": "buffer_inv sc1",
    },
}


def message(target, lanes=1, **changes):
    """Group 1 stores data and raises a flag. Group 0 waits for it and loads the data."""
    parts = (
        {"data": "", "flag": "", "late": "", "early": "", "load": VECTOR_LOAD} | SEQUENCES[target] | changes
    )
    code = """s_mov_b64 exec, {exec}
        v_mov_b32 v1, 1
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc1 1f
        buffer_store_dword v1, off, s[0:3], 0 offset:64 {data}
        {release}
        buffer_store_dword v1, v0, s[0:3], 0 offen offset:256 {flag}
        {late}
        s_endpgm
        1: s_sleep 1
        buffer_load_dword v2, v0, s[0:3], 0 offen offset:256 {poll}
        {early}
        s_waitcnt vmcnt(0)
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz 1b
        {acquire}
        {load}
        {use}"""
    moved = "s_waitcnt 0\nv_mov_b32 v3, s8\n" * parts["load"].startswith("s_")
    return target, code.format(exec=-1 if lanes > 1 else 1, use=moved + use("v3"), **parts), TWO_GROUPS


def marked(mark, load=VECTOR_LOAD):
    return {"load": f"{load}  ; {mark}"}


def last_group(target, before_barrier, mark=""):
    """Only the second wavefront of each group stores, and the first counts the group in."""
    sequence = SEQUENCES[target]
    code = f"""{FIRST_LANE}
        v_readfirstlane_b32 s9, v0
        s_lshl_b32 s8, s6, 6
        s_cmp_eq_u32 s9, 0
        s_cbranch_scc1 1f
        buffer_store_dword v1, off, s[0:3], s8 offset:64
        1: {before_barrier}
        s_barrier
        s_cbranch_scc0 9f
        {sequence["release"]}
        buffer_atomic_add v1, off, s[0:3], 0 {"sc0" if target == "gfx942" else "glc"}
        {WAIT}
        v_cmp_eq_u32 vcc, 2, v1
        s_cbranch_vccz 9f
        {sequence["acquire"]}
        buffer_store_dword v0, off, s[0:3], 0
        s_mov_b64 exec, 7
        v_lshlrev_b32 v2, 4, v0
        buffer_load_dword v3, v2, s[0:3], 0 offen offset:64  {mark}
        {use("v3")}"""
    return target, code, {"groups": 3, "waves": 2}


def lock(acquire, mark=""):
    return f"""{FIRST_LANE}
        1: v_mov_b32 v4, 1
        buffer_atomic_swap v4, off, s[0:3], 0 glc
        s_waitcnt 0
        v_cmp_eq_u32 vcc, 1, v4
        s_cbranch_vccnz 1b
        {acquire}
        buffer_load_dword v3, off, s[0:3], 0 offset:4  {mark}
        s_sleep 1
        s_waitcnt 0
        v_add_u32 v3, 1, v3
        buffer_store_dword v3, off, s[0:3], 0 offset:4
        s_waitcnt 0
        buffer_store_dword v4, off, s[0:3], 0"""


@table(
    **{f"right_on_{target}": message(target) for target in SEQUENCES},
    coherent_data_needs_no_cache_instruction=message(
        "gfx942", data="sc1", release=WAIT, acquire="", load=f"{VECTOR_LOAD} sc1"
    ),
    no_wait=message("gfx803", release="", **marked("unfinished-access: `s_waitcnt vmcnt(0)`")),
    no_wait_for_coherent_data=message(
        "gfx90a", release="", acquire="", **marked("unfinished-access", f"{VECTOR_LOAD} glc")
    ),
    no_wait_before_a_flag_for_each_lane=message("gfx803", 64, release="", **marked("unfinished-access")),
    a_wait_that_covers_the_store=message(
        "gfx803", release="buffer_load_dword v5, off, s[0:3], 0\ns_waitcnt vmcnt(1)"
    ),
    no_write_back=message("gfx942", release=WAIT, **marked("missing-write-back: `buffer_wbl2 sc1`")),
    no_wait_for_it=message("gfx942", release=f"{WAIT}\nbuffer_wbl2 sc1", **marked("missing-write-back")),
    no_invalidate=message("gfx600", acquire="", **marked("stale-read: `buffer_wbinvl1`")),
    one_of_too_narrow_a_scope=message(
        "gfx942", acquire="buffer_inv sc0", **marked("stale-read: `buffer_inv sc1`")
    ),
    one_before_the_flag_arrives=message(
        "gfx90a", early="buffer_wbinvl1_vol", acquire="", **marked("stale-read")
    ),
    data_at_workgroup_scope=message("gfx942", acquire="", **marked("stale-read", f"{VECTOR_LOAD} sc0")),
    the_scalar_cache=message("gfx942", **marked("stale-read: `s_dcache_inv`", SCALAR_LOAD)),
    the_scalar_cache_invalidated=message("gfx803", acquire="s_dcache_inv", load=SCALAR_LOAD),
    a_cached_poll=message("gfx803", poll="; narrow-scope: give the load `glc`"),
    a_poll_at_workgroup_scope=message("gfx942", poll="sc0  ; narrow-scope: give the load `sc1`"),
    a_plain_flag=message("gfx942", flag="", poll="sc1  ; narrow-scope: give the store `sc1`"),
    unless_it_is_written_back=message("gfx942", flag="", late="buffer_wbl2 sc1"),
    on_every_path=message(
        "gfx942", flag="", late="s_cbranch_scc0 9f\nbuffer_wbl2 sc1", poll="sc1  ; narrow-scope"
    ),
    data_that_is_compared_is_no_flag=message(
        "gfx803", release="", load=f"{VECTOR_LOAD} glc  ; unfinished-access\n{LARGER}"
    ),
    a_store_after_the_flag=message(
        "gfx803", late="buffer_store_dword v0, off, s[0:3], 0 offset:64  ; data-race"
    ),
    the_last_group=last_group("gfx803", WAIT),
    a_store_in_flight_at_its_barrier=last_group("gfx803", "", "; unfinished-access"),
    which_llvm_allows_on_cdna2=last_group("gfx90a", ""),
    and_a_write_back_covers=last_group("gfx942", ""),
    coherent_data_with_no_barrier_before_the_flag=(
        "gfx942",
        f"""s_cmp_eq_u32 s6, 0
        s_cbranch_scc1 1f
        buffer_store_dword v0, v0, s[0:3], 0 offen offset:256 sc1  ; data-race
        {WAIT}
        v_cmpx_eq_u32 vcc, 0, v0
        v_mov_b32 v1, 1
        buffer_store_dword v1, off, s[0:3], 0 sc1
        s_endpgm
        1: buffer_load_dword v2, off, s[0:3], 0 sc1
        {WAIT}
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz 1b
        buffer_load_dword v3, v0, s[0:3], 0 offen offset:256 sc1
        {use("v3")}""",
        {"groups": 2, "waves": 2, "check": "race"},
    ),
    a_lock=("gfx900", lock("buffer_wbinvl1_vol"), {"groups": 70, "waves": 2}),
    a_lock_within_a_workgroup=("gfx900", lock(""), {"waves": 4}),
    a_lock_with_no_acquire=("gfx900", lock("", "; stale-read"), TWO_GROUPS),
    its_own_store_through_the_scalar_cache=(
        "gfx900",
        f"""{FIRST_LANE}
        buffer_store_dword v1, off, s[0:3], 0 offset:64
        {WAIT}
        {SCALAR_LOAD}  ; stale-read
        s_waitcnt 0
        v_mov_b32 v3, s8
        {use("v3")}""",
    ),
)
def test_visibility(target, code, options):
    expect_in_any_order(code, target, **options)


def test_data_that_is_loaded_beside_its_flag():
    target, code, options = message("gfx803", early=f"buffer_wbinvl1_vol\n{VECTOR_LOAD}", acquire="", load="")
    # The loop's first pass is a plain race, so the flag is raised before it starts.
    code = code.replace("s_cbranch_scc1 1f", "s_cbranch_scc0 1f").replace(
        VECTOR_LOAD, f"{VECTOR_LOAD}  ; unfinished-acquire"
    )
    expect(code, target, threads=1, **options)


@pytest.mark.parametrize("check", ["race", "all"])
@pytest.mark.parametrize(
    ("wait", "mark"), [("s_waitcnt lgkmcnt(0)", ""), ("", "; unfinished-acquire: lgkmcnt(0)")]
)
def test_a_scalar_poll_must_be_waited_for(wait, mark, check):
    code = f"""{FIRST_LANE}
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc0 1f
        buffer_store_dword v1, off, s[0:3], 0 offset:64
        {WAIT}
        buffer_store_dword v1, off, s[0:3], 0
        s_endpgm
        1: s_buffer_load_dword s8, s[0:3], 0 glc
        {wait}
        buffer_wbinvl1
        {VECTOR_LOAD}  {mark}
        s_waitcnt 0
        s_cmp_eq_u32 s8, 0
        s_cbranch_scc1 1b
        {use("v3")}"""
    expect(code, threads=1, check=check, **TWO_GROUPS)


@pytest.mark.parametrize(("wait", "mark"), [(WAIT, ""), ("", "; unfinished-acquire: vmcnt(0)")])
def test_a_scalar_poll_does_not_stand_in_for_a_vector_one(wait, mark):
    """Group 2 polls the flags of both others, and reads what group 0 has stored."""
    code = f"""{FIRST_LANE}
        s_lshl_b32 s8, s6, 7
        s_cmp_eq_u32 s6, 2
        s_cbranch_scc1 1f
        buffer_store_dword v1, off, s[0:3], s8 offset:64
        {WAIT}
        buffer_store_dword v1, off, s[0:3], s8
        s_endpgm
        1: buffer_load_dword v2, off, s[0:3], 0 glc
        s_buffer_load_dword s8, s[0:3], 128 glc
        s_waitcnt lgkmcnt(0)
        {wait}
        buffer_wbinvl1
        {VECTOR_LOAD}  {mark}
        {WAIT}
        v_cmp_ne_u32 vcc, s8, v2
        s_cbranch_vccnz 1b
        {use("v3")}"""
    expect(code, threads=1, groups=3)


@pytest.mark.parametrize("groups", [48, 300])
def test_a_flag_orders_only_its_own_workgroup(groups):
    """The last waits for the one before it, and reads what the first has stored."""
    code = f"""{FIRST_LANE}
        s_lshl_b32 s8, s6, 3
        buffer_store_dword v1, off, s[0:3], s8  ; data-race
        {WAIT}
        buffer_store_dword v1, off, s[0:3], s8 offset:4
        s_cmp_eq_u32 s6, {groups - 1}
        s_cbranch_scc0 9f
        1: buffer_load_dword v2, off, s[0:3], 0 offset:{8 * groups - 12} glc
        {WAIT}
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz 1b
        buffer_wbinvl1_vol
        buffer_load_dword v3, off, s[0:3], 0
        {use("v3")}"""
    expect(code, groups=groups)
