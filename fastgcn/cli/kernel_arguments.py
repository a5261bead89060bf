"""Kernel arguments and launch sizes as they are typed on a command line."""

import re
from pathlib import Path

import numpy as np

from fastgcn.cases.files import DAMAGE, read_npy
from fastgcn.cases.scalars import dtype_named, number, value_of
from fastgcn.errors import ArgumentError

# Without this setting the parser takes -1.5 for an option.
ALLOW_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}

FORMS = "FILE.npy, a number, TYPE:VALUE[,VALUE...], zeros:TYPE:SHAPE, local:BYTES or null"
FRESH_PREFIX = "zeros:"


def parse_argument(text: str) -> object:
    """What `Kernel.run` takes for one word of the command line."""
    try:
        return _parse(text)
    except (*DAMAGE, OverflowError) as error:
        raise ArgumentError(f"argument {text!r}: {error}") from None
    except OSError as error:
        raise ArgumentError(f"argument {text!r}: {error.strerror}") from None


def parse_sizes(text: str) -> tuple[int, ...]:
    """Reads "1024", "64x64" or "64,64"."""
    if not re.fullmatch(r"\s*\d+\s*([x,]\s*\d+\s*)*", text, re.IGNORECASE):
        raise ValueError(f"{text!r} is not a size such as 1024 or 64x64")
    return tuple(map(int, re.findall(r"\d+", text)))


def file_named(text: str) -> Path | None:
    return Path(text) if text.lower().endswith(".npy") else None


def _parse(text: str) -> object:
    if file_named(text):
        return _read_array(text)
    match text.lower().split(":"):
        case ["zeros", type_name, shape]:
            return np.zeros(parse_sizes(shape), dtype_named(type_name))
        case ["null"]:
            return None
        case [kind, _] if kind != "zeros":
            return value_of(text)
        case [word]:
            try:
                return number(word)
            except ValueError:
                pass
    raise ValueError("no such option" if text.startswith("-") else f"expected {FORMS}")


def _read_array(path: str) -> object:
    with open(path, "rb") as file:
        array = read_npy(file)
    return array if array.ndim else array[()]
