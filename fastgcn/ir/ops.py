"""The operations of the lane IR.

Values are untyped words of 1, 32 or 64 bits; operations give them meaning. In a signature, `T` is any
of the operation's widths, a trailing `u` marks an operand that must be the same in all lanes, `...` repeats
the last operand, and a word stands for the result of another operation. Every operation is defined for
every input. `codegen/` implements them.
"""

from enum import Enum, Flag, auto
from types import NoneType

from fastgcn.ir import immediates
from fastgcn.machine.matrix import Product
from fastgcn.machine.memory import Access, Atomic


class Kind(Enum):
    LANEWISE = auto()  # pure; runs once, not per lane, if all of its operands are uniform
    FLOAT = auto()  # lanewise, under the host float environment in its immediate
    SOURCE = auto()  # pure, and differs by lane whatever its operands
    BALLOT = auto()  # gathers one bit from every lane
    ACROSS = auto()  # pure, and needs whole operands at once
    ACCESS = auto()  # a load or store, lane by lane
    EFFECT = auto()  # happens once, in order, with whole operands
    STRUCTURE = auto()  # the engines deal with it themselves


class Effect(Flag):
    NONE = 0
    READS = auto()  # memory
    WRITES = auto()  # memory, or the order in which others see it
    FAULTS = auto()
    GUARDS = auto()  # may take the block's side exit
    CLOCK = auto()  # reads the wavefront's cycles
    STATE = auto()  # changes the wavefront or the worker, or tells a later stage something
    REGISTERS = auto()  # reads or writes registers that no GET or PUT names
    ENDS = auto()  # the block


class Op:
    def __init__(
        self,
        name: str,
        kind: Kind,
        signature: str,
        widths: tuple[int, ...] = (32, 64),
        *,
        effects: Effect = Effect.NONE,
        immediate: type = NoneType,
    ) -> None:
        operands, result = signature.split("->")
        self.name, self.kind, self.effects = name, kind, effects
        self.immediate = int if kind is Kind.FLOAT else immediate
        self.variadic = "..." in operands
        self.operands = tuple(operands.replace("...", "").split())
        self.result = result.strip()
        self.generic = self.operands.index("T") if "T" in self.operands else -1
        self.widths = widths if self.generic >= 0 else (0,)
        ALL.append(self)

    def __repr__(self) -> str:
        return self.name


ALL: list[Op] = []
_ANY = (1, 32, 64)
_LOADS, _STORES = Effect.READS | Effect.FAULTS, Effect.WRITES | Effect.FAULTS

CONST = Op("const", Kind.STRUCTURE, "-> T", immediate=int)
GET = Op("get", Kind.STRUCTURE, "-> 32", immediate=int)  # a register as it was at the last flush
PUT = Op("put", Kind.STRUCTURE, "32 ->", effects=Effect.STATE, immediate=int)
PART = Op("part", Kind.STRUCTURE, "parts -> 32", immediate=int)  # one dword of an operation's several

