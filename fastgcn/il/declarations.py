"""What a shader declares: its group size, literals and memory."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from fastgcn.il.opcodes import form
from fastgcn.il.syntax import NUMBER, Operand, Statement
from fastgcn.machine.registers import LANES
from fastgcn.machine.simds import SHARED_REGISTERS

MAX_GROUP_ITEMS = 1024
VECTOR_BYTES = 16
_MAX_VECTORS, _MAX_AREA_BYTES = 4096, 1 << 16
LITERALS = {"dcl_literal": ("l",), "def": ("c", "i"), "defb": ("b",)}  # with the files that each defines

form("dcl_literal", 5)
form("def", range(4, 6))
form("defb", 2)


class Area(NamedTuple):
    """A part of LDS, GDS or private memory. `stride` is 0 unless it is structured."""

    offset: int
    size: int
    stride: int


class Declarations:
    def __init__(self) -> None:
        self._values: dict[str, tuple[Statement, Any]] = {}  # by what the statement declares
        self._areas: dict[str, Area] = {}
        self.sizes = {"lds": 0, "gds": 0, "x": 0}  # in bytes

    def add(self, statement: Statement) -> None:
        DECLARERS[statement.name](self, statement)

    def declare(self, name: str, value: Any, statement: Statement) -> None:
        earlier, known = self._values.setdefault(name, (statement, value))
        if known != value:
            raise statement.error(f"line {earlier.position.line} declares {name} differently")

    def allocate(self, kind: str, number: int, size: int, stride: int, statement: Statement) -> None:
        self.declare(name := f"{kind}{number}", (size, stride), statement)
        if name not in self._areas:
            self._areas[name] = Area(self.sizes[kind], size, stride)
            self.sizes[kind] += size
            if self.sizes[kind] > _MAX_AREA_BYTES:
                raise statement.error(f"the {kind} declarations exceed {_MAX_AREA_BYTES:,} bytes")

    def get(self, name: str, default: Any = None) -> Any:
        return self._values[name][1] if name in self._values else default

    def needed(self, name: str, user: Operand | Statement, example: str) -> Any:
        if name not in self._values:
            raise user.error(f"{name} is not declared; add a line such as `{example}`")
        return self.get(name)

    def area(self, name: str, user: Operand | Statement, example: str) -> Area:
        self.needed(name, user, example)
        return self._areas[name]

    @property
    def group_size(self) -> tuple[int, int, int] | None:
        return self.get("the group size")

    @property
    def max_group_items(self) -> int:
        return math.prod(self.group_size or [self.get("the largest group size", MAX_GROUP_ITEMS)])

    @property
    def shared_registers(self) -> int:
        return self.get("the number of shared registers", 0)

    @property
    def owner_bytes(self) -> int:
        """Of each thread's own LDS."""
        return self.get("the LDS of a thread", 0)

    @property
    def shares_absolutely(self) -> bool:
        return self.get("the LDS sharing mode", False)

    @property
    def lds_bytes(self) -> int:
        """The threads' own areas follow those with an id. With absolute sharing, wavefronts have the same."""
        owners = LANES if self.shares_absolutely else max(LANES, self.max_group_items)
        return self.sizes["lds"] + owners * self.owner_bytes


Declarer = Callable[[Declarations, Statement], None]
DECLARERS: dict[str, Declarer] = {}


def _declarer(names: str, operands: int | range | None, options: str = "") -> Callable[[Declarer], Declarer]:
    def register(function: Declarer) -> Declarer:
        form(names, operands, options)
        DECLARERS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def _register(statement: Statement, *files: str) -> Operand:
    operand = statement.operands[0]
    if operand.file not in files:
        raise operand.error(f"{statement.name} needs a register such as {files[0]}1")
    return operand


def _length(operand: Operand) -> int:
    return operand.terms[-1][1].whole_number(f"the length of {operand.name}", 1, _MAX_VECTORS)


