"""The kernel around the cases. It owns s76 to s99, v254 and v255.

A case may read `MEMORY_ADDRESS` and `MEMORY_DESCRIPTOR` (stride 0, counting bytes, 32-bit format),
which both lead to its round's own "memory".
"""

from tests.semantics.state import CASE, FINISHED, SGPRS, SLOTS

SETUP = {"user_sgprs": ["argument_pointer"], "group_ids": 1}
MEMORY_ADDRESS = "s[92:93]"
MEMORY_DESCRIPTOR = "s[92:95]"

_DESCRIPTOR_FLAGS = 0x27FAC
# The record's slots from SGPRS on are kept in s80 to s87.
_KEPT = {name: f"s{80 + slot - SGPRS}" for name, slot in {**SLOTS, "case": CASE}.items()}


def kernel(target, layout, cases):
    lines = [_prologue(target, layout)]
    for number, code in enumerate(cases):
        lines += [
            f"s_cmpk_lg_u32 {_KEPT['case']}, {number}",
            f"s_cbranch_scc1 .Lafter{number}",
            f"s_cmp_lg_u32 {_KEPT['scc']}, 0",
            code,
            "s_branch .Lstore",
            f".Lafter{number}:",
        ]
    return "\n".join([*lines, "s_endpgm", _epilogue(layout), ""])


def _transfers(layout, direction):
    return "\n".join(
        f"buffer_{direction}_dwordx4 v[{first}:{first + 3}], v255, s[88:91], 0 offen "
        f"offset:{4 * (layout.vector_start + first)}"
        for first in range(0, layout.vgprs, 4)
    )


def _prologue(target, layout):
    dword = 4 if target.generation >= 8 else 1
    return f"""
        s_load_dwordx2 s[88:89], s[0:1], 0
        s_mul_i32 s2, s2, {4 * layout.dwords}
        s_waitcnt lgkmcnt(0)
        s_add_u32 s88, s88, s2
        s_addc_u32 s89, s89, 0
        s_mov_b32 s90, {4 * layout.dwords}
        s_mov_b32 s91, {_DESCRIPTOR_FLAGS}
        s_add_u32 s92, s88, {4 * layout.memory_start}
        s_addc_u32 s93, s89, 0
        s_mov_b32 s94, {layout.memory_bytes}
        s_mov_b32 s95, {_DESCRIPTOR_FLAGS}
        v_lshlrev_b32 v254, 2, v0
        v_mul_u32_u24 v255, {4 * layout.vgprs}, v0
        s_load_dwordx16 s[0:15], s[88:89], 0
        s_load_dwordx16 s[16:31], s[88:89], {16 * dword}
        s_load_dwordx8 s[80:87], s[88:89], {SGPRS * dword}
        {_transfers(layout, "load")}
        s_waitcnt vmcnt(0) lgkmcnt(0)
        s_mov_b64 vcc, s[80:81]
        s_mov_b64 exec, s[82:83]
        s_mov_b32 m0, {_KEPT["m0"]}
    """


def _epilogue(layout):
    sources = {slot: f"s{slot}" for slot in range(SGPRS)} | {SLOTS[name]: _KEPT[name] for name in SLOTS}
    gather = "\n".join(f"v_writelane_b32 v255, {source}, {slot}" for slot, source in sources.items())
    return f"""
    .Lstore:
        s_waitcnt vmcnt(0) lgkmcnt(0)
        s_cselect_b32 {_KEPT["scc"]}, 1, 0
        s_mov_b64 s[80:81], vcc
        s_mov_b64 s[82:83], exec
        s_mov_b32 {_KEPT["m0"]}, m0
        s_mov_b64 exec, -1
        {_transfers(layout, "store")}
        s_waitcnt expcnt(0)
        v_mov_b32 v255, {FINISHED}
        {gather}
        buffer_store_dword v255, v254, s[88:91], 0 offen
        s_endpgm
    """