COPY = Op("copy", Kind.LANEWISE, "T -> T", _ANY)
ADD = Op("add", Kind.LANEWISE, "T T -> T")
SUB = Op("sub", Kind.LANEWISE, "T T -> T")
MUL = Op("mul", Kind.LANEWISE, "T T -> T")
MUL_HIGH = Op("mul_high", Kind.LANEWISE, "32 32 -> 32")  # of the unsigned product
SIGNED_MUL_HIGH = Op("signed_mul_high", Kind.LANEWISE, "32 32 -> 32")
CARRY = Op("carry", Kind.LANEWISE, "32 32 -> 1")  # of the unsigned sum
AND = Op("bit_and", Kind.LANEWISE, "T T -> T", _ANY)
OR = Op("bit_or", Kind.LANEWISE, "T T -> T", _ANY)
XOR = Op("bit_xor", Kind.LANEWISE, "T T -> T", _ANY)
SHL = Op("shl", Kind.LANEWISE, "T 32 -> T")  # shift counts are taken modulo the width
LSHR = Op("lshr", Kind.LANEWISE, "T 32 -> T")
ASHR = Op("ashr", Kind.LANEWISE, "T 32 -> T")
UMIN = Op("umin", Kind.LANEWISE, "T T -> T")
UMAX = Op("umax", Kind.LANEWISE, "T T -> T")
SMIN = Op("smin", Kind.LANEWISE, "T T -> T")
SMAX = Op("smax", Kind.LANEWISE, "T T -> T")
POPCOUNT = Op("popcount", Kind.LANEWISE, "T -> 32")
LEADING_ZEROS = Op("leading_zeros", Kind.LANEWISE, "T -> 32")  # the width, for zero
TRAILING_ZEROS = Op("trailing_zeros", Kind.LANEWISE, "T -> 32")
BIT_REVERSE = Op("bit_reverse", Kind.LANEWISE, "T -> T")
EQ = Op("eq", Kind.LANEWISE, "T T -> 1")
NE = Op("ne", Kind.LANEWISE, "T T -> 1")
ULT = Op("ult", Kind.LANEWISE, "T T -> 1")
ULE = Op("ule", Kind.LANEWISE, "T T -> 1")
SLT = Op("slt", Kind.LANEWISE, "T T -> 1")
SLE = Op("sle", Kind.LANEWISE, "T T -> 1")
SELECT = Op("select", Kind.LANEWISE, "1 T T -> T", _ANY)
UNLIKELY = Op("unlikely", Kind.LANEWISE, "1 1 -> 1")  # an AND, of a rare case with the lanes that count
FROM_BIT = Op("from_bit", Kind.LANEWISE, "1 -> 32")
PACK = Op("pack", Kind.LANEWISE, "32 32 -> 64")  # low, high
LOW = Op("low", Kind.LANEWISE, "64 -> 32")
HIGH = Op("high", Kind.LANEWISE, "64 -> 32")
ZERO_EXTEND = Op("zero_extend", Kind.LANEWISE, "32 -> 64")
SIGN_EXTEND = Op("sign_extend", Kind.LANEWISE, "32 -> 64")
# An index, taken modulo the length, and the constant number of one of the columns in `machine/cubics.py`.
LOOK_UP = Op("look_up", Kind.LANEWISE, "32 32u -> 32")

FNEG = Op("fneg", Kind.LANEWISE, "T -> T")
FABS = Op("fabs", Kind.LANEWISE, "T -> T")
UNORDERED = Op("unordered", Kind.LANEWISE, "T T -> 1")
# These pass on their first operand that is a NaN, quieted. An invalid one gives the negative quiet NaN.
FADD = Op("fadd", Kind.FLOAT, "T T -> T")
FSUB = Op("fsub", Kind.FLOAT, "T T -> T")
FMUL = Op("fmul", Kind.FLOAT, "T T -> T")
FDIV = Op("fdiv", Kind.FLOAT, "T T -> T")
FMA = Op("fma", Kind.FLOAT, "T T T -> T")
LDEXP = Op("ldexp", Kind.FLOAT, "T 32 -> T")  # times 2 to the power of a signed integer
SQRT = Op("sqrt", Kind.FLOAT, "T -> T")
FLOOR = Op("floor", Kind.FLOAT, "T -> T")
CEIL = Op("ceil", Kind.FLOAT, "T -> T")
TRUNC = Op("trunc", Kind.FLOAT, "T -> T")
ROUND_EVEN = Op("round_even", Kind.FLOAT, "T -> T")
WIDEN = Op("widen", Kind.FLOAT, "32 -> 64")
NARROW = Op("narrow", Kind.FLOAT, "64 -> 32")
FEQ = Op("feq", Kind.FLOAT, "T T -> 1")
FLT = Op("flt", Kind.FLOAT, "T T -> 1")
FLE = Op("fle", Kind.FLOAT, "T T -> 1")
F32_FROM_SIGNED = Op("f32_from_signed", Kind.FLOAT, "32 -> 32")
F32_FROM_UNSIGNED = Op("f32_from_unsigned", Kind.FLOAT, "32 -> 32")
F64_FROM_SIGNED = Op("f64_from_signed", Kind.LANEWISE, "32 -> 64")
TO_SIGNED = Op("to_signed", Kind.LANEWISE, "T -> 32")  # truncates and saturates; NaN gives 0
TO_UNSIGNED = Op("to_unsigned", Kind.LANEWISE, "T -> 32")

