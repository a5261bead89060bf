"""Finding case files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastgcn.errors import LoadError

PATTERNS = "case.toml or NAME.case.toml"
_SCANNED_BYTES = 1 << 24
_SIGNS = {
    "version": r"version\W?\s*=\s*\d",
    "file": r"(file|source)\W?\s*=\s*[\"']",
    "size": r"(global|local)_size\W?\s*=",
    "code": r"(file|source)\W?\s*=.*(\{target\}|\.(hsaco|co|cl|hip|s|asm|il|ll)[\"'])",
    "buffers": r"buffers\s*[].]",
    "target": r"(gfx\d\w\w\w?|amdil)\b",
}


def is_case_file(path: Path) -> bool:
    return f".{path.name.lower()}".endswith(".case.toml")


def is_ours(path: Path) -> bool:
    """Other tools have files of this name. One of ours is known by its keys, even with a mistake in it."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            text = file.read(_SCANNED_BYTES)
    except OSError:
        return False
    found = {name for name, sign in _SIGNS.items() if re.search(rf"(?i)\b{sign}", text)}
    return found >= {"version", "file", "size"} or len(found - {"file"}) >= 3


def is_broken_link(path: Path) -> bool:
    return os.path.islink(path) and not os.path.exists(path)


def find_cases(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files themselves, and the case files under the folders, each once.

    A broken link is among them, since cases may be missing behind it.
    """
    found: dict[tuple[str, str], Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise LoadError(f"there is no file or folder {path}")
        cases = list(_under(path)) if path.is_dir() else [path]
        if not cases:
            raise LoadError(f"{path} holds no case file, which is one named {PATTERNS}")
        for case in cases:
            # One file that is linked into two folders is two cases, each with that folder's code and data.
            found.setdefault((os.path.realpath(case.parent), os.path.realpath(case)), case)
    return list(found.values())


def case_name(path: Path) -> str:
    """ "kernels/fft" for kernels/fft/case.toml, and "suite/add" for suite/add.case.toml."""
    if path.name.lower() == "case.toml":
        return str(path.parent) if path.parent.name else path.resolve().parent.name
    return str(path)[: -len(".case.toml")] if is_case_file(path) else str(path)


def _under(root: Path) -> Iterator[Path]:
    """Links to folders come last, so that a case is named by its own place if that is under the root."""
    trees, seen = [root], set()
    for tree in trees:
        for folder, folders, names in os.walk(tree, onerror=_refuse):
            if (real := os.path.realpath(folder)) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = _visible(folders)
            links = filter(Path.is_symlink, (Path(folder, name) for name in folders))
            trees += (link for link in links if not Path(real).is_relative_to(link.resolve()))
            files = (Path(folder, name) for name in _visible(names))
            yield from (file for file in files if is_case_file(file) or is_broken_link(file))


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def _refuse(error: OSError) -> None:
    raise LoadError(f"cannot read {error.filename}: {error.strerror}")
