"""C's and OpenCL C's format strings, applied to the bytes of their arguments.

Widths count bytes and `%c` writes one, so text here has a character for each byte, until `decoded`.
"""

import re
from collections.abc import Iterator

import numpy as np

from fastgcn.machine.structs import aligned

_SPECIFIER = re.compile(r"%([-+ #0]*)(\d*)(\.\d*)?(?:v(\d+))?(hh|hl|h|ll|l)?([diouxXfFeEgGaAcsp%])")
_C_SPECIFIER = re.compile(r"%([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?(hh|h|ll|l|[jzt])?([diouxXfFeEgGaAcsp%])")
_LENGTHS = {"hh": 1, "h": 2, "hl": 4, "l": 8, "ll": 8}


def bytewise(text: str) -> str:
    return text.encode().decode("latin-1")


def decoded(text: str) -> str:
    return text.encode("latin-1").decode(errors="replace")


def conversions(text: str) -> list[tuple[str, int]]:
    """The letter and the vector length for each argument."""
    return [(match[6], int(match[4] or 1)) for match in _SPECIFIER.finditer(text) if match[6] != "%"]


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
        return formatted(f"%{flags}{width}{'' if '-' in precision else precision}{conversion}", iter([data]))

    if text is None:
        text = string().partition(b"\0")[0].decode("latin-1")
    return _C_SPECIFIER.sub(replace, text)


def formatted(text: str, arguments: Iterator[bytes]) -> str:
    def replace(match: re.Match[str]) -> str:
        flags, width, precision, count, length, conversion = match.groups("")
        if conversion == "%":
            return "%"
        data = next(arguments, None)
        if not data or len(width + precision) > 9:
            return match[0]
        if conversion == "s":
            return f"%{flags}{width}{precision}s" % data.partition(b"\0")[0].decode("latin-1")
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
