"""Assembly, LLVM IR, OpenCL C and raw machine code."""

import importlib.util
import sys

import numpy as np
import pytest

import fastgcn
from fastgcn.errors import LoadError
from fastgcn.loaders import read, tools
from fastgcn.loaders.model import ParameterKind, PrintfFormat, Supply
from tests import external
from tests.loaders.samples import S_ENDPGM, needs_assembler, needs_opencl, words

DESCRIBED = """\
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"
.text
.globl k
.p2align 8
k:
  s_nop 3  ; naïve comment
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_dispatch_ptr 1
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_z 1
  .amdhsa_system_sgpr_workgroup_info 1
  .amdhsa_system_sgpr_private_segment_wavefront_offset 1
  .amdhsa_system_vgpr_workitem_id 1
  .amdhsa_group_segment_fixed_size 1024
  .amdhsa_private_segment_fixed_size 48
  .amdhsa_next_free_vgpr 40
  .amdhsa_next_free_sgpr 20
  .amdhsa_accum_offset 12
  .amdhsa_float_round_mode_32 3
  .amdhsa_ieee_mode 0
  .amdhsa_fp16_overflow 1
.end_amdhsa_kernel
"""
VERSION_2 = """\
.hsa_code_object_version 2,1
.hsa_code_object_isa 8,0,3,"AMD","AMDGPU"
.text
.p2align 8
.amdgpu_hsa_kernel old
old:
  .amd_kernel_code_t
    enable_sgpr_kernarg_segment_ptr = 1
    enable_sgpr_grid_workgroup_count_y = 1
    user_sgpr_count = 3
    enable_sgpr_workgroup_id_x = 1
    granulated_workitem_vgpr_count = 2
  .end_amd_kernel_code_t
  s_endpgm
.amd_amdgpu_hsa_metadata
Kernels:
  - Name: old
    Args:
      - {Name: n, Size: 4, Align: 4, ValueKind: ByValue, ValueType: U32}
      - {Name: on, Size: 8, Align: 8, ValueKind: GlobalBuffer}
      - {Size: 8, Align: 8, ValueKind: HiddenGlobalOffsetX}
.end_amd_amdgpu_hsa_metadata
"""
LLVM_IR = """\
define amdgpu_kernel void @k(ptr addrspace(1) %out) "target-cpu"="gfx803" {
  store i32 1, ptr addrspace(1) %out
  ret void
}
"""
OPENCL = "// A kernel.\nkernel void k(global int *out, float x) {\n  out[get_global_id(0)] = x;\n}\n"


def registers(kernel):
    return [(each.supply, each.first, each.count, each.index) for each in kernel.initial_sgprs]


def code_of(source, *arguments, **keywords):
    container = read(source, *arguments, **keywords)
    code, kernel = container.kernel(*container.kernel_names)
    return code.image[kernel.entry : kernel.entry + kernel.code_bytes]


@needs_assembler
def test_hand_written_descriptor():
    code, kernel = read(DESCRIBED.encode()).kernel("k")
    assert (code.target.name, kernel.parameters) == ("gfx90a", None)
    assert registers(kernel) == [
        (Supply.DISPATCH_POINTER, 0, 2, 0),
        (Supply.ARGUMENT_POINTER, 2, 2, 0),
        (Supply.GROUP_ID, 4, 1, 0),
        (Supply.GROUP_ID, 5, 1, 2),
        (Supply.GROUP_INFO, 6, 1, 0),
        (Supply.SCRATCH_WAVE_OFFSET, 7, 1, 0),
    ]
    assert (kernel.vgprs, kernel.agprs, kernel.accum_offset, kernel.work_item_ids) == (12, 28, 12, 2)
    assert (kernel.lds_bytes, kernel.scratch_bytes) == (1024, 48)
    assert kernel.mode == 1 << 23 | 1 << 8 | 0xC3
    assert code.source_line(kernel.entry + 4) == "<source>:7"


@needs_assembler
def test_version_2_assembly():
    code, kernel = read(VERSION_2.encode()).kernel("old")
    assert (code.target.name, kernel.entry, kernel.vgprs) == ("gfx803", 256, 12)
    assert registers(kernel)[1:] == [(Supply.GROUP_COUNT, 2, 1, 1), (Supply.GROUP_ID, 3, 1, 0)]
    parameters = [(each.name, each.offset, each.dtype) for each in kernel.parameters]
    assert parameters == [("n", 0, "uint32"), ("on", 8, None)]
    assert [(each.supply, each.offset) for each in kernel.hidden] == [(Supply.GLOBAL_OFFSET, 16)]


