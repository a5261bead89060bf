"""Small assembly programs for the sharing tests.

`s[0:3]` describes the output array, `s4` and `s5` are two scalar arguments, `s6` is the group's id and
`s7` the wavefront's number in the launch. `v0` is the work-item's id and `v1` its global id times four.
"""

from functools import cache

import numpy as np

import fastgcn
from tests.loaders.samples import needs_assembler

__all__ = ["ENGINES", "THREADS", "kernel", "needs_assembler", "run"]

ENGINES = ("interpreter", "jit")
THREADS = (1, 2, 5)

_PROLOGUE = r"""
.macro gws operation, resource, value
  .ifb \value
    ds_gws_\operation offset:\resource gds
  .else
    v_mov_b32 v6, \value
    ds_gws_\operation v6 offset:\resource gds
  .endif
  s_waitcnt lgkmcnt(0)
.endm
.macro only wave, otherwise
  s_cmp_eq_u32 s7, \wave
  s_cbranch_scc0 \otherwise
.endm
.macro output value
  v_mov_b32 v7, \value
  buffer_store_dword v7, v1, s[0:3], 0 offen
  s_waitcnt vmcnt(0)
.endm
.macro sleep times
  .rept \times
    s_sleep 127
  .endr
.endm
// Gives \result the old value of GDS word \word, and adds one to that.
.macro ticket result, word=0
  s_mov_b64 s[14:15], exec
  s_mov_b64 exec, 1
  s_mov_b32 m0, 0xffff
  ds_append v7 offset:4*\word gds
  s_waitcnt lgkmcnt(0)
  v_readfirstlane_b32 \result, v7
  s_mov_b64 exec, s[14:15]
.endm
"""


@cache
def kernel(body, target="gfx600", group_size=64, **setup):
    start = f"""
        s_mov_b32 m0, 0
        s_mul_i32 s7, s6, {-(-group_size // 64)}
        v_readfirstlane_b32 s8, v0
        s_lshr_b32 s8, s8, 6
        s_add_u32 s7, s7, s8
        v_mov_b32 v1, {group_size}
        v_mad_u32_u24 v1, s6, v1, v0
        v_lshlrev_b32 v1, 2, v1
    """
    source = f"{_PROLOGUE}{start}{body}\ns_endpgm\n"
    registers = {"vgprs": 8, "sgprs": 16, "user_sgprs": ["descriptor:2", "arguments:2"]}
    return fastgcn.load(source.encode(), target, group_ids=1, **registers | setup)["main"]


def run(body, groups, a=0, b=0, *, target="gfx600", group_size=64, setup=(), **options):
    """Gives what each work-item stored, with a row for each group."""
    output = np.zeros((groups, group_size), np.uint32)
    options = {"engine": "interpreter", "timeout": 60} | options
    kernel(body, target, group_size, **dict(setup))[groups, group_size](a, b, output, **options)
    return output
