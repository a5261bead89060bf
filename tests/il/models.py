"""What each arithmetic opcode gives, by the IL 2.4 manual, in plain Python and NumPy.

A model takes and gives numbers of the types in its signature: f for f32, d for f64, i and u for 32-bit
integers, I and U for 64-bit ones, and b for a truth value.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

f32 = np.float32
FLT_MAX, DBL_MAX, INF, NAN = float(np.finfo(f32).max), float(np.finfo(np.float64).max), math.inf, math.nan
RELATIONS = {
    "eq": lambda a, b: a == b,
    "ne": lambda a, b: a != b,
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
}


class Model(NamedTuple):
    mnemonic: str
    shape: str  # "each" component, once on "x" or "w", or once on "whole" vectors
    sources: str
    result: str  # for a list of results, a letter for each; None leaves a component alone
    function: object
    tolerance: float  # relative, or absolute for results below 1; 0 for exact
    domain: tuple | None  # of an approximation's inputs
    rows: int  # the registers that its last source spans


MODELS = []


def model(mnemonics, shape, signature, function, tolerance=0.0, domain=None, rows=1):
    sources, result = signature.split(">")
    for mnemonic in mnemonics.split():
        MODELS.append(Model(mnemonic, shape, sources, result, function, tolerance, domain, rows))


def flush(x):
    return f32(math.copysign(0, x)) if abs(x) < 2.0**-126 else f32(x)


def flushing(function):
    return lambda *values: flush(function(*map(flush, values)))


def signed(value, width):
    return (value + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def bytes_of(value):
    return list(value.to_bytes(4, "little"))


def sad(a, b):
    return sum(abs(x - y) for x, y in zip(bytes_of(a), bytes_of(b), strict=True))


def extract(width, offset, value, extend):
    width, offset = width % 32, offset % 32
    if width == 0:
        return 0
    return extend(value >> offset, width) if width + offset < 32 else value >> offset


def insert(width, offset, field, rest):
    mask = (1 << width % 32) - 1 << offset % 32
    return field << offset % 32 & mask | rest & ~mask


for kind, wide in ("iI", "uU"):
    for stem, function in (("min", min), ("max", max)):
        model(f"{kind}{stem}", "each", f"{kind}{kind}>{kind}", function)
        model(f"{kind}64{stem}", "x", f"{wide}{wide}>{wide}", function)
    for stem in ("lt", "ge", "eq", "ne") if kind == "i" else ("lt", "ge"):
        model(f"{kind}{stem}", "each", f"{kind}{kind}>b", RELATIONS[stem])
        model(f"{kind}64{stem}", "x", f"{wide}{wide}>b", RELATIONS[stem])
    model(f"{kind}mul", "each", f"{kind}{kind}>{kind}", lambda a, b: a * b)
    model(f"{kind}mul_high", "each", f"{kind}{kind}>{kind}", lambda a, b: a * b >> 32)
    model(f"{kind}mad", "each", f"{kind * 3}>{kind}", lambda a, b, c: a * b + c)
    model(f"{kind}shr", "each", f"{kind}u>{kind}", lambda a, b: a >> b % 32)
    model(f"{kind}64shr", "x", f"{wide}u>{wide}", lambda a, b: a >> b % 64)
model("iadd", "each", "ii>i", lambda a, b: a + b)
model("i64add", "x", "II>I", lambda a, b: a + b)
model("inegate", "each", "i>i", lambda a: -a)
model("i64negate", "x", "I>I", lambda a: -a)
model("inot", "each", "u>u", lambda a: ~a)
model("iand and", "each", "uu>u", lambda a, b: a & b)
model("ior", "each", "uu>u", lambda a, b: a | b)
model("ixor", "each", "uu>u", lambda a, b: a ^ b)
model("ishl", "each", "uu>u", lambda a, b: a << b % 32)
model("i64shl", "x", "Uu>U", lambda a, b: a << b % 64)
model("icarry", "each", "uu>u", lambda a, b: a + b >> 32)
model("iborrow", "each", "uu>u", lambda a, b: int(a < b))
model("udiv", "each", "uu>u", lambda a, b: a // b if b else -1)
model("umod", "each", "uu>u", lambda a, b: a % b if b else -1)
model("imul24", "each", "ii>i", lambda a, b: signed(a, 24) * signed(b, 24))
model("imul24_high", "each", "ii>i", lambda a, b: signed(a, 24) * signed(b, 24) >> 32)
model("imad24", "each", "iii>i", lambda a, b, c: signed(a, 24) * signed(b, 24) + c)
model("umul24", "each", "uu>u", lambda a, b: (a % 2**24) * (b % 2**24))
model("umul24_high", "each", "uu>u", lambda a, b: (a % 2**24) * (b % 2**24) >> 32)
model("umad24", "each", "uuu>u", lambda a, b, c: (a % 2**24) * (b % 2**24) + c)
model("icbits", "each", "u>u", int.bit_count)
model("ubit_reverse", "each", "u>u", lambda a: int(f"{a:032b}"[::-1], 2))
model("ffb_lo", "each", "u>i", lambda a: f"{a:032b}"[::-1].find("1"))
model("ffb_hi", "each", "u>i", lambda a: f"{a:032b}".find("1"))
model("ffb_shi", "each", "u>i", lambda a: f"{a:032b}".find("0" if a >> 31 else "1"))
model("ubit_extract", "each", "uuu>u", lambda w, o, a: extract(w, o, a, lambda v, n: v % 2**n))
model("ibit_extract", "each", "uui>i", lambda w, o, a: extract(w, o, a, signed))
model("ubit_insert", "each", "uuuu>u", insert)
model("bfi", "each", "uuu>u", lambda mask, a, b: a & mask | b & ~mask)
model("bitalign", "each", "uuu>u", lambda a, b, c: (a << 32 | b) >> c % 32)
model("bytealign", "each", "uuu>u", lambda a, b, c: (a << 32 | b) >> 8 * (c % 4))
model("sad", "each", "uuu>u", lambda a, b, c: sad(a, b) + c)
model("sadhi sad_hi", "each", "uuu>u", lambda a, b, c: (sad(a, b) << 16) + c)
model("sad4", "whole", "uuu>u", lambda a, b, c: sum(map(sad, a, b)) + c[0])
model("f_2_u4", "whole", "f>u", lambda a: int.from_bytes(bytes(map(int, a)), "little"), domain=(0, 255.9))


def lerp(*dwords):
    rows = zip(*map(bytes_of, dwords), strict=True)
    return int.from_bytes(bytes(a + b + c % 2 >> 1 for a, b, c in rows), "little")


model("u4lerp", "each", "uuu>u", lerp)
for byte in range(4):
    model(f"unpack{byte}", "each", "u>f", lambda a, byte=byte: bytes_of(a)[byte])


def legacy(a, b):
    return f32(0) if flush(a) == 0 or flush(b) == 0 else flush(flush(a) * flush(b))


def extreme(a, b, choose):
    numbers = [value for value in (a, b) if not math.isnan(value)]
    return choose(numbers, key=lambda value: (value, math.copysign(1, value))) if numbers else NAN


def fused(a, b, c, kind=f32):
    """Exact, and then rounded once."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    if not exact:
        return kind(a * b + c if a == 0 or b == 0 else 0)
    info = np.finfo(kind)
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent - (Fraction(2) ** exponent > size), info.minexp) - info.nmant)
    rounded = round(size / unit) * unit
    return kind(float(rounded) if rounded <= float(info.max) else INF) * (1 if exact > 0 else -1)


