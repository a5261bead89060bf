"""Decoding, without LLVM at hand. The words and values follow LLVM's assembler and AMD's manuals."""

import struct
from random import Random

import pytest

from fastgcn.errors import ArgumentError
from fastgcn.isa import (
    TARGETS,
    Flow,
    Format,
    Operand,
    OperandKind,
    Special,
    decode,
    disassemble,
    target_named,
)
from fastgcn.isa.instruction import EXEC, LITERAL, VCC
from tests.isa.samples import forms, sample

SGPR, VGPR, AGPR, CONSTANT = OperandKind.SGPR, OperandKind.VGPR, OperandKind.AGPR, OperandKind.CONSTANT
VCC_PAIR = Operand(SGPR, VCC, 2)


def words(text):
    return b"".join(struct.pack("<I", int(word, 16)) for word in text.split())


def one(arch, text):
    (instruction,) = disassemble(words(text), arch)
    return instruction


def v(index, count=1, **modifiers):
    return Operand(VGPR, index, count, **modifiers)


def s(index, count=1):
    return Operand(SGPR, index, count)


@pytest.mark.parametrize(
    ("arch", "code", "text"),
    [
        ("gfx600", "D0120000 00010108", "v_cmp_nge_f32_e64 s[0:1], v8, 0"),
        ("gfx600", "D8760001 00000000", "ds_gws_barrier v0 offset:1 gds"),
        ("gfx600", "E030C004 80010102", "buffer_load_dword v1, v[2:3], s[4:7], 0 addr64 offset:4 glc"),
        ("gfx700", "C00082FF 00001000", "s_load_dword s1, s[2:3], 0x1000"),
        ("gfx803", "7E0002FA FF011100", "v_mov_b32_dpp v0, v0 row_shr:1 row_mask:0xf bank_mask:0xf"),
        ("gfx900", "D0D90004 00010900", "v_cmpx_lt_u32_e64 s[4:5], v0, 4"),
        ("gfx900", "D1CB8100 780DE901", "v_fma_f32 v0, -|v1|, neg(2.0), s3 clamp div:2"),
        ("gfx900", "B8811901", "s_getreg_b32 s1, hwreg(HW_REG_MODE, 4, 4)"),
        ("gfx900", "D8700201 02000000", "ds_read2st64_b32 v[2:3], v0 offset0:1 offset1:2"),
        ("gfx900", "D38F4A00 18020501", "v_pk_add_f16 v0, v1, v2 op_sel:[1,0] neg_hi:[0,1]"),
        ("gfx908", "D3D94003 18000101", "v_accvgpr_write_b32 a3, v1"),
        ("gfx942", "DC539FF8 01840002", "global_load_dword a1, v2, s[4:5] offset:-8 sc0 nt"),
    ],
)
def test_text(arch, code, text):
    assert str(one(arch, code)) == text


def test_one_operation_has_each_generations_spelling():
    found = [one("gfx600", "4A000501"), one("gfx803", "32000501"), one("gfx900", "32000501")]
    assert [each.opcode.mnemonic for each in found] == ["v_add_i32", "v_add_u32", "v_add_co_u32"]
    for each in found:
        assert each.opcode.operation == "v_add_co_u32"
        assert each.operands == {"vdst": v(0), "sdst": VCC_PAIR, "src0": v(1), "src1": v(2)}


def test_one_spelling_can_be_two_operations():
    assert one("gfx900", "68000501").opcode.operation == "v_add_u32"
    assert one("gfx803", "D1EA0000 040E0501").opcode.operation == "v_mad_legacy_f16"


