"""What a build depends on beside its source: the files that it reads, and the tools."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from fastgcn.loaders import limits, tools

_RULE_FILE = "dependencies.d"
_NOT_PREPROCESSED = ("assembler", "ir")
_FOLDER_OPTIONS = ("-I", "-iquote", "-isystem", "-idirafter")
_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
_ASSEMBLER_INCLUDE = re.compile(rb'\.inc(?:lude|bin)\b(?:[ \t]*"([^"\\\0\n]+)")?', re.IGNORECASE)


@dataclass
class Dependencies:
    files: set[Path] = field(default_factory=set)
    """Those that were read, and places where a new file would be read in their stead."""
    is_complete: bool = True


_current: ContextVar[Dependencies | None] = ContextVar("dependencies", default=None)


@contextmanager
def recorded() -> Iterator[Dependencies]:
    """Collects those of every build within it."""
    token = _current.set(found := Dependencies())
    try:
        yield found
    finally:
        _current.reset(token)


def note(*paths: Path) -> None:
    if found := _current.get():
        found.files.update(path.absolute() for path in paths)


def flags(scratch: str) -> list[str]:
    """Make clang list the files that its preprocessor reads, for `note_build`."""
    return ["-MD", "-MT", "object", "-MF", os.path.join(scratch, _RULE_FILE)] if _current.get() else []


def note_build(command: Sequence[str], source: Path, scratch: str) -> None:
    """After clang has run with `flags`, whether or not it succeeded."""
    if not (found := _current.get()):
        return
    rule, folders = Path(scratch, _RULE_FILE), include_folders(command)
    read = _prerequisites(rule) if rule.exists() else []
    language = dict(pairwise(command)).get("-x")
    if not all(map(os.path.isfile, read)) or not (read or language in _NOT_PREPROCESSED):
        found.is_complete = False
    names = {path.relative_to(each) for path in read for each in folders if path.is_relative_to(each)}
    named_in_options = (re.sub(r"^@|^-.*?=", "", word) for word in command[1:])
    files = {
        Path(shutil.which(command[0]) or command[0]),
        *read,
        *(folder / name for folder in folders for name in names),
        *map(Path, filter(os.path.isfile, named_in_options)),
        *_assembler_includes([source, *read], folders, found),
    }
    note(*(path for path in files if not path.is_relative_to(scratch)))


def include_folders(command: Sequence[str]) -> list[Path]:
    """The assembler and -include look in the current folder first."""
    words = [part for word in command for part in (word.split(",") if word.startswith("-W") else [word])]
    named = (
        word.removeprefix(option) or following
        for word, following in pairwise([*words, ""])
        for option in _FOLDER_OPTIONS
        if word.startswith(option)
    )
    return [Path(folder).absolute() for folder in ("", *named)]


def _prerequisites(rule: Path) -> list[Path]:
    text = os.fsdecode(rule.read_bytes()).replace("\\\n", " ").partition("\n")[0].partition(":")[2]
    words = re.findall(r"(?:\\ |[^ ])+", text)
    return [Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)).absolute() for word in words]


def _assembler_includes(texts: Iterable[Path], folders: Sequence[Path], found: Dependencies) -> set[Path]:
    """LLVM's assembler lists nothing. So each mention counts, and a computed name leaves the list open."""
    pending, places, seen = list(texts), set(), set()
    for path in pending:
        if not os.path.isfile(path) or (real := path.resolve()) in seen:
            continue
        seen.add(real)
        if not os.access(path, os.R_OK) or path.stat().st_size > limits.SOURCE_BYTES:
            found.is_complete = False
            continue
        for name in _ASSEMBLER_INCLUDE.findall(path.read_bytes()):
            if name:
                pending += (candidates := [folder / os.fsdecode(name) for folder in (path.parent, *folders)])
                places.update(candidates)
            else:
                found.is_complete = False
    return places


def toolchain() -> tuple[list[object], list[Path]]:
    """The settings that choose and steer this machine's compilers, and their programs and libraries."""
    commands = [clang.command for clang in tools.clangs(needs_headers=False)]
    programs = [Path(found) for command in commands for found in map(shutil.which, command) if found]
    folder = tools.device_libraries()
    settings: list[object] = [commands, tools.hip_prefix(), os.getcwd(), *map(os.environ.get, _VARIABLES)]
    return settings, [*programs, *(sorted(folder.glob("*.bc")) if folder else ())]