def saturate(value, low, high):
    return 0 if math.isnan(value) else int(min(max(float(value), low), high))


def half_toward_zero(value):
    nearest = np.float16(flush(value))
    if abs(float(nearest)) > abs(value):
        nearest = np.nextafter(nearest, np.float16(0))
    return 0x7E00 if math.isnan(value) else int(nearest.view(np.uint16))


def fraction(value):
    return min(value - np.floor(value), np.nextafter(type(value)(1), type(value)(0)))


def clamp(value, low, high):
    value = low if flush(value) < flush(low) else value
    return high if flush(value) > flush(high) else value


def modulo(a, b):
    return a if flush(b) == 0 else flush(flush(a) - flush(b * np.trunc(flush(flush(a) / b))))


def sign(value):
    return -1.0 if flush(value) < 0 else 0.0 if flush(value) == 0 else 1.0


model("mov invariant_move", "each", "u>u", lambda a: a)
model("abs", "each", "u>u", lambda a: a % 2**31)
model("cmov_logical", "each", "uuu>u", lambda c, a, b: a if c else b)
model("cmov", "each", "fu>u", lambda c, a: a if flush(c) != 0 else None)
model("add", "each", "ff>f", flushing(lambda a, b: a + b))
model("sub", "each", "ff>f", flushing(lambda a, b: a - b))
model("mul", "each", "ff>f", legacy)
model("mul_ieee", "each", "ff>f", flushing(lambda a, b: a * b))
model("mad", "each", "fff>f", flushing(lambda a, b, c: legacy(a, b) + c))
model("mad_ieee", "each", "fff>f", flushing(lambda a, b, c: flush(a * b) + c))
model("fma", "each", "fff>f", flushing(fused))
model("lrp", "each", "fff>f", flushing(lambda t, a, b: legacy(a, t) + legacy(b, f32(1) - t)))
model("min min_ieee", "each", "ff>f", flushing(lambda a, b: extreme(a, b, min)))
model("max max_ieee", "each", "ff>f", flushing(lambda a, b: extreme(a, b, max)))
model("clamp", "each", "fff>f", clamp)
model("sgn", "each", "f>f", sign)
model("mod", "each", "ff>f", modulo)
model("div_zeroop(infinity) div_zeroop(inf_else_max)", "each", "ff>f", flushing(lambda a, b: a / b))
model("div_zeroop(zero)", "each", "ff>f", flushing(lambda a, b: a / b if b else 0))
model("div", "each", "ff>f", flushing(lambda a, b: a / b if b else -FLT_MAX if a < 0 else FLT_MAX))
model("flr round_neginf", "each", "f>f", flushing(np.floor))
model("round_plusinf", "each", "f>f", flushing(np.ceil))
model("round_z trc", "each", "f>f", flushing(np.trunc))
model("round_nearest", "each", "f>f", flushing(np.rint))
model("rnd", "each", "f>f", flushing(lambda a: np.floor(a + f32(0.5))))
model("frc", "each", "f>f", flushing(fraction))
model("ftoi", "each", "f>i", lambda a: saturate(a, -(2**31), 2**31 - 1))
model("ftou", "each", "f>u", lambda a: saturate(a, 0, 2**32 - 1))
model("itof", "each", "i>f", f32)
model("utof", "each", "u>f", f32)
model("f2f16", "each", "f>u", half_toward_zero)
model("f162f", "each", "u>f", lambda a: np.uint16(a % 2**16).view(np.float16))
for name, holds in RELATIONS.items():
    if name not in ("le", "gt"):
        model(name, "each", "ff>b", lambda a, b, holds=holds: holds(flush(a), flush(b)))
        model(f"d{name}", "x", "dd>b", holds)
    model(f"set_relop({name})", "each", "ff>f", flushing(holds))
    choose = lambda a, b, c, holds=holds: b if holds(a, -0.5) else c  # noqa: E731
    model(f"cmp_relop({name})_cmpval(-0.5)", "each", "fuu>u", choose)

