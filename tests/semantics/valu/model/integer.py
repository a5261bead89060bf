"""Integer and bit operations. A result is unbounded here; the lane wraps or saturates it."""

import operator

from tests.semantics.valu.model.lane import define, derive, fields, saturated, signed
from tests.semantics.valu.model.outcomes import either, joined


def plain(names, signature, function, flag=None, **traits):
    """Defines operations that need no context."""
    without_context = flag and (lambda c, *sources: flag(*sources))
    define(names, signature, lambda c, *sources: function(*sources), flag=without_context, **traits)


def _unsigned_sum(names, sources, function):
    def carry(*values):
        return not 0 <= function(*values) < 2**32

    plain(names, f"u32 = {sources}", function, flag=carry, saturates=True)


_unsigned_sum("v_add_co_u32", "u32 u32", lambda a, b: a + b)
_unsigned_sum("v_sub_co_u32", "u32 u32", lambda a, b: a - b)
_unsigned_sum("v_subrev_co_u32", "u32 u32", lambda a, b: b - a)
_unsigned_sum("v_addc_co_u32", "u32 u32 mask", lambda a, b, carry: a + b + carry)
_unsigned_sum("v_subb_co_u32", "u32 u32 mask", lambda a, b, borrow: a - b - borrow)
_unsigned_sum("v_subbrev_co_u32", "u32 u32 mask", lambda a, b, borrow: b - a - borrow)

for T in ("u16", "u32"):
    plain(f"v_add_{T}", f"{T} = {T} {T}", operator.add, saturates=True)
    plain(f"v_sub_{T}", f"{T} = {T} {T}", operator.sub, saturates=True)
    plain(f"v_subrev_{T}", f"{T} = {T} {T}", lambda a, b: b - a, saturates=True)

for T, half in (("i32", False), ("i16", True)):
    plain(f"v_add_{T}", f"{T} = {T} {T}", operator.add, saturates=True, op_sel=half, preserves=half)
    plain(f"v_sub_{T}", f"{T} = {T} {T}", operator.sub, saturates=True, op_sel=half, preserves=half)

for T, half in (("i32", False), ("u32", False), ("i16", True), ("u16", True)):
    plain(f"v_min_{T}", f"{T} = {T} {T}", min)
    plain(f"v_max_{T}", f"{T} = {T} {T}", max)
    for name, pick in (("min3", min), ("max3", max), ("med3", lambda *three: sorted(three)[1])):
        plain(f"v_{name}_{T}", f"{T} = {T} {T} {T}", pick, op_sel=half, preserves=half)


def _mad(a, b, c):
    return a * b + c


def _u24(a, b):
    return (a % 2**24) * (b % 2**24)


def _i24(a, b):
    return signed(a, 24) * signed(b, 24)


plain("v_mul_lo_u16", "u16 = u16 u16", operator.mul)
plain("v_mul_lo_u32 v_mul_lo_i32", "u32 = u32 u32", operator.mul)
plain("v_mul_hi_u32", "u32 = u32 u32", lambda a, b: a * b >> 32)
plain("v_mul_hi_i32", "i32 = i32 i32", lambda a, b: a * b >> 32)
plain("v_mul_u32_u24", "u32 = u32 u32", _u24, saturates=True)
plain("v_mul_i32_i24", "i32 = i32 i32", _i24, saturates=True)
plain("v_mul_hi_u32_u24", "u32 = u32 u32", lambda a, b: _u24(a, b) >> 32)
plain("v_mul_hi_i32_i24", "i32 = i32 i32", lambda a, b: _i24(a, b) >> 32)
plain("v_mad_u32_u24", "u32 = u32 u32 u32", lambda a, b, c: _u24(a, b) + c, saturates=True)
plain("v_mad_i32_i24", "i32 = i32 i32 i32", lambda a, b, c: _i24(a, b) + c, saturates=True)
for S in "ui":
    plain(f"v_mad_legacy_{S}16", f"{S}16 = {S}16 {S}16 {S}16", _mad, saturates=True)
    derive(f"v_mad_{S}16", f"v_mad_legacy_{S}16", op_sel=True, preserves=True)
    plain(f"v_mad_{S}32_{S}16", f"{S}32 = {S}16 {S}16 {S}32", _mad, saturates=True, op_sel=True)
    # The flag is bit 64 of the sum, so for signed operands it is the sign (CDNA3 manual).
    plain(
        f"v_mad_{S}64_{S}32",
        f"{S}64 = {S}32 {S}32 {S}64",
        _mad,
        flag=lambda *sources: _mad(*sources) >> 64 & 1,
        saturates=True,
    )


