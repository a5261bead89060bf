"""Compressed offload bundles ("CCOB"), decompressed only as far as they are read."""

import zlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

from fastgcn.errors import LoadError
from fastgcn.loaders import limits
from fastgcn.loaders.blob import Blob

MAGIC = b"CCOB"
ZLIB, ZSTD = 0, 1
# By version: the header's size, and the layout of its total and uncompressed sizes.
_HEADERS = {1: (20, "<I"), 2: (24, "<II"), 3: (32, "<QQ")}
_STEP_BYTES = 1 << 17


class Compressed(NamedTuple):
    method: int
    stream: Blob
    plain_size: int
    stored_size: int | None  # with the header; version 1 does not say

    @classmethod
    def at(cls, blob: Blob) -> "Compressed":
        what = "a compressed bundle's header"
        version, method = blob.unpack("<HH", len(MAGIC), what)
        if version not in _HEADERS or method not in (ZLIB, ZSTD):
            raise LoadError(
                f"a compressed bundle has version {version} and method {method}, which is unknown"
            )
        header_size, layout = _HEADERS[version]
        *total, plain_size = blob.unpack(layout, 8, what)
        limits.require_within(plain_size, limits.DECOMPRESSED_BYTES, "a decompressed bundle")
        stored_size = total[0] if total else None
        end = blob.size if stored_size is None else stored_size
        stream = blob.part(header_size, end - header_size, "a compressed bundle")
        return cls(method, stream, plain_size, stored_size)

    def plain(self) -> Blob:
        """What has been decompressed stays in memory as long as the result does."""
        pieces = _zlib_pieces(self.stream) if self.method == ZLIB else _zstd_pieces(self.stream)
        so_far = bytearray()

        def fetch(offset: int, size: int) -> bytes:
            while len(so_far) < offset + size:
                piece = next(pieces, None)
                if piece is None:
                    raise LoadError(
                        f"truncated or corrupt: a compressed bundle of {self.plain_size:,} bytes "
                        f"ends after {len(so_far):,}"
                    )
                so_far.extend(piece)
            return bytes(memoryview(so_far)[offset : offset + size])

        return Blob(fetch, 0, self.plain_size)


def _zlib_pieces(stream: Blob) -> Iterator[bytes]:
    decompressor = zlib.decompressobj()
    try:
        for chunk in stream.chunks():
            while piece := decompressor.decompress(chunk, _STEP_BYTES):
                yield piece
                chunk = decompressor.unconsumed_tail
            if decompressor.eof:
                return
    except zlib.error as error:
        raise LoadError(f"a compressed bundle is corrupt: {error}") from None


def _zstd_pieces(stream: Blob) -> Iterator[bytes]:
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=limits.DECOMPRESSED_BYTES)
    chunks = stream.chunks()
    reader: Any = SimpleNamespace(read=lambda size: next(chunks, b""))
    try:
        yield from decompressor.read_to_iter(reader, write_size=_STEP_BYTES)
    except zstandard.ZstdError as error:
        raise LoadError(f"a compressed bundle is corrupt: {error}") from None
