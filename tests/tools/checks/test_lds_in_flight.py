"""Loads straight into LDS, and reads of it, that have not completed when it is used again."""

from tests.tools.checks.marked import GCN, expect_in_any_order, table, use

INTO_LDS = "buffer_load_dword v0, s[0:3], 0 offen lds"
OWN_ROW = "s_nop 0\nv_readfirstlane_b32 s8, v0\ns_mov_b32 m0, s8\nv_xor_b32 v1, 256, v0\ns_nop 4"
TWO_WAVES = {"waves": 2}


def pair(name, target, code, mend, mark, **options):
    """The code without its `{mend}`, which then has its `{mark}`, and with it."""
    return {
        name: (target, code.format(mend="", mark=mark), options),
        f"{name}_mended": (target, code.format(mend=mend, mark=""), options),
    }


@table(
    names_the_weakest_wait=(
        "gfx900",
        f"""{OWN_ROW}
        {INTO_LDS}
        buffer_load_dword v3, v0, s[0:3], 0 offen
        buffer_load_dword v0, s[0:3], 0 offen offset:256 lds
        ds_read_b32 v2, v0  ; early-lds-read: vmcnt(2)
        s_waitcnt vmcnt(2)
        ds_read_b32 v4, v0
        {use("v2")}
        {use("v4")}""",
        {"check": "waitcnt"},
    ),
    **pair(
        "a_write_under_a_load",
        "gfx942",
        f"{OWN_ROW}\n{INTO_LDS}\n{{mend}}\nds_write_b32 v0, v0  {{mark}}",
        "s_waitcnt vmcnt(0)",
        "; early-lds-write: vmcnt(0)",
    ),
    **pair(
        "a_load_that_is_waited_for_after_the_barrier",
        "gfx942",
        f"""{OWN_ROW}
        {INTO_LDS}
        {{mend}}
        s_barrier
        s_waitcnt vmcnt(0)
        ds_read_b32 v2, v1  {{mark}}
        {use("v2")}""",
        "s_waitcnt vmcnt(0)",
        "; early-lds-read: before the barrier",
        **TWO_WAVES,
    ),
    **{
        name: case
        for kind, overwrite in (("write", "ds_write_b32 v0, v0"), ("load", INTO_LDS))
        for name, case in pair(
            f"a_{kind}_over_a_read_that_crosses_the_barrier",
            "gfx942",
            f"""{OWN_ROW}
            ds_write_b32 v0, v0
            s_waitcnt 0
            s_barrier
            ds_read_b32 v2, v1
            {{mend}}
            s_barrier
            {overwrite}  {{mark}}
            {use("v2")}""",
            "s_waitcnt lgkmcnt(0)",
            "; unfinished-lds-read: lgkmcnt(0)",
            **TWO_WAVES,
        ).items()
    },
    a_write_that_crosses_the_barrier=(
        GCN,
        f"""s_mov_b32 m0, -1
        v_xor_b32 v1, 256, v0
        ds_write_b32 v0, v0
        ds_read_b32 v3, v0
        s_barrier  ; unfinished-lds-write: lgkmcnt(1)
        s_waitcnt 0
        ds_read_b32 v2, v1
        {use("v2")}""",
        {"waves": 2, "check": "waitcnt"},
    ),
    a_write_may_cross_one_if_the_read_follows_the_next=(
        "gfx942",
        f"{OWN_ROW}\nds_write_b32 v0, v0\ns_barrier\ns_waitcnt 0\ns_barrier\nds_read_b32 v2, v1\n{use('v2')}",
        TWO_WAVES,
    ),
    a_read_may_cross_a_barrier_if_the_write_follows_the_next=(
        "gfx942",
        f"""{OWN_ROW}
        ds_write_b32 v0, v0
        s_waitcnt 0
        s_barrier
        ds_read_b32 v2, v1
        s_barrier
        {use("v2")}
        s_waitcnt 0
        s_barrier
        ds_write_b32 v0, v1""",
        TWO_WAVES,
    ),
)
def test_lds_in_flight(target, code, options):
    expect_in_any_order(code, target, **options)
