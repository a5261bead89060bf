"""Each of the JIT's passes against the interpreter, which has none of them.

A kernel's source must show that the pass applied, and it runs on inputs that keep its predictions,
where no guard may fail, and on inputs that break them.
`--sweep` tries many more random programs.
"""

import re

import numpy as np
import pytest

from fastgcn.jit.opt import traces
from fastgcn.machine.layouts import TEMPORARY_BYTES
from fastgcn.machine.registers import ROW_BYTES
from fastgcn.scheduler import execution
from fastgcn.semantics import machine_code
from tests.jit.comparing import (
    INPUTS,
    ITEMS,
    OUTPUTS,
    agree,
    agree_compiled,
    block_with,
    kernel_of,
    outcome,
    pointer,
)
from tests.jit.random_programs import Program
from tests.jit.test_differential import EDGES, GRIDS, differences, dwords, outcomes


@pytest.fixture(autouse=True)
def _branches_end_blocks(monkeypatch):
    """These kernels use `s_branch` to put a value in one block and its use in another."""
    monkeypatch.setattr(traces, "_WORTH_COPYING", 0)


def test_64_bit_arithmetic_by_halves():
    steps = [
        "v_mad_u64_u32 v[6:7], vcc, v2, v3, v[4:5]\nv_addc_co_u32 v6, vcc, 0, v6, vcc",
        "v_mad_i64_i32 v[6:7], vcc, v2, v3, v[4:5]",
        "v_mul_hi_u32 v6, v2, v4\nv_mul_hi_i32 v7, v3, v5",
        *(
            f"v_{shift}rev_b64 v[6:7], {count}, v[2:3]".replace("ashrrev_b", "ashrrev_i")
            for shift in ("lshl", "lshr", "ashr")
            for count in (1, 31, 32, 33, 63)
        ),
        *(
            f"v_cmp_{relation}_{kind}64 vcc, v[2:3], {other}\nv_cndmask_b32 v6, 1, 2, vcc"
            for relation in ("lt", "le", "eq", "ne")
            for kind in "ui"
            for other in ("v[4:5]", "0")
        ),
    ]
    mix = "\nv_alignbit_b32 v8, v8, v8, 5\nv_add_u32 v8, v8, v6\nv_xad_u32 v9, v9, v7, v8\n"
    kernel = kernel_of(INPUTS + mix.join([*steps, ""]) + "global_store_dwordx2 v1, v[8:9], s[4:5]")
    assert "mul_high(" in kernel.python() and not re.search(r"pack\([vx]\d+(?!\d|_first)", kernel.python())
    source = dwords(np.random.default_rng(2), ITEMS, 4)
    source[::3, 3] = source[::3, 1]
    source[::6, 2] = source[::6, 0]
    assert agree_compiled(kernel, source)


# What follows a write of v2 under a narrower EXEC, which s[12:13] was saved from.
LATER_READS = {
    "the same lanes": ("", False),
    "fewer lanes": ("v_cmpx_lt_u32 vcc, v3, v4", False),
    "the restored lanes": ("s_or_b64 exec, exec, s[12:13]", True),
    "the other lanes": ("s_xor_b64 exec, exec, s[12:13]", True),
    "a copied mask": ("s_mov_b64 s[14:15], s[12:13]\ns_branch 2f\n2: s_mov_b64 exec, s[14:15]", True),
    "half a mask": ("s_mov_b32 exec_hi, s13", True),
    "one lane": ("v_readlane_b32 s14, v2, 5\nv_mov_b32 v2, s14", True),
    "a neighbour": ("v_mov_b32_dpp v2, v2 row_shr:1\nds_swizzle_b32 v3, v2 offset:0x41f", None),
}


@pytest.mark.parametrize("reader", LATER_READS)
def test_inactive_lanes_are_kept_only_if_they_are_read(reader):
    later, keeps = LATER_READS[reader]
    narrowing = "v_cmp_lt_u32 vcc, v2, v3\ns_and_saveexec_b64 s[12:13], vcc\ns_branch 1f\n1:"
    kernel = kernel_of(f"{INPUTS}{narrowing} v_sub_u32 v2, v4, v5\ns_branch 3f\n3: {later}{OUTPUTS}")
    writing = block_with("v_sub_u32", kernel)
    assert keeps in (None, "select(" in writing)
    assert agree_compiled(kernel)


def test_a_load_whose_address_is_replaced_by_the_count_of_a_ballot():
    body = """
        v_and_b32 v5, 0xffc, v5
        s_branch 1f
    1:  v_cmp_lt_u32 vcc, v2, v3
        s_bcnt1_i32_b64 s12, vcc
        global_load_dword v4, v5, s[6:7]
        v_mov_b32 v5, s12
        s_branch 2f
    2:"""
    assert agree_compiled(kernel_of(INPUTS + body + OUTPUTS))


