import pytest

import fastgcn
from fastgcn.tools.checks.race import room
from tests.tools.checks.marked import expect_in_any_order, kernel_of, launch, table, use

LANE = "v_and_b32 v1, 252, v0"  # the same addresses in each wavefront
NEIGHBOUR = "v_xor_b32 v1, 256, v0"  # those of the other wavefront
FIRST_LANE = "s_mov_b64 exec, 1\nv_mov_b32 v1, 1\nv_mov_b32 v2, s6"
BARRIER = "s_waitcnt 0\ns_barrier"
TWO_WAVES, TWO_GROUPS = {"waves": 2}, {"groups": 2}

BY_WAVEFRONT = "v_readfirstlane_b32 s8, v0\ns_cmp_eq_u32 s8, 0\ns_cbranch_scc0 1f"  # the others go to 1
SOFTWARE_BARRIER = """v_mov_b32 v4, 1020
    v_mov_b32 v5, 1
    ds_add_u32 v4, v5
    2: ds_read_b32 v5, v4
    s_waitcnt 0
    v_cmp_gt_u32 vcc, 128, v5
    s_cbranch_vccnz 2b"""
CLEAR_COUNTER = f"v_mov_b32 v4, 1020\nv_mov_b32 v5, 0\nds_write_b32 v4, v5\n{BARRIER}"


