"""HetPas text as tokens that remember their line."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastgcn.errors import LoadError
from fastgcn.loaders import limits

END_OF_LINE = "\n"
SEPARATOR = "\\"
# "{#define … }" is a directive that may span lines. It becomes "#define", its tokens, and this.
END_OF_BRACED = "#}"

_TOKEN = re.compile(
    r"""
    (?P<braced> \{\#[^}]*\} )
    | (?P<skipped> [^\S\n]+ | //.* | ;(?![ \t]*\#endm).* | ; | \{[^}]*\}? | \(\*(?s:.*?)(?:\*\)|\Z) )
    | \d+\.(?!\.)\d*(?:e[-+]?\d+)? | \d+e[-+]\d+ | [@$\#]?\w+ | '\w*'
    | \#\# | := | \.\. | !\[ | << | >> | <> | <= | >= | (?s:.)
    """,
    re.VERBOSE | re.ASCII,
)
_CLOSERS = {"(": ")", "[": "]", "![": "]"}


class Token(NamedTuple):
    text: str  # in lower case
    line: int
    spaced: bool = True  # whether blank space came before it
    depth: int = 0  # how many macro expansions made it

    @property
    def is_word(self) -> bool:
        return self.text[-1].isalnum() or self.text[-1] == "_"


def error_at(token: Token, message: str) -> LoadError:
    return LoadError(f"line {token.line}: {message}")


def tokens_of(text: str, line: int = 1) -> Iterator[Token]:
    spaced = True
    for count, match in enumerate(_TOKEN.finditer(text.lower())):
        if count > limits.EXPANDED_TOKENS:
            raise LoadError(f"HetPas source may have at most {limits.EXPANDED_TOKENS:,} tokens")
        if match["braced"]:
            directive, *body = tokens_of(match[0][1:-1], line)
            yield directive._replace(text="{" + directive.text)
            yield from body
            yield Token(END_OF_BRACED, line)
        elif not match["skipped"]:
            yield Token(match[0], line, spaced)
        line += match[0].count("\n")
        spaced = bool(match.lastgroup) or match[0] in (END_OF_LINE, SEPARATOR)


def text_of(tokens: Sequence[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


def nesting(token: Token) -> int:
    return (token.text in _CLOSERS) - (token.text in (")", "]"))


def partition(tokens: Sequence[Token], *separators: str) -> tuple[list[Token], str, list[Token]]:
    """As `str.partition`, at the first of any of these."""
    for index, token in enumerate(tokens):
        if token.text in separators:
            return list(tokens[:index]), token.text, list(tokens[index + 1 :])
    return list(tokens), "", []


def split_at_commas(tokens: Sequence[Token]) -> list[list[Token]]:
    """Commas inside brackets do not count."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += nesting(token)
        if token.text == "," and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts if tokens else []