CLOSE = 2.0**-21  # the manual's bound for exp and log, and far within that for the others
POSITIVE, ANGLES = (1e-3, 1e3), (-100 * math.pi, 100 * math.pi)
for name, function, domain in (
    ("sqrt", math.sqrt, POSITIVE),
    ("rsq", lambda a: a**-0.5, POSITIVE),
    ("log", math.log2, POSITIVE),
    ("exp", math.exp2, (-100, 100)),
    ("sin", math.sin, ANGLES),
    ("cos", math.cos, ANGLES),
):
    model(name, "w", "f>f", function, CLOSE, domain)
    model(f"{name}_vec", "each", "f>f", function, CLOSE, domain)
model("rcp", "w", "f>f", flushing(lambda a: f32(1) / a if a else FLT_MAX))
model("rcp_zeroop(infinity)", "w", "f>f", flushing(lambda a: f32(1) / a))
model("ln", "w", "f>f", math.log, CLOSE, POSITIVE)
model("exn", "w", "f>f", math.exp, CLOSE, (-3, 3))
model("pow", "w", "ff>f", math.pow, 4 * CLOSE, (0.1, 4))
model("tan", "w", "f>f", math.tan, CLOSE, (-math.pi, math.pi))
model("asin", "w", "f>f", math.asin, CLOSE, (-1, 1))
model("acos", "w", "f>f", math.acos, CLOSE, (-1, 1))
model("atan", "w", "f>f", math.atan, CLOSE, (-50, 50))
model("pireduce", "each", "f>f", lambda a: math.remainder(a, math.tau), 1e-5, (-20, 20))
model("sincos", "w", "f>ff", lambda a: [math.cos(a), math.sin(a)], CLOSE, ANGLES)
model("dxsincos", "w", "fff>ff", lambda a, *_: [math.cos(a), math.sin(a)], CLOSE, ANGLES)
model("expp", "w", "f>ffff", lambda a: [2 ** (a // 1), a % 1, 2**a, 1], CLOSE, (-20, 20))


def log_in_parts(a):
    whole = math.floor(math.log2(a))
    return [whole, a / 2**whole, math.log2(a), 1]


model("logp", "w", "f>ffff", log_in_parts, CLOSE, POSITIVE)

# Sums of up to 24 rounded products of numbers below 2. The manual gives no order for them.
SUMS, SMALL = 2.0**-17, (-2, 2)


def vector_model(mnemonics, signature, function, rows=1):
    model(mnemonics, "whole", signature, function, SUMS, SMALL, rows)


def lit(a):
    return [1, max(a[0], 0), a[1] ** a[3] if a[0] > 0 and a[1] > 0 else 0, 1]


for count in (2, 3, 4):
    vector_model(f"dp{count} dp{count}_ieee", "ff>f", lambda a, b, n=count: np.dot(a[:n], b[:n]))
vector_model("dp2add", "fff>f", lambda a, b, c: np.dot(a[:2], b[:2]) + c[2])
vector_model("len", "f>f", np.linalg.norm)
vector_model("dist", "ff>f", math.dist)
vector_model("dst", "ff>ffff", lambda a, b: [1, a[1] * b[1], a[2], b[3]])
vector_model("crs", "ff>fff", lambda a, b: np.cross(a[:3], b[:3]))
vector_model("nrm nrm_nrm3", "f>ffff", lambda a: a / np.linalg.norm(a[:3]))
vector_model("nrm_nrm4", "f>ffff", lambda a: a / np.linalg.norm(a))
vector_model("reflect", "ff>ffff", lambda a, n: np.subtract(a, np.multiply(2 * np.dot(a, n), n)))
vector_model(
    "reflect_normalize", "ff>ffff", lambda a, n: np.dot(n, n) * np.array(a) - 2 * np.dot(a, n) * np.array(n)
)
vector_model("faceforward", "fff>ffff", lambda a, b, c: np.multiply(c, np.sign(np.dot(a, b))))
vector_model("lit", "f>ffff", lit)
vector_model("det", "f>f", lambda *rows: np.linalg.det(rows), rows=4)
for length, count in ((4, 4), (4, 3), (3, 4), (3, 3), (3, 2)):
    product = lambda a, *rows, n=length: np.array(rows)[:, :n] @ a[:n]  # noqa: E731
    vector_model(f"mmul_matrix({length}x{count})", "ff>" + "f" * count, product, rows=count)


def frexp(a):
    if math.isnan(a):
        significand, exponent = np.float64(a).view(np.uint64) | 1 << 51, -1
    elif math.isinf(a):
        significand, exponent = 0xFFF8 << 48, -1
    else:
        number, exponent = math.frexp(a if abs(a) >= 2.0**-1022 else a * 0)
        significand = np.float64(number).view(np.uint64)
    return [0, exponent, int(significand), int(significand) >> 32]


model("dmov", "x", "U>U", lambda a: a)
model("dmovc", "x", "uUU>U", lambda c, a, b: a if c == 0 else b)
model("d2f", "x", "d>f", lambda a: flush(f32(a)))
model("f2d", "x", "f>d", flush)
model("dadd", "x", "dd>d", lambda a, b: a + b)
model("dmul", "x", "dd>d", lambda a, b: a * b)
model("dmad", "x", "ddd>d", lambda a, b, c: fused(a, b, c, np.float64))
model("ddiv", "x", "dd>d", lambda a, b: a / b)
model("ddiv_zeroop(zero)", "x", "dd>d", lambda a, b: a / b if b else 0)
model("dsqrt", "x", "d>d", np.sqrt)
model("drcp", "x", "d>d", lambda a: 1 / a if a else DBL_MAX)
model("drcp_zeroop(infinity)", "x", "d>d", lambda a: 1 / a)
model("drsq", "x", "d>d", lambda a: 1 / np.sqrt(a) if a else DBL_MAX)
model("dmin", "x", "dd>d", lambda a, b: extreme(a, b, min))
model("dmax", "x", "dd>d", lambda a, b: extreme(a, b, max))
model("dfrac", "x", "d>d", lambda a: np.float64(0) if abs(a) < 2.0**-1022 else fraction(a))
model("dldexp", "x", "di>d", lambda a, b: np.ldexp(a, max(-5000, min(b, 5000))))
model("dfrexp", "x", "d>uiuu", frexp)