def test_registers_that_are_read_unwritten_start_as_zero():
    kernel = kernel_of(f"v_add_u32 v2, v9, v0\nv_mov_b32 v9, 7\nv_mov_b32 v20, 7{OUTPUTS}s_barrier\ns_nop 0")
    dirtying = kernel_of("\n".join(f"v_mov_b32 v{number}, -1" for number in range(2, 24)))
    for _ in range(2):
        outcome(dirtying, "interpreter", None, (), ITEMS)
        out, _ = outcome(kernel, "jit", None, (), ITEMS)
        assert out[: 4 * ITEMS] == [word for item in range(ITEMS) for word in (item, 0, 0, 0)]


# s8 is added to the index, s9 limits it, and s[10:11] holds the lanes that are left out.
INDEX = "s_andn2_b64 exec, exec, s[10:11]\nv_add_u32 v6, s8, v0\nv_min_i32 v6, s9, v6\ns_branch 1f\n1:"
BIG = 2**31 - 1
INDEX_INPUTS = [
    (0, BIG),
    (5, BIG, 0x0000FFFF, 0x80000001),
    (3, BIG, 0x12345671, 0xFFFF0000),
    (0, BIG, -1, -1),
    (0, 70),  # the stride stops holding
    (0, 70, 0, -1),
    (-1, BIG),
    (-1, BIG, 1),
    (BIG - 70, BIG),
    *((end - ITEMS + past, BIG) for end in (512, 1024, 2048, 4096, 16384) for past in (0, 1)),
]


SHAPES = [
    ("ubyte v2", 0, True),
    ("ushort v2", 2, False),
    ("dword v2", 2, True),
    ("dwordx2 v[2:3]", 3, False),
    ("dwordx3 v[2:4]", 4, True),
    ("dwordx4 v[2:5]", 4, False),
    ("dwordx4 v[2:5]", 5, True),
]


@pytest.mark.parametrize("speculates", [True, False])
@pytest.mark.parametrize(("data", "shift", "signed"), SHAPES)
def test_indexed_accesses(data, shift, signed, speculates, monkeypatch):
    if not speculates:
        monkeypatch.setenv("FASTGCN_DISABLE_PASSES", "strides")
    suffix, registers = data.split()
    kernel = kernel_of(
        f"""{INDEX}{pointer(6, shift, signed)}
        global_load_{data}, v[8:9], off
        {pointer(4, shift, signed)}
        s_waitcnt vmcnt(0)
        global_store_{suffix.removeprefix("u")} v[8:9], {registers}, off
        """
    )
    assert kernel.python().count("strided_") == 2 * speculates
    assert (f"shift={shift}" in kernel.python()) or not shift
    assert all(agree_compiled(kernel, None, *words) for words in INDEX_INPUTS[:3])
    assert {agree(kernel, None, *words) for words in INDEX_INPUTS} == {True, False}


def test_an_index_may_reach_back_from_the_middle_of_a_buffer():
    reading = f"{pointer(6, 2, True)}global_load_dword v2, v[8:9], off offset:-8"
    kernel = kernel_of(f"s_add_u32 s6, s6, 2000\n{INDEX}{reading}{OUTPUTS}")
    assert [agree(kernel, None, start, BIG) for start in (-100, -498, -499)] == [True, True, False]


def test_strided_accesses_to_lds():
    body = f"""{INPUTS}ds_write_b128 v1, v[2:5]
        s_barrier
        {INDEX} v_lshlrev_b32 v7, 2, v6
        ds_read2_b32 v[2:3], v7 offset0:1 offset1:200
        ds_write_b32 v7, v4 offset:8
        ds_write_b16 v6, v5 offset:3
        s_mov_b64 exec, -1
        s_barrier
        ds_read_b64 v[4:5], v1{OUTPUTS}"""
    kernel = kernel_of(body, lds_bytes=16 * ITEMS)
    assert len(re.findall(r"strided_store\(.*space=LDS", kernel.python())) == 3
    assert agree_compiled(kernel, None, 0, BIG)
    assert all(agree(kernel, None, *words) for words in [*INDEX_INPUTS, (200, BIG), (300, BIG)])


