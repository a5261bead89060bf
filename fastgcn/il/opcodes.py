"""How each statement is written. Other modules fill the table."""

import re
from typing import NamedTuple

A_NUMBER = ("a number",)

# The options that take a value. All others stand alone.
OPTION_VALUES = {
    **dict.fromkeys(("id", "resource", "loffset", "in", "out"), A_NUMBER),
    "relop": ("eq", "ne", "lt", "le", "gt", "ge"),
    "zeroop": ("zero", "fltmax", "infinity", "inf_else_max"),
    "cmpval": ("0.0", "0.5", "1.0", "-0.5", "-1.0"),
    "matrix": ("4x4", "4x3", "3x4", "3x3", "3x2"),
    "sharingmode": ("rel", "abs"),
    "size": ("dword", "short", "byte"),
}

_REFUSALS = {
    "texture sampling and typed buffers are not emulated; use g[] or a raw or structured UAV": (
        r"sample|fetch4|texld|texweight|load_|lod_|resinfo|bufinfo|uav_(load|store)_id|project_"
    ),
    "graphics shaders are not emulated, only compute shaders (il_cs)": (
        r"il_(ps|vs|gs|hs|ds)|dcl(pi|pp|pt|v|array|def)|dcl_(input|output|odepth|max_output|max_tess|ts_|stream)"
        r"|dcl_num_(icp|ocp|instance)|hs_|endphase|emit|cut|discard|kill|eval_|initv|dsx|dsy|fwidth|colorclamp"
        r"|mem(ex|im)port|scatter_quad|dcl_persistent"
    ),
    "the manual leaves its values open, so it is not emulated": r"noise",
    "only AMD's driver uses it, so it is not emulated; set the registers with mov": r"init_shared_registers",
    "virtual functions are not emulated": r"fcall|dcl_function_|dcl_interface",
}


class Form(NamedTuple):
    operands: range | None  # None if whatever follows the name is ignored
    options: frozenset[str]
    required: frozenset[str]


FORMS: dict[str, Form] = {}


def form(names: str, operands: int | range | None, options: str = "") -> None:
    """An option that ends in `!` is required."""
    words = options.split()
    for name in names.split():
        assert name not in FORMS, name
        FORMS[name] = Form(
            range(operands, operands + 1) if isinstance(operands, int) else operands,
            frozenset(word.rstrip("!") for word in words),
            frozenset(word[:-1] for word in words if word.endswith("!")),
        )


def why_refused(mnemonic: str) -> str | None:
    return next((reason for reason, pattern in _REFUSALS.items() if re.match(pattern, mnemonic)), None)