@pytest.mark.parametrize(
    ("arch", "code", "operands"),
    [
        ("gfx900", "00000501", {"vdst": v(0), "src0": v(1), "src1": v(2), "src2": VCC_PAIR}),
        ("gfx900", "2C0A0501", {"vdst": v(5), "src0": v(1), "src1": v(2), "src2": v(5)}),
        ("gfx900", "D1160005 00020501", {"vdst": v(5), "src0": v(1), "src1": v(2), "src2": v(5)}),
        ("gfx900", "7D920501", {"sdst": VCC_PAIR, "src0": v(1), "src1": v(2)}),
        ("gfx900", "D0D9007E 00020501", {"sdst": s(EXEC, 2), "src0": v(1), "src1": v(2)}),
        ("gfx600", "02060901", {"sdst": s(3), "src0": v(1), "src1": s(4)}),
        ("gfx900", "D2890003 00000901", {"sdst": s(3), "src0": v(1), "src1": s(4)}),
        ("gfx900", "7E0002FE", {"vdst": v(0), "src0": Operand(OperandKind.SPECIAL, Special.LDS_DIRECT)}),
        ("gfx600", "D8660000 00000007", {"data0": v(7)}),
        ("gfx900", "DD088000 00040201", {"addr": v(1), "vdata": v(2), "saddr": s(4, 2)}),
        ("gfx900", "DD098000 037F0200", {"vdst": v(3), "addr": v(0, 2), "vdata": v(2)}),
        ("gfx90a", "DA6C0000 03000001", {"vdst": Operand(AGPR, 3), "addr": v(1)}),
    ],
)
def test_roles(arch, code, operands):
    assert one(arch, code).operands == operands


def test_the_constant_of_madmk_and_madak_is_in_its_arithmetic_place():
    ten = Operand(CONSTANT, LITERAL, 1, 0x41200000)
    assert one("gfx900", "2E000501 41200000").operands == {
        "vdst": v(0),
        "src0": v(1),
        "src1": ten,
        "src2": v(2),
    }
    assert one("gfx900", "30000501 41200000").operands == {
        "vdst": v(0),
        "src0": v(1),
        "src1": v(2),
        "src2": ten,
    }


@pytest.mark.parametrize(
    ("code", "role", "bits"),
    [
        ("7E0002F2", "src0", 0x3F800000),  # v_mov_b32 v0, 1.0
        ("7E0016F2", "src0", 0x3C00),  # v_cvt_f32_f16 v0, 1.0
        ("7E001EF2", "src0", 0x3FF0000000000000),  # v_cvt_f32_f64 v0, 1.0
        ("7E0002F8", "src0", 0x3E22F983),  # 1/(2π) at each precision
        ("7E0016F8", "src0", 0x3118),
        ("7E001EF8", "src0", 0x3FC45F306DC9C882),
        ("7E001EFF 40240000", "src0", 0x4024000000000000),  # v_cvt_f32_f64 v0, 10.0
        ("BE8001C1", "src0", 0xFFFFFFFFFFFFFFFF),  # s_mov_b64 s[0:1], -1
        ("BE8001FF 80000000", "src0", 0x80000000),
        ("908080FF 80000000", "src0", 0xFFFFFFFF80000000),  # s_ashr_i64
        ("B700FFFF", "src1", 0xFFFFFFFF),  # s_addk_i32 s0, 0xffff
        ("B400FFFF", "src1", 0xFFFF),  # s_cmpk_eq_u32 s0, 0xffff
    ],
)
def test_constants_are_expanded_for_their_type(code, role, bits):
    assert one("gfx900", code).operands[role].bits == bits


@pytest.mark.parametrize(
    ("arch", "code", "fields"),
    [
        ("gfx600", "C0000104", {"offset": 16, "glc": 0}),
        ("gfx700", "C00000FF 00001000", {"offset": 0x4000}),
        ("gfx803", "C0020000 00000010", {"offset": 16}),
        ("gfx900", "C0020000 001FFFFC", {"offset": -4}),
        ("gfx900", "DC509FF8 007F0000", {"offset": -8}),
        ("gfx803", "DC500000 00000000", {"offset": 0, "lds": 0}),
        ("gfx900", "E0500004 80000000", {"offset": 4, "addr64": 0}),
        ("gfx900", "D8700201 02000000", {"offset0": 1, "offset1": 2}),
        ("gfx900", "B8811901", {"hwreg": 1, "bit_offset": 4, "bit_count": 4}),
        ("gfx900", "BF8C4F71", {"vmcnt": 17, "expcnt": 7, "lgkmcnt": 15}),
        ("gfx600", "BF8C1F70", {"vmcnt": 0, "expcnt": 7, "lgkmcnt": 15}),
        ("gfx900", "02000501", {"clamp": 0, "omod": 0, "op_sel": 0}),
        ("gfx900", "D38E4000 0C0E0501", {"op_sel_hi": 0b101}),
    ],
)
def test_fields(arch, code, fields):
    assert one(arch, code).fields.items() >= fields.items()


