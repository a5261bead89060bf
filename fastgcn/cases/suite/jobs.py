"""The matrix of cases and targets."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from fastgcn.cases.discovery import case_name
from fastgcn.cases.loader import load_case
from fastgcn.cases.suite.outcome import Job, Settings
from fastgcn.errors import LoadError


def is_chosen(name: str, patterns: Sequence[str], excluded: Sequence[str]) -> bool:
    def matches(pattern: str) -> bool:
        return pattern.lower() in name.lower() or fnmatchcase(name.lower(), f"*{pattern.lower()}*")

    return (not patterns or any(map(matches, patterns))) and not any(map(matches, excluded))


def jobs_for(path: Path, targets: Sequence[str], settings: Settings) -> Iterator[Job]:
    """A case that cannot be read still gives a job, whose outcome will say why."""
    name = printable(case_name(path))
    try:
        case = load_case(path)
        timeout = case.options.get("timeout", settings.timeout)
        chosen = targets or case.targets
        files = {target: case.files(target) for target in chosen}
    except (LoadError, OSError):
        timeout, files = settings.timeout, {None: [path]}
    for target, read in files.items():
        yield Job(name, os.fsencode(path), target, timeout, _fingerprint(read, target, settings))


def printable(text: str) -> str:
    """File names need not be Unicode."""
    return text.encode(errors="backslashreplace").decode()


def _fingerprint(files: Iterable[Path], target: str | None, settings: Settings) -> str:
    marks: list[object] = [target, msgspec.structs.replace(settings, threads=None)]
    for path in files:
        marks.append(os.path.abspath(path))
        with suppress(OSError):
            status = path.stat()
            marks.append((status.st_size, status.st_mtime_ns))
    return hashlib.blake2b(ascii(marks).encode(), digest_size=12).hexdigest()
