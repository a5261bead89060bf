"""Nests a shader's statements: into its main program, functions and macros, and their control flow."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fastgcn.errors import LoadError
from fastgcn.il.declarations import LITERALS, literal_of
from fastgcn.il.opcodes import form
from fastgcn.il.syntax import Operand, Statement

form("il_cs end endmain endfunc mend else endif whileloop endloop default endswitch", 0)
form("break continue ret ret_dyn", 0)
form("func call case switch ifnz", 1)
form("loop", 1, "rep repeat")
form("callnz call_logicalz call_logicalnz", 2)
form("ifc breakc continuec", 2, "relop!")
form("mdef", 0, "out in outline")
form("mcall", None)
for _name in ("if", "break", "continue", "ret"):
    form(f"{_name}_logicalz {_name}_logicalnz", 1)

CLOSERS = {
    **dict.fromkeys(("if_logicalz", "if_logicalnz", "ifc", "ifnz"), "endif"),
    **dict.fromkeys(("whileloop", "loop"), "endloop"),
    "switch": "endswitch",
}
_DIVIDERS = {"else": "endif", "case": "endswitch", "default": "endswitch"}
_ROUTINE_ENDS = {"il_cs": "endmain", "func": "endfunc", "mdef": "mend"}


@dataclass
class Construct:
    """Each part is a statement, such as `if` or `else`, and what it is followed by."""

    parts: list[tuple[Statement, list[Statement | Construct]]]
    end: Statement | None = None

    @property
    def head(self) -> Statement:
        return self.parts[0][0]


class Structure:
    def __init__(self) -> None:
        self.routines: dict[tuple[str, int], Construct] = {}  # by their head's name and number
        # By the macro that defines it, if any, and its name: each definition's line and dwords.
        self.literals: dict[tuple[int | None, str], list[tuple[int, tuple[int, ...]]]] = defaultdict(list)

    def literal(self, operand: Operand, macro: int | None) -> tuple[int, ...]:
        """The nearest definition before the operand, or else the first."""
        found = self.literals.get((macro, operand.name)) or self.literals.get((None, operand.name))
        if not found:
            keyword = next(keyword for keyword, files in LITERALS.items() if operand.file in files)
            example = f"{keyword} {operand.name}, {'1' if keyword == 'defb' else '1, 2, 3, 4'}"
            raise operand.error(f"{operand.name} is not declared; add a line such as `{example}`")
        return found[max(bisect(found, operand.position.line, key=lambda entry: entry[0]) - 1, 0)][1]


def number_of(statement: Statement) -> int:
    """Of the function or macro that it defines or calls."""
    if "id" in statement.options:
        return int(statement.options["id"])
    return statement.operands[-1].whole_number("a function's label") if statement.operands else 0


def structure_of(statements: Iterable[Statement]) -> Structure:
    structure, stack = Structure(), list[Construct]()
    last: Statement | None = None
    for statement in statements:
        if last and last.name == "end":
            raise statement.error(f"nothing may follow the `end` on line {last.position.line}")
        last, name = statement, statement.name
        if name in _ROUTINE_ENDS or name in _ROUTINE_ENDS.values() or name == "end":
            _change_routine(structure, stack, statement)
        elif name in LITERALS:
            in_macro = stack and stack[0].head.name == "mdef"
            literal, dwords = literal_of(statement)
            owner = number_of(stack[0].head) if in_macro else None
            structure.literals[owner, literal].append((statement.position.line, dwords))
        elif not stack:
            opener = "func" if ("il_cs", 0) in structure.routines else "il_cs_2_0"
            raise statement.error(f"expected `{opener}` before this")
        else:
            _nest(stack, statement)
    if last is None or ("il_cs", 0) not in structure.routines:
        raise LoadError("it has no line `il_cs_2_0`, which starts a compute shader")
    if last.name != "end":
        raise last.error("the shader stops here; add a last line `end`")
    return structure


def _unclosed(construct: Construct, statement: Statement) -> LoadError:
    head = construct.head
    closer = (CLOSERS | _ROUTINE_ENDS)[head.name]
    return statement.error(
        f"expected `{closer}` for the `{head.name}` on line {head.position.line} before `{statement.name}`"
    )


def _change_routine(structure: Structure, stack: list[Construct], statement: Statement) -> None:
    """`func` and `end` also close the main program or a function."""
    name = statement.name
    if stack:
        routine = stack[0].head.name
        closes = name == _ROUTINE_ENDS[routine] or (name in ("func", "end") and routine != "mdef")
        if len(stack) > 1 or not closes:
            raise _unclosed(stack[-1], statement)
        stack.pop().end = statement
    elif name in _ROUTINE_ENDS.values():
        raise statement.error(f"`{name}` has nothing to end; remove it")
    if name in _ROUTINE_ENDS:
        stack.append(Construct([(statement, [])]))
        earlier = structure.routines.setdefault((name, number_of(statement)), stack[0])
        if earlier is not stack[0]:
            raise statement.error(f"line {earlier.head.position.line} has `{earlier.head.text}` already")


def _nest(stack: list[Construct], statement: Statement) -> None:
    name, inner = statement.name, stack[-1]
    closer = name if name in CLOSERS.values() else _DIVIDERS.get(name)
    if closer is None:
        if inner.parts[-1][0].name == "switch":
            raise statement.error("expected `case` or `default` after `switch`")
        opened = Construct([(statement, [])]) if name in CLOSERS else None
        inner.parts[-1][1].append(opened or statement)
        stack += [opened] if opened else []
    elif len(stack) == 1:
        opener = next(opener for opener in CLOSERS if CLOSERS[opener] == closer)
        raise statement.error(f"`{name}` needs something like `{opener}` before it")
    elif CLOSERS[inner.head.name] != closer:
        raise _unclosed(inner, statement)
    elif name == closer:
        stack.pop().end = statement
    elif name == "else" and len(inner.parts) > 1:
        raise _unclosed(inner, statement)
    else:
        inner.parts.append((statement, []))
