"""Random ALU instructions, on the registers that `random_programs.py` leaves to them."""

from functools import cache

from fastgcn.isa import Format, opcodes

VGPRS = range(12)
SGPRS = range(20, 32)
_VECTOR_FORMATS = (Format.VOP1, Format.VOP2, Format.VOPC, Format.VOP3, Format.VOP3P)
_SCALAR_FORMATS = (Format.SOP1, Format.SOP2, Format.SOPC)
# These have a syntax or a precondition of their own; some appear among the idioms.
_IRREGULAR = (
    *("movrel", "lane", "interp", "madak", "madmk", "swap", "qsad", "screen", "v_cmpx", "v_cmps"),
    *("pc_b64", "rfe", "cbranch", "gpr_idx", "setvskip", "exec", "regrd", "fed"),
)
_COMMON = """
    v_mov_b32 v_and_b32 v_or_b32 v_xor_b32 v_not_b32 v_lshlrev_b32 v_lshrrev_b32 v_ashrrev_i32 v_bfe_u32
    v_bfi_b32 v_alignbit_b32 v_add_u32 v_sub_u32 v_add_co_u32 v_addc_co_u32 v_sub_co_u32 v_subb_co_u32
    v_add3_u32 v_lshl_add_u32 v_lshl_or_b32 v_mul_lo_u32 v_mul_hi_u32 v_mul_u32_u24 v_mad_u32_u24 v_min_u32
    v_max_i32 v_mad_u64_u32 v_lshlrev_b64 v_lshl_b64 v_cndmask_b32 v_add_f32 v_sub_f32 v_mul_f32 v_fma_f32
    v_mac_f32 v_mad_f32 v_min_f32 v_max_f32 v_cvt_f32_i32 v_cvt_i32_f32 v_add_f64 v_mul_f64 v_fma_f64
    v_cmp_lt_u32 v_cmp_gt_i32 v_cmp_ne_u32 v_cmp_lt_f32 v_cmp_nge_f32 v_cmp_lt_u64
    s_mov_b32 s_mov_b64 s_add_u32 s_addc_u32 s_mul_i32 s_and_b64 s_or_b64 s_andn2_b64 s_xor_b64 s_lshl_b32
    s_cselect_b32 s_cselect_b64
""".split()  # noqa: SIM905
_INTEGERS = ("0", "0", "1", "-1", "2", "3", "4", "8", "16", "31", "32", "33", "63", "-16")
_FLOATS = ("0", "1.0", "-1.0", "0.5", "2.0", "-4.0")
_LITERALS = ("0x80000000", "0x7fffffff", "0x7fc00000", "0xffff", "0x00400000", "0xfffffff0", "0x9e3779b9")
_PARTS = ("BYTE_0", "BYTE_1", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
_PERMUTATIONS = ("row_shr:1", "row_ror:3", "quad_perm:[1,0,3,2]", "row_bcast:15", "wave_shl:1", "row_mirror")


@cache
def _regular(target):
    every = [
        each
        for each in opcodes(target)
        if each.format in (*_VECTOR_FORMATS, *_SCALAR_FORMATS)
        and "src0" in each.types
        and not any(part in each.operation for part in _IRREGULAR)
    ]
    # Compares are most of the table, and alike.
    varied = [each for number, each in enumerate(every) if each.format is not Format.VOPC or number % 7 == 0]
    return varied, [each for each in every if each.operation in _COMMON]


def registers(letter, first, count=1):
    return f"{letter}{first}" if count == 1 else f"{letter}[{first}:{first + count - 1}]"


class Arithmetic:
    def __init__(self, target, random):
        self.target, self.random = target, random
        self._latest = 0

    def number(self, count=1):
        """The first of some VGPRs, often the one last named, so that results feed one another."""
        if self.random.random() < 0.6 or self._latest + count > len(VGPRS):
            self._latest = self.random.randrange(len(VGPRS) - count + 1)
        return self._latest

    def v(self, count=1):
        return registers("v", self.number(count), count)

    def s(self, count=1):
        return registers("s", self.random.choice(SGPRS[::count]), count)

    def mask(self):
        return self.random.choice(("vcc", self.s(2)))

    def instruction(self):
        varied, common = _regular(self.target)
        opcode = self.random.choice(common if self.random.random() < 0.75 else varied)
        types = dict(opcode.types)
        if "accumulates" in opcode.traits:
            del types["src2"]
        if opcode.format in _SCALAR_FORMATS:
            operands = [self._scalar_operand(role, type_) for role, type_ in types.items()]
        else:
            operands = self._vector_operands(opcode, types)
        return f"{opcode.mnemonic} {', '.join(operands)}"

    def _scalar_operand(self, role, type_):
        choices = [self.s(type_.dwords)] * 3 + ["vcc"] * (type_.dwords == 2)
        if role != "sdst":
            choices += [self.random.choice(_INTEGERS), "exec" if type_.dwords == 2 else "exec_hi"]
        return self.random.choice(choices)

    def _vector_operands(self, opcode, types):
        reads_mask = "div_fmas" in opcode.operation or str(types.get("src2")) == "mask64"
        bus_is_free, operands = not reads_mask, {}
        for role, type_ in reversed(types.items()):
            chance = self.random.random()
            if type_.base == "mask":
                operands[role] = self.mask()
            elif role == "vdst" or chance < 0.7:
                operands[role] = self.v(type_.dwords)
                takes_signs = opcode.format is not Format.VOP3P and "div_scale" not in opcode.operation
                if (
                    role != "vdst"
                    and type_.is_float
                    and type_.elements == 1
                    and takes_signs
                    and chance < 0.15
                ):
                    operands[role] = self.random.choice(("-{}", "|{}|", "-|{}|")).format(operands[role])
            elif chance < 0.85 and bus_is_free:
                operands[role], bus_is_free = self.s(type_.dwords), False
            else:
                is_float = type_.is_float and (type_.width > 16 or self.target.generation >= 8)
                operands[role] = self.random.choice(_FLOATS if is_float else _INTEGERS)
        return [operands[role] for role in types]

    def comparison(self, destination="vcc", prefix="v_cmp"):
        relation = self.random.choice(("lt", "ge", "gt", "le"))
        first = self.random.choice((self.v(), self.s(), "0"))
        if self.random.random() < 0.3:
            return f"{prefix}_{relation}_u32 {destination}, {self.random.randrange(65)}, v16"
        type_ = self.random.choice(("u32", "i32", "f32"))
        return f"{prefix}_{relation}_{type_} {destination}, {first}, {self.v()}"

    def idiom(self):
        """What compilers write in several instructions, and an optimiser may treat as one."""
        choice, (a, b, d) = self.random.choice, (self.number(2) for _ in range(3))
        carry, s = self.mask(), choice(SGPRS[::2])
        low, high = choice(((f"v{b}", f"v{b + 1}"), (f"s{s}", f"v{b}"), ("-1", "-1"), (f"v{b}", "0")))
        first, second = choice((("add", "addc"), ("add", "addc"), ("sub", "subb")))
        between = choice(("", "", self.instruction()))
        idioms = [
            f"v_{first}_co_u32 v{d}, {carry}, {low}, v{a}\n{between}\n"
            f"v_{second}_co_u32 v{d + 1}, {self.mask()}, {high}, v{a + 1}, {carry}",
            f"s_{first}_u32 s{s}, {self.s()}, {choice(_LITERALS)}\ns_{second}_u32 s{s + 1}, {self.s()}, 0",
            f"v_mul_hi_u32 v{d + 1}, v{a}, v{b}\n{between}\nv_mul_lo_u32 v{d}, v{a}, v{b}",
            f"v_ashrrev_i32 v{a + 1}, 31, v{a}\n{self.shift_left(d, a, self.random.randrange(40))}",
            f"v_mov_b32 v{a + 1}, 0\n{self.shift_left(d, a, self.random.randrange(40))}",
            f"{self.comparison(carry)}\n{between}\nv_cndmask_b32 v{d}, v{a}, v{b}, {carry}",
            f"{self.comparison()}\n{self.comparison(f's[{s}:{s + 1}]')}\n"
            f"s_{choice(('and', 'or', 'xor', 'andn2'))}_b64 vcc, vcc, s[{s}:{s + 1}]\n"
            f"v_cndmask_b32 v{d}, v{a}, v{b}, vcc",
            f"v_{choice(('and_b32', 'xor_b32', 'mul_f32', 'max_f32'))} v{d}, {choice(_LITERALS)}, v{a}",
            f"v_mov_b32 v{d}, {choice((*_LITERALS, self.s(), 'v16'))}",
            f"v_mad_u32_u24 v{d}, v16, {choice(_INTEGERS)}, {self.s()}",
            f"v_readfirstlane_b32 s{s}, v{a}",
            f"v_readlane_b32 s{s}, v{a}, {self.s()}",
            f"v_writelane_b32 v{d}, s{s}, {self.random.randrange(64)}",
            f"ds_swizzle_b32 v{d}, v{a} offset:{self.random.getrandbits(15)}",
            f"s_and_b32 m0, s{s}, 1\n{self._indexed_move(d, a)}\ns_mov_b32 m0, -1",
        ]
        if self.target.generation >= 8:
            idioms += [
                f"v_xor_b32_dpp v{d}, v{a}, v{b} {choice(_PERMUTATIONS)} {choice(('', 'bound_ctrl:0'))}",
                f"v_or_b32_sdwa v{d}, v{a}, v{b} dst_sel:{choice(_PARTS)} src0_sel:{choice(_PARTS)}",
                f"ds_{choice(('permute', 'bpermute'))}_b32 v{d}, v{a}, v{b}",
            ]
        return choice(idioms[:7] + idioms)

    def shift_left(self, destination, source, count):
        pairs = registers("v", destination, 2), registers("v", source, 2)
        if self.target.generation >= 8:
            return f"v_lshlrev_b64 {pairs[0]}, {count}, {pairs[1]}"
        return f"v_lshl_b64 {pairs[0]}, {pairs[1]}, {count}"

    def _indexed_move(self, destination, source):
        if self.target.generation < 9:
            return f"v_movrel{self.random.choice('sd')}_b32 v{destination}, v{source}"
        role = self.random.choice(("SRC0", "DST"))
        return f"s_set_gpr_idx_on m0, gpr_idx({role})\nv_mov_b32 v{destination}, v{source}\ns_set_gpr_idx_off"
