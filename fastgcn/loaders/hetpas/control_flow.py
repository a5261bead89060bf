"""`gcn_macrogen`, the built-in behind the s_if, v_while and s_repeat macros of HetPas's stdgcn.inc."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastgcn.loaders.hetpas.expressions import RELATIONS
from fastgcn.loaders.hetpas.tokens import Token, error_at, partition, text_of

_FLAG_PAIRS = (("scc0", "scc1"), ("vccz", "vccnz"), ("execz", "execnz"))
_OPPOSITES = {a: b for pair in _FLAG_PAIRS for a, b in (pair, pair[::-1])}
_COMPARISONS = dict(zip(RELATIONS, ("eq", "lg", "lt", "le", "gt", "ge"), strict=True))
_OPENERS = {"else": "if", "endif": "if", "endw": "while", "until": "repeat"}
_SAVED = "__saved_exec"
_SAVE = f"enter s_temp {_SAVED}[2] align:2 s_mov_b64 {_SAVED}0, exec"
_RESTORE = f"s_mov_b64 exec, {_SAVED}0 leave"


@dataclass
class _Block:
    at: Token
    kind: str
    label: str
    per_lane: bool
    test: str  # the instructions that evaluate the condition
    flag: str  # on which to branch if it holds; per lane, the condition is in VCC instead
    has_else: bool = False


class ControlFlow:
    def __init__(self) -> None:
        self._open: list[_Block] = []
        self._count = 0

    def finish(self) -> None:
        if self._open:
            raise error_at(self._open[-1].at, f"this {self._open[-1].kind} is never closed")

    def generate(self, arguments: Sequence[Sequence[Token]], at: Token) -> str:
        """The arguments are a command, a type such as 'vf32' or none, and a condition."""
        command, operand_type, condition = [*arguments, (), (), ()][:3]
        name, kind = text_of(command).strip("'"), text_of(operand_type).strip("'")
        test, flag = _test(kind, condition, at) if name in ("if", "while", "until") else ("", "")
        if name in _OPENERS.values():
            self._count += 1
            self._open.append(_Block(at, name, f"@__block{self._count}", kind.startswith("v"), test, flag))
            return _opening(self._open[-1])
        if name not in _OPENERS:
            raise error_at(at, f"gcn_macrogen has no command {name!r}")
        if not self._open or self._open[-1].kind != _OPENERS[name]:
            raise error_at(at, f"this {name} has no {_OPENERS[name]}")
        if name == "else":
            return _otherwise(self._open[-1])
        block = self._open.pop()
        if name == "until" and kind and block.per_lane != kind.startswith("v"):
            raise error_at(at, "a scalar and a vector form of repeat and until are mixed")
        return _until(block, test, flag, bool(kind)) if name == "until" else _closing(block)


def _test(kind: str, condition: Sequence[Token], at: Token) -> tuple[str, str]:
    if not kind:
        if text_of(condition) not in _OPPOSITES:
            raise error_at(at, f"the condition must be one of {', '.join(_OPPOSITES)}")
        return "", text_of(condition)
    left, relation, right = partition(condition, *_COMPARISONS)
    if not relation:
        raise error_at(at, f"{text_of(condition)!r} is not a comparison")
    sides = [text_of(left), text_of(right)]
    if kind[1:2] == "f":
        sides = [f"{side}.0" if side.lstrip("-").isdecimal() else side for side in sides]
    operation = f"{kind[0]}_cmp_{_COMPARISONS[relation]}_{kind[1:]}"
    return f"{operation} {'vcc, ' * (kind[0] == 'v')}{', '.join(sides)}", "scc1"


def _opening(block: _Block) -> str:
    start = f"{_SAVE if block.per_lane else ''} {block.label}_top: {block.test}"
    if block.kind == "repeat":
        return start + "\n"
    if block.per_lane:
        return f"{start} s_and_b64 exec, exec, vcc s_cbranch_execz {block.label}_skip\n"
    return f"{start} s_cbranch_{_OPPOSITES[block.flag]} {block.label}_skip\n"


def _otherwise(block: _Block) -> str:
    block.has_else = True
    if block.per_lane:
        return f"{block.label}_skip: s_andn2_b64 exec, {_SAVED}0, exec s_cbranch_execz {block.label}_end\n"
    return f"s_branch {block.label}_end {block.label}_skip:\n"


def _closing(block: _Block) -> str:
    again = f"s_branch {block.label}_top" if block.kind == "while" else ""
    end = "end" if block.has_else else "skip"
    return f"{again} {block.label}_{end}: {_RESTORE if block.per_lane else ''}\n"


def _until(block: _Block, test: str, flag: str, compares: bool) -> str:
    restore = _RESTORE if block.per_lane else ""
    if block.per_lane and compares:
        return f"{test} s_andn2_b64 exec, exec, vcc s_cbranch_execnz {block.label}_top {restore}\n"
    return f"{test} s_cbranch_{_OPPOSITES[flag]} {block.label}_top {restore}\n"
