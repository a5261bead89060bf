"""How a Python method becomes a function of the library.

A service's methods whose names start with `hsa_` are exported, and those with `fastgcn_` serve the C library.
A parameter is 64 bits wide unless it is a `U32`. A method that gives bytes has one more parameter in C: the
pointer to which they are written.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple, get_type_hints

from fastgcn.hsa.abi import ImageStatus, Status
from fastgcn.hsa.protocol import Handles

U32 = Annotated[int, 32]


class Refusal(Exception):
    """The call fails with this status. If there is a reason, the user is told."""

    def __init__(
        self, status: Status | ImageStatus = Status.ERROR_INVALID_ARGUMENT, reason: str = ""
    ) -> None:
        self.status, self.reason = status, reason


class Signature(NamedTuple):
    name: str
    widths: tuple[int, ...]
    has_result: bool


def signatures_of(service: type) -> Iterator[Signature]:
    for name, method in vars(service).items():
        if name.startswith(("hsa_", "fastgcn_")):
            hints = get_type_hints(method, include_extras=True)
            result = hints.pop("return")
            yield Signature(
                name, tuple(32 if hint == U32 else 64 for hint in hints.values()), result is bytes
            )


def flags(*values: object) -> bytes:
    return bytes(map(bool, values))


def u16(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}H", *values)


def u32(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def u64(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def handle_list(handles: Iterable[int]) -> bytes:
    listed = tuple(handles)
    return bytes(Handles(len(listed), listed))
