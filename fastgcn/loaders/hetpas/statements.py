"""Splits tokens into statements. A mnemonic, directive or label starts one, even in mid-line."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fastgcn.loaders.hetpas.expressions import OPERATORS
from fastgcn.loaders.hetpas.tokens import END_OF_LINE, SEPARATOR, Token, error_at, nesting, split_at_commas

LABEL = ":"
_OPTION = re.compile(r"[a-z_]\w*")


class Statement(NamedTuple):
    name: Token  # LABEL for a label, whose name is then the one operand
    operands: list[list[Token]]
    options: dict[str, list[Token]]  # such as offset:4 or glc


def statements_of(tokens: Sequence[Token], keywords: Collection[str]) -> Iterator[Statement]:
    current: list[Token] = []
    for index, token in enumerate(tokens):
        following = tokens[index + 1].text if index + 1 < len(tokens) else END_OF_LINE
        if token.text == LABEL and len(current) == 1 and current[0].is_word:
            yield Statement(token, [current], {})
            current = []
            continue
        ends = token.text in (END_OF_LINE, SEPARATOR)
        if current and (ends or token.text in keywords or (token.text[0] == "@" and following == LABEL)):
            yield _statement(current)
            current = []
        if not ends:
            current.append(token)
    if current:
        yield _statement(current)


def _statement(tokens: list[Token]) -> Statement:
    if tokens[0].text == LABEL:
        raise error_at(tokens[0], "this colon follows no label")
    operands = split_at_commas(tokens[1:])
    options: dict[str, list[Token]] = {}
    if operands:
        operands[-1], *rest = _split_before_options(operands[-1])
        if len(operands) == 1 and _is_option(operands[0]):
            rest.insert(0, operands.pop())
        options = {option[0].text: option[2:] for option in rest}
    return Statement(tokens[0], operands, options)


def _is_option(tokens: list[Token]) -> bool:
    """Where it stands first, in an instruction without operands."""
    return [token.text for token in tokens] == ["gds"] or (len(tokens) > 2 and tokens[1].text == LABEL)


def _split_before_options(tokens: list[Token]) -> list[list[Token]]:
    """An option is a word that follows a complete operand or option."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        previous = parts[-1][-1] if parts[-1] else None
        complete = previous and (previous.is_word or nesting(previous) < 0) and previous.text not in OPERATORS
        if complete and depth == 0 and _OPTION.fullmatch(token.text) and token.text not in OPERATORS:
            parts.append([])
        depth += nesting(token)
        parts[-1].append(token)
    return parts
