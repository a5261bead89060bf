"""Machine code with no descriptor: one kernel, "main", whose launch set-up is given by keyword."""

import inspect
import operator
import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fastgcn.errors import LoadError
from fastgcn.isa import disassemble
from fastgcn.isa.targets import Target
from fastgcn.loaders.descriptors import HSA_USER_SGPRS, MAX_USER_SGPRS, Request, mode_register, placed
from fastgcn.loaders.model import CodeObject, KernelInfo, Supply

NAME = "main"
S_ENDPGM = 0xBF810000
_S_BRANCH = 0xBF82
_DS_TOP_BYTE = rb"[\xd8-\xdb]"
_LDS_ACCESS = re.compile(r"ds_(?!swizzle|b?permute|nop|gws|ordered)")
# What clang gives a kernel: round to nearest, denormals kept, DX10 clamp and IEEE on.
_DEFAULT_MODE = mode_register(0xF0, dx10_clamp=1, ieee=1)
_USER_SGPRS = {
    **{each.supply.name.lower(): each for each in HSA_USER_SGPRS if each.supply is not Supply.GROUP_COUNT},
    **{
        f"{supply.name.lower()}_{letter}": Request(supply, 1, axis)
        for supply in (Supply.GLOBAL_SIZE, Supply.GLOBAL_OFFSET, Supply.GROUP_SIZE, Supply.GROUP_COUNT)
        for axis, letter in enumerate("xyz")
    },
}


def all_lds(target: Target) -> int:
    return (160 if target.has("cdna4") else 64) << 10


def looks_like_code(data: bytes) -> bool:
    """Machine code has no magic number, but a kernel has an s_endpgm or ends in a branch."""
    if not data or len(data) % 4:
        return False
    return (S_ENDPGM,) in struct.iter_unpack("<I", data) or int.from_bytes(data[-2:], "little") == _S_BRANCH


def load(code: bytes, target: Target, setup: Mapping[str, Any]) -> CodeObject:
    if not code or len(code) % 4:
        raise LoadError(f"machine code comes in 4-byte words, but there are {len(code):,} bytes")
    return CodeObject(target, code, {NAME: kernel(code, range(len(code)), target, setup)})


def kernel(image: bytes, code: range, target: Target, setup: Mapping[str, Any]) -> KernelInfo:
    keywords = list(inspect.signature(_kernel).parameters)[2:]
    if unknown := setup.keys() - keywords:
        raise LoadError(f"unknown launch set-up {min(unknown)!r}; the keywords are {', '.join(keywords)}")
    counts = {"vgprs", "agprs"} if target.has("cdna1") else {"vgprs"}
    undeclared_lds = "lds_bytes" not in setup and _uses_lds(image[code.start : code.stop], target)
    return replace(
        _kernel(code, target, **setup),
        claims_all_registers=not counts <= setup.keys(),
        default_lds_bytes=all_lds(target) if undeclared_lds else 0,
    )


def _uses_lds(code: bytes, target: Target) -> bool:
    if not re.search(_DS_TOP_BYTE, code[3::4]):
        return False
    return any(
        each.opcode and _LDS_ACCESS.match(each.opcode.operation) and not each.fields["gds"]
        for each in disassemble(code, target.name)
    )


def _kernel(
    code: range,
    target: Target,
    *,
    entry: int = 0,
    user_sgprs: Sequence[str | int] | None = None,
    group_ids: int = 3,
    work_item_ids: int = 3,
    vgprs: int = 256,
    agprs: int | None = None,
    sgprs: int = 104,
    lds_bytes: int = 0,
    scratch_bytes: int = 0,
    mode: int = _DEFAULT_MODE,
) -> KernelInfo:
    if checked_number("entry", entry, 0, len(code) - 4) % 4:
        raise LoadError(f"entry must be a multiple of 4, not {entry}")
    scratch_bytes = checked_number("scratch_bytes", scratch_bytes, 0, 1 << 17)
    scratch_in_sgprs = scratch_bytes > 0 and "architected_flat_scratch" not in target.features
    if user_sgprs is None:
        user_sgprs = ["scratch_descriptor", "argument_pointer"] if scratch_in_sgprs else ["argument_pointer"]
    if not isinstance(user_sgprs, list | tuple):
        raise LoadError(f"user_sgprs must be a list, not {user_sgprs!r}")
    requests = [_user_request(name) for name in user_sgprs]
    if (count := sum(request.registers for request in requests)) > MAX_USER_SGPRS:
        raise LoadError(f"user_sgprs takes {count} registers; the hardware has {MAX_USER_SGPRS}")
    group_ids = checked_number("group_ids", group_ids, 0, 3)
    requests += [Request(Supply.GROUP_ID, 1, axis) for axis in range(group_ids)]
    if scratch_in_sgprs:
        requests.append(Request(Supply.SCRATCH_WAVE_OFFSET, 1))
    max_agprs = 256 if "cdna1" in target.features else 0
    vgprs = checked_number("vgprs", vgprs, 1, 256)
    return KernelInfo(
        name=NAME,
        entry=code.start + entry,
        code_bytes=len(code) - entry,
        vgprs=vgprs,
        agprs=max_agprs if agprs is None else checked_number("agprs", agprs, 0, max_agprs),
        accum_offset=vgprs + -vgprs % 4 if "unified_registers" in target.features else 0,
        sgprs=checked_number("sgprs", sgprs, 1, 112),
        mode=checked_number("mode", mode, 0, 2**32 - 1),
        initial_sgprs=placed(requests),
        lds_bytes=checked_number("lds_bytes", lds_bytes, 0, all_lds(target)),
        scratch_bytes=scratch_bytes,
        work_item_ids=checked_number("work_item_ids", work_item_ids, 1, 3),
        packed_work_item_ids="packed_ids" in target.features,
    )


def checked_number(keyword: str, value: Any, low: int, high: int) -> int:
    if not hasattr(value, "__index__") or not low <= operator.index(value) <= high:
        raise LoadError(f"{keyword} must be an integer from {low} to {high}, not {value!r}")
    return operator.index(value)


def _user_request(name: Any) -> Request:
    if not isinstance(name, str):
        return Request(Supply.CONSTANT, 1, checked_number("a user SGPR", name, -(2**31), 2**32 - 1) % 2**32)
    if name in _USER_SGPRS:
        return _USER_SGPRS[name]
    kind, _, number = name.partition(":")
    if number.isdecimal() and kind == "arguments":
        return Request(Supply.PRELOADED_ARGUMENTS, int(number))
    if number.isdecimal() and kind == "descriptor":
        return Request(Supply.PARAMETER_DESCRIPTOR, 4, int(number))
    known = ", ".join([*_USER_SGPRS, "arguments:DWORDS", "descriptor:ARGUMENT"])
    raise LoadError(f"unknown user SGPR {name!r}; give a number or one of {known}")
