"""Kernel arguments and launch sizes as they are typed on a command line."""

import re
from pathlib import Path

import numpy as np

from fastgcn.cases.files import DAMAGE, read_npy
from fastgcn.cases.scalars import dtype_named, number, value_of
from fastgcn.errors import ArgumentError

# Without this setting the parser takes -1.5 for an option.
ALLOW_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}

FORMS = (
    "FILE.npy, a number, TYPE:VALUE[,VALUE...], zeros:TYPE:SHAPE, local:BYTES, image:ARRAY[:OPTION...], "
    "sampler:OPTION[:OPTION...] or null"
)
FRESH_PREFIX = "zeros:"
_IMAGE = re.compile(r"image:(?P<array>zeros:[^:]*:[^:]*|.*\.npy)(:(?P<options>.*))?", re.IGNORECASE)


def parse_argument(text: str) -> object:
    """What `Kernel.run` takes for one word of the command line."""
    try:
        return _parse(text)
    except (*DAMAGE, OverflowError, ArgumentError) as error:
        raise ArgumentError(f"argument {text!r}: {error}") from None
    except OSError as error:
        raise ArgumentError(f"argument {text!r}: {error.strerror}") from None


def parse_sizes(text: str) -> tuple[int, ...]:
    """Reads "1024", "64x64" or "64,64"."""
    if not re.fullmatch(r"\s*\d+\s*([x,]\s*\d+\s*)*", text, re.IGNORECASE):
        raise ValueError(f"{text!r} is not a size such as 1024 or 64x64")
    return tuple(map(int, re.findall(r"\d+", text)))


def array_word(text: str) -> str:
    """The part of an image's word that gives its array; any other word whole."""
    return image["array"] if (image := _IMAGE.fullmatch(text)) else text


def file_named(text: str) -> Path | None:
    return Path(word) if (word := array_word(text)).lower().endswith(".npy") else None


def _parse(text: str) -> object:
    if image := _IMAGE.fullmatch(text):
        from fastgcn.api.images import Image
        from fastgcn.cases.images import image_keywords

        return Image(_parse(image["array"]), **image_keywords(image["options"] or ""))
    if file_named(text):
        return _read_array(text)
    match text.lower().split(":"):
        case ["sampler", *options]:
            from fastgcn.cases.images import sampler_of

            return sampler_of(":".join(options))
        case ["image", *_]:
            raise ValueError("expected image:FILE.npy or image:zeros:TYPE:SHAPE, and then any options")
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
