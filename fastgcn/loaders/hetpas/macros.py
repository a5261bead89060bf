"""HetPas's preprocessor. What a macro expands to counts as being on the line that uses it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fastgcn.loaders import dependencies, limits
from fastgcn.loaders.hetpas.control_flow import ControlFlow
from fastgcn.loaders.hetpas.expressions import integer_of, value_of
from fastgcn.loaders.hetpas.tokens import (
    END_OF_BRACED,
    END_OF_LINE,
    SEPARATOR,
    Token,
    error_at,
    nesting,
    partition,
    split_at_commas,
    text_of,
    tokens_of,
)
from fastgcn.loaders.toolchain import Source

_MAX_DEPTH = 32
_CONDITIONS = ("if", "ifdef", "ifndef")


class _Macro(NamedTuple):
    parameters: Sequence[str]
    body: Sequence[Token]


class Preprocessor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._macros: dict[str, dict[int, _Macro]] = {}  # by name, then by number of parameters
        self.control_flow = ControlFlow()
        self._budget = limits.EXPANDED_TOKENS
        self._pending: list[Token] = []  # the next token is the last

    def expanded(self, tokens: Sequence[Token]) -> list[Token]:
        outer, self._pending = self._pending, list(reversed(tokens))
        output: list[Token] = []
        while self._pending:
            token = self._pending.pop()
            if token.text.startswith(("#", "{#")) and token.is_word:
                self._directive(token)
            elif token.text == "![":
                value = value_of(self._expanded_within(self._bracketed(token), token), token)
                self._push(list(tokens_of(str(value))), token)
            elif token.text == "__for__":
                self._loop(token)
            elif token.text == "script":
                self._script(token)
            elif token.text not in self._macros or not self._call(token):
                _append_pasted(output, token)
        self._pending = outer
        return output

    def _expanded_within(self, tokens: Sequence[Token], at: Token) -> list[Token]:
        self._spend(len(tokens), at)
        return self.expanded([token._replace(depth=at.depth + 1) for token in tokens])

    def _spend(self, count: int, at: Token) -> None:
        self._require_room(count, at)
        self._budget -= count

    def _require_room(self, count: int, at: Token) -> None:
        if count > self._budget:
            raise error_at(at, f"macros and loops expand to more than {limits.EXPANDED_TOKENS:,} tokens")
        if at.depth >= _MAX_DEPTH:
            raise error_at(at, f"{at.text} is nested more than {_MAX_DEPTH} deep; does it use itself?")

    def _push(self, tokens: Sequence[Token], at: Token, keep_lines: bool = False) -> None:
        """Puts what replaces `at` back into the input."""
        self._spend(len(tokens) + 1, at)
        self._pending += [
            Token(token.text, token.line if keep_lines else at.line, token.spaced, at.depth + 1)
            for token in reversed(tokens)
        ]
        if tokens:
            self._pending[-1] = self._pending[-1]._replace(spaced=at.spaced)

    def _take(self, text: str, spaced: bool | None = None) -> bool:
        found = bool(self._pending) and self._pending[-1].text == text
        if found := found and spaced in (None, self._pending[-1].spaced):
            self._pending.pop()
        return found

    def _until(self, is_end: Callable[[Token], bool], at: Token, missing: str) -> list[Token]:
        taken: list[Token] = []
        while self._pending:
            if is_end(token := self._pending.pop()):
                return taken
            taken.append(token)
        raise error_at(at, f"{at.text.lstrip('{')} has no {missing}")

    def _bracketed(self, at: Token) -> list[Token]:
        """What follows an opening bracket that has been taken."""
        depth = 1

        def closes(token: Token) -> bool:
            nonlocal depth
            depth += nesting(token)
            return depth == 0

        return self._until(closes, at, "closing bracket")

    def _rest_of_directive(self, at: Token) -> list[Token]:
        if at.text.startswith("{"):
            return self._until(lambda token: token.text == END_OF_BRACED, at, "closing brace")
        taken: list[Token] = []
        while self._pending and (self._pending[-1].text != END_OF_LINE or _continues(taken)):
            taken.append(self._pending.pop())
        return taken

    def _directive(self, at: Token) -> None:
        name = at.text.lstrip("{#")
        if name == "macro":
            self._define(self._until(lambda token: token.text == "#endm", at, "#endm"), at)
        elif name in ("else", "endif"):
            self._take(END_OF_BRACED)
            if name == "else":
                self._skip_branch(at)
        elif name in _CONDITIONS:
            if not self._holds(name, self._rest_of_directive(at), at):
                self._skip_branch(at)
        elif name == "define":
            self._define(self._rest_of_directive(at), at)
        elif name == "assign":
            target, *expression = self._rest_of_directive(at) or [at]
            value = value_of(self._expanded_within(expression, at), at)
            self._macros[target.text] = {0: _Macro((), list(tokens_of(str(value))))}
        elif name == "undef":
            self._macros.pop(text_of(self._rest_of_directive(at)), None)
        elif name == "include":
            self._include(text_of(self._rest_of_directive(at)).strip("'\"<>"), at)
        else:
            raise error_at(at, f"unknown directive #{name}")

    def _holds(self, kind: str, condition: list[Token], at: Token) -> bool:
        if kind == "if":
            return bool(value_of(self._expanded_within(condition, at), at))
        return (text_of(condition) in self._macros) == (kind == "ifdef")

    def _skip_branch(self, at: Token) -> None:
        depth = 1

        def ends(token: Token) -> bool:
            nonlocal depth
            name = token.text.lstrip("{#") if "#" in token.text else ""
            depth += (name in _CONDITIONS) - (name == "endif")
            return depth == 0 or (depth == 1 and name == "else")

        self._until(ends, at, "#endif")
        self._take(END_OF_BRACED)

    def _define(self, tokens: list[Token], at: Token) -> None:
        if not tokens or not tokens[0].is_word:
            raise error_at(at, "the macro has no name")
        name, *body = tokens
        parameters = []
        if body and body[0].text == "(" and not body[0].spaced:
            inside, closed, body = partition(body[1:], ")")
            if not closed:
                raise error_at(at, f"the parameters of {name.text} have no closing bracket")
            parameters = [text_of(part) for part in split_at_commas(inside)]
        self._macros.setdefault(name.text, {})[len(parameters)] = _Macro(parameters, body)

    def _call(self, name: Token) -> bool:
        overloads = self._macros[name.text]
        arguments: list[list[Token]] = []
        if any(overloads) and self._take("(", spaced=False if 0 in overloads else None):
            arguments = split_at_commas(self._bracketed(name))
        elif 0 not in overloads:
            return False
        if len(arguments) not in overloads:
            counts = " or ".join(map(str, sorted(overloads)))
            raise error_at(name, f"{name.text} takes {counts} arguments, not {len(arguments)}")
        parameters, body = overloads[len(arguments)]
        values = dict(zip(parameters, arguments, strict=True))
        self._require_room(sum(len(values.get(token.text, [token])) for token in body), name)
        self._push(_substituted(body, values), name)
        return True

    def _loop(self, at: Token) -> None:
        """__for__(i:=0 to 9, body), with `downto` too, or __for__(i in [1..4, 8], body)."""
        inside = self._bracketed(at) if self._take("(") else []
        header = split_at_commas(inside)[0] if inside else []
        if len(header) < 3 or len(header) == len(inside):
            raise error_at(at, "write __for__(i:=FIRST to LAST, BODY) or __for__(i in [FIRST..LAST], BODY)")
        body = [*inside[len(header) + 1 :], Token(END_OF_LINE, at.line)]
        ranges = list(_loop_ranges(header[1].text, self._expanded_within(header[2:], at), at))
        self._require_room(sum(map(len, ranges)) * len(body), at)
        repeated = []
        for value in (value for each in ranges for value in each):
            repeated += _substituted(body, {header[0].text: list(tokens_of(str(value), at.line))})
        self._push(repeated, at, keep_lines=True)

    def _script(self, at: Token) -> None:
        if not (self._take("gcn_macrogen") and self._take("(")):
            raise error_at(at, "of scripts in macros, only gcn_macrogen is supported")
        arguments = [self._expanded_within(part, at) for part in split_at_commas(self._bracketed(at))]
        self._push(list(tokens_of(self.control_flow.generate(arguments, at))), at)

    def _include(self, name: str, at: Token) -> None:
        try:
            path = next(each for each in self._folder.iterdir() if each.name.lower() == name)
            dependencies.note(path)
            limits.require_within(path.stat().st_size, limits.SOURCE_BYTES, name)
            tokens = list(tokens_of(Source(path.read_bytes(), path).text))
        except (StopIteration, OSError):
            raise error_at(at, f"cannot include {name}: there is no such file in {self._folder}") from None
        has_pascal = any(token.text == "asm_isa" for token in tokens)
        self._push(directives_in(tokens) if has_pascal else tokens, at)


def directives_in(tokens: Sequence[Token]) -> list[Token]:
    """The preprocessor's lines alone, without the Pascal around them."""
    kept: list[Token] = []
    end = None
    for token in tokens:
        if end is None and token.text.startswith(("#", "{#")) and token.text.lstrip("{#")[:1].isalpha():
            end = {"#macro": "#endm"}.get(token.text, END_OF_BRACED if token.text[0] == "{" else END_OF_LINE)
        if end is not None:
            continued = end == END_OF_LINE and _continues(kept)
            kept.append(token)
            end = None if token.text == end and not continued else end
    return [*kept, Token(END_OF_LINE, 0)]