def literal_of(statement: Statement) -> tuple[str, tuple[int, ...]]:
    """The name that it defines, and four dwords."""
    register, values = _register(statement, *LITERALS[statement.name]), statement.operands[1:]
    for value in values:
        if value.file != NUMBER:
            raise value.error("a literal is made of numbers, such as 7, 0xff or 1.5")
    words = [value.number for value in values]
    return register.name, (*words, *words[-1:] * (4 - len(words)))


@_declarer("dcl_global_flags dcl_total_num_thread_group dcl_resource dcl_uav", None)
def _without_effect(declarations: Declarations, statement: Statement) -> None:
    """Textures and typed UAVs are refused where they are used."""


@_declarer("dcl_num_thread_per_group dcl_num_thread_per_blk", range(1, 4))
def _group_size(declarations: Declarations, statement: Statement) -> None:
    sizes = [operand.whole_number("a group size", 1, MAX_GROUP_ITEMS) for operand in statement.operands]
    if math.prod(sizes) > MAX_GROUP_ITEMS:
        raise statement.error(f"a group may have at most {MAX_GROUP_ITEMS:,} threads")
    declarations.declare("the group size", (*sizes, 1, 1)[:3], statement)


@_declarer("dcl_max_thread_per_group", 1)
def _largest_group(declarations: Declarations, statement: Statement) -> None:
    size = statement.operands[0].whole_number("a group size", 1, MAX_GROUP_ITEMS)
    declarations.declare("the largest group size", size, statement)


@_declarer("dcl_cb", 1)
def _constant_buffer(declarations: Declarations, statement: Statement) -> None:
    """Its length is that of the array that is bound, since compilers read past what they declare."""
    _length(buffer := _register(statement, "cb"))
    declarations.declare(buffer.name, 0, statement)


@_declarer("dcl_indexed_temp_array dcl_index_temp_array", 1)
def _indexed_temporaries(declarations: Declarations, statement: Statement) -> None:
    array = _register(statement, "x")
    declarations.allocate("x", array.number, VECTOR_BYTES * _length(array), VECTOR_BYTES, statement)


@_declarer("dcl_shared_temp", 1)
def _shared_registers(declarations: Declarations, statement: Statement) -> None:
    count = _register(statement, "sr")
    if count.number > SHARED_REGISTERS:
        raise count.error(f"a SIMD has at most {SHARED_REGISTERS} shared registers")
    declarations.declare("the number of shared registers", count.number, statement)


@_declarer("dcl_lds_size_per_thread", 1)
def _owned_lds(declarations: Declarations, statement: Statement) -> None:
    dwords = statement.operands[0].whole_number("the dwords of a thread", 0, 64, 4)
    declarations.declare("the LDS of a thread", 4 * dwords, statement)


@_declarer("dcl_lds_sharing_mode", 0, "wavefrontrel wavefrontabs")
def _sharing_mode(declarations: Declarations, statement: Statement) -> None:
    if len(statement.options) != 1:
        raise statement.error("the sharing mode is either _wavefrontRel or _wavefrontAbs")
    declarations.declare("the LDS sharing mode", "wavefrontabs" in statement.options, statement)


def _stride(statement: Statement) -> int:
    structured = "struct" in statement.name
    return statement.operands[0].whole_number("a stride", 4, _MAX_AREA_BYTES, 4) if structured else 0


@_declarer("dcl_lds dcl_gds", 1, "id!")
@_declarer("dcl_struct_lds dcl_struct_gds", 2, "id!")
def _data_share(declarations: Declarations, statement: Statement) -> None:
    stride = _stride(statement)
    count = statement.operands[-1].whole_number("a size", 0, _MAX_AREA_BYTES, 1 if stride else 4)
    number = int(statement.options["id"])
    declarations.allocate(statement.name[-3:], number, count * (stride or 1), stride, statement)


@_declarer("dcl_raw_uav dcl_arena_uav dcl_raw_srv", 0, "id!")
@_declarer("dcl_struct_uav dcl_struct_srv", 1, "id!")
def _buffer(declarations: Declarations, statement: Statement) -> None:
    declarations.declare(statement.name[-3:] + statement.options["id"], _stride(statement), statement)