LANE_ID = Op("lane_id", Kind.SOURCE, "-> 32")
LANES = Op("lanes", Kind.SOURCE, "64u -> 1")  # lane n gets bit n
BALLOT = Op("ballot", Kind.BALLOT, "1 -> 64u")
READ_LANE = Op("read_lane", Kind.ACROSS, "32 32u -> 32u")  # lane numbers are taken modulo 64
PERMUTE = Op("permute", Kind.ACROSS, "32 32 -> 32")  # value, the lane to take it from
SCATTER = Op("scatter", Kind.ACROSS, "32 32 1 -> 32")  # value, lane to send it to, mask; others get 0
MATRIX = Op("matrix", Kind.ACROSS, "32 ... -> parts", immediate=Product)

# Base, low, high, mask, and then as many dwords as it stores. The address is base + (high << 32 | low). In a
# window it is base + low, modulo 2**32, and `high` is uniform and limits the window.
LOAD = Op("load", Kind.ACCESS, "64u 32 32 1 -> parts", effects=_LOADS, immediate=Access)
STORE = Op("store", Kind.ACCESS, "64u 32 32 1 32 32 32 32 ->", effects=_STORES, immediate=Access)
# Its data are a and b, low dword first.
ATOMIC = Op(
    "atomic", Kind.EFFECT, "64u 32 32 1 32 32 32 32 -> parts", effects=_LOADS | _STORES, immediate=Access
)
# The address and the bytes in range; the immediate counts dwords.
SCALAR_LOAD = Op("scalar_load", Kind.EFFECT, "64u 32u -> partsu", effects=_LOADS, immediate=int)
FENCE = Op("fence", Kind.EFFECT, "->", effects=Effect.WRITES)

# The builder keeps register numbers in range.
GET_INDEXED = Op("get_indexed", Kind.EFFECT, "32u -> 32", effects=Effect.REGISTERS)
PUT_INDEXED = Op("put_indexed", Kind.EFFECT, "32u 32 ->", effects=Effect.REGISTERS)
GET_SCALAR_INDEXED = Op("get_scalar_indexed", Kind.EFFECT, "32u -> 32u", effects=Effect.REGISTERS)
PUT_SCALAR_INDEXED = Op("put_scalar_indexed", Kind.EFFECT, "32u 32u ->", effects=Effect.REGISTERS)
# Faults unless true; the immediate is the number of a complaint.
REQUIRE = Op("require", Kind.EFFECT, "1u ->", effects=Effect.FAULTS | Effect.STATE, immediate=int)
COUNT = Op("count", Kind.EFFECT, "32u 32u ->", effects=Effect.STATE)  # adds instructions and cycles
CLOCK = Op("clock", Kind.EFFECT, "-> 64u", effects=Effect.CLOCK)  # cycles counted so far
# A key, stopped if time is up.
PREEMPTIBLE = Op("preemptible", Kind.EFFECT, "64u -> 64u", effects=Effect.CLOCK)
LEAVE = Op("leave", Kind.EFFECT, "64u ->", effects=Effect.ENDS)  # for the block with this key