@table(
    a_missing_barrier=(
        "gfx900",
        f"{NEIGHBOUR}\nds_write_b32 v0, v0  ; data-race: put a barrier\nds_read_b32 v2, v1\n{use('v2')}",
        TWO_WAVES,
    ),
    a_barrier=(
        "gfx900",
        f"{NEIGHBOUR}\nds_write_b32 v0, v0\n{BARRIER}\nds_read_b32 v2, v1\n{use('v2')}",
        TWO_WAVES,
    ),
    a_write_after_a_read=(
        "gfx900",
        f"""{NEIGHBOUR}
        ds_write_b32 v0, v0
        {BARRIER}
        ds_read_b32 v2, v1  ; data-race: of LDS, which another writes
        ds_write_b32 v0, v0
        {use("v2")}""",
        TWO_WAVES,
    ),
    a_write_after_reads_by_both=(
        "gfx900",
        f"""{LANE}
        ds_read_b32 v2, v1  ; data-race: which another writes
        {use("v2")}
        v_cmp_le_u32 vcc, 256, v0
        s_mov_b64 exec, vcc
        ds_write_b32 v1, v0""",
        TWO_WAVES,
    ),
    different_values=(
        "gfx900",
        f"{LANE}\nbuffer_store_dword v0, v1, s[0:3], 0 offen  ; data-race: byte 0 of argument",
        TWO_WAVES,
    ),
    equal_values=("gfx900", f"{LANE}\nds_write_b32 v1, v1\nds_read_b32 v2, v1\n{use('v2')}", TWO_WAVES),
    equal_values_in_turns=(
        "gfx900",
        f"{LANE}\nds_write_b32 v1, v1\ns_sleep 1\nds_read_b32 v2, v1\ns_sleep 1\n{use('v2')}",
        TWO_WAVES,
    ),
    neighbouring_bytes=(
        "gfx900",
        f"{LANE}\nv_lshrrev_b32 v2, 8, v0\nv_or_b32 v1, v1, v2\n"
        f"ds_write_b8 v1, v2\nds_read_u8 v3, v1\n{use('v3')}",
        {"waves": 4, "setup": {"lds_bytes": 2048}},
    ),
    a_barrier_does_not_span_groups=(
        "gfx900",
        f"""{FIRST_LANE}
        {BARRIER}
        buffer_store_dword v2, off, s[0:3], 0  ; data-race: no barrier spans workgroups
        {BARRIER}""",
        TWO_GROUPS,
    ),
    each_group_has_its_own_lds=("gfx900", f"{FIRST_LANE}\nds_write_b32 v0, v2", {"groups": 3}),
    but_not_its_own_gds=(
        "gfx803",
        f"s_mov_b32 m0, 64\n{FIRST_LANE}\nds_write_b32 v0, v2 gds  ; data-race: of GDS",
        TWO_GROUPS,
    ),
    atomics=("gfx900", f"{LANE}\nbuffer_atomic_add v0, v1, s[0:3], 0 offen", {"groups": 3, "waves": 2}),
    an_atomic_and_a_load=(
        "gfx900",
        f"""{FIRST_LANE}
        buffer_atomic_add v1, off, s[0:3], 0  ; data-race: which another reads
        buffer_load_dword v3, off, s[0:3], 0
        {use("v3")}""",
        TWO_GROUPS,
    ),
    unrelated_atomics_order_nothing=(
        "gfx900",
        f"""{FIRST_LANE}
        buffer_atomic_add v1, off, s[0:3], 0
        buffer_store_dword v2, off, s[0:3], 0 offset:4  ; data-race
        buffer_atomic_add v1, off, s[0:3], 0""",
        {"groups": 200},
    ),
    many_read_and_then_the_first_writes=(
        "gfx900",
        f"""{LANE}
        buffer_store_dword v0, v0, s[0:3], 0 offen
        {BARRIER}
        buffer_load_dword v2, v1, s[0:3], 0 offen  ; data-race
        {use("v2")}
        s_sleep 1
        {BY_WAVEFRONT}
        buffer_store_dword v1, v1, s[0:3], 0 offen
        1:""",
        TWO_WAVES,
    ),
    one_barrier_would_mend_both=(
        "gfx900",
        f"""{NEIGHBOUR}
        ds_write_b16 v0, v0  ; data-race: also at
        ds_write_b16 v0, v0 offset:2
        ds_read_u16 v2, v1
        ds_read_u16 v3, v1 offset:2
        {use("v2")}
        {use("v3")}""",
        TWO_WAVES,
    ),
    different_barriers=(
        "gfx900",
        f"""{NEIGHBOUR}
        {BY_WAVEFRONT}
        s_barrier
        1: ds_write_b32 v0, v0  ; data-race: met at different barriers
        {BARRIER}
        ds_read_b32 v2, v1
        {use("v2")}
        s_cmp_eq_u32 s8, 0
        s_cbranch_scc1 9f
        {BARRIER}""",
        {"waves": 2, "check": "race"},
    ),
    a_counter_in_lds_orders=(
        "gfx900",
        f"""{CLEAR_COUNTER}
        {NEIGHBOUR}
        ds_write_b32 v0, v0
        {SOFTWARE_BARRIER}
        ds_read_b32 v2, v1
        s_waitcnt 0
        buffer_store_dword v2, v0, s[0:3], 0 offen""",
        TWO_WAVES,
    ),
    and_so_does_one_that_is_polled_as_an_operand=(
        "gfx900",
        f"""{CLEAR_COUNTER}
        {NEIGHBOUR}
        ds_write_b32 v0, v0
        ds_append v5 offset:1020
        s_mov_b32 m0, 0x20000 + 1020
        s_movk_i32 s8, 128
        2: v_cmp_eq_u32 vcc, src_lds_direct, s8
        s_cbranch_vccz 2b
        ds_read_b32 v2, v1
        s_waitcnt 0
        buffer_store_dword v2, v0, s[0:3], 0 offen""",
        TWO_WAVES,
    ),
    even_once=(
        "gfx900",
        f"""{CLEAR_COUNTER}
        {NEIGHBOUR}
        ds_write_b32 v0, v0
        ds_append v5 offset:1020
        s_mov_b32 m0, 0x20000 + 1020
        s_movk_i32 s8, 128
        v_cmp_eq_u32 vcc, src_lds_direct, s8
        s_cbranch_vccz 9f
        ds_read_b32 v2, v1
        s_waitcnt 0
        buffer_store_dword v2, v0, s[0:3], 0 offen""",
        TWO_WAVES,
    ),
    but_not_what_follows_it=(
        "gfx900",
        f"""{CLEAR_COUNTER}
        {NEIGHBOUR}
        {SOFTWARE_BARRIER}
        ds_write_b32 v0, v0  ; data-race
        ds_read_b32 v2, v1
        s_waitcnt 0
        buffer_store_dword v2, v0, s[0:3], 0 offen""",
        {"waves": 2, "check": "race"},
    ),
    a_value_that_is_overwritten=(
        "gfx900",
        f"{NEIGHBOUR}\nds_write_b32 v0, v0\nds_read_b32 v2, v1\ns_waitcnt 0\nv_mov_b32 v2, 0\n{use('v2')}",
        TWO_WAVES,
    ),
    but_not_an_earlier_load_of_the_same=(
        "gfx900",
        f"""{LANE}
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc0 1f
        buffer_load_dword v2, v1, s[0:3], 0 offen  ; data-race
        buffer_load_dword v3, v1, s[0:3], 0 offen
        {use("v2")}
        s_endpgm
        1: buffer_store_dword v1, v1, s[0:3], 0 offen""",
        TWO_GROUPS,
    ),
    nor_an_earlier_store=(
        "gfx900",
        f"""{FIRST_LANE}
        {BY_WAVEFRONT}
        buffer_store_dword v1, off, s[0:3], 0  ; data-race
        buffer_atomic_add v1, off, s[0:3], 0
        buffer_load_dword v3, off, s[0:3], 0
        s_endpgm
        1: buffer_atomic_add v1, off, s[0:3], 0""",
        TWO_WAVES,
    ),
    **{
        f"nor_the_load_of_wavefront_{user}": (
            "gfx900",
            f"""v_readfirstlane_b32 s8, v0
            {FIRST_LANE}
            s_cmp_eq_u32 s8, 768
            s_cbranch_scc1 1f
            buffer_load_dword v3, off, s[0:3], 0  ; data-race
            s_cmp_eq_u32 s8, {256 * user}
            s_cselect_b64 exec, 1, 0
            {use("v3")}
            s_endpgm
            1: buffer_store_dword v1, off, s[0:3], 0""",
            {"waves": 4, "setup": {"lds_bytes": 2048}},
        )
        for user in (0, 2)
    },
    a_poll_shows_that_only_its_own_dword_has_landed=(
        "gfx900",
        f"""v_mov_b32 v1, 1
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc0 1f
        buffer_load_dword v2, v0, s[0:3], 0 offen
        buffer_load_dword v3, v0, s[0:3], 0 offen
        s_waitcnt 0
        buffer_store_dword v1, v0, s[0:3], 0 offen
        s_endpgm
        1: buffer_load_dword v2, off, s[0:3], 0 glc
        s_waitcnt 0
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz 1b
        buffer_wbinvl1_vol
        buffer_load_dword v3, off, s[0:3], 0 offset:160  ; unfinished-access
        {use("v3")}""",
        TWO_GROUPS,
    ),
    only_in_some_lanes=(
        "gfx900",
        f"""{NEIGHBOUR}
        ds_write_b32 v0, v0  ; data-race
        ds_read_b32 v2, v1
        s_waitcnt 0
        s_and_saveexec_b64 s[8:9], 1
        v_mov_b32 v2, 0
        s_or_b64 exec, exec, s[8:9]
        {use("v2")}""",
        TWO_WAVES,
    ),
    lanes_replicated_in_another_wavefront=(
        "gfx942",
        f"""{LANE}
        buffer_load_dword v2, v1, s[0:3], 0 offen
        s_waitcnt 0
        v_add_u32 v2, 1, v2
        v_cmp_gt_u32 vcc, 256, v0
        s_and_saveexec_b64 s[8:9], vcc
        buffer_store_dword v2, v1, s[0:3], 0 offen""",
        {"waves": 4},
    ),
    after_a_pass_that_all_make=(
        "gfx942",
        f"""{LANE}
        buffer_load_dword v3, v1, s[0:3], 0 offen
        {use("v3")}
        {BARRIER}
        buffer_load_dword v2, v1, s[0:3], 0 offen
        s_waitcnt 0
        v_cmpx_gt_u32 vcc, 256, v0
        buffer_store_dword v2, v1, s[0:3], 0 offen""",
        {"waves": 16, "setup": {"lds_bytes": 8192}},
    ),
    **{
        name: (
            "gfx900",
            f"""{LANE}
            ds_read_b32 v2, v1  {mark}
            v_cmp_gt_u32 vcc, {users}, v0
            s_waitcnt 0
            v_cndmask_b32 v2, 0, v2, vcc
            {use("v2")}
            {BY_WAVEFRONT}
            ds_write_b32 v1, v0
            1:""",
            TWO_WAVES,
        )
        for name, users, mark in (("a_select_discards", 256, ""), ("a_select_keeps", 260, "; data-race"))
    },
    **{
        name: (
            "gfx900",
            f"""ds_write_b32 v0, v0  {mark}
            ds_read_b32 v2, v0 offset:4
            v_and_b32 v1, 252, v0
            v_cmp_ne_u32 vcc, {last}, v1
            s_waitcnt 0
            v_add_u32 v2, 1, v2
            v_cndmask_b32 v3, 0, v2, vcc
            buffer_store_dword v3, v0, s[0:3], 0 offen""",
            {"waves": 2, "check": "race"},
        )
        for name, last, mark in (
            ("only_the_lane_that_races_discards", 252, ""),
            ("only_another_lane_discards", 248, "; data-race"),
        )
    },
    **{
        name: (
            "gfx942",
            f"""{LANE}
            buffer_load_dword v2, v1, s[0:3], 0 offen  {mark}
            s_waitcnt 0
            v_mov_b32 v3, 1
            v_cmp_lt_u32 vcc, 5, v2
            s_and_saveexec_b64 s[8:9], vcc
            s_cbranch_execz 1f
            {inside}
            1: s_or_b64 exec, exec, s[8:9]
            {after}
            v_cmp_gt_u32 vcc, 256, v0
            s_and_saveexec_b64 s[8:9], vcc
            buffer_store_dword v3, v1, s[0:3], 0 offen""",
            {"waves": 4, "check": "race"},
        )
        for name, inside, after, mark in (
            ("a_replica_may_branch_to_compute", "v_mov_b32 v3, 2", "", ""),
            ("or_go_out_of_line", "s_branch 3f\n2: s_branch 1f\n3: v_mov_b32 v3, 2\ns_branch 2b", "", ""),
            ("or_to_load", "v_mov_b32 v2, 0\nbuffer_load_dword v3, v2, s[0:3], 0 offen offset:2048", "", ""),
            (
                "but_not_from_where_it_points",
                "buffer_load_dword v3, v2, s[0:3], 0 offen offset:2048",
                "",
                "; data-race",
            ),
            ("but_not_to_store", "ds_write_b32 v0, v0", "", "; data-race"),
            ("nor_keep_what_it_computed", "v_mov_b32 v3, 2", "ds_write_b32 v0, v3", "; data-race"),
        )
    },
    **{
        name: (
            "gfx900",
            f"""{NEIGHBOUR}
            ds_write_b32 v0, v0  {mark}
            ds_read_b32 v2, v1
            s_waitcnt 0
            v_cmp_eq_u32 vcc, 0, v0
            s_and_saveexec_b64 s[8:9], vcc
            v_mov_b32 v2, 0
            {between}
            {use("v2")}""",
            TWO_WAVES,
        )
        for name, between, mark in (
            ("lanes_that_overwrite_a_value_may_use_its_register", "", ""),
            ("but_not_the_other_lanes", "s_or_b64 exec, exec, s[8:9]", "; data-race"),
            (
                "nor_may_it_be_fetched_from_those",
                "v_readlane_b32 s10, v2, 63\nv_mov_b32 v2, s10",
                "; data-race",
            ),
        )
    },
    a_value_that_is_added_to=(
        "gfx900",
        f"""{NEIGHBOUR}
        ds_write_b32 v0, v0  ; data-race
        ds_read_b32 v2, v1
        s_waitcnt 0
        v_mac_f32 v2, v0, v0
        {use("v2")}""",
        TWO_WAVES,
    ),
    a_flag_that_is_cleared_while_all_set_it=(
        "gfx900",
        f"""{BY_WAVEFRONT}
        v_mov_b32 v1, 0
        ds_write_b32 v1, v1  ; data-race: with a different value
        1: v_mov_b32 v1, 0
        v_mov_b32 v2, 1
        ds_write_b32 v1, v2""",
        TWO_WAVES,
    ),
    equal_bytes_in_turns=(
        "gfx900",
        "\n".join([LANE, *(f"ds_write_b8 v1, v1 offset:{at}\ns_sleep 1" for at in range(4))])
        + f"\nds_read_b32 v2, v1\n{use('v2')}",
        {"waves": 4, "setup": {"lds_bytes": 2048}},
    ),
    lanes_that_differ=(
        "gfx900",
        "v_mov_b32 v1, 8\nds_write_b32 v1, v0  ; lane-conflict: lanes 0 and 1 write different values",
    ),
    lanes_that_agree=("gfx900", "v_mov_b32 v1, 8\nds_write_b32 v1, v1\nbuffer_store_byte v1, off, s[0:3], 0"),
    a_vector_may_tear=(
        "gfx900",
        "v_mov_b32 v2, 8\nv_mov_b32 v3, v0\nds_write_b64 v2, v[2:3]  ; lane-conflict: may tear",
    ),
)
def test_races(target, code, options):
    expect_in_any_order(code, target, **options)


