"""Differences are traced to the stores that made them."""

from pathlib import Path

import numpy as np
import pytest

import fastgcn
import kernels
from tests.cases.samples import write_case
from tests.loaders.samples import needs_assembler

KERNELS = Path(kernels.__file__).parent

# Work-item i stores i to out[i] if it is even, and 3 i if it is odd. The last element is never stored.
TWO_STORES = """
    s_load_dwordx2 s[4:5], s[0:1], 0
    v_lshl_add_u32 v0, s2, 7, v0
    v_lshlrev_b32 v1, 2, v0
    v_and_b32 v2, 1, v0
    s_waitcnt lgkmcnt(0)
    global_store_dword v1, v0, s[4:5]
    v_cmpx_eq_u32 vcc, 1, v2
    v_mul_u32_u24 v3, 3, v0
    v_min_u32 v3, 4000, v3
    global_store_dword v1, v3, s[4:5]
    s_endpgm
"""
CASE = """version = 1
file = "k.s"
targets = "gfx900"
arguments = ["out"]
global_size = 512
local_size = 128
[buffers]
out = { fill = 0, type = "uint", shape = 513 }
"""
RIGHT = np.append(np.arange(512) * np.tile([1, 3], 256), 0).astype(np.uint32)


def assembly_case(folder, code, text=CASE):
    (folder / "k.s").write_text(code)
    (folder / "case.toml").write_text(text)
    return folder / "case.toml"


@needs_assembler
@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 3, "engine": "jit"}, {"seed": 1}], ids=str)
def test_a_planted_fault_is_traced_to_its_store(tmp_path, options):
    if "engine" not in options:
        assert fastgcn.compare(assembly_case(tmp_path, TWO_STORES), {"out": RIGHT}, **options).passed
    faulty = assembly_case(tmp_path, TWO_STORES.replace("4000", "1000"))
    comparison = fastgcn.compare(faulty, {"out": RIGHT}, **options)
    out = comparison.buffers["out"]
    assert not comparison.passed
    assert out.wrong.tolist() == list(range(335, 512, 2))
    ((place, count),) = out.stored_by.items()
    assert (count, place.description) == (89, "`global_store_dword v1, v3, s[4:5]` (offset 0x34, k.s:11)")
    first = out.first[0]
    assert (first.index, first.actual, first.reference, first.distance) == ((335,), 1000, 1005, 5)
    assert (first.store.workgroup, first.store.wavefront, first.store.lane) == ((2, 0, 0), 1, 15)
    assert [each.store.work_item[0] for each in out.first] == list(range(335, 351, 2))


def test_a_fault_planted_in_a_code_object_shows_against_a_real_gpu(tmp_path):
    """The addition that feeds the second of two stores becomes a subtraction."""
    case = fastgcn.load_case(KERNELS / "black_scholes" / "case.toml")
    recording, path = (
        KERNELS / "black_scholes" / "nvidia-h200.recording.npz",
        KERNELS / "black_scholes" / "gfx900.hsaco",
    )
    assert fastgcn.compare(case, recording, target="gfx900").passed
    kernel = fastgcn.load(path)["black_scholes"]
    instructions = kernel.instructions()
    *_, store = (each for each in instructions if "store" in str(each))
    producer = next(
        each
        for each in reversed(instructions)
        if each.address < store.address and each.operands.get("vdst") == store.operands["vdata"]
    )
    assert str(producer).startswith("v_add_f32_e32")
    code = bytearray(path.read_bytes())
    words = kernel._image.code.image[producer.address : store.address + store.size]
    code[code.index(words) + 3] ^= 0x06
    (tmp_path / "faulty.hsaco").write_bytes(code)

    comparison = fastgcn.compare(case.rebuilt(tmp_path / "faulty.hsaco"), recording, target="gfx900")
    assert not comparison.buffers["call"].wrong.size
    assert {place.address for place in comparison.buffers["put"].stored_by} == {store.address}
    assert all(each.store.work_item[0] == each.index[0] for each in comparison.buffers["put"].first)
    assert comparison.warnings == ["the recording was made from another kernel than faulty.hsaco"]


@needs_assembler
def test_an_element_that_nothing_stored(tmp_path):
    comparison = fastgcn.compare(assembly_case(tmp_path, TWO_STORES), {"out": np.append(RIGHT[:-1], 7)})
    assert comparison.buffers["out"].stored_by == {None: 1}
    assert "it still holds its input" in str(comparison)