def test_lds_atomics_that_return_nothing():
    kinds = ("add_u32", "sub_u32", "and_b32", "or_b32", "xor_b32", "min_i32", "max_i32", "min_u32", "max_u32")
    updates = "\n".join(f"ds_{kind} v6, v3 offset:{64 * at}" for at, kind in enumerate(kinds))
    body = f"""{INPUTS}ds_write_b128 v1, v[2:5]
        s_barrier
        v_and_b32 v6, s8, v2
        s_andn2_b64 exec, exec, s[10:11]
        {updates}
        s_mov_b64 exec, -1
        s_barrier
        ds_read_b128 v[2:5], v1{OUTPUTS}"""
    kernel = kernel_of(body, lds_bytes=16 * ITEMS)
    assert kernel.python().count("update(") == len(kinds)
    for words in ((0x3C, 0, 0, 0), (0x3C, 0, 0xF0FFFFFF, 0xFFFF7FFE), (0xFFC, 0, 0x55, 0)):
        assert agree_compiled(kernel, None, *words)


@pytest.mark.parametrize("mode", [0x3F0, 0x3C0])
def test_rare_cases(mode):
    body = """
        v_ashrrev_i32 v6, 24, v5
        v_ldexp_f32 v7, v2, v6
        v_frexp_exp_i32_f32 v5, v3
        v_frexp_mant_f32 v4, v4
        v_max_f32 v3, v2, v3
        v_mov_b32 v2, v7
    """
    kernel = kernel_of(INPUTS + body + OUTPUTS, mode=mode)
    assert "guard(" in kernel.python()
    ordinary = np.random.default_rng(4).normal(0, 4, (ITEMS, 4)).astype(np.float32).view(np.uint32)
    assert agree_compiled(kernel, ordinary)
    for column, rare in enumerate((0x7F800001, 0x00000005, 0x7F800000)):
        source = ordinary.copy()
        source[70, column] = rare
        assert not agree_compiled(kernel, source)
    ordinary[70, 1:] = 0, 0x80000000, 0x7F000000  # zeros and far exponents are too common to leave out
    assert agree_compiled(kernel, ordinary)


# Each leaves in v6 a value of known size, from v2.
KNOWN_SIZES = [
    "v_cvt_f32_i32 v6, v2",
    "v_trunc_f32 v6, v2",
    "v_frexp_mant_f32 v6, v2",
    "v_cvt_f32_u32 v6, v2\nv_rcp_f32 v6, v6",
    "v_cvt_f32_i32 v6, v2\nv_mul_f32 v6, 0x3f800001, v6\nv_add_f32 v6, -1.0, v6",
    "v_and_b32 v6, 0x807fffff, v2\nv_or_b32 v6, 0.5, v6\nv_add_f32 v6, -0.5, v6",
]


@pytest.mark.parametrize("mode", [0x3F0, 0x3F1, 0x3D0])
@pytest.mark.parametrize("user", ["v_mad_f32 v6, v6, 1.0, 0", "v_rcp_f32 v6, v6"])
def test_flushing_is_left_out_only_where_no_denormal_can_arise(user, mode, monkeypatch):
    steps = [
        f"{start}\nv_mul_f32 v6, {factor}, v6\nv_mul_f32 v6, 0.5, v6\n{user}\nv_xad_u32 v8, v8, v6, v6"
        for start in KNOWN_SIZES
        for factor in (exponent << 23 for exponent in (1, 2, 23, 24, 25, 32, 33, 222, 223, 254))
    ]
    body = "\n".join([INPUTS, *steps, "v_mov_b32 v2, v8", OUTPUTS])
    source = dwords(np.random.default_rng(5), ITEMS, 4)
    source[: len(EDGES), 0] = EDGES
    simplified = outcome(kernel_of(body, mode=mode), "interpreter", source, (), ITEMS)
    monkeypatch.setattr(machine_code, "MAX_BLOCK", 1)
    assert simplified == outcome(kernel_of(body, mode=mode), "interpreter", source, (), ITEMS)


def test_the_reciprocal_of_an_integer_needs_no_flushing():
    sources = ("v_cvt_f32_u32 v2, v2", "v_add_f32 v2, v2, v3")
    kernels = (kernel_of(f"{INPUTS}{first}\nv_rcp_f32 v2, v2{OUTPUTS}", mode=0x3F0) for first in sources)
    assert ["0x800000" in kernel.python() for kernel in kernels] == [False, True]


