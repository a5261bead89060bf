import fastgcn
from tests.tools.checks.marked import GCN, expect, kernel_of, launch, table, use

START = "s_mov_b32 m0, 0\nv_mov_b32 v1, 1"
INIT = "ds_gws_init v1 offset:3 gds\ns_waitcnt 0"
ARRIVE = "ds_gws_barrier v1 offset:3 gds"
WAIT = "s_waitcnt 0"
IF_FIRST_GROUP = "s_cmp_eq_u32 s6, 0\ns_cbranch_scc0 1f"


def skipping(comparison):
    return f"v_cmp_{comparison}_u32 vcc, 256, v0\ns_cbranch_vccz 1f\ns_barrier  ; missed-barrier: ends at\n1:"


@table(
    the_first_wavefront_misses_a_barrier=("gfx900", skipping("le"), {"waves": 2}),
    the_second_does=("gfx900", skipping("gt"), {"waves": 2}),
    writing_lds_and_ending_is_a_way_to_arrive=(
        "gfx900",
        """v_cmp_le_u32 vcc, 256, v0
        s_cbranch_vccz 1f
        ds_write_b32 v0, v0
        s_waitcnt lgkmcnt(0)
        s_endpgm
        1: s_barrier""",
        {"waves": 2},
    ),
    all_reach_it=("gfx900", "s_barrier\ns_barrier", {"waves": 3, "groups": 2}),
    no_init=(GCN, f"{START}\nds_gws_sema_v offset:3 gds  ; gws-before-init: resource 3\n{WAIT}"),
    only_sleep_orders_the_init=(
        "gfx600",
        f"{START}\n{IF_FIRST_GROUP}\n{INIT}\n1: s_sleep 9\n{ARRIVE}  ; gws-init-race\n{WAIT}",
        {"groups": 2},
    ),
    a_barrier_orders_it=(
        GCN,
        f"{START}\nv_cmp_gt_u32 vcc, 256, v0\ns_cbranch_vccz 1f\n{INIT}\n1: s_barrier\n{ARRIVE}\n{WAIT}",
        {"waves": 2},
    ),
    no_wait=("gfx600", f"{START}\nds_gws_init v1 gds  ; gws-without-wait: s_endpgm"),
    m0_is_part_of_the_resource=(
        "gfx600",
        f"v_mov_b32 v1, 1\nds_gws_init v1 gds  ; undefined-control: m0\n{WAIT}",
    ),
    another_count=(
        "gfx600",
        f"""{START}
        v_mov_b32 v2, 0
        ds_gws_init v2 offset:3 gds
        {WAIT}
        {ARRIVE}  ; gws-count-change: re-arms with 1, but its init gave it 0
        {WAIT}""",
    ),
)
def test_synchronisation(target, code, options):
    expect(code, target, **options)


def armed_device():
    device = fastgcn.Device("tahiti")
    launch(kernel_of(f"{START}\n{INIT}", "gfx600"), device=device, check=())
    return device


def test_an_earlier_launch_may_init_and_a_gws_barrier_orders_memory():
    exchange = f"""{START}
        s_lshl_b32 s8, s6, 8
        s_xor_b32 s9, s8, 256
        buffer_store_dword v0, v0, s[0:3], s8 offen
        {WAIT}
        {ARRIVE}
        {WAIT}
        buffer_wbinvl1
        buffer_load_dword v2, v0, s[0:3], s9 offen"""
    exchange, racing = (
        f"{exchange}\n{use('v2')}\ns_mov_b32 m0, 0",
        f"{exchange}  ; data-race\n{use('v2')}\ns_mov_b32 m0, 0",
    )
    expect(exchange, "gfx600", groups=2, device=armed_device())
    overwrite = "buffer_store_dword v1, v0, s[0:3], s8 offen"
    expect(f"{exchange}\n{WAIT}\n{ARRIVE}\n{WAIT}\n{overwrite}", "gfx600", groups=2, device=armed_device())
    racing = f"{racing}\n{overwrite}\n{WAIT}\n{ARRIVE}\n{WAIT}"
    expect(racing, "gfx600", groups=2, device=armed_device())
