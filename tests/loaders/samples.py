"""Inputs for the loaders' tests: prebuilt objects, and files written here from the documented layouts."""

import re
import struct
import zlib
from pathlib import Path

import pytest
import zstandard

from fastgcn.loaders import tools

OBJECTS = Path(__file__).with_name("objects")
PROBES = {
    "v2.hsaco": "gfx803",
    "v3.hsaco": "gfx701",
    "v4.hsaco": "gfx600",
    "v5.hsaco": "gfx900",
    "v6.hsaco": "gfx906",
    "unlinked.o": "gfx900",
    "preemptible.o": "gfx900",
    "cdna2.hsaco": "gfx90a",
    "cdna3.hsaco": "gfx942",
}
S_ENDPGM = struct.pack("<I", 0xBF810000)

needs_assembler = pytest.mark.skipif(
    not any(tools.clangs(needs_headers=False)), reason="needs clang or the ziglang package"
)
needs_opencl = pytest.mark.skipif(
    not (any(tools.clangs(needs_headers=True)) and tools.device_libraries()),
    reason="needs clang and the ROCm device libraries",
)


def prebuilt(name):
    return (OBJECTS / name).read_bytes()


def words(text):
    return b"".join(struct.pack("<I", int(word, 16)) for word in text.split())


def bundle(entries, prefix="hipv4-amdgcn-amd-amdhsa--"):
    """A clang offload bundle from {target id: code object}."""
    named = {"host-x86_64-unknown-linux": b""}
    named |= {prefix + target: code for target, code in entries.items()}
    table, offset = b"", 32 + sum(24 + len(name) for name in named)
    for name, code in named.items():
        table += struct.pack("<QQQ", offset, len(code), len(name)) + name.encode()
        offset += len(code)
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(named)) + table + b"".join(named.values())


def compressed(plain, version, method, claimed_size=None):
    stream = zlib.compress(plain) if method == "zlib" else zstandard.compress(plain)
    size = len(plain) if claimed_size is None else claimed_size
    if version == 1:
        sizes = struct.pack("<I", size)
    elif version == 2:
        sizes = struct.pack("<II", 24 + len(stream), size)
    else:
        sizes = struct.pack("<QQ", 32 + len(stream), size)
    return b"CCOB" + struct.pack("<HH", version, method == "zstd") + sizes + bytes(8) + stream


def elf32(machine, sections, symbols=(), note=b""):
    """`sections` is {name: data}, `symbols` is [(name, section name, offset, size)], `note` is a segment."""
    names, table = b"\0", bytes(16)
    for name, section, offset, size in symbols:
        table += struct.pack("<IIIBBH", len(names), offset, size, 1, 0, 1 + list(sections).index(section))
        names += name.encode() + b"\0"
    sections = sections | {".symtab": table, ".strtab": names, ".shstrtab": b""}
    sections[".shstrtab"] = b"\0" + b"".join(name.encode() + b"\0" for name in sections)
    start = 52 + 32
    body, headers = note, bytes(40)
    for name, data in sections.items():
        kind, link = (2, len(sections) - 1) if name == ".symtab" else (1, 0)
        name_at = sections[".shstrtab"].index(name.encode() + b"\0")
        headers += struct.pack("<10I", name_at, kind, 0, 0, start + len(body), len(data), link, 0, 1, 0)
        body += data
    fields = (2, machine, 1, 0, 52, start + len(body), 0, 52, 32, 1, 40, len(sections) + 1, len(sections))
    header = b"\x7fELF\1\1\1" + bytes(9) + struct.pack("<HHIIIIIHHHHHH", *fields)
    return header + struct.pack("<8I", 4, start, 0, 0, len(note), 0, 0, 0) + body + headers


def library(bundles):
    """A host library whose .hip_fatbin section has the bundles, each on a page of its own."""
    return elf32(3, {".hip_fatbin": b"".join(each + bytes(-len(each) % 4096) for each in bundles)})


def renamed_probe(name):
    """The v5 probe under another name of five letters."""
    return prebuilt("v5.hsaco").replace(b"probe", name.encode())


def catalyst_binary(code, arguments, user_elements, rsrc2, constants=b"", information=()):
    """A Tahiti binary with one kernel, "k". `arguments` are lines of its metadata text."""
    entries = {0x80001000: len(user_elements), 0x80001041: 9, 0x80001042: 30, 0x80001043: 0xC0, 0x2E13: rsrc2}
    for index, element in enumerate(user_elements):
        entries |= {0x80001001 + 4 * index + part: value for part, value in enumerate(element)}
    data = b"".join(struct.pack("<II", *entry) for entry in (entries | dict(information)).items())
    inner = elf32(0x7D, {".text": code}, note=struct.pack("<III8s", 8, len(data), 1, b"ATI CAL") + data)
    lines = ["ARGSTART:__OpenCL_k_kernel", "version:3:1:111", *arguments, "uavid:11", "cbid:10"]
    text = "".join(f";{line}\n" for line in lines).encode()
    symbols = [
        ("__OpenCL_k_metadata", ".rodata", 0, len(text)),
        ("__OpenCL_k_kernel", ".text", 0, len(inner)),
    ]
    if constants:
        symbols.append(("__OpenCL_0_global", ".rodata", len(text), len(constants)))
    return elf32(0x3FD, {".rodata": text + constants, ".text": inner}, symbols)


def scale_code():
    """The machine code in scale.isa."""
    return words(" ".join(re.findall(r"// \w{8}: (.*)", prebuilt("scale.isa").decode())))


def scale_binary():
    constants = struct.pack("<2i", 0, 500)
    arguments = [
        "pointer:out:i32:1:1:0:uav:12:4:RW:0:0",
        "value:factor:i32:1:1:16",
        "pointer:in:i32:1:1:32:uav:13:4:RO:0:0",
        "reflection:0:int*",
    ]
    return catalyst_binary(
        scale_code(), arguments, [(23, 0, 2, 2), (2, 0, 4, 4), (2, 1, 8, 4)], 0x98, constants
    )