@pytest.mark.parametrize(
    ("lanes", "offset", "groups"), [(-1, 256, 1), (1, 124, 1), (-1, 256, 513)], ids=["wide", "near", "grid"]
)
@pytest.mark.parametrize("is_early", [True, False])
def test_a_flag_orders_only_what_came_before_it(lanes, offset, groups, is_early):
    """Whether the flag is a dword, or one for each lane."""
    flag, data = "ds_write_b32 v1, v4", f"ds_write_b32 v1, v4 offset:{offset}"
    stores = f"{flag}\n{data}  ; data-race" if is_early else f"{data}\n{flag}"
    code = f"""{LANE}
        v_mov_b32 v4, 0
        ds_write_b32 v1, v4
        {BARRIER}
        s_mov_b64 exec, {lanes}
        v_mov_b32 v4, 1
        {BY_WAVEFRONT}
        {stores}
        s_endpgm
        1: ds_read_b32 v2, v1
        s_waitcnt 0
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz 1b
        ds_read_b32 v3, v1 offset:{offset}
        {use("v3")}"""
    expect_in_any_order(code, "gfx900", groups=groups, waves=2, check="race")


IN_LDS = "ds_read_b32 v2, v1", "ds_write_b32 v1, v1"
IN_MEMORY = "buffer_load_dword v2, v1, s[0:3], 0 offen", "buffer_store_dword v1, v1, s[0:3], 0 offen"


