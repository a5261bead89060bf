"""Numbers as people print and paste them. docs/compare.md lists the forms. Problems are ValueErrors."""

import math
import re
import struct
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

_COMMENT = re.compile(r"(?<!1\.)#.*|//.*")
_ARRAY_CALL = re.compile(
    r"\b(?:np\.)?(?:array|tensor|u?int\d+|float\d+)\(|\b(?:dtype|device)=[\w.:']+|\(ind\)"
)
_LABEL = re.compile(r"([^:=]{0,120})[:=]")
_INDICES = re.compile(r"(?:[a-z_][\w ]*)?((?:\[[\d, ]+\])+)|(?:[a-z_]+ )?(0|[1-9]\d*)")
_WORD = re.compile(r"""[^\s,;|\[\]{}()"'`]+""")
_BRACKETED = re.compile(r"(?<!\w)\(\s*(-?[\d.]+(?:e[-+]?\d+)?)\s*\)")
# `xxd` and `hexdump -C`: an offset, bytes in memory order, and then the same as characters.
_BYTE_DUMP = re.compile(r"[0-9a-f]{8}(?::((?: [0-9a-f]{2,4}){1,16})  .{1,60}|  ([0-9a-f ]{2,50})\|.{1,16}\|)")

_DECIMAL = re.compile(r"([-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,4})?|nan|inf|infinity))[ful]{0,3}")
_PREFIXED_HEX = re.compile(r"(?:0x|\$)([0-9a-f]+)[ul]{0,3}")
_BARE_HEX = re.compile(r"[0-9a-f]+")
_HEX_FLOAT = re.compile(r"([-+]?0x[0-9a-f]+(?:\.[0-9a-f]*)?p[-+]?\d{1,4})f?")
_MSVC_WORDS = re.compile(r"1\.#(?:(inf)|ind|[qs]nan)0*")


class Pasted(NamedTuple):
    values: np.ndarray
    digits: int | None = None
    """The most significant digits that any value has, if they are decimal fractions."""
    first_line: int = 1


class _Line(NamedTuple):
    number: int
    label: str
    words: list[str]
    bracketed: list[str]  # the numbers that stand alone in round brackets


def read_pasted(text: str, like: np.ndarray, radix: str | None) -> Pasted:
    """Values for a flat buffer. `radix` says whether words without 0x are "hex" or "decimal"."""
    texts = text.lower().replace("\N{MINUS SIGN}", "-").splitlines()
    if any(each.strip() == "*" for each in texts):
        raise ValueError("a line with * stands for repeated lines; dump all of them, with -v")
    if (data := _dumped_bytes(texts)) is not None:
        return Pasted(_as_elements(data, like))
    lines = _in_order(list(_lines(texts)))
    words = [word for line in lines for word in line.words]
    if not words:
        raise ValueError("it holds no numbers")
    _refuse_bookkeeping(lines)
    is_hex = radix == "hex" or (radix is None and _is_bare_hex(words, like))
    digits = [_hex_digits(word, is_hex) for word in words]
    if all(digits) and (data := _other_words([each for each in digits if each], like)) is not None:
        return Pasted(_as_elements(data, like))

    bits, from_decimal = [], _float_bits(like.dtype) if like.dtype.kind == "f" else _integer_bits(like.dtype)
    hex_of = iter(digits)
    for line in lines:
        for word in line.words:
            try:
                value = int(given, 16) if (given := next(hex_of)) else from_decimal(word)
                if value >> 8 * like.itemsize:
                    raise OverflowError
            except OverflowError:
                raise ValueError(f"line {line.number}: {word[:40]!r} does not fit in {like.dtype}") from None
            except ValueError as error:
                raise ValueError(f"line {line.number}: {word[:40]!r} {error}") from None
            bits.append(value)
    fractions = [word for word in words if "." in word and "x" not in word]
    return Pasted(
        np.array(bits, f"u{like.itemsize}").view(like.dtype),
        max(map(_digits, fractions), default=None),
        min(line.number for line in lines),
    )


def _dumped_bytes(texts: list[str]) -> bytes | None:
    # `hexdump -C` ends with an offset alone.
    matches = [_BYTE_DUMP.fullmatch(each.lstrip()) for each in texts if len(each.split()) > 1]
    if not matches or not all(matches):
        return None
    return bytes.fromhex("".join(match[1] or match[2] for match in matches if match))


def _lines(texts: list[str]) -> Iterator[_Line]:
    """Those with values. Titles and column headings may come before the first."""
    has_begun = False
    for number, text in enumerate(texts, 1):
        text = _ARRAY_CALL.sub(" ", _COMMENT.sub("", text))
        label = _LABEL.match(text)
        values = text[label.end() :] if label else text
        words = _WORD.findall(values)
        has_begun = has_begun or any(map(_is_number, words))
        if words and has_begun:
            yield _Line(number, label[1].strip() if label else "", words, _BRACKETED.findall(values))


