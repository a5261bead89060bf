"""Seeded machine code for every opcode in every form."""

from typing import NamedTuple

from fastgcn.isa import Format, Opcode
from fastgcn.isa.formats import layouts
from fastgcn.isa.memory_readers import NO_SADDR
from fastgcn.isa.tables import lookup
from fastgcn.isa.vector_readers import DPP_CONTROLS

EXTENSIONS = {Format.SDWA: 249, Format.DPP: 250}
_LITERALS = (0, 1, 65, 0x3800, 0xFFF0, 0x3F800000, 0x3E22F983, 0x80000000, 0xFFFFFFF0)
_REGISTER_FIELDS = {
    "vdst",
    "sdst",
    "src0",
    "src1",
    "src2",
    "sdata",
    "sbase",
    "addr",
    "data0",
    "data1",
    "vdata",
}


class Form(NamedTuple):
    opcode: Opcode
    encoding: Format
    number: int


def forms(target):
    """Each opcode with each encoding that it might have, and its number there."""
    for encoding, opcodes in lookup(target).items():
        for number, opcode in opcodes.items():
            yield Form(opcode, encoding, number)
            if encoding in (Format.VOP1, Format.VOP2, Format.VOPC) and target.generation >= 8:
                yield from (Form(opcode, extension, number) for extension in EXTENSIONS)


def sample(form, target, random, wildness):
    """Eight bytes. `wildness` is the chance that a field gets any value instead of a plain one."""
    opcode, encoding, number = form
    known = layouts(target)
    given = _unused_fields(opcode) | {"op": number}
    if encoding in EXTENSIONS:
        first = _fill(known[opcode.format], given | {"src0": EXTENSIONS[encoding]}, random, wildness)
        name = "dpp" if encoding is Format.DPP else "sdwa_compare" if opcode.format is Format.VOPC else "sdwa"
        bits = first | _fill(known[name], given, random, wildness) << 32
    else:
        layout = known[_layout_name(opcode, encoding)]
        bits = _fill(layout, given, random, wildness)
        if layout.size == 4:
            bits |= (random.choice(_LITERALS) if random.random() < wildness else random.getrandbits(32)) << 32
    return bits.to_bytes(8, "little")


def _layout_name(opcode, encoding):
    if "matrix" in opcode.traits:
        return "matrix"
    if encoding is Format.VOP3 and "interpolates" in opcode.traits:
        return "interpolation"
    return "two_results" if encoding is Format.VOP3 and {"vdst", "sdst"} <= opcode.types.keys() else encoding


def _unused_fields(opcode):
    """Zeros for operands that the opcode lacks, as an assembler would write."""
    if opcode.format in (Format.MIMG, Format.EXP, Format.SOPC):
        return {}
    if opcode.format is Format.MUBUF and not opcode.types:
        return dict.fromkeys(("addr", "vdata") if opcode.traits else ("addr", "vdata", "srsrc", "soffset"), 0)
    if opcode.format is Format.VOP1 and not opcode.types:
        return dict.fromkeys((*_REGISTER_FIELDS, "dst_sel"), 0)
    used = {"addr"} if "gws" in opcode.traits and opcode.types else set(opcode.types)
    if "sdst" in used:
        used.add("vdst")
    if opcode.format is Format.SOPK and "literal_src0" not in opcode.traits:
        used.add("sdst")
    if opcode.format in (Format.FLAT, Format.GLOBAL, Format.SCRATCH, Format.MUBUF, Format.MTBUF):
        used.add("addr")
    if "accumulates" in opcode.traits:
        used.remove("src2")
    return dict.fromkeys(_REGISTER_FIELDS - used, 0)


def _fill(layout, given, random, wildness):
    bits = layout.fixed_bits
    for name, shift, mask in layout.places:
        if name in given:
            value = given[name]
        elif random.random() < wildness:
            value = _any_value(name, mask, random)
        else:
            value = _plain_value(name, mask, random)
        bits |= (value & mask) << shift
    return bits


def _any_value(name, mask, random):
    if name == "dpp_ctrl":
        return random.choice([random.randrange(256), *random.sample(list(DPP_CONTROLS), 3)])
    if name.startswith("src") and mask >= 0xFF:
        return random.choice(
            (255, random.randrange(235, 255), random.randrange(100, 210), random.randrange(512))
        )
    if name == "simm16" or name.startswith("offset"):
        return random.getrandbits(random.choice((4, 7, 10, 21)))
    return random.randint(0, mask)


def _plain_value(name, mask, random):
    if name == "saddr" and random.random() < 0.5:
        return NO_SADDR
    if name in _REGISTER_FIELDS or name in ("srsrc", "ssamp", "saddr"):
        register = 4 * random.randrange(min(mask, 80) // 6)
        # A nine-bit source can be a VGPR, an inline integer or an SGPR.
        return register + (random.choice((256, 256, 256, 256, 128, 0)) if mask == 0x1FF else 0)
    if name == "dmask":
        return random.choice((1, 1, 3))
    return {"op_sel_hi": 3, "op_sel_hi2": 1, "dst_sel": 6, "en": 15}.get(name, 0)
