"""printf. An OpenCL kernel appends records to a buffer, and they are formatted when it has ended.

So does a HIP kernel built with `-mprintf-kind=buffered`; by default it uses `host_calls.py`.
"""

from collections.abc import Iterator, Mapping
from itertools import accumulate, chain, combinations, islice

import numpy as np

from fastgcn.device.printf_format import bytewise, conversions, decoded, formatted, hip_text
from fastgcn.loaders.model import PrintfFormat
from fastgcn.machine.structs import aligned

BUFFER_BYTES = 16 << 20
_FULL = f"\n[the printf buffer of {BUFFER_BYTES >> 20} MiB is full; later output is lost]\n"
_CORRUPT = "\n[the rest of the printf buffer is corrupt]\n"
_HEADER_BYTES = 8  # the bytes used, then the bytes available
_UNWRITTEN = bytes.fromhex("f7 c1 a5 ff")  # no text, and a NaN that no instruction makes
_MAX_LAYOUTS = 1 << 16


class _Call:
    """The layout of one printf's records.

    From LLVM 16 on, a string whose length is a multiple of four is written without its terminator, though
    room is kept for one. The later arguments move up, and the record's last dword stays unwritten.
    """

    def __init__(self, call: PrintfFormat) -> None:
        self.text = bytewise(call.text)
        self._sizes = [aligned(size, 4) for size in call.argument_sizes]
        self.size = sum(self._sizes)
        kinds = conversions(call.text)[: len(self._sizes)]
        self.long_strings = [at for at, (kind, _) in enumerate(kinds) if kind == "s" and self._sizes[at] > 4]
        # Nor is the fourth element of a vector of three written.
        self._padding = self._sizes[len(kinds) - 1] // 16 if kinds and kinds[-1][1] == 3 else 0
        self._unterminated: tuple[int, ...] = ()  # as in the last record, since the strings are constants

    def arguments(self, record: bytes) -> list[bytes]:
        record = record.ljust(self.size, b"\0")
        missing = self._unwritten_dwords(record) - self._padding if self.long_strings else 0
        if missing <= 0:
            return self._split(record, ())
        layouts = islice(combinations(self.long_strings, missing), _MAX_LAYOUTS)
        known = [self._unterminated] if len(self._unterminated) == missing else []
        for unterminated in chain(known, layouts):
            parts = self._split(record, unterminated)
            if all(_is_string(parts[at], at not in unterminated) for at in self.long_strings):
                self._unterminated = unterminated
                return parts
        return self._split(record, ())

    def _split(self, record: bytes, unterminated: tuple[int, ...]) -> list[bytes]:
        sizes = [size - 4 * (at in unterminated) for at, size in enumerate(self._sizes)]
        return [record[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]

    @staticmethod
    def _unwritten_dwords(record: bytes) -> int:
        end = len(record)
        while record.endswith(_UNWRITTEN, 0, end):
            end -= 4
        return (len(record) - end) // 4


def _is_string(data: bytes, is_terminated: bool) -> bool:
    text = data.rstrip(b"\0")
    return b"\0" not in text and len(data) - len(text) in ((1, 2, 3) if is_terminated else (0,))


def new_buffer(formats: Mapping[int, PrintfFormat]) -> np.ndarray:
    buffer = np.zeros(BUFFER_BYTES, np.uint8)
    dwords = buffer.view(np.uint32)
    if any(_Call(call).long_strings for call in formats.values()):
        dwords[2:] = int.from_bytes(_UNWRITTEN, "little")
    dwords[1] = BUFFER_BYTES - _HEADER_BYTES
    return buffer


def printed_text(buffer: np.ndarray, formats: Mapping[int, PrintfFormat]) -> str:
    records = buffer[_HEADER_BYTES:][: buffer.view(np.uint32)[0]].tobytes()
    is_hip = any(call.hashed for call in formats.values())
    return decoded("".join((_hip_records if is_hip else _opencl_records)(records, formats)))


def _opencl_records(records: bytes, formats: Mapping[int, PrintfFormat]) -> Iterator[str]:
    calls, position = {key: _Call(call) for key, call in formats.items()}, 0
    while position + 4 <= len(records):
        call = calls.get(int.from_bytes(records[position : position + 4], "little"))
        if call is None:
            yield _CORRUPT
            return
        start, position = position + 4, position + 4 + call.size
        yield formatted(call.text, iter(call.arguments(records[start:position])))
    if len(records) + 4 + max(call.size for call in calls.values()) > BUFFER_BYTES - _HEADER_BYTES:
        yield _FULL


def _hip_records(records: bytes, formats: Mapping[int, PrintfFormat]) -> Iterator[str]:
    position = largest = 0
    while position + 4 <= len(records):
        control = int.from_bytes(records[position : position + 4], "little")
        size, has_hash = control >> 2, control & 2
        message = records[position + 4 : position + size]
        call = formats.get(int.from_bytes(message[:8], "little"))
        if size < 4 or (has_hash and call is None):
            yield _CORRUPT
            return
        yield hip_text(message[8:], bytewise(call.text)) if has_hash and call else hip_text(message)
        position += size
        largest = max(largest, size)
    if len(records) + largest > BUFFER_BYTES - _HEADER_BYTES:
        yield _FULL
