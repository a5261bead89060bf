"""Turns structured control flow, calls and macros into one list of instructions with jumps.

Calls are inlined, so each place in the list has one fixed nest of constructs around it. That is what lets
`analysis` tell, without running anything, where lanes may be waiting.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastgcn.il.context import Action
from fastgcn.il.declarations import DECLARERS, Declarations
from fastgcn.il.instruction import Instruction, Label, Scope
from fastgcn.il.meanings import control
from fastgcn.il.meanings.registry import MEANINGS
from fastgcn.il.parser import MAX_STATEMENTS
from fastgcn.il.structure import CLOSERS, Construct, Structure, number_of
from fastgcn.il.syntax import Statement, suggestion
from fastgcn.machine.keys import Stop
from fastgcn.machine.simds import INSTRUCTION_CYCLES

_CALL_DEPTH = 32  # a deeper call is skipped, as on hardware
_MAX_NESTING, _MAX_CASES = 200, 1024


@dataclass
class _Level:
    """A construct or routine that is being expanded."""

    kind: str  # "routine", or the statement that closes it
    end: Label
    start: int
    again: Label | None = None  # where `continue` goes


class _Flattener:
    def __init__(self, structure: Structure, declarations: Declarations) -> None:
        self._structure, self._declarations = structure, declarations
        self.instructions: list[Instruction] = []
        self._levels: list[_Level] = []
        self._scope = Scope()
        self._calls = self._visited = 0

    def main(self) -> None:
        main = self._structure.routines["il_cs", 0]
        assert main.end
        self._add(main.head, counted=False)
        self._routine(main, Scope())
        self._add(main.end._replace(text="end"), stop=Stop.END)

    def _add(
        self, statement: Statement, action: Action | None = None, counted: bool = True, **fields: Any
    ) -> Instruction:
        fields.setdefault("cycles", INSTRUCTION_CYCLES * counted)
        instruction = Instruction(len(self.instructions), statement, self._scope, action, counted, **fields)
        self.instructions.append(instruction)
        return instruction

    def _wait_for_partner(self, statement: Statement) -> None:
        """The scheduler orders a pair's accesses to shared registers by cycle, so it must see each one."""
        if any(operand.uses("sr") for operand in statement.operands):
            self._add(statement, counted=False, stop=Stop.SLEEP)

    def _perform(self, statement: Statement, action: Action, outputs: int = 1, counted: bool = True) -> None:
        self._wait_for_partner(statement)
        if any(operand.file == "sr" for operand in statement.operands[:outputs]):
            half = INSTRUCTION_CYCLES // 2
            reading = self._add(statement, action, counted, stop=Stop.SLEEP, cycles=half)
            self._add(statement, partial(control.store_deferred, reading), counted=False, cycles=half)
        else:
            meets = statement.name == "fence" and "threads" in statement.options
            self._add(statement, action, counted, stop=Stop.BARRIER if meets else Stop.NONE)

    def _jump(
        self,
        statement: Statement,
        label: Label,
        condition: Action | None,
        counted: bool = True,
        depth: int | None = None,
    ) -> None:
        """Lanes that leave the levels from `depth` on also wait through any further rounds of their loops."""
        self._wait_for_partner(statement)
        loops = [] if depth is None else [level.start for level in self._levels[depth:] if level.again]
        label.opens = min([len(self.instructions) if label.opens is None else label.opens, *loops])
        self._add(statement, condition, counted, target=label)

    def _place(self, label: Label, statement: Statement, counted: bool = True) -> None:
        label.address = len(self.instructions)
        if counted or label.opens is not None:
            self._add(statement, counted=False, label=label)
        if counted:  # apart from the label, which may be passed with no lane active
            self._add(statement)

    def _body(self, level: _Level, head: Statement, body: list[Statement | Construct]) -> None:
        if len(self._levels) == _MAX_NESTING:
            raise head.error(f"control flow, calls and macros nest more than {_MAX_NESTING} deep here")
        self._levels.append(level)
        for item in body:
            statement = item.head if isinstance(item, Construct) else item
            self._visited += 1
            if max(self._visited, len(self.instructions)) > MAX_STATEMENTS:
                raise statement.error(
                    f"with calls and macros inlined, the shader is over {MAX_STATEMENTS:,} instructions long"
                )
            if isinstance(item, Construct):
                expand = {"endif": self._if, "endloop": self._loop, "endswitch": self._switch}
                assert item.end
                expand[CLOSERS[statement.name]](item, item.end)
            elif statement.name in MEANINGS:
                self._perform(statement, MEANINGS[statement.name])
            elif statement.name in DECLARERS:
                self._declarations.add(statement)
            elif statement.name == "mcall":
                self._macro(statement)
            elif statement.name.startswith("call"):
                self._call(statement)
            else:
                self._leave(statement)
        self._levels.pop()

    def _level(self, kind: str, again: Label | None = None) -> _Level:
        return _Level(kind, Label(), len(self.instructions), again)

    def _if(self, construct: Construct, end: Statement) -> None:
        level, ((head, body), *others) = self._level("endif"), construct.parts
        otherwise = Label() if others else level.end
        self._jump(head, otherwise, control.fails)
        self._body(level, head, body)
        for divider, body in others:
            self._jump(divider, level.end, None)
            self._place(otherwise, divider, counted=False)
            self._body(level, divider, body)
        self._place(level.end, end)

    def _loop(self, construct: Construct, end: Statement) -> None:
        ((head, body),), top, again = construct.parts, Label(), Label()
        counter = len(self.instructions)
        if head.name == "loop":
            self._perform(head, partial(control.remember, counter), outputs=0, counted=False)
        level = self._level("endloop", again)
        self._place(top, head)
        if head.name == "loop":
            level.end.opens = level.start
            self._add(head, partial(control.has_run_out, counter), counted=False, target=level.end)
        self._body(level, head, body)
        self._place(again, end, counted=False)
        self._add(end, target=top)
        self._place(level.end, end, counted=False)

    def _switch(self, construct: Construct, end: Statement) -> None:
        level, head, parts = self._level("endswitch"), construct.head, construct.parts[1:]
        if len(parts) > _MAX_CASES:
            raise head.error(f"a switch may have at most {_MAX_CASES:,} cases")
        self._perform(head, partial(control.remember, level.start), outputs=0)
        labels: dict[int | None, Label] = {}
        for case, _ in parts:
            value = case.operands[0].whole_number("a case") if case.operands else None
            if value in labels:
                raise case.error(f"this switch has `{case.text}` already")
            labels[value] = Label()
            if value is not None:
                self._jump(case, labels[value], partial(control.selects, level.start, value), counted=False)
        self._jump(end, labels.get(None, level.end), None, counted=False)
        for (case, body), label in zip(parts, labels.values(), strict=True):
            self._place(label, case)
            self._body(level, case, body)
        self._place(level.end, end)

    def _leave(self, statement: Statement) -> None:
        """`break`, `continue` and `ret`, in all their forms."""
        returns, continues = statement.name.startswith("ret"), statement.name.startswith("continue")
        kinds = ["routine"] if returns else ["endloop"] if continues else ["endloop", "endswitch"]
        depth = max(at for at, level in enumerate(self._levels) if level.kind in (*kinds, "routine"))
        level = self._levels[depth]
        if level.kind not in kinds:
            raise statement.error(f"`{statement.name}` is outside any loop; `ret_dyn` leaves a function")
        label = level.again if continues and level.again else level.end
        self._jump(statement, label, control.holds if statement.operands else None, depth=depth + continues)

    def _callee(self, statement: Statement, kind: str) -> Construct:
        number, routines = number_of(statement), self._structure.routines
        if (kind, number) not in routines:
            known = (str(other) for other_kind, other in routines if other_kind == kind)
            raise statement.error(f"no `{kind}` has the number {number}{suggestion(str(number), known)}")
        return routines[kind, number]

    def _routine(self, routine: Construct, scope: Scope, end: Label | None = None) -> None:
        ((head, body),), outer = routine.parts, self._scope
        level = _Level("routine", end or Label(), len(self.instructions))
        last = body[-1] if body else None
        last = last if isinstance(last, Statement) and last.name in ("ret", "ret_dyn") else None
        self._scope = scope
        self._body(level, head, body[:-1] if last else body)
        if last:
            self._add(last)
        self._place(level.end, last or routine.end or head, counted=False)
        self._scope = outer

    def _call(self, statement: Statement) -> None:
        function, end = self._callee(statement, "func"), Label()
        if self._calls == _CALL_DEPTH:
            self._add(statement)
            return
        if statement.name == "call":
            self._add(statement)
        else:
            self._jump(statement, end, control.fails)
        self._calls += 1
        self._routine(function, Scope(), end)
        self._calls -= 1

    def _macro(self, statement: Statement) -> None:
        macro, outputs = self._callee(statement, "mdef"), int(statement.options["out"])
        wanted = [int(macro.head.options.get(name, 0)) for name in ("out", "in")]
        if wanted != [outputs, len(statement.operands) - outputs]:
            raise statement.error(f"this macro takes {wanted[0]} output(s) and {wanted[1]} input(s)")
        inner = Scope(len(self.instructions), number_of(statement))
        self._perform(statement, partial(control.pass_inputs, inner, outputs), outputs=0)
        self._routine(macro, inner)
        self._perform(statement, partial(control.take_outputs, inner, outputs), outputs, counted=False)


def flattened(structure: Structure) -> tuple[list[Instruction], Declarations]:
    """Declarations count only where they are reached: a compiler's output has a set for each kernel."""
    declarations = Declarations()
    flattener = _Flattener(structure, declarations)
    flattener.main()
    counted = [each.address for each in flattener.instructions if each.counted]
    for each in flattener.instructions:
        if each.target:
            each.branch_target = counted[bisect_left(counted, each.target.address)]
    return flattener.instructions, declarations