def _is_number(word: str) -> bool:
    if _BARE_HEX.fullmatch(word) and len(word) % 2 == 0:
        return True
    forms = (_DECIMAL, _PREFIXED_HEX, _HEX_FLOAT, _MSVC_WORDS)
    return any(form.fullmatch(word.lstrip("-")) for form in forms)


def _in_order(lines: list[_Line]) -> list[_Line]:
    """By their indices if all have one, since a GPU's printf keeps no order."""
    by_index: dict[tuple[int, ...], _Line] = {}
    for line in lines:
        match = _INDICES.fullmatch(line.label)
        if not match:
            return lines
        index = tuple(map(int, re.findall(r"\d+", match[1] or match[2])))
        if by_index.setdefault(index, line) is not line:
            raise ValueError(f"line {line.number}: line {by_index[index].number} has the same index")
    indices = sorted(by_index)
    if all(len(index) == 1 == len(line.words) for index, line in by_index.items()):
        for position, index in enumerate(indices):
            if index[0] != position:
                raise ValueError(f"line {by_index[index].number}: no line has the index {position} before it")
    return [by_index[index] for index in indices]


def _refuse_bookkeeping(lines: list[_Line]) -> None:
    """Spreadsheets may write -1.25 as (1.25), but never write (-1.25)."""
    line = next((line for line in lines if line.bracketed), None)
    if line and not any(word.startswith("-") for each in lines for word in each.bracketed):
        number = line.bracketed[0][:40]
        raise ValueError(f"line {line.number}: ({number}) could be {number} or -{number}; write one of those")


def _is_bare_hex(words: list[str], like: np.ndarray) -> bool:
    if not all(map(_BARE_HEX.fullmatch, words)):
        return False
    width = len(words[0])
    is_padded = width in (2, 4, 8, 16) and all(len(word) == width for word in words)
    if not is_padded or not (width == 2 * like.itemsize or len(words) * width == 2 * like.nbytes):
        return not all(map(_DECIMAL.fullmatch, words))
    if any(re.search("[a-df]|^e|e$", word) for word in words) or not any(word.strip("0") for word in words):
        return True
    example = next(word for word in words if word.strip("0"))
    raise ValueError(
        f"{example} could be hex or decimal; say which with the format (--format hex or decimal)"
    )


def _hex_digits(word: str, is_hex: bool) -> str | None:
    if prefixed := _PREFIXED_HEX.fullmatch(word):
        return prefixed[1]
    return word if is_hex and _BARE_HEX.fullmatch(word) else None


def _other_words(digits: list[str], like: np.ndarray) -> bytes | None:
    """Bytes or little-endian words of another size than the elements, if they make up the whole buffer."""
    size = len(digits[0]) // 2
    if size == like.itemsize or len(digits) * size != like.nbytes or {*map(len, digits)} != {2 * size}:
        return None
    if size == 2:
        raise ValueError("tools print groups of four hex digits in either byte order; dump single bytes")
    return b"".join(bytes.fromhex(word)[::-1] for word in digits)


def _as_elements(data: bytes, like: np.ndarray) -> np.ndarray:
    if len(data) % like.itemsize:
        raise ValueError(f"its {len(data):,} bytes are not a whole number of {like.dtype} elements")
    return np.frombuffer(data, like.dtype)


def _decimal(word: str) -> str:
    if match := _DECIMAL.fullmatch(word):
        return match[1]
    if word in ("...", "\N{HORIZONTAL ELLIPSIS}"):
        raise ValueError("stands for values that were left out; print all of them")
    raise ValueError("is not a number")


def _float_bits(dtype: np.dtype) -> Callable[[str], int]:
    pack = struct.Struct(f"<{dtype.char}").pack

    def convert(word: str) -> int:
        if "#" in word:
            word = _MSVC_WORDS.sub(lambda match: match[1] or "nan", word)
        exact = _HEX_FLOAT.fullmatch(word) if "x" in word else None
        value = float.fromhex(exact[1]) if exact else float(_decimal(word))
        if math.isinf(value) and "inf" not in word:
            raise OverflowError
        return int.from_bytes(pack(value), "little")

    return convert


def _integer_bits(dtype: np.dtype) -> Callable[[str], int]:
    """Takes signed and unsigned spellings alike, as printf gives either."""
    modulus = 1 << 8 * dtype.itemsize

    def convert(word: str) -> int:
        value = Decimal(_decimal(word))
        if not value.is_finite() or value != value.to_integral_value():
            raise ValueError(f"is not a whole number, and the buffer is {dtype}")
        if not -modulus // 2 <= value < modulus:
            raise OverflowError
        return int(value) % modulus

    return convert


def _digits(word: str) -> int:
    return len(re.sub(r"\D", "", word.partition("e")[0]).lstrip("0"))
