"""printf. An OpenCL kernel appends records to a buffer, and they are formatted when it has ended.

So does a HIP kernel built with `-mprintf-kind=buffered`; by default it uses `host_calls.py`.
"""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from fastgcn.loaders.model import PrintfFormat
from fastgcn.machine.structs import aligned

BUFFER_BYTES = 16 << 20
FULL = f"\n[the printf buffer of {BUFFER_BYTES >> 20} MiB is full; later output is lost]\n"
_CORRUPT = "\n[the rest of the printf buffer is corrupt]\n"
_HEADER_BYTES = 8  # the bytes used, then the bytes available
_SPECIFIER = re.compile(r"%([-+ #0]*)(\d*)(\.\d*)?(?:v(\d+))?(hh|hl|h|ll|l)?([diouxXfFeEgGaAcsp%])")
_C_SPECIFIER = re.compile(r"%([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?(hh|h|ll|l|[jzt])?([diouxXfFeEgGaAcsp%])")
_LENGTHS = {"hh": 1, "h": 2, "hl": 4, "l": 8, "ll": 8}


def new_buffer() -> np.ndarray:
    buffer = np.zeros(BUFFER_BYTES, np.uint8)
    buffer.view(np.uint32)[1] = BUFFER_BYTES - _HEADER_BYTES
    return buffer


def printed_text(buffer: np.ndarray, formats: Mapping[int, PrintfFormat]) -> str:
    records = buffer[_HEADER_BYTES:][: buffer.view(np.uint32)[0]].tobytes()
    if any(call.hashed for call in formats.values()):
        return "".join(_hip_records(records, formats))
    pieces: list[str] = []
    position = 0
    while position + 4 <= len(records):
        call = formats.get(int.from_bytes(records[position : position + 4], "little"))
        if call is None:
            return "".join(pieces) + _CORRUPT
        position += 4
        arguments = []
        for size in call.argument_sizes:
            arguments.append(records[position : position + size].ljust(size, b"\0"))
            position += aligned(size, 4)
        pieces.append(_formatted(call.text, iter(arguments)))
    largest = max(4 + sum(aligned(size, 4) for size in call.argument_sizes) for call in formats.values())
    if len(records) + largest > BUFFER_BYTES - _HEADER_BYTES:
        pieces.append(FULL)
    return "".join(pieces)


def _hip_records(records: bytes, formats: Mapping[int, PrintfFormat]) -> Iterator[str]:
    position = size = 0
    while position + 4 <= len(records):
        control = int.from_bytes(records[position : position + 4], "little")
        size, has_hash = control >> 2, control & 2
        message = records[position + 4 : position + size]
        call = formats.get(int.from_bytes(message[:8], "little"))
        if size < 4 or (has_hash and call is None):
            yield _CORRUPT
            return
        yield hip_text(message[8:], call.text) if has_hash and call else hip_text(message)
        position += size
    if len(records) + size > BUFFER_BYTES - _HEADER_BYTES:
        yield FULL


def hip_text(message: bytes, text: str | None = None) -> str:
    """Numbers take eight bytes, and strings are padded to that. Without `text`, the first is the format."""
    position = 0

    def take(size: int) -> bytes:
        nonlocal position
        position += size
        return message[position - size : position]

    def string() -> bytes:
        return take(aligned(message.find(b"\0", position) + 1 or len(message), 8) - position)

    def count(field: str) -> str:
        return (
            field.replace("*", str(int.from_bytes(take(8)[:4], "little", signed=True)))
            if "*" in field
            else field
        )

    def replace(match: re.Match[str]) -> str:
        flags, width, precision, length, conversion = match.groups("")
        width, precision = count(width), count(precision)
        data = b"" if conversion == "%" else string() if conversion == "s" else take(8)
        if conversion in "diouxX":
            data = data[: _LENGTHS.get(length, 8) if length else 4]
        return _formatted(f"%{flags}{width}{'' if '-' in precision else precision}{conversion}", iter([data]))

    if text is None:
        text = string().partition(b"\0")[0].decode(errors="replace")
    return _C_SPECIFIER.sub(replace, text)


def _formatted(text: str, arguments: Iterator[bytes]) -> str:
    def replace(match: re.Match[str]) -> str:
        flags, width, precision, count, length, conversion = match.groups("")
        if conversion == "%":
            return "%"
        data = next(arguments, None)
        if not data or len(width + precision) > 9:
            return match[0]
        if conversion == "s":
            return f"%{flags}{width}{precision}s" % data.partition(b"\0")[0].decode(errors="replace")
        elements = int(count or 1)
        size = max(len(data) // (4 if elements == 3 else elements or 1), 1)
        fields = (data[at * size : (at + 1) * size] for at in range(min(elements, len(data))))
        return ",".join(_number(field, flags, width, precision, length, conversion) for field in fields)

    return _SPECIFIER.sub(replace, text)


def _number(data: bytes, flags: str, width: str, precision: str, length: str, conversion: str) -> str:
    if conversion in "fFeEgGaA":
        value = float(np.frombuffer(data, f"<f{len(data)}")[0]) if len(data) in (2, 4, 8) else float("nan")
        if conversion not in "aA" and np.isfinite(value):
            return f"%{flags}{width}{precision}{conversion}" % value
        sign = "-" if np.signbit(value) else "+" if "+" in flags else " " if " " in flags else ""
        text = sign + str(abs(value))
        if np.isfinite(value):
            zero_padded = int(width or 0) if "0" in flags and "-" not in flags else 0
            digits = _hexadecimal(abs(value), precision, "#" in flags)
            text = f"{sign}0x{digits.zfill(zero_padded - len(sign) - 2)}"
        return _padded(text.upper() if conversion.isupper() else text, flags, width)
    number = int.from_bytes(data[: _LENGTHS.get(length)], "little", signed=conversion in "di")
    if conversion == "c":
        return _padded(chr(number & 0xFF), flags, width)
    if conversion == "p":
        return _padded(f"{number:#x}", flags, width)
    # Where C differs from Python: no sign on unsigned numbers, no prefix on zero, 0 as the octal prefix.
    ignored = (
        "+ " * (conversion not in "di") + "#" * (number == 0 or conversion == "o") + "0" * bool(precision)
    )
    if conversion == "o" and "#" in flags:
        precision = f".{max(int(precision[1:] or 0), len(f'{number:o}') + bool(number))}"
    if number == 0 and precision in (".", ".0"):
        return _padded("", flags, width)
    return f"%{''.join(flag for flag in flags if flag not in ignored)}{width}{precision}{conversion}" % number


def _padded(text: str, flags: str, width: str) -> str:
    return text.ljust(int(width or 0)) if "-" in flags else text.rjust(int(width or 0))


def _hexadecimal(value: float, precision: str, keeps_point: bool) -> str:
    mantissa, exponent = value.hex().removeprefix("0x").split("p")
    whole, fraction = mantissa.split(".")
    if precision:
        digits = int(precision[1:] or 0)
        rounded = f"{round(float.fromhex(mantissa) * 16 ** min(digits, 13)):0{min(digits, 13) + 1}x}"
        whole, fraction = rounded[0], rounded[1:].ljust(digits, "0")
    else:
        fraction = fraction.rstrip("0")
    return f"{whole}{'.' * bool(fraction or keeps_point)}{fraction}p{exponent}"