def _shifts(width, rev):
    for name, type_, shift in (
        (f"lshl{rev}_b", "u", operator.lshift),
        (f"lshr{rev}_b", "u", operator.rshift),
        (f"ashr{rev}_i", "i", operator.rshift),
    ):
        value, count = f"{type_}{width}", f"u{min(width, 32)}"
        if rev:
            plain(f"v_{name}{width}", f"{value} = {count} {value}", lambda n, a, by=shift: by(a, n % width))
        else:
            plain(f"v_{name}{width}", f"{value} = {value} {count}", lambda a, n, by=shift: by(a, n % width))


for shift_width, suffix in ((16, "rev"), (32, "rev"), (64, "rev"), (32, ""), (64, "")):
    _shifts(shift_width, suffix)

UNARY, BINARY, TERNARY = "u32 = u32", "u32 = u32 u32", "u32 = u32 u32 u32"

plain("v_mov_b32", UNARY, lambda a: a)
plain("v_not_b32", UNARY, operator.invert)
plain("v_bfrev_b32", UNARY, lambda a: int(f"{a:032b}"[::-1], 2))
plain("v_ffbh_u32", UNARY, lambda a: f"{a:032b}".find("1"))
plain("v_ffbl_b32", UNARY, lambda a: f"{a:032b}"[::-1].find("1"))
plain("v_ffbh_i32", UNARY, lambda a: f"{a:032b}".find("0" if a >> 31 else "1"))
plain(
    "v_sat_pk_u8_i16", UNARY, lambda a: joined([saturated(signed(h, 16), "u8") for h in fields(a, 16, 2)], 8)
)
plain("v_and_b32", BINARY, operator.and_)
plain("v_or_b32", BINARY, operator.or_)
plain("v_xor_b32", BINARY, operator.xor)
plain("v_prng_b32", "u32 = u32", lambda a: 2 * a ^ (197 if a >= 2**31 else 0))
plain("v_xnor_b32", BINARY, lambda a, b: ~(a ^ b))
plain("v_bcnt_u32_b32", BINARY, lambda a, b: a.bit_count() + b)
plain("v_bfm_b32", BINARY, lambda width, offset: 2 ** (width % 32) - 1 << offset % 32)
plain("v_mbcnt_lo_u32_b32", f"{BINARY} lane", lambda a, b, lane: (a % 2**lane).bit_count() + b)
plain("v_mbcnt_hi_u32_b32", f"{BINARY} lane", lambda a, b, lane: ((a << 32) % 2**lane).bit_count() + b)
plain("v_bfi_b32", TERNARY, lambda mask, a, b: mask & a | ~mask & b)
plain("v_alignbit_b32", TERNARY, lambda high, low, n: (high << 32 | low) >> n % 32)
plain("v_alignbyte_b32", TERNARY, lambda high, low, n: (high << 32 | low) >> n % 4 * 8)
plain("v_xad_u32", TERNARY, lambda a, b, c: (a ^ b) + c)
plain("v_add3_u32", TERNARY, lambda a, b, c: a + b + c)
plain("v_or3_b32", TERNARY, lambda a, b, c: a | b | c)
plain("v_and_or_b32", TERNARY, lambda a, b, c: a & b | c)
plain("v_lshl_or_b32", TERNARY, lambda a, n, c: a << n % 32 | c)
plain("v_mov_b64", "u64 = u64", lambda a: a)
plain("v_lshl_add_u64", "u64 = u64 u32 u64", lambda a, n, c: (a << (n % 8 if n % 8 <= 4 else 0)) + c)
plain("v_lshl_add_u32", TERNARY, lambda a, n, c: (a << n % 32) + c)
plain("v_add_lshl_u32", TERNARY, lambda a, b, n: a + b << n % 32)
plain("v_cndmask_b32", f"{BINARY} mask", lambda a, b, chosen: b if chosen else a)


