"""The kernel around the trials. It fills a wavefront from one record, and empties it into the next.

A trial's code can read `LANE`, use `SCRATCH_OPERANDS`, and clobber s28 to s31 and v17 to v23.
"""

from typing import NamedTuple

from tests.semantics.memory.wave import ROW, SCALAR_BYTES, SGPRS, VGPRS
from tests.semantics.state import LANES

LANE = "v16"
SCRATCH_OPERANDS = "s[40:43], s44"
SETUP = {"user_sgprs": ["scratch_descriptor", "argument_pointer", "flat_scratch_init"], "group_ids": 0}
# A record has the scalars and the trial's number, then the VGPRs, LDS and scratch.
VECTOR_START = 4 * LANES
LDS_START = VECTOR_START + LANES * ROW
_TRIAL = f"s{SCALAR_BYTES // 4}"

# As LLVM's kernel prologue does it, by generation.
_SIZE_AND_OFFSET = "s_mov_b32 flat_scratch_lo, s7\ns_add_u32 s6, s6, s8\ns_lshr_b32 flat_scratch_hi, s6, 8"
_ADDRESS = "s_add_u32 flat_scratch_lo, s6, s8\ns_addc_u32 flat_scratch_hi, s7, 0"
_FLAT_SCRATCH = {6: "", 7: _SIZE_AND_OFFSET, 8: _SIZE_AND_OFFSET, 9: _ADDRESS}


class Frame(NamedTuple):
    target: object
    lds_bytes: int
    scratch_bytes: int

    @property
    def generation(self):
        return self.target.generation

    @property
    def record_bytes(self):
        return LDS_START + self.lds_bytes + LANES * self.scratch_bytes

    def kernel(self, codes):
        trials = "\n".join(
            f"s_cmpk_lg_u32 {_TRIAL}, {n}\ns_cbranch_scc1 .Lnot{n}\n{code}\ns_branch .Lstore\n.Lnot{n}:"
            for n, code in enumerate(codes)
        )
        gather = "\n".join(f"v_writelane_b32 v20, s{n}, {n}" for n in range(SCALAR_BYTES // 4))
        return f"""
            s_mov_b64 s[40:41], s[0:1]
            s_mov_b64 s[42:43], s[2:3]
            s_mov_b32 s44, s8
            {"" if self.target.has("architected_flat_scratch") else _FLAT_SCRATCH[self.generation]}
            s_load_dwordx2 s[32:33], s[4:5], 0
            v_mov_b32 {LANE}, v0
            s_waitcnt 0
            {self._copy(inward=True)}
            s_load_dwordx16 s[0:15], s[32:33], 0
            s_load_dwordx16 s[16:31], s[32:33], {64 if self.generation >= 8 else 16}
            s_waitcnt 0
            s_mov_b64 exec, s[{SGPRS}:{SGPRS + 1}]
            s_mov_b32 m0, s{SGPRS + 2}
            {trials}
            s_endpgm
        .Lstore:
            s_waitcnt 0
            s_mov_b64 s[{SGPRS}:{SGPRS + 1}], exec
            s_mov_b32 s{SGPRS + 2}, m0
            s_mov_b64 exec, -1
            s_add_u32 s32, s32, {self.record_bytes}
            s_addc_u32 s33, s33, 0
            {self._copy(inward=False)}
            {gather}
            v_lshlrev_b32 v17, 2, {LANE}
            {self._record("store", "dword", "v20", 0)}
            s_endpgm
        """

    def _record(self, action, width, data, offset):
        """An access at v17 plus `offset`. Before gfx9 it takes the descriptor in s[32:35]."""
        if self.generation < 9:
            return f"s_mov_b32 s37, {offset}\nbuffer_{action}_{width} {data}, v17, s[32:35], s37 offen"
        operands = f"{data}, v17" if action == "load" else f"v17, {data}"
        base = f"s_add_u32 s38, s32, {offset}\ns_addc_u32 s39, s33, 0"
        return f"{base}\nglobal_{action}_{width} {operands}, s[38:39]"

    def _copy(self, inward):
        action, opposite = ("load", "store") if inward else ("store", "load")
        lines = ["s_mov_b32 s34, -1", "s_mov_b32 s35, 0x27fac", "s_mov_b32 m0, -1"]
        lines += [f"v_mul_u32_u24 v17, {ROW}, {LANE}"]
        lines += [
            self._record(action, "dwordx4", f"v[{n}:{n + 3}]", VECTOR_START + 4 * n)
            for n in range(0, VGPRS, 4)
        ]
        lds = "ds_write_b32 v17, v20" if inward else "ds_read_b32 v20, v17"
        scratch = f"v_mov_b32 v19, s36\nbuffer_{opposite}_dword v20, v19, {SCRATCH_OPERANDS} offen"
        for size, step, stride, start, access in [
            (self.lds_bytes, 4 * LANES, 4, LDS_START, lds),
            (self.scratch_bytes, 4, self.scratch_bytes, LDS_START + self.lds_bytes, scratch),
        ]:
            steps = [self._record(action, "dword", "v20", start), "s_waitcnt 0", access]
            body = "\n".join(steps if inward else reversed(steps))
            loop = f"""
                s_mov_b32 s36, 0
                v_mov_b32 v18, {stride}
            1:  v_mad_u32_u24 v17, v18, {LANE}, s36
                {body}
                s_addk_i32 s36, {step}
                s_cmp_lt_u32 s36, {size}
                s_cbranch_scc1 1b
            """
            lines += [loop] * bool(size)
        return "\n".join(lines)
