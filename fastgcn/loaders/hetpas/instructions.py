"""One HetPas instruction in LLVM's syntax."""

import re
from functools import cache

from fastgcn.isa import Format, Opcode, Target, opcodes, target_named
from fastgcn.loaders.hetpas.expressions import integer_of, value_of
from fastgcn.loaders.hetpas.registers import RegisterNames, register_in
from fastgcn.loaders.hetpas.statements import Statement
from fastgcn.loaders.hetpas.tokens import Token, error_at, split_at_commas, text_of

START = ".Lstart"
_PAIRS = ("vcc", "exec", "tba", "tma")
_OTHER_REGISTERS = ("m0", "src_vccz", "src_execz", "src_scc", "src_lds_direct")
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne", "lg": "lg"}
# HetPas leaves every bit of the counters that are not named at one, bit 12 included.
_NO_WAIT = 0x1F7F
_COUNTERS = {"vmcnt": (0, 4), "expcnt": (4, 3), "lgkmcnt": (8, 5)}
# In the order that LLVM wants.
_OPTIONS = (
    *("format", "idxen", "offen", "addr64", "offset", "offset0", "offset1"),
    *("glc", "slc", "lds", "tfe", "gds", "clamp", "mul", "div"),
)
_VECTOR_FORMATS = (Format.VOP1, Format.VOP2, Format.VOPC)


@cache
def opcodes_by_mnemonic(target: Target) -> dict[str, Opcode]:
    """HetPas also takes gfx8's spellings, and "lg" for "ne"."""
    by_operation = {opcode.operation: opcode for opcode in opcodes(target)}
    table = {
        spelled.mnemonic: by_operation[spelled.operation]
        for spelled in (*opcodes(target_named("gfx803")), *opcodes(target))
        if spelled.operation in by_operation
    }
    integer_compares = [name for name in table if re.fullmatch(r"v_cmpx?_ne_[iu]\d+", name)]
    return table | {name.replace("_ne_", "_lg_"): table[name] for name in integer_compares}


def label_of(token: Token) -> str:
    return ".Llabel_" + token.text.replace("@", "at.")


