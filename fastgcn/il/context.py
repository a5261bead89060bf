"""What an instruction's meaning works with: its operands, the active lanes and the shader's variables.

The same lanes are active throughout a block, so values need no blending until it ends.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from fastgcn.il import abi, ids, modifiers, places
from fastgcn.il.declarations import Declarations
from fastgcn.il.instruction import Instruction
from fastgcn.il.parser import ID_REGISTERS
from fastgcn.il.structure import Structure
from fastgcn.il.syntax import COMPONENTS, NUMBER, Operand
from fastgcn.ir import effects, state
from fastgcn.ir.builder import current
from fastgcn.ir.float_rules import FloatRules
from fastgcn.ir.values import U32, U64, Bit, Value, halves, lanes, pack, select
from fastgcn.machine.registers import Register
from fastgcn.numerics.floats import F32

V = TypeVar("V", bound=Value)
Action = Callable[["LiftContext"], Bit | None]
Variable = Hashable  # a Temporary, or a value that the translation keeps

ALL = range(4)
_CONSTANTS = {"0": 0, "1": 0x3F800000}  # the 1 is a float, even for an integer instruction
_TEMPORARIES, _LITERALS = ("r", "in", "out"), ("l", "c", "i", "b")


class Temporary(NamedTuple):
    scope: int
    register: str
    component: int


class ShaderInfo(NamedTuple):
    structure: Structure
    declarations: Declarations
    resources: dict[str, int]  # each one's place in the argument segment, in the order of first use


class LiftContext:
    instruction: Instruction

    def __init__(self, info: ShaderInfo, initial: Callable[[Variable], U32]) -> None:
        """`initial` gives a variable's value at the start of the block."""
        self._info, self._initial = info, initial
        self.declarations = info.declarations
        self.written: dict[Variable, U32] = {}
        self.loaded: dict[Hashable, list[U32]] = {}  # what cannot change during a launch
        current().float_rules[32] = FloatRules(flush_inputs=True, flush_outputs=True)

    def run(self, instruction: Instruction["LiftContext"]) -> Bit | None:
        self.instruction, self.statement = instruction, instruction.statement
        self.operands, self.options = self.statement.operands, self.statement.options
        if instruction.counted:
            current().begin(instruction)
        current().address = instruction.address
        return instruction.action(self) if instruction.action else None

    @cached_property
    def active(self) -> Bit:
        return lanes(state.get_pair(Register.EXEC))

    def get(self, variable: Variable) -> U32:
        return self.written[variable] if variable in self.written else self._initial(variable)

    def resource(self, name: str) -> tuple[U64, U32]:
        """The address and size of the array that is bound to it."""
        if name not in self.loaded:
            resources = self._info.resources
            offset = resources.setdefault(name, abi.DESCRIPTOR_BYTES * len(resources))
            self.loaded[name] = effects.scalar_load(state.get_pair(abi.ARGUMENTS) + offset, 3)
        low, high, size = self.loaded[name]
        return pack(low, high), size

    def read(self, operand: Operand, kind: type[V], wanted: Iterable[int] = ALL) -> dict[int, V]:
        """Components after the swizzle and modifiers. A 64-bit value is x and y, and is given as x."""
        wanted = [0, 1] if kind.width == 64 else list(wanted)
        swizzle = operand.swizzle()
        sources = {at: swizzle[at] for at in (*wanted, *modifiers.divisors(operand))}
        needed = {COMPONENTS.index(source) for source in sources.values() if source in COMPONENTS}
        stored = self._fetch(operand, sorted(needed))
        dwords = {
            at: U32(_CONSTANTS[source]) if source in _CONSTANTS else stored[COMPONENTS.index(source)]
            for at, source in sources.items()
        }
        return modifiers.of_source(operand, kind, dwords)

    def scalar(self, operand: Operand, kind: Any = U32, component: int = 0) -> Any:
        return self.read(operand, kind, [component])[component]

    def index(self, operand: Operand) -> U32:
        terms = sorted(operand.terms, key=lambda term: term[1].file == NUMBER)  # constants stay outermost
        return sum((self.scalar(term) if sign > 0 else -self.scalar(term) for sign, term in terms), U32(0))

    def _fetch(self, operand: Operand, components: list[int]) -> dict[int, U32]:
        file, scope = operand.file, self.instruction.scope
        if file in _TEMPORARIES:
            return {at: self.get(self._variable(operand, at)) for at in components}
        if not components:
            return {}
        if file == NUMBER:
            return {at: U32(operand.number) for at in components}
        if file in _LITERALS:
            words = self._info.structure.literal(operand, scope.macro)
            return {at: U32(words[at]) for at in components}
        if file in ID_REGISTERS:
            return {at: ids.value(self.declarations, file, at) for at in components}
        if file == "tmr":
            time = halves(effects.clock())
            return {at: time[at] if at < 2 else U32(0) for at in components}
        if file == "mem":
            raise operand.error("mem only gives a store its mask, and cannot be read")
        return places.load(self, operand, components)

    def _variable(self, operand: Operand, component: int) -> Variable:
        scope = self.instruction.scope
        if operand.file != "r" and scope.macro is None:
            raise operand.error(f"{operand.name} exists only inside a macro")
        return Temporary(scope.number, operand.name, component)

    def computed(self) -> list[int]:
        """The components that the destination takes from the result."""
        return [at for at, character in enumerate(self.operands[0].mask()) if character in COMPONENTS]

    def write_result(self, result: Value | dict[int, Any], where: dict[int, Bit] | None = None) -> None:
        """One value goes to all components, or to xy and zw. Its type decides how modifiers treat it."""
        values = result.values() if isinstance(result, dict) else [result]
        is_move = "mov" in self.statement.name
        self.instruction.gives_floats = not is_move and all(type(each) is F32 for each in values)
        if isinstance(result, dict):
            dwords = {at: modifiers.of_result(self.statement, value)[0] for at, value in result.items()}
        else:
            parts = modifiers.of_result(self.statement, result)
            dwords = {at: parts[at % len(parts)] for at in ALL}
        self.write(self.operands[0], dwords, where)

    def masked(self, operand: Operand, dwords: dict[int, U32]) -> dict[int, U32]:
        """What a destination's mask lets through or forces."""
        if operand.modifiers:
            raise operand.error("a destination takes no modifier; _sat and _x2 follow the opcode")
        return {
            at: U32(_CONSTANTS[character]) if character in _CONSTANTS else dwords[at]
            for at, character in enumerate(operand.mask())
            if character in _CONSTANTS or (character != "_" and at in dwords)
        }

    def write(self, operand: Operand, dwords: dict[int, U32], where: dict[int, Bit] | None = None) -> None:
        """`where` limits each component to some of the lanes."""
        dwords = self.masked(operand, dwords)
        if operand.file in _TEMPORARIES:
            for at, dword in dwords.items():
                variable = self._variable(operand, at)
                self.written[variable] = select(where[at], dword, self.get(variable)) if where else dword
        elif operand.file == "sr":
            places.check_shared(self, operand)
            for at, dword in dwords.items():
                self.instruction.deferred[operand.number, at] = None
                self.written["deferred", operand.number, at] = dword
                self.written["deferred lanes", operand.number, at] = U32(where[at] if where else 1)
        elif operand.file in ("g", "x"):
            places.store(self, operand, dwords, where)
        else:
            raise operand.error("this cannot be written; a destination is r#, sr#, g[] or x#[]")

    def matrix(self, operand: Operand, rows: int) -> Sequence[Operand]:
        """It and the registers, or elements, that follow."""
        if operand.terms:
            offsets = (Operand(operand.position, NUMBER, at) for at in range(rows))
            return [operand._replace(terms=(*operand.terms, (1, offset))) for offset in offsets]
        if operand.file not in (*_TEMPORARIES, *_LITERALS, "sr"):
            raise operand.error("a matrix must be in consecutive registers, such as r4 to r7")
        return [operand._replace(number=operand.number + at) for at in range(rows)]