def test_sdwa_takes_its_scalar_flag_from_bit_23():
    assert one("gfx900", "020004F9 06861601").operands["src0"] == s(1)
    assert one("gfx900", "020004F9 46061601").operands["src0"] == v(1)


@pytest.mark.parametrize("target", TARGETS.values(), ids=str)
def test_branch_targets(target):
    assert decode(words("BF822710"), 0, target).branch_target == 40004
    assert decode(words("BF800000 BF85FFFE"), 4, target, base=0x100).branch_target == 0x100


@pytest.mark.parametrize(
    ("code", "flow", "goal"),
    [
        ("BF800000", Flow.NEXT, None),
        ("BF880002", Flow.BRANCH, 12),
        ("BF820002", Flow.JUMP, 12),
        ("BE801D1E", Flow.COMPUTED_JUMP, None),
        ("BE9E1E04", Flow.CALL, None),
        ("BA9E0002", Flow.CALL, 12),
        ("BF810000", Flow.END, None),
    ],
)
def test_flow(code, flow, goal):
    instruction = one("gfx900", code)
    assert (instruction.opcode.flow, instruction.branch_target) == (flow, goal)


@pytest.mark.parametrize(
    ("arch", "code"),
    [
        ("gfx900", "FFFFFFFF"),
        ("gfx803", "68000501"),  # gfx9's v_add_u32
        ("gfx700", "7E0002F8"),  # 1/(2π) before gfx8
        ("gfx700", "7E0002F9 00061601"),  # SDWA before gfx8
        ("gfx900", "7E0002F9 00071601"),  # A reserved selector
        ("gfx900", "7E0002FA FF015001"),  # gfx90a's row_newbcast
        ("gfx900", "D1010000 000200FF"),  # A literal in VOP3
        ("gfx900", "7E001FFF"),  # v[255:256]
        ("gfx900", "BE810100"),  # s[1:2]
        ("gfx900", "BE80007D"),  # A reserved register
        ("gfx900", "7E0002FF"),  # The literal is missing
        ("gfx900", "D1010000"),  # The second dword is missing
    ],
)
def test_invalid_words(arch, code):
    instruction = decode(words(code), 0, target_named(arch))
    assert (instruction.opcode, instruction.size) == (None, 4)
    assert str(instruction) == f".long 0x{code.split()[0].lower()}"


def test_stray_bytes_at_the_end_are_kept():
    listed = disassemble(bytearray(words("BF810000") + b"\x01\x02"), "tahiti")
    assert [(each.address, each.size, str(each)) for each in listed] == [
        (0, 4, "s_endpgm"),
        (4, 2, ".long 0x00000201"),
    ]
    assert disassemble(b"", "tahiti") == []


def test_code_must_be_bytes():
    with pytest.raises(ArgumentError, match="not str"):
        disassemble("kernel.bin", "gfx900")


@pytest.mark.parametrize("target", TARGETS.values(), ids=str)
def test_any_bytes_decode_and_print(target):
    random = Random(target.machine)
    near_misses = (sample(form, target, random, 0.7) for form in random.sample(list(forms(target)), 700))
    code = b"".join(near_misses) + random.randbytes(6001)
    position = valid = 0
    for instruction in disassemble(code, target.name):
        assert instruction.address == position
        position += instruction.size
        if instruction.opcode is None:
            assert str(instruction).startswith(".long 0x")
            continue
        valid += 1
        assert str(instruction).startswith(instruction.opcode.mnemonic)
        assert instruction.encoding in Format
        for operand in instruction.operands.values():
            assert operand.index + operand.count <= {SGPR: 128, VGPR: 256, AGPR: 256}.get(operand.kind, 512)
    assert position == len(code)
    assert valid > 500
