"""LLVM types, constants and a builder for lane code.

llvmlite checks, names and formats each instruction at a cost that would be a quarter of all compiling,
so the common instructions are written out as text at once.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import count
from typing import Any, ClassVar

from llvmlite import ir


class _Integer(ir.IntType):
    """Its constants are shared, since each remembers its own text."""

    _instance_cache: ClassVar[dict[int, Any]] = {}
    __call__ = lru_cache(4096, typed=True)(ir.IntType.__call__)


I1, I8, I32, I64 = map(_Integer, (1, 8, 32, 64))
VOID = ir.VoidType()
LIKELY, UNLIKELY, EVEN = (2000, 1), (1, 2000), (1, 1)  # the weights of a branch
COLD_CONVENTION = "preserve_allcc"  # the callee saves every register that it uses

_ZEROS = ("0", "zeroinitializer", "splat (i32 0)")
_names = count()
_vector_types: dict[tuple[str, int], Any] = {}
_pointer_types: dict[str, Any] = {}


def vector_of(element: Any, length: int) -> Any:
    """Types are shared, since each remembers its own text."""
    key = (str(element), length)
    return _vector_types.get(key) or _vector_types.setdefault(key, ir.VectorType(element, length))


def pointer_to(kind: Any) -> Any:
    return _pointer_types.get(str(kind)) or _pointer_types.setdefault(str(kind), kind.as_pointer())


def as_value(value: Any) -> Any:
    """Python's own constants stand for a bit or a 32-bit word."""
    if isinstance(value, int):
        return I1(value) if isinstance(value, bool) else I32(value)
    return value


def is_vector(value: Any) -> bool:
    return isinstance(value.type, ir.VectorType)


def element_of(kind: Any) -> Any:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def like(value: Any, element: Any) -> Any:
    """The type with `value`'s shape and another element."""
    return vector_of(element, value.type.count) if is_vector(value) else element


class _Text(ir.Value):
    """A value that is known by `reference`. If it is an instruction, it also has a line."""

    constant: Any = None  # of each element, if that is known

    def __init__(self, kind: Any, reference: str, line: str = "") -> None:
        self.type, self._reference, self._line = kind, reference, line
        self.typed = f"{kind} {reference}"

    @property
    def function_type(self) -> Any:
        return self.type.pointee

    def get_reference(self) -> str:
        return self._reference

    def __str__(self) -> str:
        return self._line or self.typed


def _typed(value: Any) -> str:
    return value.typed if type(value) is _Text else f"{value.type} {value.get_reference()}"


def constant(kind: Any, number: float) -> Any:
    if not isinstance(kind, ir.VectorType):
        return kind(number)
    vector = _Text(kind, f"splat ({kind.element(number)})")
    vector.constant = number
    return vector


def undefined(kind: Any) -> Any:
    return _Text(kind, "undef")


def numbers(values: Sequence[int]) -> Any:
    return _numbers(tuple(values))


@cache
def _numbers(values: tuple[int, ...]) -> Any:
    if not any(values):
        return _Text(vector_of(I32, len(values)), "zeroinitializer")
    return _Text(vector_of(I32, len(values)), f"<{', '.join(f'i32 {n}' for n in values)}>")


def suffix(kind: Any) -> str:
    """A type as the names of LLVM's intrinsics spell it."""
    is_whole = not isinstance(kind, ir.VectorType)
    return kind.intrinsic_name if is_whole else f"v{kind.count}{kind.element.intrinsic_name}"


def _written(builder: Any, result: Any, text: str) -> Any:
    name = f"%q{next(_names)}"
    instruction = _Text(result, name, text if type(result) is ir.VoidType else f"{name} = {text}")
    builder._insert(instruction)
    return instruction


def _terminate(builder: Any, text: str) -> None:
    assert not builder.block.is_terminated
    builder.block.terminator = terminator = _written(builder, VOID, text)
    terminator.parent = builder.block


def verbatim(builder: Any, result: Any, template: str, *operands: Any) -> Any:
    """An instruction that llvmlite's builder cannot spell; `{0}` is the first operand with its type."""
    return _written(builder, result, template.format(*map(_typed, operands)))


def shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    kind = vector_of(first.type.element, len(order))
    return _written(builder, kind, f"shufflevector {_typed(first)}, {_typed(second)}, {numbers(order).typed}")


