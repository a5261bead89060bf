"""Small kernels with an output, an input and four words, and running them on both engines."""

import numpy as np

import fastgcn
from tests.jit.test_differential import dwords
from tests.semantics.harness import load

ITEMS = 128
# Leaves s[4:5] at the output, s[6:7] at the input, s[8:11] as given, and v1 at 16 bytes for each work-item.
PROLOGUE = """
    s_load_dwordx8 s[4:11], s[0:1], 0
    v_lshlrev_b32 v1, 4, v0
    s_waitcnt lgkmcnt(0)
"""
INPUTS = "global_load_dwordx4 v[2:5], v1, s[6:7]\ns_waitcnt vmcnt(0)\n"
OUTPUTS = "\nglobal_store_dwordx4 v1, v[2:5], s[4:5]\n"


def kernel_of(body, **setup):
    return load(f"{PROLOGUE}{body}\ns_endpgm", "gfx900", vgprs=24, **setup)


def launch(kernel, engine, source, words, items, group=None):
    """The output, and the launch's stats."""
    out = np.arange(4096, dtype=np.uint32)
    words = np.array([*words, 0, 0, 0, 0][:4]).astype(np.uint32)
    sizes = {"global_size": items, "local_size": group or items}
    return out, kernel.run(out, source, *words, **sizes, engine=engine, threads=1, timeout=60).stats


def outcome(*given):
    try:
        out, stats = launch(*given)
    except fastgcn.MemoryFault as fault:
        return str(fault)
    return out.tolist(), stats.wave_instructions


def _or_random(source):
    return dwords(np.random.default_rng(1), 4096) if source is None else source


def agree(kernel, source=None, *words, items=ITEMS, group=None):
    """Gives whether the kernel ran to its end."""
    given = _or_random(source), words, items, group
    expected = outcome(kernel, "interpreter", *given)
    assert outcome(kernel, "jit", *given) == expected
    return not isinstance(expected, str)


def agree_compiled(kernel, source=None, *words, items=ITEMS):
    """Gives whether compiled code ran all of it, so that the interpreter was not held against itself."""
    assert agree(kernel, source, *words, items=items)
    _, stats = launch(kernel, "jit", _or_random(source), words, items)
    return stats.deoptimisations == stats.interpreted_instructions == 0


def block_with(text, kernel):
    """The generated Python of the first block that holds it."""
    return next(block for block in kernel.python().split("@fused") if text in block)


def pointer(base, shift, signed):
    upper = "v_ashrrev_i32 v7, 31, v6" if signed else "v_mov_b32 v7, 0"
    return f"""
        {upper}
        v_lshlrev_b64 v[8:9], {shift}, v[6:7]
        v_mov_b32 v10, s{base + 1}
        v_add_co_u32 v8, vcc, s{base}, v8
        v_addc_co_u32 v9, vcc, v10, v9, vcc
    """
