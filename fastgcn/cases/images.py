"""Images and samplers as they are written on a command line and in a case file."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from fastgcn.api.images import Image, Sampler
from fastgcn.cases.tables import choose_from
from fastgcn.device.image_objects import ADDRESS_MODES, FILTERS, KINDS, ORDERS, TYPES

# Each option is one word, which tells its keyword.
_IMAGE_OPTIONS = {"kind": KINDS, "order": ORDERS, "type": TYPES, "normalized": ["normalized"]}
_SAMPLER_OPTIONS = {"address": ADDRESS_MODES, "filter": FILTERS, "normalized": ["normalized"]}


def _keywords(words: Sequence[str], options: Mapping[str, Collection[str]]) -> dict[str, Any]:
    keyword_of = {word: keyword for keyword, known in options.items() for word in known}
    chosen: dict[str, str] = {}
    for word in filter(None, words):
        if word not in keyword_of:
            raise ValueError(f"{word!r} is no option here; {choose_from(word, keyword_of)}")
        if (earlier := chosen.setdefault(keyword_of[word], word)) != word:
            raise ValueError(f"{earlier!r} and {word!r} exclude each other")
    return {keyword: word == keyword or word for keyword, word in chosen.items()}


def _normalised(words: Sequence[str]) -> list[str]:
    return [word.strip().lower() for word in words]


def sampler_of(options: Sequence[str]) -> Sampler:
    return Sampler(**_keywords(_normalised(options), _SAMPLER_OPTIONS))


def sampler_word(sampler: Sampler) -> str:
    return ":".join(["sampler", *["normalized"] * sampler.normalized, sampler.address, sampler.filter])


class ImageOf(NamedTuple):
    """An argument that is an image over an array with this name."""

    buffer: str
    options: tuple[str, ...]
    sampler: Sampler | None

    @classmethod
    def parsed(cls, buffer: str, options: Sequence[str]) -> "ImageOf":
        """Options after the word "sampler" are its own sampler's."""
        words = _normalised(options)
        cut = words.index("sampler") if "sampler" in words else len(words)
        _keywords(words[:cut], _IMAGE_OPTIONS)
        return cls(buffer, tuple(words[:cut]), sampler_of(words[cut + 1 :]) if words[cut:] else None)

    def over(self, array: Any) -> Image:
        return Image(array, **_keywords(self.options, _IMAGE_OPTIONS), sampler=self.sampler)

    def __str__(self) -> str:
        sampler = [sampler_word(self.sampler)] if self.sampler else []
        return ":".join(["image", self.buffer, *self.options, *sampler])
