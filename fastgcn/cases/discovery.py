"""Finding case files."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastgcn.errors import LoadError

PATTERNS = "case.toml or NAME.case.toml"


def is_case_file(path: Path) -> bool:
    return f".{path.name.lower()}".endswith(".case.toml")


def find_cases(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files themselves, and the case files under the folders, each once."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise LoadError(f"there is no file or folder {path}")
        cases = list(_under(path)) if path.is_dir() else [path]
        if not cases:
            raise LoadError(f"{path} holds no case file, which is one named {PATTERNS}")
        for case in cases:
            found.setdefault(os.path.abspath(case), case)
    return list(found.values())


def case_name(path: Path) -> str:
    """ "kernels/fft" for kernels/fft/case.toml, and "suite/add" for suite/add.case.toml."""
    if path.name.lower() == "case.toml":
        return str(path.parent) if path.parent.name else path.resolve().parent.name
    return str(path)[: -len(".case.toml")] if is_case_file(path) else str(path)


def _under(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise LoadError(f"cannot read {error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(root, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from filter(is_case_file, (Path(folder, name) for name in sorted(names) if name[0] != "."))
