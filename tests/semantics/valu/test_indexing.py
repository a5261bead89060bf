"""Relative addressing of VGPRs: v_movrel up to gfx8, and the indexing mode from gfx8 on."""

from tests.semantics.harness import Case, Round, family
from tests.semantics.state import ALL_LANES, LANES
from tests.semantics.valu.ieee import F32
from tests.semantics.valu.test_cross_lane import only_lane, where_on

FILE = {f"v{n}": [1000 * (n + 1) + lane for lane in range(LANES)] for n in range(16)}
EXECS = (ALL_LANES, 0x8000_00FF_0F00_0001)
SRC0, SRC1, SRC2, DST = 1, 2, 4, 8


def v(number):
    return FILE[f"v{number}"]


@family(("gfx600", "gfx700", "gfx803"))
def test_movrel(target):
    for operation, moves_destination, moves_source in (
        ("v_movreld_b32", 1, 0),
        ("v_movrels_b32", 0, 1),
        ("v_movrelsd_b32", 1, 1),
    ):
        rounds = [
            Round(
                FILE | {"m0": m0, "exec": on},
                {f"v{2 + m0 * moves_destination}": where_on(on, v(5 + m0 * moves_source))},
            )
            for m0 in (0, 1, 3, 10)
            for on in EXECS
        ]
        for suffix in ("_e32", "_e64"):
            yield Case(f"{operation}{suffix} v2, v5", rounds, [operation])
    yield Case("v_movreld_b32 v2, 1.0", [Round({"m0": 4}, {"v6": F32.one})])
    # Indexed and direct accesses to one register, in both orders, in one block.
    code = "v_mov_b32 v7, 9\nv_movrels_b32 v0, v5\nv_movreld_b32 v1, v8\nv_mov_b32 v9, v3"
    expected = {"v7": 9, "v0": 9, "v3": v(8), "v9": v(8)}
    yield Case(code, [Round(FILE | {"m0": 2}, expected)], jit=True)
    yield Case(f"s_mov_b32 m0, 2\n{code}", [Round(FILE, expected | {"m0": 2})], jit=True)
    # An indexed read whose result is never used, between a register's write and its read.
    code = "v_not_b32 v7, v8\nv_movrels_b32 v0, v5\nv_and_b32 v0, 7, v7"
    expected = {"v7": [~each % 2**32 for each in v(8)], "v0": [~each & 7 for each in v(8)]}
    yield Case(code, [Round(FILE | {"m0": 2}, expected)], jit=True)


@family(("gfx600", "gfx700", "gfx803"))
def test_movrel_out_of_range(target):
    """A source out of range is v0, and a destination out of range is not written (Vega manual, 6.2.3)."""
    yield Case(
        "v_movrels_b32 v2, v5", [Round(FILE | {"m0": m0}, {"v2": v(0)}) for m0 in (251, 300, 2**31)], jit=True
    )
    yield Case("v_movreld_b32 v5, v2", [Round(FILE | {"m0": m0}, {}) for m0 in (251, 300, 2**31)], jit=True)


def indexed(code, which, expect, inputs=FILE, **keywords):
    """`expect` takes what is added to the destination and to each source, and gives the changed registers."""
    rounds = []
    for index in (0, 1, 4):
        added = [index * bool(which & bit) for bit in (DST, SRC0, SRC1, SRC2)]
        expected = expect(*added) | {"m0": which << 12 | index}
        rounds.append(Round(inputs | {"s0": 0x700 + index, "m0": 0}, expected))
    return Case(f"s_set_gpr_idx_on s0, {which}\n{code}\ns_set_gpr_idx_off", rounds, **keywords)


@family(("gfx803", "gfx900", "gfx906"))
def test_indexing_mode(target):
    def mad(d, a, b, c):
        return {f"v{1 + d}": [x * y + z for x, y, z in zip(v(2 + a), v(7 + b), v(9 + c), strict=True)]}

    def shifted_pair(d, a, b, c):
        pairs = zip(v(7 + b), v(8 + b), strict=True)
        return {f"v[{2 + d}:{3 + d}]": [(high << 32 | low) << 3 for low, high in pairs]}

    for which in range(16):
        yield indexed("v_mad_u32_u24 v1, v2, v7, v9", which, mad, jit=which == 13)
    for which in (SRC0, SRC1, DST, 15):
        yield indexed("v_mov_b32 v1, v6", which, lambda d, a, b, c: {f"v{1 + d}": v(6 + a)})
        yield indexed("v_mov_b32 v1, s1", which, lambda d, a, b, c: {f"v{1 + d}": 5}, FILE | {"s1": 5})
        yield indexed("v_lshlrev_b64 v[2:3], 3, v[7:8]", which, shifted_pair)
        yield indexed("v_readlane_b32 s2, v6, 3", which, lambda d, a, b, c: {"s2": v(6 + a)[3]})
        yield indexed("v_readfirstlane_b32 s2, v6", which, lambda d, a, b, c: {"s2": v(6 + a)[0]})
        yield indexed("v_writelane_b32 v6, 9, 3", which, lambda d, a, b, c: {f"v{6 + d}": only_lane(3, 9)})
        yield indexed("v_cmp_lt_u32 vcc, v5, v6", which, lambda d, a, b, c: {"vcc": ALL_LANES * (a <= b)})
    yield Case(
        "s_set_gpr_idx_on s0, 9\ns_set_gpr_idx_off\nv_mov_b32 v1, v6",
        [Round(FILE | {"s0": 2, "m0": 0}, {"v1": v(6), "m0": 0x9002})],
    )


@family(("gfx803", "gfx900", "gfx906"))
def test_indexing_of_unusual_operands(target):
    """An accumulator follows the destination, and v_madmk's addend is src2 (Vega manual, 6.6.2)."""
    numbers = {f"v{n}": F32.bits(float(n)) for n in range(16)}

    def mac(d, a, b, c):
        return {f"v{1 + d}": F32.bits(float((2 + a) * (7 + b) + 1 + d))}

    def madmk(d, a, b, c):
        return {f"v{1 + d}": F32.bits(float((2 + a) * 100 + 7 + c))}

    def preserved(d, a, b, c):
        return {f"v{1 + d}": [new << 16 | old for new, old in zip(v(6 + a), v(1 + d), strict=True)]}

    for which in (SRC0, SRC1, SRC2, DST):
        yield indexed("v_mac_f32 v1, v2, v7", which, mac, numbers)
        yield indexed("v_madmk_f32 v1, v2, 100.0, v7", which, madmk, numbers)
        yield indexed("v_mov_b32_sdwa v1, v6 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE", which, preserved)
