"""Bytes to instructions.

Bits that an opcode does not use are ignored, as the hardware ignores them. A word is invalid if its opcode,
an operand number or a selector is reserved, or if a register range is misaligned or runs off its file.
"""

from collections.abc import Callable
from typing import NamedTuple

from fastgcn.errors import ArgumentError
from fastgcn.isa import memory_readers, scalar_readers, vector_readers
from fastgcn.isa.context import DecodeContext, Operands, TargetTables
from fastgcn.isa.formats import Layout
from fastgcn.isa.instruction import Format, Instruction, Opcode
from fastgcn.isa.operands import InvalidEncoding, sign_extend
from fastgcn.isa.tables import lookup
from fastgcn.isa.targets import Target, target_named

_READERS = scalar_readers.READERS | vector_readers.READERS | memory_readers.READERS
_PREFIX_SHIFT = 23


class DecodedInstruction(Instruction):
    __slots__ = ()

    def __str__(self) -> str:
        """LLVM's syntax."""
        from fastgcn.isa.text import instruction_text  # a launch that goes well prints nothing

        return instruction_text(self)


class _Candidate(NamedTuple):
    format: Format
    layout: Layout
    opcodes: dict[int, Opcode]
    read: Callable[[DecodeContext], Operands]


class _Decoder:
    def __init__(self, target: Target) -> None:
        self.tables = TargetTables(target)
        candidates = [
            _Candidate(format, self.tables.layouts[format], opcodes, _READERS[format])
            for format, opcodes in lookup(target).items()
        ]
        # Formats are carved out of each other's opcode space, so the one with more fixed bits goes first.
        candidates.sort(key=lambda candidate: -candidate.layout.fixed_mask.bit_count())
        self.by_prefix: list[list[_Candidate]] = [[] for _ in range(1 << 32 - _PREFIX_SHIFT)]
        for candidate in candidates:
            first = candidate.layout.fixed_bits >> _PREFIX_SHIFT
            last = first | (~candidate.layout.fixed_mask % 2**32 >> _PREFIX_SHIFT)
            for prefix in range(first, last + 1):
                self.by_prefix[prefix].append(candidate)


_decoders: dict[str, _Decoder] = {}


def decode(code: bytes, offset: int, target: Target, base: int = 0) -> Instruction:
    """The instruction at `code[offset]`, whose address is `base + offset`.

    An invalid or truncated word gives an instruction whose `opcode` is None.
    """
    decoder = _decoders.get(target.name) or _decoders.setdefault(target.name, _Decoder(target))
    chunk = code[offset : offset + 8] if offset >= 0 else b""
    bits = int.from_bytes(chunk, "little")
    word = bits & 0xFFFFFFFF
    address = base + offset
    for format, layout, opcodes, read in decoder.by_prefix[word >> _PREFIX_SHIFT]:
        if word & layout.fixed_mask != layout.fixed_bits:
            continue
        opcode = opcodes.get(word >> layout.op_shift & layout.op_mask)
        if opcode is None:
            break
        ctx = DecodeContext(decoder.tables, opcode, format, layout, bits)
        try:
            operands = read(ctx)
        except InvalidEncoding:
            break
        size, fields = ctx.size, ctx.fields
        if size > len(chunk):
            break
        goal = address + size + 4 * sign_extend(fields["simm16"], 16) if "relative" in opcode.traits else None
        instruction = DecodedInstruction(address, size, target, opcode, ctx.encoding, operands, fields, goal)
        if "loads_scales" in opcode.traits:
            return _with_product(instruction, code[offset + size : offset + 2 * size])
        return instruction
    return DecodedInstruction(address, min(len(chunk), 4) or 4, target, None, None, {}, {"word": word})


def _with_product(scales: Instruction, following: bytes) -> Instruction:
    """`v_mfma_ld_scale_b32` and a product that asks for its scales are one instruction, `v_mfma_scale_*`."""
    product = decode(following, 0, scales.target, scales.address)
    if not (product.opcode and "scalable" in product.opcode.traits and product.fields["abid"] & 1):
        return scales
    product.size += scales.size
    product.operands.update(scale0=scales.operands["src0"], scale1=scales.operands["src1"])
    product.fields.update({name: scales.fields[name] for name in ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")})
    return product


def disassemble(code: bytes, arch: str) -> list[Instruction]:
    """Every instruction in raw machine code for `arch`, such as "gfx900" or "tahiti"."""
    target = target_named(arch)
    try:
        code = memoryview(code).tobytes()
    except TypeError:
        raise ArgumentError(f"machine code must be bytes, not {type(code).__name__}") from None
    instructions = []
    offset = 0
    while offset < len(code):
        instructions.append(decode(code, offset, target))
        offset += instructions[-1].size
    return instructions
