"""Every instruction in rocRAND disassembles as llvm-objdump has it. `-s` shows the counts."""

import re
import struct

import pytest

from fastgcn.isa import decode, target_named
from tests import external
from tests.isa import llvm
from tests.sampling import swept_if


def code_objects(library, arch):
    """Read from the offload bundles here, so that the test does not rest on fastgcn's loader."""
    for bundle in re.finditer(b"__CLANG_OFFLOAD_BUNDLE__", library):
        (entries,) = struct.unpack_from("<Q", library, bundle.end())
        position = bundle.end() + 8
        for _ in range(entries):
            offset, size, name_length = struct.unpack_from("<3Q", library, position)
            name = library[position + 24 : position + 24 + name_length]
            position += 24 + name_length
            if arch.encode() in name:
                yield library[bundle.start() + offset : bundle.start() + offset + size]


@pytest.mark.parametrize(
    "arch", ["gfx803", *(swept_if(True, each) for each in ("gfx900", "gfx906", "gfx908")), "gfx90a"]
)
def test_rocrand(arch, tmp_path):
    target = target_named(arch)
    listed = []
    for found in code_objects(external.rocrand().read_bytes(), arch):
        (tmp_path / "code.hsaco").write_bytes(found)
        listed += llvm.listing(tmp_path / "code.hsaco", target)
    assert len(listed) > 10_000
    wrong = {}
    for _, code, text in listed:
        # Padding, so that an instruction taken to be too long is seen as that and not as truncated.
        instruction = decode(code + bytes(4), 0, target)
        if (str(instruction), instruction.size) != (text, len(code)):
            wrong[text] = str(instruction)
    assert not wrong
    print(f"{arch}: {len(listed):,} instructions agree")
