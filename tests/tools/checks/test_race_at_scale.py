"""Ways to pass data among thousands of workgroups, each as it should be and with a fault."""

from functools import partial

import pytest

import fastgcn
from fastgcn.tools.checks.race import room
from tests.sampling import swept_if
from tests.tools.checks.marked import expect, kernel_of, launch, use

WAIT, ACQUIRE = "s_waitcnt vmcnt(0)", "buffer_wbinvl1_vol"
GROUPS = 2048
FLAGS, DATA = "s[0:3], s8", "s[0:3], s9"
DATA_START = 256 * GROUPS
either_way = pytest.mark.parametrize("is_faulty", [False, True], ids=["right", "faulty"])


@pytest.fixture(params=[swept_if(threads > 1, threads) for threads in (1, 3)])
def run(request):
    return partial(expect, groups=GROUPS, check="race", dwords=DATA_START, threads=request.param)


def place_of(group):
    """Each workgroup has 256 bytes for flags, and as many for data."""
    return f"s_lshl_b32 s8, {group}, 8\ns_add_u32 s9, s8, {DATA_START}"


def awaited(least=1):
    return f"""2: buffer_load_dword v2, v0, {FLAGS} offen glc
        {WAIT}
        v_cmp_gt_u32 vcc, {least}, v2
        s_cbranch_vccnz 2b
        {ACQUIRE}"""


@either_way
@pytest.mark.parametrize("distance", [1, 1024])
def test_a_workgroup_that_reads_another_than_it_waited_for(distance, is_faulty, run):
    """As in a stream-K product whose index is wrong."""
    run(f"""s_mov_b64 exec, 1
        v_mov_b32 v1, 1
        {place_of("s6")}
        buffer_store_dword v1, off, {DATA}  {"; data-race" * is_faulty}
        {WAIT}
        buffer_store_dword v1, off, {FLAGS}
        s_cmp_eq_u32 s6, {GROUPS - 1}
        s_cbranch_scc0 9f
        {place_of(1500)}
        {awaited()}
        {place_of(1500 - distance * is_faulty)}
        buffer_load_dword v3, off, {DATA}
        {use("v3")}""")


@either_way
@pytest.mark.parametrize("lanes", [1, -1], ids=["narrow", "wide"])
def test_a_look_back_whose_wait_comes_after_its_flag(lanes, is_faulty, run):
    """Each waits for the one before it. Later stores must not stand in for the flag's release."""
    run(f"""s_mov_b64 exec, {lanes}
        v_mov_b32 v1, 1
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc1 1f
        s_sub_u32 s10, s6, 1
        {place_of("s10")}
        {awaited()}
        buffer_load_dword v3, v0, {DATA} offen  {"; unfinished-access" * is_faulty}
        {use("v3")}
        1: {place_of("s6")}
        buffer_store_dword v1, v0, {DATA} offen
        {WAIT * (not is_faulty)}
        buffer_store_dword v1, v0, {FLAGS} offen
        {WAIT}
        s_add_u32 s9, s9, {DATA_START}
        buffer_store_dword v1, v0, {DATA} offen""")


@either_way
@pytest.mark.parametrize("lanes", [1, -1], ids=["narrow", "wide"])
def test_a_split_product_that_counts_itself_in_too_early(lanes, is_faulty, run):
    """Eight workgroups add to each tile, and the last to be counted reads it."""
    add = f"buffer_atomic_add v1, v0, {DATA} offen  {'; data-race' * is_faulty}\n{WAIT}"
    run(f"""s_mov_b64 exec, {lanes}
        v_mov_b32 v1, 1
        v_mov_b32 v2, 1
        s_and_b32 s10, s6, {GROUPS // 8 - 1}
        {place_of("s10")}
        {add * (not is_faulty)}
        buffer_atomic_add v2, v0, {FLAGS} offen glc
        {WAIT}
        {add * is_faulty}
        v_cmp_eq_u32 vcc, 7, v2
        s_cbranch_vccz 9f
        {ACQUIRE}
        buffer_load_dword v3, v0, {DATA} offen
        {use("v3")}""")


