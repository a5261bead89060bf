"""Expected values are from probe.cl, and from what llvm-readelf and llvm-objdump print for its builds."""

import struct
import subprocess
import sys

import pytest

from fastgcn.errors import LoadError
from fastgcn.loaders import read
from fastgcn.loaders.model import ParameterKind, Supply
from tests.loaders.samples import OBJECTS, PROBES, S_ENDPGM, elf32, prebuilt


def probe(name):
    return read(OBJECTS / name).kernel("probe")


def registers(kernel):
    return [(each.supply, each.first, each.count) for each in kernel.initial_sgprs]


@pytest.mark.parametrize(("name", "target"), PROBES.items())
def test_every_version_gives_the_same_signature(name, target):
    code, kernel = probe(name)
    assert code.target.name == target
    assert [(each.name, each.type_name, each.kind, each.offset, each.size) for each in kernel.parameters] == [
        ("out", "int*", ParameterKind.GLOBAL_POINTER, 0, 8),
        ("tile", "int*", ParameterKind.LOCAL_POINTER, 8, 4),
        ("step", "char", ParameterKind.VALUE, 12, 1),
        ("scale", "long", ParameterKind.VALUE, 16, 8),
    ]
    assert [each.dtype for each in kernel.parameters] == [None, None, "int8", "int64"]
    assert kernel.parameters[1].pointee_align == 4
    assert (kernel.required_group_size, kernel.max_group_size) == ((64, 1, 1), 64)
    keeps_f32_denormals = code.target.generation == 9
    assert kernel.mode == (0x3F0 if keeps_f32_denormals else 0x3C0)
    assert code.image[kernel.entry : kernel.entry + kernel.code_bytes].endswith(S_ENDPGM)


@pytest.mark.parametrize("name", PROBES)
def test_variables_and_relocations(name):
    code, _ = probe(name)
    base = 0x1234_5678_0000
    image = code.relocated(base)
    squares, bias, pointer, calls = (code.variables[n] for n in ("squares", "bias", "bias_address", "calls"))
    assert struct.unpack_from("<8i", image, squares.offset) == tuple(i * i for i in range(8))
    assert struct.unpack_from("<i", image, bias.offset) == (1000,)
    assert struct.unpack_from("<Q", image, pointer.offset) == (base + bias.offset,)
    assert struct.unpack_from("<i", image, calls.offset) == (0,)
    assert [each.offset in code.writable for each in (squares, bias, calls)] == [False, True, True]


def test_cdna2_descriptor():
    _, kernel = probe("cdna2.hsaco")
    assert (kernel.vgprs, kernel.accum_offset, kernel.agprs, kernel.packed_work_item_ids) == (8, 8, 0, True)
    assert registers(kernel) == [
        (Supply.SCRATCH_DESCRIPTOR, 0, 4),
        (Supply.ARGUMENT_POINTER, 4, 2),
        (Supply.FLAT_SCRATCH_INIT, 6, 2),
        (Supply.GROUP_ID, 8, 1),
    ]


def test_preloaded_arguments_come_before_the_group_id_and_skip_the_prologue():
    code, kernel = probe("cdna3.hsaco")
    assert registers(kernel) == [
        (Supply.ARGUMENT_POINTER, 0, 2),
        (Supply.PRELOADED_ARGUMENTS, 2, 6),
        (Supply.GROUP_ID, 8, 1),
    ]
    s_nop = struct.pack("<I", 0xBF800000)
    assert code.image[kernel.entry - 4 : kernel.entry] == s_nop
    assert code.image[kernel.entry : kernel.entry + 4] != s_nop


@pytest.mark.parametrize("name", ["v5.hsaco", "unlinked.o"])
def test_source_lines(name):
    code, kernel = probe(name)
    lines = (OBJECTS / "probe.cl").read_text().splitlines()
    last_instruction = kernel.entry + kernel.code_bytes - 4
    assert code.source_line(last_instruction) == f"probe.cl:{len(lines)}"
    function_line = 1 + next(index for index, line in enumerate(lines) if "noinline" in line)
    assert code.source_line(code.functions["looked_up"].offset) == f"probe.cl:{function_line}"
    assert code.source_line(len(code.image)) is None


def test_no_source_line_without_debug_information():
    code, kernel = probe("v4.hsaco")
    assert code.source_line(kernel.entry) is None


def test_arch_may_be_a_chip_and_content_decides_the_format(tmp_path):
    path = tmp_path / "misleading.cl"
    path.write_bytes(prebuilt("v4.hsaco"))
    assert read(path, "Tahiti").target.name == "gfx600"


def test_generic_target_runs_on_its_members():
    generic = bytearray(prebuilt("v6.hsaco"))
    generic[48] = 0x51
    assert (read(generic).target.name, read(generic, "gfx906").target.name) == ("gfx900", "gfx906")
    with pytest.raises(LoadError, match="for gfx9-generic, not for gfx908"):
        read(generic, "gfx908")


def patched(name, offset, value):
    data = bytearray(prebuilt(name))
    data[offset] = value
    return data


@pytest.mark.parametrize(
    ("source", "arch", "message"),
    [
        (b"", None, "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(24), "gfx900", "not a code object.*89 50 4e 47"),
        (b"Dear reader,\nthis is prose.\n", "gfx900", "no kernel was recognised"),
        (prebuilt("v5.hsaco")[:30], None, "truncated.*ELF header"),
        (prebuilt("v5.hsaco")[:-1], None, "truncated.*section table"),
        (prebuilt("v5.hsaco"), "gfx803", "for gfx900, not for gfx803"),
        (prebuilt("v5.hsaco"), "gfx9000", "unknown target"),
        (prebuilt("cdna2.hsaco"), "gfx90a:xnack-", r"for gfx90a:xnack\+, not for gfx90a:xnack-"),
        (patched("v5.hsaco", 48, 0x36), None, "is for gfx1030"),
        (patched("v5.hsaco", 8, 5), None, "v7 is newer"),
        (patched("v5.hsaco", 7, 66), None, "Mesa"),
        (elf32(3, {}), None, "no AMD GPU code"),
        (OBJECTS / "absent.hsaco", None, "absent.hsaco: No such file"),
        (OBJECTS, None, "Is a directory"),
        ("s_nop 0\ns_endpgm", "gfx900", "pass source text as bytes"),
        (17, None, "path or bytes, not int"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(source, arch, message):
    with pytest.raises(LoadError, match=message):
        read(source, arch)


def test_huge_zero_initialised_data_is_refused():
    data = bytearray(prebuilt("unlinked.o"))
    (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
    (bss,) = (at for at in range(table, table + 64 * count, 64) if data[at + 4] == 8)
    struct.pack_into("<Q", data, bss + 32, 1 << 40)
    with pytest.raises(LoadError, match=r"memory image takes .* the limit is 1,024 MiB"):
        read(data)


def test_set_up_keywords_are_refused_where_there_is_a_descriptor():
    with pytest.raises(LoadError, match="'vgprs' does not apply"):
        read(prebuilt("v5.hsaco"), vgprs=8)


def test_loading_a_code_object_imports_nothing_heavy():
    script = (
        "import sys; from fastgcn.loaders import read; read(sys.argv[1]).kernel('probe'); print(*sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, OBJECTS / "v5.hsaco"], capture_output=True, check=True
    )
    heavy = {"elftools", "numba", "pycxxfilt", "yaml", "zstandard", "fastgcn.loaders.toolchain"}
    assert heavy.isdisjoint(run.stdout.decode().split())
