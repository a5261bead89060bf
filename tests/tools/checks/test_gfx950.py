"""The checks follow gfx950's own instructions."""

import pytest

from tests.tools.checks.marked import expect

FILLED = """
    v_lshlrev_b32 v1, 1, v0
    v_mov_b32 v2, 1
    v_mov_b32 v3, 2
    ds_write_b64 v1, v[2:3]
"""
CASES = {
    "a wide load into LDS is in flight": """
        s_mov_b32 m0, 0x20000
        v_lshlrev_b32 v1, 2, v0
        buffer_load_dwordx4 v1, s[0:3], 0 offen lds
        v_or_b32 v2, 0x20000, v1
        ds_read_b32 v3, v2 offset:12  ; early-lds-read: vmcnt(0)
        s_waitcnt lgkmcnt(0)
        buffer_store_dword v3, v0, s[0:3], 0 offen
    """,
    "three dwords leave a gap": """
        s_mov_b32 m0, 0
        v_lshlrev_b32 v1, 2, v0
        buffer_load_dwordx3 v1, s[0:3], 0 offen lds
        s_waitcnt vmcnt(0)
        ds_read_b128 v[4:7], v1
        s_waitcnt lgkmcnt(0)
        buffer_store_dword v6, v0, s[0:3], 0 offen
        buffer_store_dword v7, v0, s[0:3], 0 offen  ; undefined-store
    """,
    "a transposing read is in flight": f"""{FILLED}
        ds_read_b64_tr_b16 v[4:5], v1
        v_mov_b32 v6, v5  ; early-read: lgkmcnt(0)
    """,
    "a transposing read is misaligned": f"""{FILLED}
        ds_read_b64_tr_b8 v[4:5], v1 offset:4  ; realigned-access
    """,
    "the third row of a transposed matrix is undefined": """
        v_lshlrev_b32 v1, 1, v0
        s_mov_b32 exec_lo, 0xfffff0ff
        ds_write_b64 v1, v[0:1]
        s_mov_b64 exec, -1
        ds_read_b64_tr_b16 v[4:5], v1
        s_waitcnt lgkmcnt(0)
        buffer_store_dword v4, v0, s[0:3], 0 offen
        buffer_store_dword v5, v0, s[0:3], 0 offen  ; undefined-store
    """,
    "a swap moves undefined lanes": """
        v_mov_b32 v1, 1
        s_nop 1
        v_permlane32_swap_b32 v1, v2
        s_mov_b32 exec_hi, 0
        buffer_store_dwordx2 v[0:1], v0, s[0:3], 0 offen
        buffer_store_dword v2, v0, s[0:3], 0 offen
        s_not_b64 exec, exec
        buffer_store_dword v1, v0, s[0:3], 0 offen  ; undefined-store
    """,
    "a swap comes too soon": """
        v_mov_b32 v1, 1
        v_mov_b32 v2, 1
        s_nop 0
        v_permlane16_swap_b32 v1, v2  ; wait-states
    """,
    "a scale is in flight": """
        buffer_load_dword v20, v0, s[0:3], 0 offen
        v_mfma_scale_f32_16x16x128_f8f6f4 v[4:7], v[8:11], v[12:15], 0, v21, v20 cbsz:4 blgp:4  ; early-read
    """,
    "a conversion defines only its part": """
        v_cvt_scalef32_pk_fp4_f32 v1, v0, v0, 1.0
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, 1.0 op_sel:[0,0,1,0]
        buffer_store_byte v1, v0, s[0:3], 0 offen
        buffer_store_byte v2, v0, s[0:3], 0 offen  ; undefined-store
    """,
}


@pytest.mark.parametrize("name", CASES)
def test_findings(name):
    expect(CASES[name], "gfx950", {"lds_bytes": 160 << 10})