@either_way
def test_a_last_workgroup_whose_others_lack_a_barrier(is_faulty, run):
    """The second wavefront stores, and the first counts the workgroup in. Only late workgroups are read."""
    run(
        f"""v_readfirstlane_b32 s11, v0
        s_mov_b64 exec, 1
        v_mov_b32 v1, 1
        {place_of("s6")}
        s_cmp_eq_u32 s11, 0
        s_cbranch_scc1 1f
        buffer_store_dword v1, off, {DATA}  {"; data-race" * is_faulty}
        {WAIT}
        1: s_cmp_eq_u32 s6, {1500 if is_faulty else -1}
        s_cbranch_scc1 3f
        s_barrier
        3: s_cmp_eq_u32 s11, 0
        s_cbranch_scc0 9f
        buffer_atomic_add v1, off, s[0:3], 0 glc
        {WAIT}
        v_cmp_eq_u32 vcc, {GROUPS - 1}, v1
        s_cbranch_vccz 9f
        {ACQUIRE}
        {place_of(1500)}
        buffer_load_dword v3, off, {DATA}
        {use("v3")}""",
        waves=2,
    )


@either_way
def test_wavefronts_that_all_raise_the_flag(is_faulty, run):
    """Without a barrier, whichever raises it first does so before the others have stored."""
    run(
        f"""v_readfirstlane_b32 s11, v0
        s_lshr_b32 s11, s11, 6
        s_mov_b64 exec, 1
        v_mov_b32 v0, 0
        v_mov_b32 v1, 1
        {place_of("s6")}
        s_add_u32 s9, s9, s11
        buffer_store_dword v1, off, {DATA}  {"; data-race" * is_faulty}
        {WAIT}
        {"s_barrier" * (not is_faulty)}
        buffer_store_dword v1, off, {FLAGS}
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc1 9f
        s_sub_u32 s10, s6, 1
        {place_of("s10")}
        {awaited()}
        buffer_load_dwordx2 v[4:5], off, {DATA}
        {WAIT}
        v_add_u32 v3, v4, v5
        v_cmpx_eq_u32 vcc, 0, v3""",
        waves=2,
    )


def meeting(counter):
    return f"""s_mov_b64 exec, 1
        buffer_atomic_add v1, off, s[0:3], {counter}
        2: buffer_load_dword v2, off, s[0:3], {counter} glc
        {WAIT}
        v_cmp_gt_u32 vcc, s10, v2
        s_cbranch_vccnz 2b"""


@pytest.mark.parametrize(("value", "races"), [("s6", 1), ("s8", 0)], ids=["different", "equal"])
@pytest.mark.parametrize("is_gds", [False, True], ids=["memory", "gds"])
def test_threads_that_store_at_the_same_instant(is_gds, value, races):
    """Two workgroups meet before and after each store, to new memory. Every round must get its verdict."""
    rounds, store = 2000, "s_mov_b64 exec, -1\nbuffer_store_dword v4, v3, s[0:3], s9 offen"
    if is_gds:
        store = "s_mov_b32 m0, 0xffff\nv_lshlrev_b32 v3, 2, s8\nds_write_b32 v3, v4 gds"
    code = f"""s_mov_b32 s8, 0
        v_mov_b32 v1, 1
        v_lshlrev_b32 v3, 4, v0
        1: s_add_u32 s8, s8, 1
        s_lshl_b32 s9, s8, 12
        s_lshl_b32 s10, s8, 1
        v_mov_b32 v4, {value}
        {meeting(0)}
        {store}
        s_waitcnt 0
        {meeting(4)}
        s_cmp_lt_u32 s8, {rounds}
        s_cbranch_scc1 1b"""
    result = launch(kernel_of(code, "gfx900"), 2, check="race", dwords=(rounds + 1) << 10, threads=2)
    assert [(each.rule, each.count >= rounds) for each in result.findings] == [("data-race", True)] * races


