"""The operations of the lane IR.

Values are untyped words of 1, 32 or 64 bits; operations give them meaning. In a signature, `T` is any
of the operation's widths, and a trailing `u` marks an operand that must be the same in all lanes.
Every operation is defined for every input. `engine/native/lanes.py` and its neighbours implement them.
"""

from enum import Enum, auto

from fastgcn.machine.memory import Atomic


class Kind(Enum):
    LANEWISE = auto()  # pure; runs once, not per lane, if all of its operands are uniform
    FLOAT = auto()  # lanewise, under the host float environment in its immediate
    SOURCE = auto()  # pure, and differs by lane whatever its operands
    BALLOT = auto()  # gathers one bit from every lane
    ACROSS = auto()  # pure, and needs whole operands at once
    ACCESS = auto()  # a load or store, lane by lane
    EFFECT = auto()  # happens once, in order, with whole operands
    STRUCTURE = auto()  # the engines deal with it themselves


class Op:
    __slots__ = ("generic", "kind", "name", "operands", "result", "widths")

    def __init__(self, name: str, kind: Kind, signature: str, widths: tuple[int, ...] = (32, 64)) -> None:
        operands, result = signature.split("->")
        self.name = name
        self.kind = kind
        self.operands = tuple(operands.split())
        self.result = result.strip()
        self.generic = self.operands.index("T") if "T" in self.operands else -1
        self.widths = widths if self.generic >= 0 else (0,)
        ALL.append(self)

    def __repr__(self) -> str:
        return self.name


ALL: list[Op] = []
_ANY = (1, 32, 64)

CONST = Op("const", Kind.STRUCTURE, "->")
GET = Op("get", Kind.STRUCTURE, "-> 32")  # a register as it was at the last flush
PUT = Op("put", Kind.STRUCTURE, "32 ->")
PART = Op("part", Kind.STRUCTURE, "-> 32")  # one dword of an operation that gives several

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

FNEG = Op("fneg", Kind.LANEWISE, "T -> T")
FABS = Op("fabs", Kind.LANEWISE, "T -> T")
CANONICAL = Op("canonical", Kind.LANEWISE, "T -> T")  # any NaN becomes the positive quiet one
UNORDERED = Op("unordered", Kind.LANEWISE, "T T -> 1")
# Which NaN these give depends on the host, so `ir/floats.py` follows each with CANONICAL.
FADD = Op("fadd", Kind.FLOAT, "T T -> T")
FSUB = Op("fsub", Kind.FLOAT, "T T -> T")
FMUL = Op("fmul", Kind.FLOAT, "T T -> T")
FDIV = Op("fdiv", Kind.FLOAT, "T T -> T")
FMA = Op("fma", Kind.FLOAT, "T T T -> T")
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
MATRIX = Op("matrix", Kind.ACROSS, "-> parts")  # imm: a Product, which says what rows it takes and gives

# The address is base + (high << 32 | low). In a window it is base + low, modulo 2**32, and `high` is
# uniform and limits the window. The immediate is an Access.
LOAD = Op("load", Kind.ACCESS, "64u 32 32 1 -> parts")  # base, low, high, mask
STORE = Op("store", Kind.ACCESS, "64u 32 32 1 32 32 32 32 ->")  # then as many dwords as it stores
ATOMIC = Op("atomic", Kind.EFFECT, "64u 32 32 1 32 32 32 32 -> parts")  # then a and b, low dword first
SCALAR_LOAD = Op("scalar_load", Kind.EFFECT, "64u 32u -> partsu")  # address, bytes in range; imm: dwords
FENCE = Op("fence", Kind.EFFECT, "->")

GET_INDEXED = Op("get_indexed", Kind.EFFECT, "32u -> 32")  # the builder keeps register numbers in range
PUT_INDEXED = Op("put_indexed", Kind.EFFECT, "32u 32 ->")
GET_SCALAR_INDEXED = Op("get_scalar_indexed", Kind.EFFECT, "32u -> 32u")
PUT_SCALAR_INDEXED = Op("put_scalar_indexed", Kind.EFFECT, "32u 32u ->")
REQUIRE = Op("require", Kind.EFFECT, "1u ->")  # faults unless true; imm: the number of a complaint
COUNT = Op("count", Kind.EFFECT, "32u 32u ->")  # adds instructions and cycles to the wavefront's totals
CLOCK = Op("clock", Kind.EFFECT, "-> 64u")  # cycles counted so far
PREEMPTIBLE = Op("preemptible", Kind.EFFECT, "64u -> 64u")  # the key, with a stop if time is up
LEAVE = Op("leave", Kind.EFFECT, "64u ->")  # the next key; a block's last operation

