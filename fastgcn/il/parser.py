"""Text to statements, each checked against its form."""

import re
import struct
from collections.abc import Iterator

from fastgcn.il.opcodes import A_NUMBER, FORMS, OPTION_VALUES, Form, why_refused
from fastgcn.il.syntax import NUMBER, Operand, Position, Statement, suggestion

MAX_STATEMENTS = 100_000
_MAX_LINE, _MAX_INDEX_DEPTH = 1000, 8

# Each name of an id register, with its present one.
ID_REGISTERS = {
    **{name: name for stem in ("vabstid", "vtidingrp", "vthreadgrpid") for name in (stem, f"{stem}flat")},
    "vatid": "vabstidflat",
    "vtid": "vtidingrpflat",
    "vtgroupid": "vthreadgrpidflat",
}
_NUMBERED = ("r", "l", "sr", "cb", "x", "in", "out", "c", "i", "b")
_INDEXED = ("g", "cb", "x")
_FILES = {name: name for name in (*_NUMBERED, "g", "mem", "tmr")} | ID_REGISTERS
_MODIFIERS = ("neg(xyzw)", "abs", "invert", "bias", "x2", "bx2", "sign", "sat", "divcomp(w)")

_COMMENT = re.compile(r";.*|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_MNEMONIC = re.compile(r"\w+(?:\s*\([^()]*\)|\s*_\w+)*", re.ASCII)
_MACRO = re.compile(r"(mdef|mcall)\s*\(([^()]*)\)")
_MACRO_LISTS = re.compile(r"\s*\(((?:[^()]|\([^()]*\))*)\)\s*,?\s*\(((?:[^()]|\([^()]*\))*)\)\s*")
_OPTION = re.compile(r"\s*_?(mem_read_only|mem_write_only|[a-z0-9]+)(?:\s*\(\s*([^()]*?)\s*\))?")
_NUMBER = re.compile(r"[-+]?(?:0x[0-9a-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?f?)(?![\w.])", re.ASCII)
_REGISTER = re.compile(r"([a-z]+)(\d{0,9})", re.ASCII)
_SUFFIX = re.compile(r"(?:[\w.]|\([\w\s]*\))*", re.ASCII)
_MODIFIER = re.compile(r"_(neg(?:\([xyzw]{0,4}\))?|abs|invert|bias|b?x2|sign|sat|divcomp\([yzw]\))")
_SELECTOR = re.compile(r"(?:\.([xyzwrgba01_]+))?")
_SPACE = re.compile(r"\s*")
_COLOURS = str.maketrans("rgba", "xyzw")


def statements(text: str) -> Iterator[Statement]:
    code = _COMMENT.sub(lambda comment: re.sub(r".", " ", comment[0]), text)
    count = 0
    for number, line in enumerate(code.split("\n"), 1):
        if written := line.strip():
            position = Position(number, len(line) - len(line.lstrip()) + 1)
            count += 1
            if count > MAX_STATEMENTS:
                raise position.error(f"a shader may have at most {MAX_STATEMENTS:,} statements")
            if len(written) > _MAX_LINE:
                raise position.error(f"a statement may have at most {_MAX_LINE:,} characters")
            yield _statement(written, position)


def _statement(written: str, position: Position) -> Statement:
    text, shown = written.lower(), " ".join(written.split())
    if re.fullmatch(r"il_cs(_\d+){0,2}", text):
        return Statement(position, shown, "il_cs", {}, ())
    if macro := _MACRO.match(text):
        return _macro_statement(macro, shown, position)
    mnemonic = _MNEMONIC.match(text)
    if not mnemonic:
        advice = "; run the C preprocessor on the file first" if text.startswith(("#", '"')) else ""
        raise position.error(f"expected an instruction, not {written[:20]!r}{advice}")
    name = _name_of(mnemonic[0], position)
    form = FORMS[name]
    if form.operands is None:
        return Statement(position, shown, name, {}, ())
    options = _options(mnemonic[0], len(name), name, form, position)
    floats_only = name == "def" and text[mnemonic.end() :].lstrip().startswith("c")
    operands = _Operands(text, position, floats_only).listed(mnemonic.end(), len(text))
    if len(operands) not in form.operands:
        fewest, most = form.operands[0], form.operands[-1]
        place = operands[most].position if len(operands) > most else position.moved(len(text))
        wanted = f"{fewest} to {most}" if fewest < most else most
        raise place.error(f"{name} takes {wanted} operand(s), and has {len(operands)}")
    return Statement(position, shown, name, options, operands)


def _macro_statement(macro: re.Match[str], shown: str, position: Position) -> Statement:
    """The macro's number becomes the option `id`. A call's `out` says how many operands are outputs."""
    name, text = macro[1], macro.string
    options = {"id": _option_value("id", macro[2].strip(), position.moved(macro.start(2)))}
    if name == "mdef":
        options |= _options(text, macro.end(), name, FORMS[name], position)
        return Statement(position, shown, name, options, ())
    lists = _MACRO_LISTS.fullmatch(text, macro.end())
    if not lists:
        raise position.moved(macro.end()).error("expected two lists, as in mcall(1) (r0), (r1, r2)")
    outputs, inputs = (_Operands(text, position).listed(*lists.span(group)) for group in (1, 2))
    return Statement(position, shown, name, options | {"out": str(len(outputs))}, outputs + inputs)


def _name_of(mnemonic: str, position: Position) -> str:
    """The longest start of it that is an opcode. The rest is options."""
    words = re.split(r"[\s(]", mnemonic)[0].split("_")[:8]
    starts = ["_".join(words[:count]) for count in range(len(words), 0, -1)]
    if name := next((start for start in starts if start in FORMS and start not in ("mdef", "mcall")), None):
        return name
    if reason := why_refused(mnemonic):
        raise position.error(f"{starts[0]}: {reason}")
    if words[0] in ("mdef", "mcall"):
        raise position.error(f"{words[0]} needs the macro's number, as in {words[0]}(1)")
    unknown = re.sub(r"_(id|relop|zeroop|ieee|resource)$", "", starts[0])
    raise position.error(f"unknown instruction {unknown!r}{suggestion(unknown, FORMS)}")


def _options(text: str, at: int, name: str, form: Form, position: Position) -> dict[str, str]:
    options = {}
    while at < len(text):
        option = _OPTION.match(text, at)
        if not option or option[1] not in form.options:
            word = option[1] if option else text[at:]
            others = (other for other in FORMS if other.startswith(f"{name}_"))
            advice = suggestion(f"{name}_{word}", [*(f"{name}_{each}" for each in form.options), *others])
            raise position.moved(at).error(f"{name} has no option {word!r}{advice}")
        options[option[1]] = _option_value(option[1], option[2], position.moved(at))
        at = option.end()
    for missing in sorted(form.required - options.keys()):
        example = "0" if OPTION_VALUES[missing] is A_NUMBER else OPTION_VALUES[missing][0]
        raise position.moved(at).error(f"{name} needs _{missing}, as in {name}_{missing}({example})")
    return options


def _option_value(option: str, value: str | None, position: Position) -> str:
    choices = OPTION_VALUES.get(option)
    if choices is A_NUMBER:
        if not re.fullmatch(r"[0-9]{1,9}", value or ""):
            raise position.error(f"_{option} takes a whole number, as in _{option}(0)")
        return str(int(value or ""))
    if choices is None and value is not None:
        raise position.error(f"_{option} takes no value")
    if choices and value not in choices:
        raise position.error(f"_{option} cannot be {value or 'empty'}{suggestion(value or '', choices)}")
    return value or ""


class _Operands:
    """Reads the operands of one statement."""

    def __init__(self, text: str, position: Position, floats_only: bool = False) -> None:
        self._text, self._start, self._floats_only, self._at = text, position, floats_only, 0

    @property
    def _position(self) -> Position:
        return self._start.moved(self._at)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _take_one_of(self, characters: str) -> str:
        """Also skips the space around it."""
        self._take(_SPACE)
        found = self._text[self._at : self._at + 1]
        if not found or found not in characters:
            return ""
        self._at += 1
        self._take(_SPACE)
        return found

    def listed(self, start: int, end: int) -> tuple[Operand, ...]:
        """The manual's own examples leave out commas, so space separates as well."""
        self._at, operands = start, []
        self._take(_SPACE)
        while self._at < end:
            operands.append(self._operand(0))
            self._take_one_of(",")
        return tuple(operands)

    def _operand(self, depth: int) -> Operand:
        position = self._position
        if number := self._take(_NUMBER):
            return Operand(position, NUMBER, _bits_of(number[0], self._floats_only, position))
        register = self._take(_REGISTER)
        if not register:
            rest = self._text[self._at :][:20]
            advice = "; negate a register with _neg(xyzw) after it" if rest.startswith("-") else ""
            raise position.error(f"expected a register or a number, not {rest!r}{advice}")
        name, digits = register.groups()
        if name not in _FILES or (not digits if name in _NUMBERED else int(digits or 0)):
            examples = (f"{each}{digits or 0}" if each in _NUMBERED else each for each in _FILES)
            raise position.error(f"unknown register {register[0]!r}{suggestion(register[0], examples)}")
        index = self._index(register[0], depth) if name in _INDEXED else ()
        return Operand(position, _FILES[name], int(digits or 0), index, *self._suffixes())

    def _index(self, name: str, depth: int) -> tuple[tuple[int, Operand], ...]:
        if not self._take_one_of("["):
            raise self._position.error(f"{name} needs an index, as in {name}[0] or {name}[r0.x + 1]")
        if depth == _MAX_INDEX_DEPTH:
            raise self._position.error(f"indices nest at most {_MAX_INDEX_DEPTH} deep")
        terms = [(1, self._operand(depth + 1))]
        while sign := self._take_one_of("+-"):
            terms.append((int(f"{sign}1"), self._operand(depth + 1)))
        if self._text[self._at : self._at + 1] != "]":
            raise self._position.error("expected ] or +; an index is a sum, as in [r0.x + 1]")
        self._at += 1
        return tuple(terms)

    def _suffixes(self) -> tuple[str, tuple[str, ...]]:
        """Tools put modifiers before the dot or after the swizzle."""
        position, suffixes = self._position, self._take(_SUFFIX)
        assert suffixes
        rest = _MODIFIER.sub("", suffixes[0])
        if selector := _SELECTOR.fullmatch(rest):
            return (selector[1] or "").translate(_COLOURS), tuple(_MODIFIER.findall(suffixes[0]))
        if unknown := re.search(r"_([a-z]{2}[^._]*)", rest):
            raise position.error(f"unknown modifier {unknown[1]!r}{suggestion(unknown[1], _MODIFIERS)}")
        raise position.error(
            f"cannot read {rest!r}; a swizzle or mask is a dot and up to four of x y z w 0 1 _"
        )


def _bits_of(text: str, is_float: bool, position: Position) -> int:
    try:
        if "x" not in text and (is_float or re.search(r"[.ef]", text)):
            return int.from_bytes(struct.pack("<f", float(text.removesuffix("f"))), "little")
        if -(2**31) <= (value := int(text, 16 if "x" in text else 10)) < 2**32:
            return value % 2**32
    except OverflowError:
        pass
    raise position.error(f"{text[:40]} does not fit in 32 bits")