@pytest.mark.parametrize(
    ("text", "name", "arch"),
    [
        pytest.param(DESCRIBED, "K.S", None, marks=needs_assembler),
        pytest.param(LLVM_IR, "K.LL", None, marks=needs_assembler),
        pytest.param(OPENCL, "K.CL", "gfx900", marks=needs_opencl),
    ],
    ids=["assembly", "llvm", "opencl"],
)
def test_a_file_as_windows_saves_it(tmp_path, text, name, arch):
    path = tmp_path / '-odd "folder" $(x)' / name
    path.parent.mkdir()
    path.write_text("\n" + text, encoding="utf-8-sig", newline="\r\n")
    assert code_of(path, arch) == code_of(text.encode(), arch)


@needs_assembler
def test_bare_assembly_with_includes_and_options(tmp_path):
    (tmp_path / "wait.h").write_text("#define WAIT s_nop COUNT\n")
    (tmp_path / "k.s").write_text('#include "wait.h"\nWAIT\ns_endpgm\n')
    assert code_of(tmp_path / "k.s", "tahiti", "-D COUNT=5") == words("BF800005 BF810000")
    assert read(tmp_path / "k.s", "tahiti", ["-DCOUNT=5"], vgprs=8).kernel("main")[1].vgprs == 8


@needs_assembler
def test_branch_between_sections():
    source = b's_branch far\n.section .text.far,"ax"\ns_nop 0\nfar: s_endpgm\n'
    assert read(source, "gfx900").kernel("main")[0].image == words("BF820001 BF800000 BF810000")


@needs_assembler
@pytest.mark.parametrize(
    ("source", "arch", "message"),
    [
        ("s_nop 0\ns_nope\nv_mov_b32 v0\n", "gfx900", r"(?s)<source>:2:1: error.*<source>:3:1: error"),
        ("s_endpgm\n", None, "needs an arch"),
        (DESCRIBED, "gfx900", "for gfx90a:xnack-, not for gfx900"),
        ("s_mov_b32 s0, missing@abs32@lo\n", "gfx900", "'missing', which it does not define"),
        (OPENCL, None, "OpenCL C needs an arch"),
    ],
    ids=["syntax", "no arch", "other arch", "undefined", "OpenCL with no arch"],
)
def test_bad_source(source, arch, message):
    with pytest.raises(LoadError, match=message):
        read(source.encode(), arch)


@needs_opencl
def test_opencl_keeps_names_and_takes_options_last():
    _, kernel = read(OPENCL.encode(), "gfx900").kernel("k")
    assert [(each.name, each.dtype) for each in kernel.parameters] == [("out", None), ("x", "float32")]
    assert kernel.scratch_bytes == 0
    assert read(OPENCL.encode(), "gfx900", "-O0").kernel("k")[1].scratch_bytes > 0


@needs_opencl
def test_opencl_errors_name_the_users_file(tmp_path):
    path = tmp_path / "bad.cl"
    path.write_text("kernel void k() {\n  first;\n  second;\n}\n")
    with pytest.raises(LoadError, match=r"(?s)bad.cl:2:3: error: .*'first'.*bad.cl:3:3: error: .*'second'"):
        read(path, "gfx900")


@needs_opencl
def test_printf_formats_and_images():
    source = rb'kernel void k(read_only image2d_t picture, long n) { printf("a:b\t%ld %d\n", n, 1); }'
    code, kernel = read(source, "gfx900").kernel("k")
    assert list(code.printf_formats.values()) == [PrintfFormat("a:b\t%ld %d\n", (8, 4))]
    assert Supply.PRINTF_BUFFER in [each.supply for each in kernel.hidden]
    assert kernel.parameters[0].kind is ParameterKind.IMAGE


@needs_opencl
def test_missing_device_libraries_give_the_install_command(monkeypatch):
    monkeypatch.setattr(tools, "device_libraries", lambda: None)
    with pytest.raises(LoadError, match=r"conda install .* rocm-device-libs"):
        read(OPENCL.encode(), "gfx900")


@needs_opencl
def test_printf_is_refused_with_libraries_that_would_break_it(monkeypatch):
    libraries = external.llvm15_device_libraries()
    monkeypatch.setattr(tools, "device_libraries", lambda: libraries)
    with pytest.raises(LoadError, match=r"too old for printf.*conda install"):
        read(b'kernel void k() { printf("text"); }', "gfx900")


@pytest.fixture
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(tools, "_prefixes", lambda: [tmp_path])
    for variable in ("FASTGCN_CLANG", "FASTGCN_DEVICE_LIBS", "HIP_PATH"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("s_endpgm", "pip install 'ziglang"),
        (OPENCL, "apt install clang"),
        ("__global__ void k() {}", "apt install libamdhip64-dev"),
    ],
    ids=["assembly", "opencl", "hip"],
)
def test_a_missing_tool_gives_the_install_command(bare_machine, monkeypatch, source, message):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(LoadError, match=message):
        read(source.encode(), "gfx900")


