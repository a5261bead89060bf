"""OpenCL's printf: the kernel appends records to a buffer, and they are formatted when it has ended."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from fastgcn.loaders.model import PrintfFormat
from fastgcn.machine.structs import aligned

BUFFER_BYTES = 16 << 20
_HEADER_BYTES = 8  # the bytes used, then the bytes available
_SPECIFIER = re.compile(r"%([-+ #0]*)(\d*)(\.\d*)?(?:v(\d+))?(hh|hl|h|ll|l)?([diouxXfFeEgGaAcsp%])")
_LENGTHS = {"hh": 1, "h": 2, "hl": 4, "l": 8, "ll": 8}


def new_buffer() -> np.ndarray:
    buffer = np.zeros(BUFFER_BYTES, np.uint8)
    buffer.view(np.uint32)[1] = BUFFER_BYTES - _HEADER_BYTES
    return buffer


def printed_text(buffer: np.ndarray, formats: Mapping[int, PrintfFormat]) -> str:
    records = buffer[_HEADER_BYTES:][: buffer.view(np.uint32)[0]].tobytes()
    pieces: list[str] = []
    position = 0
    while position + 4 <= len(records):
        call = formats.get(int.from_bytes(records[position : position + 4], "little"))
        if call is None:
            return "".join(pieces) + "\n[the rest of the printf buffer is corrupt]\n"
        position += 4
        arguments = []
        for size in call.argument_sizes:
            arguments.append(records[position : position + size].ljust(size, b"\0"))
            position += aligned(size, 4)
        pieces.append(_formatted(call.text, iter(arguments)))
    largest = max(4 + sum(aligned(size, 4) for size in call.argument_sizes) for call in formats.values())
    if len(records) + largest > BUFFER_BYTES - _HEADER_BYTES:
        pieces.append(f"\n[the printf buffer of {BUFFER_BYTES >> 20} MiB is full; later output is lost]\n")
    return "".join(pieces)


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
