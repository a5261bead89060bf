"""The options of images and samplers, as they are written on a command line and in a case file."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from fastgcn.api.images import Sampler
from fastgcn.cases.tables import choose_from
from fastgcn.device.image_objects import ADDRESS_MODES, FILTERS, KINDS, ORDERS, TYPES

_Options = Mapping[str, Collection[str]]  # by keyword, the words that set it
_IMAGE: _Options = {"kind": KINDS, "order": ORDERS, "type": TYPES, "normalized": ["normalized"]}
_SAMPLER: _Options = {"address": ADDRESS_MODES, "filter": FILTERS, "normalized": ["normalized"]}


def _keywords(words: Sequence[str], options: _Options) -> dict[str, Any]:
    keyword_of = {word: keyword for keyword, known in options.items() for word in known}
    chosen: dict[str, str] = {}
    for word in filter(None, words):
        if word not in keyword_of:
            raise ValueError(f"{word!r} is no option here; {choose_from(word, keyword_of)}")
        if (earlier := chosen.setdefault(keyword_of[word], word)) != word:
            raise ValueError(f"{earlier!r} and {word!r} exclude each other")
    return {keyword: word == keyword or word for keyword, word in sorted(chosen.items())}


def _words(options: str) -> list[str]:
    return [word.strip() for word in options.lower().split(":")]


def sampler_of(options: str) -> Sampler:
    return Sampler(**_keywords(_words(options), _SAMPLER))


def image_keywords(options: str) -> dict[str, Any]:
    """For `Image`. The options after the word "sampler" are its own sampler's."""
    if "sampler" not in (words := _words(options)):
        return _keywords(words, _IMAGE)
    cut = words.index("sampler")
    return _keywords(words[:cut], _IMAGE) | {"sampler": Sampler(**_keywords(words[cut + 1 :], _SAMPLER))}