@pytest.mark.skipif(not importlib.util.find_spec("ziglang"), reason="needs the ziglang package")
def test_ziglang_alone_assembles(bare_machine):
    assert code_of(DESCRIBED.encode()) == words("BF800003 BF810000")
    assert code_of(LLVM_IR.encode()).endswith(S_ENDPGM)


def test_the_newest_usable_clang_is_taken(bare_machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    complaints = {9: "too old", 18: "chosen", 20: "No available targets are compatible"}
    for version, complaint in complaints.items():
        program = bare_machine / f"clang-{version}"
        program.write_text(f"#!/bin/sh\necho '{complaint}' >&2\nexit 1\n")
        program.chmod(0o755)
    with pytest.raises(LoadError, match=r"clang-18 .*\nchosen"):
        read(b"s_endpgm", "gfx900")


@pytest.mark.parametrize("variable", ["FASTGCN_CLANG", "FASTGCN_DEVICE_LIBS"])
def test_a_wrong_override_is_an_error(monkeypatch, tmp_path, variable):
    monkeypatch.setenv(variable, str(tmp_path / "absent"))
    with pytest.raises(LoadError, match=f"{variable} is .*absent"):
        read(OPENCL.encode(), "gfx900")


def test_device_libraries_under_a_prefix(bare_machine):
    for version in (9, 17):
        folder = bare_machine / f"lib/llvm-{version}/lib/clang/{version}/amdgcn/bitcode"
        folder.mkdir(parents=True)
        (folder / "ocml.bc").touch()
    assert tools.device_libraries() == folder


def test_raw_code_defaults():
    code, kernel = read(S_ENDPGM, "gfx900").kernel("main")
    assert code.image == S_ENDPGM
    assert registers(kernel) == [
        (Supply.ARGUMENT_POINTER, 0, 2, 0),
        *((Supply.GROUP_ID, 2 + axis, 1, axis) for axis in range(3)),
    ]
    assert (kernel.vgprs, kernel.work_item_ids, kernel.parameters) == (256, 3, None)


def test_raw_code_set_up():
    user_sgprs = ["descriptor:1", "arguments:2", -1, "group_size_y"]
    setup = {"user_sgprs": user_sgprs, "group_ids": 1, "scratch_bytes": 16, "entry": 4, "mode": 0xC0}
    _, kernel = read(S_ENDPGM * 2, "tahiti", **setup).kernel("main")
    assert registers(kernel) == [
        (Supply.PARAMETER_DESCRIPTOR, 0, 4, 1),
        (Supply.PRELOADED_ARGUMENTS, 4, 2, 0),
        (Supply.CONSTANT, 6, 1, 0xFFFFFFFF),
        (Supply.GROUP_SIZE, 7, 1, 1),
        (Supply.GROUP_ID, 8, 1, 0),
        (Supply.SCRATCH_WAVE_OFFSET, 9, 1, 0),
    ]
    assert (kernel.entry, kernel.code_bytes, kernel.mode) == (4, 4, 0xC0)


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"vgpr": 4}, "unknown launch set-up 'vgpr'.*vgprs"),
        ({"vgprs": 257}, "from 1 to 256, not 257"),
        ({"lds_bytes": "4"}, "must be an integer"),
        ({"entry": 4}, "from 0 to 0"),
        ({"user_sgprs": ["kernarg"]}, "unknown user SGPR 'kernarg'.*argument_pointer"),
        ({"user_sgprs": ["arguments:17"]}, "the hardware has 16"),
    ],
)
def test_bad_raw_set_up(setup, message):
    with pytest.raises(LoadError, match=message):
        read(S_ENDPGM, "gfx900", **setup)


def test_raw_code_needs_an_arch_and_whole_words():
    with pytest.raises(LoadError, match="needs an arch"):
        read(S_ENDPGM)
    with pytest.raises(LoadError, match="4-byte words"):
        read(S_ENDPGM + b"\0", "gfx900", vgprs=4)


@needs_opencl
def test_built_in_functions_on_generic_pointers_with_a_newer_clang():
    source = b"""kernel void k(global atomic_int *count, global float4 *out) {
        atomic_fetch_add_explicit(count, 2, memory_order_relaxed, memory_scope_device);
        float4 whole;
        out[0] = fract(vload4(0, (const float *)out), &whole), out[1] = whole;
    }"""
    count, out = np.zeros(1, np.int32), np.float32([1.25, 2.5, -0.25, 7, 0, 0, 0, 0])
    fastgcn.load(source, "gfx950", ["-cl-std=CL2.0"])["k"][1, 1](count, out)
    assert (count[0], *out) == (2, 0.25, 0.5, 0.75, 0, 1, 2, -1, 7)