@pytest.mark.parametrize(
    ("load", "store", "among"), [(*IN_LDS, "waves"), (*IN_MEMORY, "waves"), (*IN_MEMORY, "groups")]
)
@pytest.mark.parametrize("reader", [0, 3])
@pytest.mark.parametrize("stores", ["after", "never", "before", "before and after"])
def test_a_load_among_stores_of_one_value(load, store, among, reader, stores):
    """Four wavefronts store the same. The one that also loads is safe only if it has stored by then."""
    code = f"""{LANE}
        v_readfirstlane_b32 s8, v0
        s_lshr_b32 s8, s8, 8
        s_add_u32 s8, s8, s6
        s_cmp_eq_u32 s8, {reader}
        s_cbranch_scc0 1f
        {store * ("before" in stores)}
        {load}  {"; data-race" * ("before" not in stores)}
        {use("v2")}
        {"s_endpgm" * ("after" not in stores)}
        1: {store}"""
    expect_in_any_order(code, "gfx900", check="race", threads=1, **{among: 4})


def test_workgroups_may_all_fill_one_table():
    load, store = IN_MEMORY
    code = f"{LANE}\n{BY_WAVEFRONT}\n{store}\n1: {BARRIER}\n{load}\n{use('v2')}"
    expect_in_any_order(code, "gfx900", groups=5, waves=2)