def _continues(tokens: Sequence[Token]) -> bool:
    return bool(tokens) and tokens[-1].text == SEPARATOR


def _append_pasted(output: list[Token], token: Token) -> None:
    """Two words with no space between them, which only an expansion makes, are one word."""
    if not token.spaced and output and output[-1].is_word and token.is_word and token.text[0] not in "@$#":
        output[-1] = output[-1]._replace(text=output[-1].text + token.text)
    else:
        output.append(token)


def _substituted(body: Sequence[Token], values: dict[str, list[Token]]) -> list[Token]:
    output: list[Token] = []
    pasting = False
    for token in body:
        if token.text != "##":
            for index, each in enumerate(values.get(token.text, [token])):
                if index == 0:
                    each = each._replace(spaced=token.spaced and not pasting)
                _append_pasted(output, each)
        pasting = token.text == "##"
    return output


def _loop_ranges(keyword: str, bounds: list[Token], at: Token) -> Iterator[range]:
    allowed = range(-(2**31), 2**32)
    parts = split_at_commas(bounds[1:-1]) if keyword == "in" else [bounds]
    for part in parts:
        start, word, end = partition(part, "..", "to", "downto")
        first = integer_of(start, at, allowed)
        last = integer_of(end, at, allowed) if word else first
        step = -1 if word == "downto" else 1
        yield range(first, last + step, step)