# Only programs that are being looked into have these.
TALLY = Op("tally", Kind.EFFECT, "32u 32u ->")  # the number of a counter in the notebook, and what to add
OBSERVE = Op("observe", Kind.EFFECT, "32u 32u 64u 32 32 1 ->")  # an access's code, a detail, where it goes

# Only code that is being checked has these. It is interpreted, so no pass sees them.
PROBE = Op("probe", Kind.EFFECT, "64u 64u 64u 64u ->")  # calls the launch's routine, which sees all registers
REMARK = Op("remark", Kind.STRUCTURE, "64u ->")  # the lanes that it holds for; imm: an Oddity and a number

# Only the JIT's optimiser makes these.
SPECULATE = Op("speculate", Kind.EFFECT, "->")  # from here on, a failure leaves the block to the interpreter
COMMIT = Op("commit", Kind.EFFECT, "->")  # until here, nothing was changed
ASSUME = Op("assume", Kind.EFFECT, "1u ->")
SPACING = Op("spacing", Kind.EFFECT, "32 32 64u -> 64u")  # index, a value that all lanes share, mask
PLANE = Op("plane", Kind.EFFECT, "32 32u 32u ->")  # a value, its first lane, its rise
NOTE = Op("note", Kind.EFFECT, "64u 64u ->")  # the bits of `Wave.notes` to set, and those to clear
PLANE_SPACING = Op("plane_spacing", Kind.EFFECT, "32u 64u -> 64u")  # a rise from index 0, mask
REACH = Op("reach", Kind.EFFECT, "64u 64u 32u 32u -> 64u")  # a spacing, base, addend, a window's limit
SPACED_LOAD = Op("spaced_load", Kind.ACCESS, "64u 64u -> parts")  # a spacing, its reach
SPACED_STORE = Op("spaced_store", Kind.ACCESS, "64u 64u 1 32 32 32 32 ->")  # then the mask and the data
REACHED_SCALARS = Op("reached_scalars", Kind.EFFECT, "64u -> partsu")  # a reach
UPDATE = Op("update", Kind.ACCESS, "64u 32 32 1 32 ->")  # an atomic on a dword of LDS that returns nothing
CONFINE = Op("confine", Kind.STRUCTURE, "64u ->")  # the block changes no lane outside this mask
# A block that starts with SOLO is a whole loop, for one lane at a time. See `engine/optimiser/solo.py`.
SOLO = Op("solo", Kind.STRUCTURE, "64u 64u 32u 32u ->")  # its key, the next, and what a pass counts
RECALL = Op("recall", Kind.STRUCTURE, "-> T")  # imm: a Variable
RETAIN = Op("retain", Kind.STRUCTURE, "T ->", _ANY)  # for the next pass
LANE_LOAD = Op("lane_load", Kind.STRUCTURE, "64 1 -> parts")  # an address, whether it is read; imm: bytes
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
JIT_ONLY = frozenset(ALL[ALL.index(SPECULATE) :])

INDEXED = frozenset({GET_INDEXED, PUT_INDEXED, GET_SCALAR_INDEXED, PUT_SCALAR_INDEXED})
# Operations that matter even when nothing uses their result. A load may fault, and an indexed read
# keeps the register stores before it apart from the register reads after it.
ROOTS = INDEXED | {PUT, LOAD, STORE, ATOMIC, SCALAR_LOAD, FENCE, REQUIRE, COUNT, LEAVE, TALLY, OBSERVE}
ROOTS |= {PROBE, REMARK, SPECULATE, COMMIT, ASSUME, PLANE, REACH, SPACED_STORE, UPDATE}
ROOTS |= {CONFINE, RETAIN, LANE_LOAD}
FAULTING = frozenset({LOAD, STORE, ATOMIC, SCALAR_LOAD, REQUIRE, UPDATE})
