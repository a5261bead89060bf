"""Checking a TOML table against a Struct, with messages that name the key and suggest a fix."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fastgcn.errors import Error, LoadError

S = TypeVar("S", bound=msgspec.Struct)

_TOML_WORDS = {"str": "string", "object": "table", "int": "integer", "bool": "boolean"}


class CaseError(LoadError):
    """A mistake in a case file."""


class Mistake(ValueError):
    """`key` is relative to the table that is being read."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def choose_from(word: str, known: Iterable[str]) -> str:
    """The end of a message about a word that is not among the known ones."""
    by_lower_case = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f"did you mean {by_lower_case[close[0]]!r}?"
    return f"choose from {', '.join(by_lower_case.values())}" if by_lower_case else "there are none"


def one_of(key: str, word: str, known: Iterable[str]) -> str:
    """The known spelling of a word in any letter case."""
    by_lower_case = {each.lower(): each for each in known}
    if word.lower() not in by_lower_case:
        raise Mistake(key, f"{word!r} is unknown; {choose_from(word, by_lower_case.values())}")
    return by_lower_case[word.lower()]


def require_known(table: Mapping[str, Any], keys: Iterable[str]) -> None:
    keys = list(keys)
    for key in table:
        if key not in keys:
            raise Mistake(key, f"no such key; {choose_from(key, keys)}")


def converted(table: Mapping[str, Any], kind: type[S]) -> S:
    require_known(table, kind.__struct_fields__)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace(" | null", "").partition(" - at `$.")
        problem = re.sub(r"\b(str|object|int|bool)\b", lambda match: _TOML_WORDS[match[0]], problem)
        problem = problem.replace("`", "").replace(" | ", " or ")
        raise Mistake(place.rstrip("`"), problem[0].lower() + problem[1:]) from None


@contextmanager
def under(key: str) -> Iterator[None]:
    """Blames that key for what goes wrong inside."""
    try:
        yield
    except Mistake as mistake:
        raise Mistake(".".join(filter(None, (key, mistake.key))), str(mistake)) from None
    except (ValueError, OverflowError, Error) as error:
        raise Mistake(key, str(error)) from None


@contextmanager
def in_file(path: Path) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise CaseError(": ".join(filter(None, (str(path), mistake.key, str(mistake))))) from None