def _every_field(random):
    return [(random.getrandbits(32), offset, width) for offset in range(32) for width in range(32)]


def _bfe_i32(a, offset, width):
    return signed(a >> offset % 32, width % 32) if width % 32 else 0


plain(
    "v_bfe_u32", TERNARY, lambda a, offset, width: (a >> offset % 32) % 2 ** (width % 32), rows=_every_field
)
plain("v_bfe_i32", "i32 = i32 u32 u32", _bfe_i32, rows=_every_field)


def _perm(high, low, selectors):
    choices = fields(high << 32 | low, 8, 8)
    choices += [0xFF * (choices[n] >> 7) for n in (1, 3, 5, 7)] + [0, 0xFF]
    return joined([choices[min(each, 13)] for each in fields(selectors, 8, 4)], 8)


def _small_selectors(random):
    return [tuple(random.getrandbits(32) & keep for keep in (-1, -1, 0x0F0F0F0F)) for _ in range(256)]


def _lerp(*sources):
    quads = zip(*(fields(each, 8, 4) for each in sources), strict=True)
    return joined([(a + b + round_up % 2) // 2 for a, b, round_up in quads], 8)


plain("v_perm_b32", TERNARY, _perm, rows=_small_selectors)
plain("v_lerp_u8", TERNARY, _lerp)


def _sad(a, b, width=8, masked=False):
    pairs = zip(fields(a, width, 32 // width), fields(b, width, 32 // width), strict=True)
    return sum(abs(x - y) for x, y in pairs if y or not masked)


def _quad_sad(width, masked):
    def function(c, a, b, sums):
        exact = [_sad(a >> 8 * n, b, 8, masked) + old for n, old in enumerate(fields(sums, width, 4))]
        wrapped = joined([each % 2**width for each in exact], width)
        limited = joined([saturated(each, f"u{width}") for each in exact], width)
        # CLRX has the 32-bit sums saturate even without clamp; AMD has them wrap.
        return limited if c.clamp else either(wrapped, limited) if width == 32 else wrapped

    return function


plain("v_sad_u8", TERNARY, lambda a, b, c: _sad(a, b) + c, saturates=True)
plain("v_sad_hi_u8", TERNARY, lambda a, b, c: (_sad(a, b) << 16) + c, saturates=True)
plain("v_sad_u16", TERNARY, lambda a, b, c: _sad(a, b, 16) + c, saturates=True)
plain("v_sad_u32", TERNARY, lambda a, b, c: _sad(a, b, 32) + c, saturates=True)
plain("v_msad_u8", TERNARY, lambda a, b, c: _sad(a, b, masked=True) + c, saturates=True)
define("v_qsad_pk_u16_u8", "u64 = u64 u32 u64", _quad_sad(16, masked=False), saturates=True)
define("v_mqsad_pk_u16_u8", "u64 = u64 u32 u64", _quad_sad(16, masked=True), saturates=True)
define("v_mqsad_u32_u8", "u128 = u64 u32 u128", _quad_sad(32, masked=True), saturates=True)


def _shader_engines(corners):
    """Which of four shader engines a rectangle of 32-pixel tiles touches, on a screen that repeats."""
    y_max, x_max, y_min, x_min = fields(corners, 2, 4)
    columns = [x % 4 for x in range(x_min, x_min + (x_max - x_min) % 4 + 1)]
    rows = [y % 4 for y in range(y_min, y_min + (y_max - y_min) % 4 + 1)]
    return sum({1 << (2 * (x & 1 ^ y >> 1) + (y & 1 ^ x >> 1)) for x in columns for y in rows})


plain("v_screen_partition_4se_b32", UNARY, _shader_engines, rows=lambda random: [(n,) for n in range(256)])