# Only instruments make these. Each has a slot in the launch, with a routine and a state for each worker.
# A slot, the number of a counter at the start of that state, and what to add.
TALLY = Op("tally", Kind.EFFECT, "32u 32u 32u ->", effects=Effect.STATE)
# Calls the routine with three words, and any number of rows in the worker from `low` on. Its results are
# the rows that it leaves in `data`. The second form may also look at the wavefront's registers.
PROBES = PROBE, REGISTER_PROBE = [
    Op(name, Kind.EFFECT, "64u 64u 64u 32 ... -> parts", effects=effects, immediate=immediates.Probe)
    for name, effects in (("probe", Effect.STATE), ("register_probe", Effect.STATE | Effect.REGISTERS))
]
# For the checks, which replace it before any engine sees it.
REMARK = Op("remark", Kind.STRUCTURE, "64u ->", effects=Effect.STATE, immediate=immediates.Remark)

# Only the interpreter makes these; see `interpreter/forms.py`.
FUSED = Op("fused", Kind.STRUCTURE, "any ... -> any", immediate=tuple)  # an expression, its float environment
SPACING = Op("spacing", Kind.STRUCTURE, "32 32 1 -> spacing")  # of an access's `low`, `high` and mask
# Counts, and leaves for the first of two constant keys unless its operand is zero.
FINISH = Op("finish", Kind.STRUCTURE, "anyu ->", effects=Effect.STATE, immediate=tuple)

# Only the JIT's optimiser makes the rest. A region's blocks take and give scalar registers as values.
PARAMETER = Op("parameter", Kind.STRUCTURE, "-> anyu", immediate=immediates.Scalar)
JUMP, BRANCH, COMPUTED_JUMP = (
    Op(name, Kind.EFFECT, f"{operand} anyu ... ->", effects=Effect.ENDS, immediate=immediates.Edges)
    for name, operand in (("jump", ""), ("branch", "1u"), ("computed_jump", "64u"))
)

# Guards lie between the side exit that they name and COMMIT, where nothing has been changed yet.
SIDE_EXIT = Op("side_exit", Kind.EFFECT, "anyu ... -> exit", immediate=immediates.SideExit)
COMMIT = Op("commit", Kind.EFFECT, "->", effects=Effect.STATE)
ASSUME = Op("assume", Kind.EFFECT, "1u ->", effects=Effect.GUARDS)  # a guard that is yet to get its exit
GUARD = Op("guard", Kind.EFFECT, "exit 1u ->", effects=Effect.GUARDS)
# A value, its first lane and its row stride.
AFFINE_GUARD = Op(
    "affine_guard", Kind.EFFECT, "exit 32 32u 32u ->", effects=Effect.GUARDS, immediate=immediates.AffineForm
)
# A row stride from index 0, and a mask.
AFFINE_INDICES = Op("affine_indices", Kind.EFFECT, "32u 64u -> indices", immediate=immediates.AffineForm)
# An index, a value that all lanes must share, and a mask; the immediate is the index's stride.
STRIDE_GUARD = Op(
    "stride_guard", Kind.EFFECT, "exit 32 32 64u -> indices", effects=Effect.GUARDS, immediate=int
)
# After the indices: a base, an addend and a window's limit.
BOUNDS_GUARD = Op(
    "bounds_guard",
    Kind.EFFECT,
    "exit indices 64u 32u 32u -> bounds",
    effects=Effect.GUARDS,
    immediate=immediates.Extent,
)
STRIDED_LOAD, STRIDED_STORE, GUARDED_SCALAR_LOAD = (
    Op(name, kind, f"bounds {signature}", effects=effects, immediate=immediates.Guarded)
    for name, kind, signature, effects in (
        ("strided_load", Kind.ACCESS, "-> parts", Effect.READS),
        ("strided_store", Kind.ACCESS, "1 32 32 32 32 ->", Effect.WRITES),
        ("guarded_scalar_load", Kind.EFFECT, "-> partsu", Effect.READS),
    )
)
# These test their addresses as they go: an addend, and then as LOAD and STORE, with an index for `low`.
CHECKED_LOAD, CHECKED_STORE = (
    Op(name, Kind.ACCESS, f"32u 64u 32 32 1 {rest}", effects=effects, immediate=immediates.Indexed)
    for name, rest, effects in (
        ("checked_load", "-> parts", _LOADS),
        ("checked_store", "32 32 32 32 ->", _STORES),
    )
)
# An atomic on a dword of LDS that returns nothing.
UPDATE = Op("update", Kind.ACCESS, "64u 32 32 1 32 ->", effects=_LOADS | _STORES, immediate=Access)
# No lane outside the mask changes. The immediate says whether loops skip the chunks with none in it.
COMPACT = Op("compact", Kind.STRUCTURE, "64u ->", effects=Effect.STATE, immediate=bool)
TRACK_ROWS = Op("track_rows", Kind.EFFECT, "->", effects=Effect.STATE, immediate=immediates.RowChanges)

