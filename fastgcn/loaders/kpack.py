"""ROCm's .kpack archives, into which the code objects of its libraries are moved."""

from functools import partial

import msgpack

from fastgcn.errors import LoadError
from fastgcn.loaders import bundles, compression, limits
from fastgcn.loaders.blob import Blob
from fastgcn.loaders.container import Container
from fastgcn.loaders.records import Record, field

_VERSION = 1


def read(blob: Blob, arch: str | None) -> Container:
    version, contents_at = blob.unpack("<4xIQ", 0, "the archive's header")
    if version != _VERSION:
        raise LoadError(f"the archive has version {version}, which is unknown")
    contents = _unpacked(blob.after(contents_at))
    scheme = field(contents, "compression_scheme", str, "none")
    if scheme not in ("none", "zstd-per-kernel"):
        raise LoadError(f"the archive's compression, {scheme!r}, is unknown")
    stored = _plain_parts(blob, contents) if scheme == "none" else _frames(blob, contents)

    def code(entry: Record) -> Blob:
        if (ordinal := field(entry, "ordinal", int)) >= len(stored):
            raise LoadError(f"corrupt: the archive names code object {ordinal} of {len(stored)}")
        if scheme == "none":
            return stored[ordinal]
        size = field(entry, "original_size", int)
        return compression.Compressed(compression.ZSTD, stored[ordinal], size, None).plain()

    binaries = field(contents, "toc", dict)
    tables = (field(binaries, name, dict) for name in binaries)
    offered = [{target: partial(code, entry) for target, entry in table.items()} for table in tables]
    return bundles.container(offered, arch)


def archives_named(reference: Blob) -> list[str]:
    """By a library's .rocm_kpack_ref section, relative to the library."""
    return [str(path) for path in field(_unpacked(reference), "kpack_search_paths", list, [])]


def _unpacked(blob: Blob) -> Record:
    limits.require_within(blob.size, limits.SOURCE_BYTES, "the table of contents")
    unpacker = msgpack.Unpacker(unicode_errors="replace", max_buffer_size=blob.size or 1)
    try:
        unpacker.feed(blob.read())
        return unpacker.unpack()
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise LoadError(f"truncated or corrupt: the table of contents is not MessagePack: {error}") from None


def _plain_parts(blob: Blob, contents: Record) -> list[Blob]:
    return [
        blob.part(field(each, "offset", int), field(each, "size", int), "a code object")
        for each in field(contents, "blobs", list)
    ]


def _frames(blob: Blob, contents: Record) -> list[Blob]:
    """A count, and then each frame after its size."""
    what, offset = "a compressed code object", field(contents, "zstd_offset", int)
    frames = []
    (count,) = blob.unpack("<I", offset, what)
    offset += 4
    for _ in range(count):
        (size,) = blob.unpack("<I", offset, what)
        frames.append(blob.part(offset + 4, size, what))
        offset += 4 + size
    return frames
