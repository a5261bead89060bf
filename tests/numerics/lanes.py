"""Runs instructions on whole arrays, one element to a lane."""

import numpy as np

from tests.numerics.exact import Rules, bits
from tests.semantics.harness import load

GROUP = 256
_SOURCE_BYTES = 32


def registers(dtype):
    """The names of the result and of the three sources, for operands of this type."""
    wide = np.dtype(dtype).itemsize == 8
    return [f"v[{first}:{first + 1}]" if wide else f"v{first}" for first in (10, 2, 4, 6)]


def instruction(name, dtype, arity):
    return f"{name} {', '.join(registers(dtype)[: arity + 1])}"


def run(snippets, sources, dtype, engine, target="gfx900", rules=None):
    """For each snippet, what it leaves in v[10:11]. Up to four sources are in v[2:3] to v[8:9]."""
    count = len(sources[0])
    records = np.zeros((-(-count // GROUP) * GROUP, _SOURCE_BYTES // 8 + len(snippets)), np.uint64)
    for place, source in enumerate(sources):
        records[:count, place] = bits(source)
    code = _kernel(snippets, records.strides[0], records.nbytes)
    kernel = load(code, target, user_sgprs=["argument_pointer"], group_ids=1, mode=(rules or Rules()).mode)
    kernel[len(records) // GROUP, GROUP](records, engine=engine, threads=1)
    results = records[:count, _SOURCE_BYTES // 8 :].T
    return results.astype(f"u{np.dtype(dtype).itemsize}", order="C").view(dtype)


def _kernel(snippets, record_bytes, total_bytes):
    bodies = "".join(
        f"""
        v_mov_b32 v10, 0
        v_mov_b32 v11, 0
        {snippet}
        buffer_store_dwordx2 v[10:11], v0, s[4:7], 0 offen offset:{_SOURCE_BYTES + 8 * place}"""
        for place, snippet in enumerate(snippets)
    )
    return f"""
        s_load_dwordx2 s[4:5], s[0:1], 0
        s_mov_b32 s6, {total_bytes}
        s_mov_b32 s7, 0x27fac
        s_mul_i32 s2, s2, {GROUP}
        v_or_b32 v0, s2, v0
        s_mov_b32 s2, {record_bytes}
        v_mul_lo_u32 v0, s2, v0
        s_waitcnt lgkmcnt(0)
        buffer_load_dwordx4 v[2:5], v0, s[4:7], 0 offen
        buffer_load_dwordx4 v[6:9], v0, s[4:7], 0 offen offset:16
        s_waitcnt vmcnt(0){bodies}
        s_endpgm
    """