def test_a_launch_that_outgrows_the_check_keeps_its_findings(monkeypatch):
    monkeypatch.setattr(room, "_LONGEST_TIME", 2)
    code = "v_mov_b32 v1, 8\nds_write_b32 v1, v0\n" + "ds_write_b32 v0, v0 offset:256\n" * 4
    with pytest.raises(fastgcn.Error, match="more than 3 accesses") as caught:
        launch(kernel_of(code, "gfx900"), check="race")
    assert [each.rule for each in caught.value.findings] == ["lane-conflict"]


def test_a_stride_is_not_taken_for_the_private_aperture():
    code = """v_mov_b32 v1, s1
        v_readfirstlane_b32 s1, v1
        s_xor_b32 s1, s1, s6
        s_xor_b32 s1, s1, s6
        s_or_b32 s1, s1, 0x20000
        v_mov_b32 v1, s6
        buffer_store_dword v1, off, s[0:3], 0  ; data-race"""
    expect_in_any_order(code, "gfx900", groups=2, check="race")


@pytest.mark.parametrize(("value", "count"), [("v0", 0), ("v2", 1)])
def test_threads_find_the_same(value, count):
    """Each workgroup stores all over one array, the same values as the others or its own."""
    loop = f"""v_mov_b32 v2, s6
        s_mov_b32 s8, 0
        1: buffer_store_dword {value}, v0, s[0:3], s8 offen
        s_add_u32 s8, s8, 256
        s_cmp_lt_u32 s8, 16384
        s_cbranch_scc1 1b"""
    kernel = kernel_of(loop, "gfx900")
    names = [[each.id for each in launch(kernel, 300, threads=threads).findings] for threads in (1, 4, 4)]
    assert len(names[0]) == count and names == names[:1] * 3
