"""Findings that one change would mend are shown once, and the others apart."""

from tests.tools.checks.marked import expect, kernel_of, launch, table

LOAD = "buffer_load_dword v{}, v0, s[0:3], 0 offen"
STORE = "buffer_store_dword v{}, v0, s[0:3], 0 offen"
MFMA = "v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], 0"


@table(
    a_wait_that_several_uses_lack=(
        "gfx900",
        f"""{LOAD.format(1)}
        {LOAD.format(2)}
        {LOAD.format(3)}
        v_mov_b32 v4, v1  ; early-read: `s_waitcnt vmcnt(1)`
        {STORE.format(4)}
        v_mov_b32 v4, v2""",
    ),
    waits_for_later_loads=(
        "gfx900",
        f"""{LOAD.format(1)}
        v_mov_b32 v4, v1  ; early-read
        {LOAD.format(2)}
        v_mov_b32 v4, v2  ; early-read""",
    ),
    two_waits_that_are_too_weak=(
        "gfx900",
        f"""{LOAD.format(1)}
        {LOAD.format(2)}
        s_waitcnt vmcnt(2)
        v_mov_b32 v4, v1  ; early-read: vmcnt(1)
        s_waitcnt vmcnt(1)
        v_mov_b32 v4, v2  ; early-read: vmcnt(0)""",
    ),
    padding_that_several_reads_lack=(
        "gfx942",
        f"""{MFMA}
        v_accvgpr_read_b32 v4, a0  ; wait-states: also at `v_accvgpr_read_b32 v5, a1`
        v_accvgpr_read_b32 v5, a1
        {MFMA}
        v_accvgpr_read_b32 v4, a0  ; wait-states: `s_nop 6`""",
    ),
    a_row_of_registers=(
        "gfx900",
        f"""{STORE.format(8)}  ; undefined-store: from v8 to v9
        {STORE.format(9)}
        {STORE.format(11)}  ; undefined-store: set v11""",
    ),
    an_unrolled_read_of_lds=(
        "gfx900",
        f"""ds_read_b32 v1, v0
        ds_read_b32 v2, v0 offset:256
        v_add_u32 v3, 512, v0
        ds_read_b32 v3, v3
        s_waitcnt 0
        {STORE.format(1)}  ; undefined-store: also at
        {STORE.format(2)}
        {STORE.format(3)}  ; undefined-store""",
    ),
    an_unrolled_overrun=(
        "gfx900",
        """v_mov_b32 v1, v0
        ds_write_b32 v1, v0 offset:1024  ; dropped-access: 2 times
        ds_write_b32 v1, v0 offset:1280
        v_add_u32 v1, 4096, v1
        ds_write_b32 v1, v0  ; dropped-access""",
    ),
)
def test_causes(target, code, options):
    expect(code, target, **options)


def test_copies_of_one_line():
    code = ".rept 20\nv_readfirstlane_b32 s8, v0\nv_readlane_b32 s9, v0, s8\n.endr"
    (finding,) = launch(kernel_of(code, "gfx900")).findings
    assert (finding.count, len(finding.locations)) == (20, 21)
    assert "and at 15 more" in finding.message
