"""Puts the files that assembly names in `.include` into its text, so that they are read as it is."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fastgcn.errors import LoadError
from fastgcn.loaders import dependencies, limits, pasted
from fastgcn.loaders.toolchain import Source

# Comments and strings come first, so that what they hold is passed over.
_INCLUDE = re.compile(
    r'/\*(?s:.*?)(?:\*/|\Z)|(?:;|//).*|"[^"\n]*"'
    r'|^[ \t]*\.(?i:include)[ \t]*"([^"\n]+)"[ \t]*(?:(?:;|//).*)?$',
    re.MULTILINE,
)
_MAX_FILES = 4096


def inlined(source: Source, options: Sequence[str]) -> str:
    """Line markers keep each line's origin. A file that is not found is left to the assembler."""
    folders = [source.folder, *dependencies.include_folders(options)]
    text = source.text
    size, count = len(text), 0

    def pieces(file: Source, text: str, parents: tuple[Path, ...]) -> Iterator[str]:
        nonlocal size, count
        yield file.line_marker(1)
        done, line = 0, 1
        for match in _INCLUDE.finditer(text):
            path = _found(match[1], [*folders, file.folder]) if match[1] else None
            if path is None or path.resolve() in parents:
                continue
            size, count = size + path.stat().st_size, count + 1
            limits.require_within(size, limits.SOURCE_BYTES, "the source with what it includes")
            if count > _MAX_FILES:
                raise LoadError(f"it includes files more than {_MAX_FILES:,} times")
            included = _read(path)
            yield text[done : match.start()]
            yield from pieces(included, pasted.cleaned(included.text), (*parents, path.resolve()))
            line += text.count("\n", done, match.end())
            done = match.end()
            yield "\n" + file.line_marker(line)
        yield text[done:]

    return "".join(pieces(source, text, ()))


def _found(name: str, folders: Sequence[Path]) -> Path | None:
    places = [folder / name for folder in folders]
    dependencies.note(*places)
    return next(filter(os.path.isfile, places), None)


def _read(path: Path) -> Source:
    try:
        return Source(path.read_bytes(), path)
    except OSError as error:
        raise LoadError(f"cannot read {path}: {error.strerror}") from None
