"""The matrix of cases and targets."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from fastgcn.cases.discovery import case_name
from fastgcn.cases.loader import load_case
from fastgcn.cases.suite.outcome import Job, Settings
from fastgcn.cases.suite.stamps import stamp
from fastgcn.errors import LoadError
from fastgcn.isa.targets import TARGETS


def is_chosen(job: Job, patterns: Sequence[str], excluded: Sequence[str]) -> bool:
    """A case that cannot be read may be for any target, so a filter by target does not hide it."""

    def matches(pattern: str, target: str | None) -> bool:
        name = f"{job.name}[{target or ''}]".lower()
        return pattern.lower() in name or fnmatchcase(name, f"*{pattern.lower()}*")

    targets = [job.target] if job.is_readable else [None, *TARGETS]
    is_wanted = not patterns or any(matches(pattern, target) for pattern in patterns for target in targets)
    return is_wanted and not any(matches(pattern, job.target) for pattern in excluded)


def jobs_for(path: Path, targets: Sequence[str], settings: Settings) -> Iterator[tuple[Job, list[Path]]]:
    """Each with the files that it names. A case that cannot be read gives one, whose outcome says why."""
    name, case = printable(case_name(path)), None
    try:
        case = load_case(path)
        timeout = case.options.get("timeout", settings.timeout)
        files = {target: case.files(target) for target in targets or case.targets}
    except (LoadError, OSError):
        timeout, files = settings.timeout, {None: [path]}
    for target, read in files.items():
        fingerprint = stamp(read, target, msgspec.structs.replace(settings, threads=None))
        yield Job(name, os.fsencode(path), target, timeout, fingerprint, is_readable=bool(case)), read


def printable(text: str) -> str:
    """File names need not be Unicode."""
    return text.encode(errors="backslashreplace").decode()