# A block may hold a whole loop, from PASSES to UNTIL, whose operand is the block's key. A guard that fails in
# it leaves the loop, with that key and a DEOPT. Otherwise UNTIL goes round again if its bit holds and the
# quantum is not spent, and then gives its key as PREEMPTIBLE does.
PASSES = Op("passes", Kind.EFFECT, "64u -> exit", immediate=immediates.Repeat)
UNTIL = Op("until", Kind.EFFECT, "exit 1u 64u -> 64u", effects=Effect.STATE | Effect.CLOCK)
VARIABLE = Op("variable", Kind.EFFECT, "anyu -> variable")  # lasts from pass to pass
RECALL = Op("recall", Kind.EFFECT, "variable -> anyu")
ASSIGN = Op("assign", Kind.EFFECT, "variable anyu ->", effects=Effect.STATE)
# A CHECKED_LOAD that keeps each lane's next bytes for later passes, unless they are within a store's bounds.
READ_BUFFER = Op("read_buffer", Kind.EFFECT, "-> buffer")
BUFFERED_LOAD = Op(
    "buffered_load",
    Kind.EFFECT,
    "exit buffer 32u 64u 32 32 1 bounds ... -> parts",
    effects=Effect.GUARDS | Effect.READS,
    immediate=immediates.Indexed,
)

# A block that starts with SCALAR_LOOP is a whole loop, for one lane at a time. Its operands are its key, the
# next, and what a pass counts; the immediate has the masks that collect the lanes as they leave.
SCALAR_LOOP = Op(
    "scalar_loop", Kind.STRUCTURE, "64u 64u 32u 32u ->", effects=Effect.REGISTERS, immediate=list
)
LOOP_READ = Op("read", Kind.STRUCTURE, "-> T", immediate=immediates.LoopVariable)
LOOP_WRITE = Op(
    "write", Kind.STRUCTURE, "T ->", _ANY, effects=Effect.STATE, immediate=immediates.LoopVariable
)
LANE_LOAD = Op("lane_load", Kind.STRUCTURE, "64 1 -> parts", effects=_LOADS, immediate=immediates.LaneLoad)
LOOP_EXIT = Op("exit", Kind.STRUCTURE, "-> 64u", effects=Effect.STATE)  # the key at which it goes on

UPDATES = {  # each with an operand that changes nothing
    Atomic.ADD: (ADD, 0),
    Atomic.SUB: (SUB, 0),
    Atomic.AND: (AND, 0xFFFFFFFF),
    Atomic.OR: (OR, 0),
    Atomic.XOR: (XOR, 0),
    Atomic.SIGNED_MIN: (SMIN, 0x7FFFFFFF),
    Atomic.SIGNED_MAX: (SMAX, 0x80000000),
    Atomic.UNSIGNED_MIN: (UMIN, 0xFFFFFFFF),
    Atomic.UNSIGNED_MAX: (UMAX, 0),
}
JIT_ONLY = frozenset(ALL[ALL.index(PARAMETER) :])


def having(effects: Effect) -> frozenset[Op]:
    """The operations with any of them."""
    return frozenset(op for op in ALL if op.effects & effects)


ROOTS = having(~(Effect.READS | Effect.CLOCK))  # they matter even when nothing uses their result
FAULTING, TOUCH_REGISTERS, TERMINATORS = map(having, (Effect.FAULTS, Effect.REGISTERS, Effect.ENDS))
