"""Clang offload bundles: one in a file of its own, or many in the .hip_fatbin section of a program."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target
from fastgcn.loaders import code_object, compression
from fastgcn.loaders.architectures import best_match, chosen_target
from fastgcn.loaders.blob import Blob
from fastgcn.loaders.compression import Compressed
from fastgcn.loaders.container import Container, Member

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_START = re.compile(MAGIC + b"|" + compression.MAGIC + b"[\x01-\x0f]\0[\0-\x07]\0")
# Such as "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-".
_ENTRY_NAME = re.compile(r"\w+-amdgcn-amd-amdhsa-(?:unknown)?-?(gfx[-+:\w]+)")
_MAX_ENTRIES = 4096
_SEARCH_BYTES = 1 << 14


class _Bundle(NamedTuple):
    open: Callable[[], Blob]
    entries: dict[str, tuple[int, int]]  # offset and size by target id


def read(blob: Blob, arch: str | None) -> Container:
    bundles = list(_bundles(blob))
    offered = {identifier for bundle in bundles for identifier in bundle.entries}
    if not offered:
        raise LoadError("its offload bundles hold no AMD GPU code")
    target = chosen_target(offered, arch)
    members = [
        _member(bundle, identifier, target)
        for bundle in bundles
        if (identifier := best_match(bundle.entries, arch or target.name))
    ]
    if not members:
        raise LoadError(f"no offload bundle has code for {target}")
    return Container(target, members)


def _member(bundle: _Bundle, identifier: str, target: Target) -> Member:
    def code() -> Blob:
        blob = bundle.open().part(*bundle.entries[identifier], f"the code object for {identifier}")
        if blob.head(2) == b"BC":
            raise LoadError("the bundle holds LLVM bitcode, not machine code; compile it without -fgpu-rdc")
        return blob

    return Member(
        lambda: code_object.contents(code()), lambda: code_object.load(code_object.link(code()), target.name)
    )


def _bundles(blob: Blob) -> Iterator[_Bundle]:
    while (blob := _from_next_bundle(blob)).size:
        if blob.head(len(MAGIC)) == MAGIC:
            entries, size = _table(blob)
            yield _Bundle(_constant(blob), entries)
        else:
            compressed = Compressed.at(blob)
            yield _Bundle(compressed.plain, _table(compressed.plain())[0])
            size = compressed.stored_size or len(compression.MAGIC)
        blob = blob.after(size)


def _constant(blob: Blob) -> Callable[[], Blob]:
    return lambda: blob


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
