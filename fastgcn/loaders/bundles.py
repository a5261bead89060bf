"""Clang offload bundles: one in a file of its own, or many in the .hip_fatbin section of a program."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target
from fastgcn.loaders import code_object, compression
from fastgcn.loaders.architectures import best_match, chosen_id, chosen_target
from fastgcn.loaders.blob import Blob
from fastgcn.loaders.compression import Compressed
from fastgcn.loaders.container import Container, Member

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_START = re.compile(MAGIC + b"|" + compression.MAGIC + b"[\x01-\x0f]\0[\0-\x07]\0")
BITCODE = "the bundle holds LLVM bitcode, not machine code; link it, or compile it without -fgpu-rdc"
# Such as "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-" or "hip-amdgpu9.42-amd-amdhsa-unknown-gfx942".
_ENTRY_NAME = re.compile(r"\w+-amdg(?:cn|pu[\w.]*)-amd-amdhsa-(?:[a-z]*-)*?(gfx[-+:\w]+)")
_TEXT_START = re.compile(r"^(?:#|;|//) __CLANG_OFFLOAD_BUNDLE____START__ (\S+)", re.MULTILINE)
_TEXT_END = re.compile(r"^(?:#|;|//) __CLANG_OFFLOAD_BUNDLE____(?:END|START)__", re.MULTILINE)
_MAX_ENTRIES = 4096
_SEARCH_BYTES = 1 << 14


Bundle = Mapping[str, Callable[[], Blob]]
"""What opens the code object for each target id."""


def read(blob: Blob, arch: str | None) -> Container:
    return container(list(_bundles(blob)), arch)


def container(bundles: Sequence[Bundle], arch: str | None) -> Container:
    offered = {identifier for bundle in bundles for identifier in bundle}
    if not offered:
        raise LoadError("its offload bundles hold no AMD GPU code")
    target = chosen_target(offered, arch)
    members = [
        _member(bundle[identifier], target)
        for bundle in bundles
        if (identifier := best_match(bundle, arch or target.name))
    ]
    if not members:
        raise LoadError(f"no offload bundle has code for {target}")
    return Container(target, members)


def text_entry(text: str, arch: str | None) -> tuple[str, str] | None:
    """One target's part of the bundle that `hipcc -S` writes, on its own lines, and that target's id."""
    starts = list(_TEXT_START.finditer(text))
    if not starts:
        return None
    parts = {}
    for start in starts:
        if name := _ENTRY_NAME.fullmatch(start[1]):
            end = _TEXT_END.search(text, start.end())
            parts[name[1]] = slice(start.end(), end.start() if end else None)
    if not parts:
        raise LoadError("its offload bundle holds no AMD GPU code")
    identifier = chosen_id(parts, arch)
    part = parts[best_match(parts, identifier) or ""]
    return "\n" * text.count("\n", 0, part.start) + text[part], identifier


def _member(open_entry: Callable[[], Blob], target: Target) -> Member:
    def code() -> Blob:
        blob = open_entry()
        if blob.head(2) == b"BC":
            raise LoadError(BITCODE)
        return blob

    return Member(
        lambda: code_object.contents(code()), lambda: code_object.load(code_object.link(code()), target.name)
    )


def _bundles(blob: Blob) -> Iterator[Bundle]:
    while (blob := _from_next_bundle(blob)).size:
        compressed = None if blob.head(len(MAGIC)) == MAGIC else Compressed.at(blob)
        entries, size = _table(compressed.plain() if compressed else blob)
        yield {name: partial(_entry, compressed or blob, name, *place) for name, place in entries.items()}
        if compressed:
            size = compressed.stored_size or len(compression.MAGIC)
        blob = blob.after(size)


def _entry(bundle: Blob | Compressed, identifier: str, offset: int, size: int) -> Blob:
    """Decompressed anew each time, so that what is not in use takes no memory."""
    plain = bundle.plain() if isinstance(bundle, Compressed) else bundle
    return plain.part(offset, size, f"the code object for {identifier}")


def _from_next_bundle(blob: Blob) -> Blob:
    """Skips the padding between bundles."""
    while blob.size:
        if match := _START.search(blob.head(_SEARCH_BYTES + len(MAGIC))):
            return blob.after(match.start())
        blob = blob.after(_SEARCH_BYTES)
    return blob


def _table(blob: Blob) -> tuple[dict[str, tuple[int, int]], int]:
    """A plain bundle's entries, and where it ends."""
    what = "an offload bundle's header"
    magic, count = blob.unpack(f"<{len(MAGIC)}sQ", 0, what)
    if magic != MAGIC or count > _MAX_ENTRIES:
        raise LoadError(f"{what} is corrupt")
    entries = {}
    cursor = end = len(MAGIC) + 8
    for _ in range(count):
        offset, size, name_size = blob.unpack("<QQQ", cursor, what)
        name = blob.part(cursor + 24, name_size, what).head(256).decode(errors="replace")
        cursor += 24 + name_size
        blob.part(offset, size, f"the bundle's entry {name!r}")
        end = max(end, cursor, offset + size)
        if size and (match := _ENTRY_NAME.fullmatch(name)):
            entries[match[1]] = (offset, size)
    return entries, end