def splat(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(undefined(vector_of(value.type, lanes)), value, I32(0))
    return shuffle(builder, first, first, [0] * lanes)


def joined(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        order = range(2 * vectors[0].type.count)
        vectors = [shuffle(builder, vectors[at], vectors[at + 1], order) for at in range(0, len(vectors), 2)]
    return vectors[0]


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    if name not in builder.module.globals:
        ir.Function(builder.module, ir.FunctionType(result, [arg.type for arg in args]), name)
    return _written(builder, result, f'call {result} @"{name}"({", ".join(map(_typed, args))})')


def _binary(opcode: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any, name: str = "", flags: Sequence[str] = ()) -> Any:
        if b.get_reference() in _ZEROS and opcode not in ("mul", "and"):
            return a
        return _written(builder, a.type, f"{opcode} {' '.join(flags)} {_typed(a)}, {b.get_reference()}")

    return emit


def _cast(opcode: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any, kind: Any) -> Any:
        is_same = str(value.type) == str(kind)
        return value if is_same else _written(builder, kind, f"{opcode} {_typed(value)} to {kind}")

    return emit


def _comparison(prefix: str) -> Callable[..., Any]:
    relations = {"==": "eq", "!=": "ne"} | {
        relation: prefix + name for relation, name in (("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"))
    }

    def emit(builder: Any, relation: str, a: Any, b: Any) -> Any:
        return _written(builder, like(a, I1), f"icmp {relations[relation]} {_typed(a)}, {b.get_reference()}")

    return emit


def _aligned(align: int | None) -> str:
    return f", align {align}" if align else ""


class LaneBuilder(ir.IRBuilder):
    add, sub, mul, and_, or_, xor = map(_binary, ("add", "sub", "mul", "and", "or", "xor"))
    shl, lshr, ashr = map(_binary, ("shl", "lshr", "ashr"))
    zext, sext, trunc, bitcast, inttoptr = map(_cast, ("zext", "sext", "trunc", "bitcast", "inttoptr"))
    icmp_unsigned, icmp_signed = map(_comparison, "us")

    def select(self, condition: Any, a: Any, b: Any) -> Any:
        return _written(self, a.type, f"select {_typed(condition)}, {_typed(a)}, {_typed(b)}")

    def load(self, pointer: Any, align: int | None = None, volatile: bool = False) -> Any:
        kind, operands = pointer.type.pointee, f"{_typed(pointer)}{_aligned(align)}"
        return _written(self, kind, f"load {'volatile ' * volatile}{kind}, {operands}")

    def store(self, value: Any, pointer: Any, align: int | None = None, volatile: bool = False) -> Any:
        operands = f"{_typed(value)}, {_typed(pointer)}{_aligned(align)}"
        return _written(self, VOID, f"store {'volatile ' * volatile}{operands}")

    def extract_element(self, vector: Any, index: Any) -> Any:
        return _written(self, vector.type.element, f"extractelement {_typed(vector)}, {_typed(index)}")

    def insert_element(self, vector: Any, value: Any, index: Any) -> Any:
        return _written(
            self, vector.type, f"insertelement {_typed(vector)}, {_typed(value)}, {_typed(index)}"
        )

    def gep(self, base: Any, indices: Sequence[Any]) -> Any:
        if len(indices) > 1:
            return super().gep(base, indices)
        if indices[0].get_reference() == "0":
            return base
        return _written(
            self, base.type, f"getelementptr {base.type.pointee}, {_typed(base)}, {_typed(*indices)}"
        )

    def pointer(self, base: Any, offset: int, kind: Any) -> Any:
        if not offset:  # only llvmlite tells pointers apart by their types
            return _Text(pointer_to(kind), base.get_reference())
        return _written(self, pointer_to(kind), f"getelementptr i8, {_typed(base)}, i64 {offset}")

    def variable(self, kind: Any) -> Any:
        """`goto_entry_block` would lose the builder's place within a finished basic block."""
        entry = ir.IRBuilder(self.function.entry_basic_block)
        entry.position_at_start(entry.block)
        self._anchor += self.block is entry.block
        return entry.alloca(kind)

    def in_memory(self, value: Any) -> Any:
        """A pointer to a copy, which LLVM will not keep in a register."""
        place = self.variable(value.type)
        self.store(value, place, volatile=True)
        return place

    def intrinsic(self, name: str, first: Any, *others: Any) -> Any:
        """One of those whose result is like their first operand."""
        return call(self, f"llvm.{name}.{suffix(first.type)}", first.type, first, *others)

    def lowest_lane(self, mask: Any, lanes: int) -> Any:
        """Of the lowest bit that is set, modulo `lanes`, so that an empty mask gives lane 0."""
        return self.and_(self.intrinsic("cttz", mask, I1(0)), I64(lanes - 1))

    def append_basic_block(self, name: str = "") -> Any:
        return self.function.append_basic_block(f"b{next(_names)}")

    def branch(self, target: Any) -> None:
        _terminate(self, f"br label {target.get_reference()}")

    def next_block(self) -> Any:
        block = self.append_basic_block()
        self.branch(block)
        self.position_at_end(block)
        return block

    def branch_if(
        self, condition: Any, onward: Any, otherwise: Any, weights: tuple[int, int] = LIKELY
    ) -> None:
        targets = f"label {onward.get_reference()}, label {otherwise.get_reference()}"
        profile = f'!prof !{{!"branch_weights", i32 {weights[0]}, i32 {weights[1]}}}'
        _terminate(self, f"br {_typed(condition)}, {targets}, {profile}")

    def proceed_if(self, condition: Any, otherwise: Any, weights: tuple[int, int] = LIKELY) -> None:
        onward = self.append_basic_block()
        self.branch_if(condition, onward, otherwise, weights)
        self.position_at_end(onward)

    def for_each_bit(self, mask: Any, body: Callable[[Any], None]) -> None:
        """Emit a loop over the numbers of the bits that are set, lowest first. There must be one."""
        before, loop = self.block, self.next_block()
        waiting = self.phi(I64)
        body(self.intrinsic("cttz", waiting, I1(1)))
        others = self.and_(waiting, self.sub(waiting, I64(1)))
        waiting.add_incoming(mask, before)
        waiting.add_incoming(others, self.block)
        self.proceed_if(self.icmp_unsigned("==", others, I64(0)), loop, (1, 7))

    def repeat(self, count: Any, body: Callable[[Any], None], step: int = 1, rounds: int = 16) -> None:
        """Emit a loop that runs at least once, and usually about `rounds` times."""
        before, loop = self.block, self.next_block()
        index = self.phi(I64)
        body(index)
        following = self.add(index, I64(step))
        index.add_incoming(I64(0), before)
        index.add_incoming(following, self.block)
        self.proceed_if(self.icmp_unsigned("==", following, count), loop, (1, rounds - 1))
