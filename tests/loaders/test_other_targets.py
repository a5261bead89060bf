"""RDNA is refused by its name, wherever a target is stated."""

import struct

import pytest

import fastgcn
from fastgcn.cases.discovery import is_ours
from fastgcn.errors import ArgumentError, LoadError
from tests.loaders.samples import S_ENDPGM, bundle, compressed, library, needs_assembler, prebuilt

# The numbers are those that clang puts in e_flags.
MACHINES = {"gfx1010": 0x33, "gfx1030": 0x36, "gfx1100": 0x41, "gfx1201": 0x4E}
each_name = pytest.mark.parametrize("name", MACHINES)


def with_machine(number, file="v5.hsaco"):
    code = bytearray(prebuilt(file))
    code[48] = number
    return bytes(code)


def files(name):
    code, version = with_machine(MACHINES[name]), (int(name[3:5]), int(name[5]), int(name[6]))
    entry = f"hip-amdgcn-amd-amdhsa--{name}"
    return {
        "k.hsaco": code,
        "v2.hsaco": with_machine(0, "v2.hsaco").replace(
            struct.pack("<3I", 8, 0, 3), struct.pack("<3I", *version)
        ),
        "plain.hipfb": bundle({name: code}),
        "compressed.hipfb": compressed(bundle({name: code}), 3, "zstd"),
        "library.so": library([bundle({name: code})]),
        "k.s": f'.amdgcn_target "amdgcn-amd-amdhsa--{name}"\ns_endpgm\n'.encode(),
        "v2.s": '.hsa_code_object_isa {},{},{},"AMD","AMDGPU"\ns_endpgm\n'.format(*version).encode(),
        "bundle.s": f"# __CLANG_OFFLOAD_BUNDLE____START__ {entry}\ns_endpgm\n".encode(),
        "k.ll": f'define amdgpu_kernel void @k() "target-cpu"="{name}" {{\n  ret void\n}}\n'.encode(),
    }


@each_name
@pytest.mark.parametrize("file", files("gfx1030"))
@pytest.mark.parametrize("arch", [None, pytest.param("gfx900", marks=needs_assembler)])
def test_a_file_that_states_it(name, file, arch, tmp_path):
    (tmp_path / file).write_bytes(files(name)[file])
    with pytest.raises(LoadError, match=f"the code is for {name}"):
        fastgcn.load(tmp_path / file, arch=arch)


def test_a_machine_without_a_name_is_refused_by_its_number():
    with pytest.raises(LoadError, match="the code is for AMDGPU machine 0xf0"):
        fastgcn.load(with_machine(0xF0))


@each_name
@pytest.mark.parametrize(
    "listing",
    [
        "k-{}.co:\tfile format elf64-amdgpu\n\n<k>:\n\ts_endpgm // 000000000000: BF810000\n",
        "; k for {}\n    s_endpgm ; 0x0\n",
    ],
    ids=["objdump", "disasm"],
)
def test_a_listing(name, listing):
    with pytest.raises(LoadError, match=f"'{name}'. RDNA is not emulated"):
        fastgcn.load(listing.format(name).encode())


@each_name
def test_an_argument(name, tmp_path):
    refusal = f"'{name}'. RDNA is not emulated"
    with pytest.raises(LoadError, match=refusal):
        fastgcn.load(S_ENDPGM, arch=name)
    with pytest.raises(LoadError, match=refusal):
        fastgcn.disassemble(S_ENDPGM, name)
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    with pytest.raises(LoadError, match=refusal):
        fastgcn.load(tmp_path / "k.cl", options=[f"-mcpu={name}"])
    with pytest.raises(ArgumentError, match=f"unknown device '{name}'"):
        fastgcn.Device(name)


@each_name
def test_a_case_file(name, tmp_path):
    path = tmp_path / "case.toml"
    path.write_text(f'version = 1\ntargets = ["{name}"]\nglobal_size = [64]\n')
    assert is_ours(path)
    path.write_text(f'{path.read_text()}file = "k.cl"\nkernel = "k"\n')
    with pytest.raises(LoadError, match=f"'{name}'. RDNA is not emulated"):
        fastgcn.load_case(path)
