"""Disassembly listings: the code comes from the hex words in the comments, the set-up from "CS Data"."""

import re
import struct
from dataclasses import replace
from typing import Any

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target, target_named
from fastgcn.loaders import metadata, raw
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.loaders.blob import bits
from fastgcn.loaders.catalyst import abi
from fastgcn.loaders.catalyst.abi import Program, UserData, UserElement
from fastgcn.loaders.catalyst.signature import parameters_of
from fastgcn.loaders.model import CodeObject, Symbol
from fastgcn.loaders.toolchain import Source

_FLAGS = re.IGNORECASE | re.MULTILINE
_SIGN = re.compile(r"^[ \t]*(?:shader[ \t]+\w+[ \t]*$|asic\(|codeLenInByte\b)", _FLAGS)
_WORDS = re.compile(r"//\s*([0-9a-f]{8,16}):((?:[ \t]+[0-9a-f]{8}\b)+)", _FLAGS)
_SETTING = re.compile(r"^[ \t;]*([\w:\[\]]+)[ \t]*=[ \t]*(0x[0-9a-f]{1,8}|[0-9]{1,10})\b", _FLAGS)
_USER_ELEMENT = re.compile(
    r"^[ \t;]*userElements\[[ \d]+\]\s*=\s*(\w+)(?:\s*,\s*(\d{1,4}))?[^\n\[]*?s\[?(\d{1,3})(?::(\d{1,3}))?",
    _FLAGS,
)
_CHIPS = {"si": "tahiti", "ci": "hawaii", "vi": "fiji"}
# The fields of COMPUTE_PGM_RSRC2, for a listing that has only those.
_RSRC2_FIELDS = {
    "scratch_en": 0,
    "user_sgpr": 1,
    "tgid_x_en": 7,
    "tgid_y_en": 8,
    "tgid_z_en": 9,
    "tg_size_en": 10,
    "tidig_comp_cnt": 11,
    "lds_size": 15,
}


def recognises(text: str) -> bool:
    return bool(_SIGN.search(text) and _WORDS.search(text))


def load(source: Source, arch: str | None, setup: dict[str, Any]) -> CodeObject:
    """Removes from `setup` the keywords that it uses."""
    parameters = setup.pop("parameters", None)
    text = source.text
    target = _target(text, arch)
    settings = {
        key.lower(): int(value, 16 if "x" in value.lower() else 10) for key, value in _SETTING.findall(text)
    }
    code, lines = _code(text)
    if settings.get("codeleninbyte", len(code)) != len(code):
        raise LoadError(
            f"the listing's words end at offset {len(code):#x}, "
            f"but its codeLenInByte is {settings['codeleninbyte']:#x}"
        )
    rsrc2 = _rsrc2(settings)
    elements = _user_elements(text)
    if settings.get("userelementcount", len(elements)) != len(elements):
        raise LoadError(f"userElementCount is {settings['userelementcount']}, but {len(elements)} are listed")
    if settings.get("extuserelementcount"):
        raise LoadError("extended user elements are not supported")
    arguments, bindings = parameters_of(_buffers(elements, settings) if parameters is None else parameters)
    # With a local pointer, the driver lists all the LDS that there is.
    has_local = "local" in (parameters or ())
    static_lds = 0 if has_local else _lds_bytes(rsrc2, target)
    default_lds = raw.all_lds(target) if has_local and "lds_bytes" not in setup else 0
    size = [settings.get(f"numthread{axis}", 0) for axis in "xyz"]
    program = Program(
        name=raw.NAME,
        code=Symbol(0, len(code)),
        vgprs=settings.get("numvgprs", 256),
        sgprs=settings.get("numsgprs", 104),
        rsrc2=rsrc2,
        user_elements=elements,
        parameters=arguments,
        bindings=bindings,
        float_mode=settings.get("floatmode", Program.float_mode),
        ieee_mode=settings.get("ieeemode", 0),
        lds_bytes=raw.checked_number("lds_bytes", setup.pop("lds_bytes", static_lds), 0, 1 << 16),
        scratch_bytes=4 * settings.get("scratchsize", 0),
        # A kernel with no required size lists only its largest, as NumThreadX.
        group_size=metadata.group_size(size) if all(size) else None,
    )
    name = source.file_name
    places = {offset: f"{name}:{number}" for offset, number in lines.items()}
    kernel = replace(abi.kernel_info(program, target), default_lds_bytes=default_lds)
    return CodeObject(target, code, {raw.NAME: kernel}, source_line=places.get)


def _target(text: str, arch: str | None) -> Target:
    match = re.search(r"^[ \t]*asic\(([a-z0-9]+)", text, _FLAGS)
    chip = _CHIPS.get(match[1].lower()) if match else None
    if arch is None:
        if chip is None:
            raise LoadError("the listing has no asic(SI), asic(CI) or asic(VI) line, so it needs an arch")
        return target_named(chip)
    if chip and target_named(chip).generation != target_named(arch).generation:
        raise OtherTarget(f"the listing is for gfx{target_named(chip).generation} chips, not for {arch}")
    return target_named(arch)


def _code(text: str) -> tuple[bytes, dict[int, int]]:
    """The machine code, and the line of each instruction by its offset."""
    code, lines = bytearray(), {}
    for number, line in enumerate(text.split("\n"), 1):
        if match := _WORDS.search(line):
            offset = int(match[1], 16)
            if offset > len(code):
                raise LoadError(
                    f"line {number}: the listing has a gap of {offset - len(code):,} bytes, "
                    f"from offset 0x{len(code):08X} to 0x{offset:08X}"
                )
            if offset < len(code):
                raise LoadError(f"line {number}: offset 0x{offset:08X} has already been listed")
            lines[offset] = number
            code += b"".join(struct.pack("<I", int(word, 16)) for word in match[2].split())
    return bytes(code), lines


def _rsrc2(settings: dict[str, int]) -> int:
    if "compute_pgm_rsrc2" in settings:
        return settings["compute_pgm_rsrc2"]
    if "compute_pgm_rsrc2:user_sgpr" not in settings:
        raise LoadError("the listing has no COMPUTE_PGM_RSRC2; include its CS Data block")
    return sum(settings.get(f"compute_pgm_rsrc2:{name}", 0) << bit for name, bit in _RSRC2_FIELDS.items())


def _lds_bytes(rsrc2: int, target: Target) -> int:
    return bits(rsrc2, 15, 9) * (256 if target.generation == 6 else 512)


def _user_elements(text: str) -> list[UserElement]:
    elements = []
    for kind, slot, first, last in _USER_ELEMENT.findall(text):
        if kind.upper() not in UserData.__members__:
            raise LoadError(f"the user element {kind} is not supported")
        count = int(last or first) - int(first) + 1
        elements.append(UserElement(UserData[kind.upper()], int(slot or 0), int(first), count))
    return elements


def _buffers(elements: list[UserElement], settings: dict[str, int]) -> list[str]:
    """Without a signature, the arguments are the UAVs in use and then the user's constant buffers."""

    def in_use(kind: UserData, mask: int) -> list[int]:
        immediate = {element.slot for element in elements if element.kind is kind}
        return sorted(immediate | {slot for slot in range(mask.bit_length()) if bits(mask, slot)})

    uav_mask = sum(settings.get(f"uavresourceusage[{word}]", 0) << 32 * word for word in range(32))
    constant_buffers = in_use(UserData.IMM_CONST_BUFFER, settings.get("constbufusage", 0))
    uavs = [f"uav{slot}" for slot in in_use(UserData.IMM_UAV, uav_mask)]
    return uavs + [f"cb{slot}" for slot in constant_buffers if slot >= 2]