def counted_in(last):
    """All but the last of so many workgroups end here."""
    return f"""{WAIT}
        v_mov_b32 v2, 1
        buffer_atomic_add v2, off, s[0:3], 0 glc
        {WAIT}
        v_cmp_eq_u32 vcc, {last}, v2
        s_cbranch_vccz 9f
        {ACQUIRE}"""


ACCESSES = {
    "load": f"buffer_load_dword v3, off, s[0:3], 0 offset:256  MARK\n{use('v3')}",
    "store": "buffer_store_dword v1, off, s[0:3], 0 offset:256  MARK",
    "atomic": "buffer_atomic_add v1, off, s[0:3], 0 offset:256  MARK",
}


@either_way
@pytest.mark.parametrize("access", ACCESSES)
def test_one_of_thousands_that_is_not_counted_in(access, is_faulty, run):
    """All use one dword, which the last then clears."""
    run(f"""s_mov_b64 exec, 1
        v_mov_b32 v1, 1
        {ACCESSES[access].replace("MARK", "; data-race" * is_faulty)}
        s_cmp_eq_u32 s6, {700 if is_faulty else -1}
        s_cbranch_scc1 9f
        {counted_in(GROUPS - 1 - is_faulty)}
        buffer_store_dword v0, off, s[0:3], 0 offset:256""")


@either_way
def test_flags_that_are_bytes_of_one_dword(is_faulty, run):
    run(f"""s_mov_b64 exec, 1
        v_mov_b32 v1, 1
        {place_of("s6")}
        buffer_store_dword v1, off, {DATA}  {"; data-race" * is_faulty}
        {WAIT}
        buffer_store_byte v1, off, s[0:3], s6
        s_cmp_eq_u32 s6, {GROUPS - 1}
        s_cbranch_scc0 9f
        s_movk_i32 s8, 1502
        {awaited().replace("dword", "ubyte")}
        {place_of(1502 - is_faulty)}
        buffer_load_dword v3, off, {DATA}
        {use("v3")}""")


def pairs_of_lanes(is_faulty):
    """As in a tree that is built upwards. Each lane counts itself in, and the second reads the first's data.

    The faulty ones read those of the pair before."""
    return f"""v_lshlrev_b32 v4, 1, v0
        v_mov_b32 v2, 1
        s_lshr_b32 s10, s6, 1
        s_lshl_b32 s11, s10, 9
        {place_of("s6")}
        buffer_store_dword v2, v0, {DATA} offen  {"; data-race" * is_faulty}
        {WAIT}
        buffer_atomic_add v2, v4, s[0:3], s11 offen glc
        {WAIT}
        v_cmpx_eq_u32 vcc, 1, v2
        s_cbranch_execz 9f
        {ACQUIRE}
        s_xor_b32 s10, s6, 1
        {"s_and_b32 s10, s10, -3" * is_faulty}
        {place_of("s10")}
        buffer_load_dword v3, v0, {DATA} offen
        {use("v3")}"""


@either_way
def test_counters_that_lanes_scatter_to(is_faulty, run):
    run(pairs_of_lanes(is_faulty), groups=64)


def test_a_launch_with_too_many_of_those_says_so(monkeypatch):
    monkeypatch.setattr(room, "_SCATTERED_MERGES", -1 << 40)
    kernel = kernel_of(pairs_of_lanes(False), "gfx900")
    with pytest.warns(fastgcn.IncompleteCheck, match="a race at `buffer_load_dword v3"):
        assert launch(kernel, 64, check="race", dwords=DATA_START).findings == []