def test_constants_that_turn_out_otherwise():
    """A function that s11 hides changes what was set before it, and the first launch's waves were full."""
    body = """
        s_mov_b32 s12, 4
        v_mov_b32 v6, 0x260
        s_cmp_eq_u32 s8, 0
        s_cbranch_scc1 2f
        s_getpc_b64 s[14:15]
    1:  s_add_u32 s14, s14, 3f - 1b
        s_add_u32 s14, s14, s11
        s_setpc_b64 s[14:15]
    3:  s_getpc_b64 s[14:15]
    4:  s_add_u32 s14, s14, 2f - 4b
        s_mov_b32 s12, s9
        v_xor_b32 v6, s10, v6
        s_setpc_b64 s[14:15]
    2:  v_add_u32 v7, s12, v1
        global_load_dword v2, v7, s[6:7]
        v_cmp_class_f32 vcc, v2, v6
        v_cndmask_b32 v3, 1, 2, vcc
    """
    kernel = kernel_of(body + OUTPUTS)
    assert "!= 0x260" in block_with("v_cmp_class_f32", kernel)
    assert agree_compiled(kernel, None, 0)
    for words, items in (((1, 8, 0), ITEMS), ((1, 4, 0x3FF), ITEMS), ((0,), 70)):
        assert not agree_compiled(kernel, None, *words, items=items)


def test_a_region_whose_guards_keep_failing_is_compiled_without_them(monkeypatch):
    monkeypatch.setattr(execution, "_REVIEW_WEIGHT", 1)
    body = f"""
        v_mov_b32 v2, 0
    2:  {INDEX}{pointer(6, 2, True)}
        global_load_dword v3, v[8:9], off
        v_add_u32 v2, v2, v3
        s_add_u32 s12, s12, 1
        s_cmp_lt_u32 s12, 400000
        s_cbranch_scc1 2b{OUTPUTS}"""
    kernel, source = kernel_of(body), np.arange(64, dtype=np.uint32)
    assert "strided_load(" in kernel.python()
    for _ in range(20):
        out, _ = outcome(kernel, "jit", source, (0, 5), 64)
        assert out[:256:4] == [400_000 * min(item, 5) for item in range(64)]
        if "strided_load(" not in kernel.python():
            return
    pytest.fail("it still relies on the stride")


def test_what_other_threads_interpret_during_a_compile_is_not_taken_for_deoptimising(compiled):
    body = """
    1:  global_load_dword v3, v1, s[6:7]
        v_add_u32 v2, v2, v3
        s_add_u32 s12, s12, 1
        s_cmp_lt_u32 s12, 4000
        s_cbranch_scc1 1b"""
    kernel, out = kernel_of(body + OUTPUTS), np.zeros(256, np.uint32)
    stats = kernel[5000, 64](out, np.ones_like(out), *np.zeros(4, np.uint32), threads=4).stats
    assert stats.compile_seconds > 0 and (out[::4] == 4000).all()
    assert "strided_load(" in kernel.python()


def test_a_block_after_a_computed_mode_is_compiled_once_it_is_hot(compiled):
    body = """
    1:  s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s8
        .rept 50
        v_add_u32 v2, v2, v0
        .endr
        s_add_u32 s12, s12, 1
        s_cmp_lt_u32 s12, 8000000
        s_cbranch_scc1 1b"""
    out, _ = outcome(kernel_of(body + OUTPUTS), "auto", None, (), 64)
    assert out[:256:4] == [400_000_000 * item % 2**32 for item in range(64)]
    assert sum("v_add_u32" in source for source in compiled) == 1


def test_a_block_of_the_largest_instructions_has_room_for_its_rows():
    """No instruction is known to need more than these. One that reads or writes an image is a block alone."""
    stores = [
        f"buffer_store_format_d16_xyzw v[{n}:{n + 1}], v[{n}:{n + 1}], s[{4 * n}:{4 * n + 3}], 0 idxen offen"
        for n in range(10)
    ]
    rows = kernel_of("\n".join(["s_branch 1f\n1:", *stores])).python().count("new_row(") / len(stores)
    assert 48 < rows < TEMPORARY_BYTES / ROW_BYTES / machine_code.MAX_BLOCK / 2


class Forgetful(Program):
    """Keeps two registers, in some lanes, so that most of what it computes does not matter."""

    def _prologue(self):
        return f"{super()._prologue()}\nv_cmpx_lt_u32 vcc, v0, v1"

    def _epilogue(self):
        return f"""
            v_add_f32 v13, {self._alu.v()}, {self._alu.v()}
            v_lshlrev_b32 v18, 6, v16
            v_and_b32 v18, 0xFC0, v18
            v_or_b32 v18, s12, v18
            v_mov_b32 v19, s13
            {self._memory.through_pointer("store_dwordx2", "v[12:13]")}
            s_endpgm
        """


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(1000, 1150 if metafunc.config.getoption("sweep") else 1003))


def test_random_programs_that_leave_little_behind(seed):
    program = Forgetful(seed, statements=40)
    results = zip(GRIDS, outcomes(program, "jit"), outcomes(program, "interpreter"), strict=True)
    assert [(grid, *differences(got, expected)) for grid, got, expected in results] == [
        (grid,) for grid in GRIDS
    ]
