"""Operations that move values between lanes, or between a lane and a scalar."""

import itertools
from random import Random

from tests.semantics.harness import CDNA, WITH_CDNA, Case, Round, family
from tests.semantics.state import ALL_LANES, LANES

NUMBERS = [lane + 100 for lane in range(LANES)]
EXECS = (ALL_LANES, 0, 1, 1 << 63, 1 << 32, 0xF0F0_0000_0F00_0080, 0xFFFF_FFFF_0000_0000)
SELECTORS = (0, 1, 31, 32, 63, 64, 101, 2**32 - 1)
GFX8_ON = ("gfx803", "gfx900", "gfx906")


def where_on(exec_, values):
    return [value if exec_ >> lane & 1 else None for lane, value in enumerate(values)]


def only_lane(selector, value):
    return where_on(1 << selector % LANES, [value] * LANES)


@family(WITH_CDNA)
def test_lane_and_scalar_moves(target):
    def first(exec_):
        return next((NUMBERS[lane] for lane in range(LANES) if exec_ >> lane & 1), NUMBERS[0])

    for scalar in ("s3", "vcc_hi", "m0"):
        rounds = [Round({"v1": NUMBERS, "exec": exec_}, {scalar: first(exec_)}) for exec_ in EXECS]
        yield Case(f"v_readfirstlane_b32 {scalar}, v1", rounds, ["v_readfirstlane_b32"])
    for selector in ("s2", "s3", "m0"):
        states = [({selector: n, "exec": exec_}, n) for n, exec_ in itertools.product(SELECTORS, EXECS[:3])]
        rounds = [Round(inputs | {"v1": NUMBERS}, {"s3": NUMBERS[n % LANES]}) for inputs, n in states]
        yield Case(f"v_readlane_b32 s3, v1, {selector}", rounds, ["v_readlane_b32"])
        rounds = [Round(inputs, {"v1": only_lane(n, -3)}) for inputs, n in states]
        yield Case(f"v_writelane_b32 v1, -3, {selector}", rounds, ["v_writelane_b32"])
    for n in (0, 37, 63, 64, -1):
        rounds = [Round({"v1": NUMBERS, "exec": exec_}, {"s3": NUMBERS[n % LANES]}) for exec_ in EXECS]
        yield Case(f"v_readlane_b32 s3, v1, {n}", rounds)
        rounds = [Round({"s3": 77, "exec": exec_}, {"v1": only_lane(n, 77)}) for exec_ in EXECS]
        yield Case(f"v_writelane_b32 v1, s3, {n}", rounds)
    rounds = [Round({"s3": 77, "m0": n}, {"v1": only_lane(n, 77)}) for n in SELECTORS]
    yield Case("v_writelane_b32 v1, s3, m0", rounds)


@family()
def test_lane_moves_see_past_exec_within_a_block(target):
    """A value written under EXEC is not the same in every lane, even if it is a constant."""
    inputs = {"v1": NUMBERS, "exec": 0b10}
    expected = {"v1": only_lane(1, 7), "s0": 100, "s1": 7}
    yield Case(
        "v_mov_b32 v1, 7\nv_readlane_b32 s0, v1, 0\nv_readlane_b32 s1, v1, 1", [Round(inputs, expected)]
    )
    code = "s_mov_b64 exec, -1\nv_mov_b32 v1, 7\nv_writelane_b32 v1, 9, 0\nv_readfirstlane_b32 s0, v1"
    yield Case(code, [Round({}, {"v1": [9] + [7] * 63, "s0": 9})], jit=True)


@family(WITH_CDNA)
def test_operations_without_effect(target):
    for operation, suffix in itertools.product(("v_nop", "v_clrexcp"), ("", "_e64")):
        yield Case(operation + suffix, [Round({}, {})], [operation])


@family((*CDNA, "gfx900", "gfx906"))
def test_swap(target):
    others = NUMBERS[::-1]
    rounds = [
        Round(
            {"v1": NUMBERS, "v5": others, "exec": on},
            {"v1": where_on(on, others), "v5": where_on(on, NUMBERS)},
        )
        for on in EXECS
    ]
    yield Case("v_swap_b32 v1, v5", rounds, ["v_swap_b32"])
    yield Case("v_swap_b32 v1, v1", [Round({}, {})])


@family()
def test_special_scalar_sources(target):
    for name in ("m0", "vcc_lo", "vcc_hi", "exec_lo", "exec_hi"):
        exec_ = {"exec_lo": 0xFFFFFFFF_00FF1234, "exec_hi": 0x00FF1234_FFFFFFFF}.get(name, ALL_LANES)
        yield Case(
            f"v_mov_b32 v1, {name}", [Round({name: 0xFF1234}, {"v1": where_on(exec_, [0xFF1234] * LANES)})]
        )
    yield Case("v_mov_b32 v1, src_scc", [Round({"scc": bit}, {"v1": bit}) for bit in (0, 1)])
    yield Case("v_mov_b32 v1, src_vccz", [Round({"vcc": mask}, {"v1": int(mask == 0)}) for mask in EXECS])
    yield Case("v_mov_b32 v1, src_execz", [Round({}, {"v1": 0})])
    rounds = [Round({"exec": on}, {"v1": where_on(on, [2] * LANES)}) for on in EXECS]
    yield Case("v_cndmask_b32 v1, 1, 2, exec", rounds)


@family()
def test_nothing_is_written_with_every_lane_off(target):
    add = "v_add_co_u32" if target.generation >= 9 else "v_add_u32" if target.generation == 8 else "v_add_i32"
    yield Case("v_add_f64 v[0:1], v[2:3], 1.0", [Round({"exec": 0}, {})])
    for code in ("v_cmp_t_u32 vcc, v1, v2", "v_cmpx_tru_f32 vcc, v1, v2", f"{add} v0, vcc, -1, v1"):
        yield Case(code, [Round({"exec": 0}, {"vcc": 0})])


@family(GFX8_ON)
def test_dpp_reads_a_register_before_writing_it(target):
    """gem5 bbdebc25da."""
    code = "v_mov_b32_dpp v0, v0 row_shr:1 row_mask:0xf bank_mask:0xf"
    for option, at_row_start in (("", None), (" bound_ctrl:0", 0)):
        shifted = [lane + 99 if lane % 16 else at_row_start for lane in range(LANES)]
        yield Case(code + option, [Round({"v0": NUMBERS}, {"v0": shifted})], jit=True)


@family(GFX8_ON)
def test_dpp_prefix_sum(target):
    """The sequence that compilers emit, against a running total."""
    steps = [f"row_shr:{n} bound_ctrl:0" for n in (1, 2, 4, 8)]
    steps += ["row_bcast:15 row_mask:0xa", "row_bcast:31 row_mask:0xc"]
    values = Random(0).sample(range(2**32), LANES)
    running = list(itertools.accumulate(values, lambda a, b: a ^ b))
    code = "\n".join(f"v_xor_b32_dpp v1, v1, v1 {step}\ns_nop 1" for step in steps)
    yield Case(code, [Round({"v1": values}, {"v1": running})], jit=True)