def test_bytes_that_are_updated_in_place_share_their_history(monkeypatch, run):
    """There is room for a few lists for each wavefront, but not for one for each dword."""
    monkeypatch.setattr(room, "_SPILL_SHARE", 0.01)
    steps = (
        f"""buffer_store_byte v0, v0, {FLAGS} offen offset:{at}
        buffer_load_ubyte v2, v0, {FLAGS} offen offset:{at} glc
        {use("v2")}"""
        for at in range(4)
    )
    run("\n".join([place_of("s6"), *steps]))


def test_the_history_of_lds_gives_its_room_back(monkeypatch, run):
    """There is room for a few workgroups' bytes at a time, and the last workgroup has the race."""
    monkeypatch.setattr(room, "_SPILL_SHARE", 2e-4)
    writes = "\n".join(f"ds_write_b8 v0, v0 offset:{at}" for at in range(1, 4))
    run(
        f"""ds_write_b8 v0, v0  ; data-race
        {writes}
        s_cmp_eq_u32 s6, {GROUPS - 1}
        s_cbranch_scc0 9f
        v_xor_b32 v1, 256, v0
        ds_read_u8 v2, v1
        {use("v2")}""",
        waves=2,
    )


def test_every_wavefront_may_raise_a_flag_and_read_it_back(run):
    store, load = "buffer_store_dword v1, off, s[0:3], 0", "buffer_load_dword v3, off, s[0:3], 0"
    run(f"s_mov_b64 exec, 1\nv_mov_b32 v1, 1\n{store}\n{load}\n{use('v3')}", groups=8192, waves=2)


def test_a_shared_release_does_not_hide_an_atomic_in_silence(monkeypatch):
    """Both workgroups add to a dword and tally in bins of their own. The second then reads that dword."""
    add, tally = "buffer_atomic_add v1, off, s[0:3], 0", "buffer_atomic_add v2, v4, s[0:3], s9 offen glc"
    code = f"""v_mov_b32 v1, 1
        v_lshlrev_b32 v4, 1, v0
        v_mov_b32 v2, 1
        s_lshl_b32 s9, 1024, s6
        s_cmp_eq_u32 s6, 1
        s_cbranch_scc1 1f
        {add}
        {WAIT}
        {tally}
        {use("v2")}
        s_endpgm
        1: {tally}
        {use("v2")}
        {add}
        {WAIT}
        {ACQUIRE}
        buffer_load_dword v3, off, s[0:3], 0
        {use("v3")}"""
    kernel = kernel_of(code, "gfx900")
    assert [each.rule for each in launch(kernel, 2, check="race", threads=1).findings] == ["data-race"]
    monkeypatch.setattr(room, "_EXACT_TALLIES", 0)
    with pytest.warns(fastgcn.IncompleteCheck):
        assert launch(kernel, 2, check="race", threads=1).findings == []


def test_a_long_spin_does_not_use_up_the_merges(monkeypatch):
    """The third workgroup polls two flags in turn, many times, before it passes data to the fourth."""
    monkeypatch.setattr(room, "_FIRST_MERGES", 0)
    code = f"""s_mov_b64 exec, 1
        v_mov_b32 v1, 1
        s_cmp_eq_u32 s6, 3
        s_cbranch_scc1 3f
        s_cmp_eq_u32 s6, 2
        s_cbranch_scc0 1f
        s_mov_b32 s10, 0
        4: s_and_b32 s11, s10, 1
        {place_of("s11")}
        {awaited()}
        s_add_u32 s10, s10, 1
        s_cmp_lt_u32 s10, 5000
        s_cbranch_scc1 4b
        1: {place_of("s6")}
        buffer_store_dword v1, off, {DATA}
        {WAIT}
        buffer_store_dword v1, off, {FLAGS}
        s_endpgm
        3: {place_of(2)}
        {awaited()}
        buffer_load_dword v3, off, {DATA}
        {use("v3")}"""
    expect(code, groups=4, check="race", dwords=DATA_START, threads=1)
