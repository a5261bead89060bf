"""Disassembly listings, and what code without a descriptor gets by default."""

import numpy as np
import pytest

import fastgcn
from fastgcn.errors import LoadError, MemoryFault
from tests.loaders.samples import needs_assembler, words

# From llvm-objdump 19. The literal 0 would be shorter if it were assembled anew.
LISTING = """
k.hsaco:	file format elf64-amdgpu

Disassembly of section .text:

0000000000001000 <seven>:
	v_mov_b32_e32 v1, 7                                        // 000000001000: 7E020287
	s_setpc_b64 s[30:31]                                       // 000000001004: BE801D1E
		...

0000000000001100 <calls>:
; k.cl:3
	s_load_dwordx2 s[0:1], s[0:1], 0x0                         // 000000001100: C0060000 00000000
	s_getpc_b64 s[4:5]                                         // 000000001108: BE841C00
	s_add_u32 s4, s4, 0xfffffef4                               // 00000000110C: 8004FF04 FFFFFEF4
	s_addc_u32 s5, s5, -1                                      // 000000001114: 8205FF05 FFFFFFFF
	s_swappc_b64 s[30:31], s[4:5]                              // 00000000111C: BE9E1E04
	s_branch 2                                                 // 000000001120: BF820002 <calls+0x2c>
	v_mov_b32_e32 v1, 0                                        // 000000001124: 7E0202FF 00000000
	s_waitcnt lgkmcnt(0)                                       // 00000000112C: BF8CC07F
	global_store_dword v0, v1, s[0:1]                          // 000000001130: DC708000 00000100
	s_endpgm                                                   // 000000001138: BF810000
		...

0000000000001200 <looks_up>:
	s_getpc_b64 s[4:5]                                         // 000000001200: BE841C00
	s_add_u32 s4, s4, 0xfffff400                               // 000000001204: 8004FF04 FFFFF400
	s_endpgm                                                   // 00000000120C: BF810000
"""
SYMBOLIC = LISTING.replace("s_branch 2 ", "s_branch L0").replace(
    "\ts_waitcnt", "\n000000000000112c <L0>:\n\ts_waitcnt"
)
UNLINKED = LISTING.replace("0xfffffef4", "0").replace("FFFFFEF4", "00000000")
RELOCATED = UNLINKED.replace("\ts_addc", "\t\t0000000000001110:  R_AMDGPU_REL32_LO\tseven+0x4\n\ts_addc")


def stored(kernel, *more):
    out = np.zeros(1, np.uint32)
    kernel.run(out, *more, global_size=1, engine="interpreter", timeout=20)
    return out[0]


@pytest.mark.parametrize(
    "text",
    [LISTING, SYMBOLIC, RELOCATED, LISTING.replace(" ", "\xa0").replace("\n", "\r\n")],
    ids=["plain", "symbolic", "relocated", "pasted"],
)
def test_kernels_and_their_calls(text):
    module = fastgcn.load(text.encode(), "gfx900")
    assert list(module.kernels) == ["calls", "looks_up"]
    assert stored(module["calls"]) == 7


@pytest.mark.parametrize(
    ("text", "name", "line"), [(LISTING, "looks_up", 26), (UNLINKED, "calls", 14)], ids=["data", "call"]
)
def test_what_the_listing_lacks_is_not_made_up(text, name, line):
    with pytest.raises(LoadError, match=f":{line} refers to data or code that the listing lacks"):
        stored(fastgcn.load(text.encode(), "gfx900")[name])


@needs_assembler
def test_an_edited_line_counts():
    assert stored(fastgcn.load(LISTING.replace("v1, 7", "v1, 9").encode(), "gfx900")["calls"]) == 9


@needs_assembler
def test_a_listed_descriptor_is_used():
    directives = [
        "user_sgpr_kernarg_segment_ptr 1",
        "group_segment_fixed_size 64",
        "next_free_vgpr 4",
        "next_free_sgpr 112",
    ]
    block = "".join(f".amdhsa_{each}\n" for each in ["kernel calls", *directives])
    text = (
        f"Disassembly of section .rodata:\n0000000000000600 <calls.kd>:\n{block}.end_amdhsa_kernel\n{LISTING}"
    )
    kernel = fastgcn.load(text.encode(), "gfx900")["calls"]
    assert (kernel.info.lds_bytes, stored(kernel)) == (64, 7)


@needs_assembler
def test_what_fastgcn_disasm_prints(tmp_path, capsys):
    from fastgcn.cli import main

    (tmp_path / "k.txt").write_text(LISTING)
    assert main(["disasm", str(tmp_path / "k.txt"), "-k", "calls", "--arch", "gfx900"]) == 0
    assert stored(fastgcn.load(capsys.readouterr().out.encode())["calls"]) == 7


@pytest.mark.parametrize(
    ("text", "arch", "message"),
    [
        (LISTING, None, "needs an arch"),
        (LISTING.replace("\ts_swappc", ";"), "gfx900", "line 18: address 0x1120 does not follow"),
        (LISTING.replace("; k.cl:3", "s_nop 0"), "gfx900", "line 12: .* needs its address"),
        pytest.param(
            LISTING.replace("v1, 7", "v1, 99"), "gfx900", "line 7: .* longer", marks=needs_assembler
        ),
        pytest.param(LISTING, "tahiti", "is the arch right", marks=needs_assembler),
    ],
    ids=["no arch", "gap", "added", "longer", "other arch"],
)
def test_bad_listings(text, arch, message):
    with pytest.raises(LoadError, match=message):
        fastgcn.load(text.encode(), arch)


@needs_assembler
@pytest.mark.parametrize("more", [(), (fastgcn.LocalMemory(100),)], ids=["alone", "beside a local argument"])
def test_undeclared_lds_is_there(more):
    source = """
        s_load_dwordx2 s[4:5], s[0:1], 0
        v_mov_b32 v1, 7
        ds_write_b32 v0, v1 offset:40000
        ds_read_b32 v2, v0 offset:40000
        s_waitcnt 0
        global_store_dword v0, v2, s[4:5]
        s_endpgm"""
    assert stored(fastgcn.load(source.encode(), "gfx900")["main"], *more) == 7


def test_an_argument_that_was_not_passed_is_not_zero():
    load_of_byte_20 = words("C0020100 00000014 BF810000")
    with pytest.raises(MemoryFault, match="argument segment, which has 8 bytes"):
        stored(fastgcn.load(load_of_byte_20, "gfx900")["main"])