class Translator:
    def __init__(self, target: Target, names: RegisterNames, labels: set[str]) -> None:
        self._opcodes = opcodes_by_mnemonic(target)
        self._names = names
        self._labels = labels

    def translated(self, statement: Statement) -> str:
        at = statement.name
        if at.text not in self._opcodes:
            raise error_at(at, f"unknown instruction {at.text!r}")
        opcode = self._opcodes[at.text]
        if opcode.mnemonic == "s_waitcnt":
            return f"s_waitcnt {_wait_mask(statement):#x}"
        options = {"addr64" if name == "adr64" else name: value for name, value in statement.options.items()}
        widths = _widths(opcode, options)
        written = statement.operands
        if "gws" in opcode.traits and not widths and len(written) == 1 and self._register(written[0], 1):
            written = []  # HetPas gives every GWS operation a register, even those that read none
        if len(written) != len(widths):
            raise error_at(at, f"{at.text} takes {len(widths)} operands, not {len(written)}")
        if "gws" in opcode.traits and "gds" not in options:
            raise error_at(at, f"{at.text} works only with gds")
        operands = [
            self._operand(tokens, width, opcode, at) for tokens, width in zip(written, widths, strict=True)
        ]
        mnemonic = _in_order(opcode, operands)
        if options.pop("vop3", None) is not None and opcode.format in _VECTOR_FORMATS:
            mnemonic += "_e64"
        if opcode.format is Format.SMRD:
            options.pop("ofsdword", None)
            if options.pop("ofsbyte", None) is not None and operands[-1].isdecimal():
                operands[-1] = str(int(operands[-1]) // 4)
        return " ".join([mnemonic, ", ".join(operands), *_option_texts(opcode, options, at)])

    def _operand(self, tokens: list[Token], dwords: int, opcode: Opcode, at: Token) -> str:
        if dwords == 0:
            return "off"
        negated = len(tokens) > 1 and tokens[0].text == "-"
        inner = tokens[negated:]
        function = inner[0].text if len(inner) > 3 and inner[1].text == "(" else None
        if function == "hwreg":
            name, *numbers = split_at_commas(inner[2:-1])
            fields = [text_of(name).upper(), *(str(integer_of(number, at)) for number in numbers)]
            return f"hwreg({', '.join(fields)})"
        if function in ("abs", "neg"):
            inner = inner[2:-1]
        if register := self._register(inner, dwords):
            sign = "-" * (negated != (function == "neg"))
            return f"{sign}|{register}|" if function == "abs" else sign + register
        if len(tokens) == 1 and tokens[0].text in self._labels:
            return label_of(tokens[0]) + ("" if "relative" in opcode.traits else f"-{START}")
        if len(tokens) == 1 and tokens[0].text.startswith("@"):
            raise error_at(at, f"the label {tokens[0].text} is not defined")
        return _constant(value_of(self._names.resolved(tokens), at), opcode)

    def _register(self, tokens: list[Token], dwords: int) -> str | None:
        tokens = self._names.resolved(tokens)
        if register := register_in(tokens):
            return register.sized(dwords)
        name = text_of(tokens)
        pair = name.removesuffix("_lo").removesuffix("_hi")
        if pair in _PAIRS and not name.endswith("_hi"):
            return f"{pair}_lo" if dwords == 1 else pair
        return name if pair in _PAIRS or name in _OTHER_REGISTERS else None


def _widths(opcode: Opcode, options: dict[str, list[Token]]) -> list[int]:
    """The dwords of each operand as it is written; 0 for one that LLVM calls `off`."""
    widths = {role: kind.dwords for role, kind in opcode.types.items()}
    if "accumulates" in opcode.traits:
        del widths["src2"]
    if opcode.format is Format.SOPK and len(widths) == 3:
        del widths["src0"]
    listed = list(widths.values())
    if opcode.format in (Format.MUBUF, Format.MTBUF) and listed:
        address = 2 if "addr64" in options else ("idxen" in options) + ("offen" in options)
        return [*listed, address, 4, 1]
    # No type is listed for a scalar load's offset or for a 16-bit immediate. s_setreg has its own first,
    # but there every operand is one dword.
    if "sbase" in widths or opcode.traits & {"relative", "hwreg", "number", "sendmsg"}:
        listed.append(1)
    return listed


def _constant(value: int | float, opcode: Opcode) -> str:
    if isinstance(value, float):
        return f"{value:.9e}"
    if opcode.format in (Format.SOPK, Format.SOPP) and "literal_src0" not in opcode.traits:
        return str(value & 0xFFFF if -0x8000 <= value < 0 else int(value))
    return str(value - 2**32 if 2**31 <= value < 2**32 else int(value))


def _in_order(opcode: Opcode, operands: list[str]) -> str:
    """HetPas swaps a comparison's operands where only that makes it encodable. Returns the mnemonic."""
    parts = opcode.mnemonic.split("_")
    if len(parts) == 4 and parts[2] in _MIRRORED:
        vector = opcode.format is Format.VOPC and operands[0] == "vcc" and _is_vgpr(operands[1])
        if (vector and not _is_vgpr(operands[2])) or (parts[1] == "cmpk" and operands[0].isdecimal()):
            operands[-2:] = operands[-1], operands[-2]
            parts[2] = _MIRRORED[parts[2]]
    return "_".join(parts)


def _is_vgpr(operand: str) -> bool:
    return bool(re.match(r"v[\d\[]", operand))


def _wait_mask(statement: Statement) -> int:
    at = statement.name
    options = (f"{name}({text_of(rest)}" for name, rest in statement.options.items())
    written = " ".join([*map(text_of, statement.operands), *options])
    counts = re.findall(r"(vmcnt|expcnt|lgkmcnt) ?\( ?(\d{1,2}) ?\)", written)
    if not counts:
        return integer_of(statement.operands[0] if statement.operands else [], at, range(0x10000))
    if len(counts) != written.count("("):
        raise error_at(at, f"{written!r} is not a list of counters such as vmcnt(0)")
    mask = _NO_WAIT
    for name, count in counts:
        low, width = _COUNTERS[name]
        if int(count) >> width:
            raise error_at(at, f"{name} counts only to {2**width - 1}")
        mask = mask & ~((1 << width) - 1 << low) | int(count) << low
    return mask


def _option_texts(opcode: Opcode, options: dict[str, list[Token]], at: Token) -> list[str]:
    if unknown := options.keys() - set(_OPTIONS):
        raise error_at(at, f"unknown option {min(unknown)!r}")
    values: dict[str, int | str | None] = {
        name: text_of(tokens).upper() if name == "format" else integer_of(tokens, at) if tokens else None
        for name, tokens in options.items()
    }
    has_one_offset = opcode.format is Format.DS and "paired" not in opcode.traits
    if has_one_offset and values.keys() & {"offset0", "offset1"}:
        values["offset"] = int(values.pop("offset0", 0) or 0) | int(values.pop("offset1", 0) or 0) << 8
    return [name if values[name] is None else f"{name}:{values[name]}" for name in _OPTIONS if name in values]
