"""Addressing that compilers count on and the manuals do not promise."""

import numpy as np
import pytest

import fastgcn
from fastgcn.loaders import tools

LANES = 64

# LLVM 22 emits these dword accesses for misaligned pointers too; the casts make any version do so.
MISALIGNED_PRIVATE = b"""
kernel void test(global uint *words, global uchar *bytes) {
    uint lane = __builtin_amdgcn_workitem_id_x();
    volatile uchar own[16];
    for (int i = 0; i < 16; i++) own[i] = bytes[16 * lane + i];
    *(volatile uint *)(own + lane % 7) = words[lane];
    words[lane] = *(volatile uint *)(own + lane % 11);
    for (int i = 0; i < 16; i++) bytes[16 * lane + i] = own[i];
}
"""

# As LLVM 15 and earlier make a flat pointer on gfx9.
APERTURES_FROM_THE_REGISTER = b"""
#define BASE(bit) ((ulong)__builtin_amdgcn_s_getreg(15 | bit << 6 | 15 << 11) << 48)
kernel void test(global uint *out) {
    uint lane = __builtin_amdgcn_workitem_id_x();
    volatile local uint shared[64];
    volatile uint own[4];
    shared[lane] = lane + 100;
    own[lane % 4] = lane + 200;
    out[lane] = *(volatile generic uint *)(BASE(16) + (uint)&shared[lane]);
    out[lane + 64] = *(volatile generic uint *)(BASE(0) + (uint)&own[lane % 4]);
}
"""


def run(source, *arrays):
    if not any(tools.clangs(needs_headers=True)):
        pytest.skip("needs clang")
    module = fastgcn.load(source, "gfx900", ["-cl-std=CL2.0"])
    module["test"].run(*arrays, global_size=LANES, local_size=LANES)


def test_private_dwords_at_any_byte():
    random = np.random.default_rng(0)
    words, rows = (
        random.integers(2**32, size=LANES, dtype="u4"),
        random.integers(256, size=(LANES, 16), dtype="u1"),
    )
    wanted_words, wanted_rows = [], rows.copy()
    for lane, row in enumerate(wanted_rows):
        row[lane % 7 :][:4] = words[lane : lane + 1].view("u1")
        wanted_words.append(int.from_bytes(row[lane % 11 :][:4], "little"))
    run(MISALIGNED_PRIVATE, words, rows)
    assert words.tolist() == wanted_words
    assert rows.tolist() == wanted_rows.tolist()


def test_apertures_from_the_hardware_register():
    out = np.zeros(2 * LANES, "u4")
    run(APERTURES_FROM_THE_REGISTER, out)
    assert out.tolist() == [*range(100, 100 + LANES), *range(200, 200 + LANES)]
