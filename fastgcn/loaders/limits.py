"""How large an input may be. Each is checked before the memory is allocated."""

from fastgcn.errors import LoadError

MIB = 1 << 20
SOURCE_BYTES = 64 * MIB
CODE_OBJECT_BYTES = 1024 * MIB
IMAGE_BYTES = 1024 * MIB
ARGUMENT_BYTES = 1 * MIB
DECOMPRESSED_BYTES = 2048 * MIB
EXPANDED_TOKENS = 1_000_000  # of a HetPas source, after its macros and loops


def require_within(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise LoadError(f"{what} takes {size:,} bytes; the limit is {limit // MIB:,} MiB")
