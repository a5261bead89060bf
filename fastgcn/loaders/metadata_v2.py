"""The YAML metadata of code object v2, rewritten in the terms of v3."""

import re
from typing import Any

import yaml

from fastgcn.errors import LoadError
from fastgcn.loaders.records import Record, field
from fastgcn.machine.structs import aligned

# This loader leaves every scalar a string, so that an argument named "n" or "on" keeps its name.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 16


def upgraded(note: bytes) -> Record:
    text = note.rstrip(b"\0").decode(errors="replace")
    try:
        _require_plain(text)
        document = yaml.load(text, _LOADER)
    except yaml.YAMLError as error:
        raise LoadError(f"the metadata note is not valid YAML: {error}") from None
    return {
        "amdhsa.kernels": [_kernel(kernel) for kernel in field(document, "Kernels", list, [])],
        "amdhsa.printf": field(document, "Printf", list, []),
    }


def _require_plain(text: str) -> None:
    """Deep nesting would overflow the C loader's stack, and aliases could multiply the work."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            raise LoadError("the metadata note has aliases or is nested too deeply")


def _number(text: Any) -> int:
    if not isinstance(text, str) or not re.fullmatch(r"[0-9]{1,10}", text):
        raise LoadError(f"the metadata has {text!r:.40} in place of a number")
    return int(text)


def _kernel(kernel: Any) -> Record:
    arguments, end = [], 0
    for argument in field(kernel, "Args", list, []):
        offset = aligned(end, _number(field(argument, "Align", str)) or 1)
        size = _number(field(argument, "Size", str))
        end = offset + size
        kind = field(argument, "ValueKind", str).replace("MultiGrid", "Multigrid")
        arguments.append(
            {
                ".name": argument.get("Name", ""),
                ".type_name": argument.get("TypeName", ""),
                ".value_kind": re.sub(r"(?<!^)(?=[A-Z])", "_", kind).lower(),
                ".value_type": field(argument, "ValueType", str, "").lower(),
                ".pointee_align": _number(argument.get("PointeeAlign", "1")),
                ".offset": offset,
                ".size": size,
            }
        )
    attributes, properties = field(kernel, "Attrs", dict, {}), field(kernel, "CodeProps", dict, {})
    return {
        ".symbol": field(kernel, "Name", str),
        ".args": arguments,
        ".sgpr_spill_count": _number(properties.get("NumSpilledSGPRs", "0")),
        ".language": kernel.get("Language", ""),
        ".language_version": [_number(part) for part in field(kernel, "LanguageVersion", list, [])],
        ".reqd_workgroup_size": [_number(size) for size in field(attributes, "ReqdWorkGroupSize", list, [])],
        ".max_flat_workgroup_size": _number(properties.get("MaxFlatWorkGroupSize", "0")),
    }