@needs_assembler
def test_wide_narrow_atomic_and_gds_stores(tmp_path):
    code = """
        s_load_dwordx4 s[4:7], s[0:1], 0
        s_mov_b32 m0, 0x20
        v_lshlrev_b32 v1, 4, v0
        v_lshlrev_b32 v2, 2, v0
        s_waitcnt lgkmcnt(0)
        global_store_dwordx3 v1, v[4:6], s[4:5]
        global_store_byte v1, v0, s[4:5] offset:3
        global_atomic_add v2, v0, s[6:7]
        ds_write_b32 v2, v0 gds
        s_endpgm"""
    text = """version = 1
        file = "k.s"
        targets = "gfx900"
        arguments = ["shorts", "longs"]
        global_size = 64
        gds = "shared"
        [buffers]
        shorts = { fill = 0, type = "ushort", shape = [64, 8] }
        longs = { fill = 0, type = "ulong", shape = 32 }
        shared = { fill = 0, type = "uint", shape = 16 }"""
    ones = {"shorts": np.full(512, 999), "longs": [999] * 32, "shared": [999] * 16}
    buffers = fastgcn.compare(assembly_case(tmp_path, code, text), ones, shown=512).buffers

    def stores(name):
        return [
            each.store and (each.store.place.description[1:].split()[0], each.store.lane)
            for each in buffers[name].first
        ]

    wide, byte = ("global_store_dwordx3", 5), ("global_store_byte", 5)
    assert stores("shorts")[40:48] == [wide, byte, wide, wide, wide, wide, None, None]
    assert stores("longs") == [("global_atomic_add", lane) for lane in range(1, 64, 2)]
    assert stores("shared") == [*(("ds_write_b32", lane) for lane in range(8)), *[None] * 8]


@pytest.mark.parametrize("target", ["gfx600", "gfx803", "gfx942"])
def test_the_global_id_of_each_store_in_two_dimensions(tmp_path, target):
    text = """version = 1
        file = "{target}.hsaco"
        arguments = ["counts", 0, 0, 0.1, 5, 24]
        global_size = [24, 12]
        local_size = [12, 6]
        [buffers]
        counts = { fill = 0, type = "int", shape = [12, 24] }"""
    case = write_case(tmp_path, text, "mandelbrot", [target])
    first = fastgcn.compare(case, {"counts": np.full((12, 24), -1)}, shown=999).buffers["counts"].first
    assert [each.store.work_item for each in first] == [(x, y, 0) for y in range(12) for x in range(24)]


def test_amd_il_and_the_launch_that_stored():
    folder = KERNELS / "shared_registers"
    (case,) = folder.glob("trace_657*.toml")
    recording = fastgcn.load_recording(folder / "trace_657.rv770.recording.npz")
    assert fastgcn.compare(case, recording).passed
    recording.outputs["slots"][130, 2] += 1
    comparison = fastgcn.compare(case, recording)
    (difference,) = comparison.buffers["slots"].first
    assert (difference.index, difference.store.launch, difference.store.work_item) == (
        (130, 2),
        2,
        (130, 0, 0),
    )
    assert "trace_fetch.il:" in difference.store.place.description
    assert "launch 2 (main), workgroup (2, 0, 0), wavefront 0, lane 2" in str(comparison)


@needs_assembler
def test_only_approximations_that_some_lane_ran_are_listed(tmp_path):
    approximate = [
        f"v_{name} v1, v0"
        for name in ("rcp_f32", "rsq_f32", "sqrt_f32", "exp_f32", "log_f32", "sin_f32", "cos_f16")
    ]
    approximate += [f"v_{name}_f64 v[2:3], v[2:3]" for name in ("rcp", "rsq", "sqrt")]
    code = [
        "v_fma_f32 v1, v0, v0, v0",
        "v_cmpx_gt_u32 vcc, 5, v0",
        *approximate,
        "s_mov_b64 exec, 0",
        "v_rcp_f16 v1, v0",
        "s_endpgm",
    ]
    ran = fastgcn.compare(assembly_case(tmp_path, "\n".join(code)), {"out": RIGHT}).approximations
    assert [place.description.split("`")[1].replace("_e32", "") for place in ran] == approximate
    assert set(ran.values()) == {4 * 5}
