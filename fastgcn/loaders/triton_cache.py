"""The files in Triton's cache. Only the .json among them says how much LDS the kernel needs."""

import json
from dataclasses import replace
from pathlib import Path

from fastgcn.loaders import dependencies
from fastgcn.loaders.model import CodeObject

EARLY_STAGES = (".ttir", ".ttgir", ".glir", ".source")
_LATE_STAGES = (".llir", ".amdgcn", ".hsaco")


def with_lds(code: CodeObject, path: Path | None) -> CodeObject:
    if path is None or path.suffix.lower() not in _LATE_STAGES:
        return code
    dependencies.note(beside := path.with_suffix(".json"))
    try:
        record = json.loads(beside.read_bytes())
    except (OSError, ValueError):
        return code
    match record:
        case {"name": str(name), "shared": int(size), "num_warps": _} if name in code.kernels and size > 0:
            kernel = replace(code.kernels[name], default_lds_bytes=size)
            return replace(code, kernels={**code.kernels, name: kernel})
    return code
