"""`g[]`, constant buffers, indexed temporaries, UAVs, LDS and GDS."""

import re

import numpy as np
import pytest

import fastgcn
from fastgcn.il.meanings import memory  # noqa: F401  (it adds the atomics to FORMS)
from fastgcn.il.opcodes import FORMS
from tests.il.harness import bits, kernel_of
from tests.il.models import signed

LANE = np.arange(64)
ATOMICS = {
    "add": lambda old, a, b: old + a,
    "sub": lambda old, a, b: old - a,
    "rsub": lambda old, a, b: a - old,
    "min": lambda old, a, b: min(signed(old, 32), signed(a, 32)),
    "max": lambda old, a, b: max(signed(old, 32), signed(a, 32)),
    "umin": lambda old, a, b: min(old, a),
    "umax": lambda old, a, b: max(old, a),
    "and": lambda old, a, b: old & a,
    "or": lambda old, a, b: old | a,
    "xor": lambda old, a, b: old ^ a,
    "inc": lambda old, a, b: 0 if old >= a else old + 1,
    "dec": lambda old, a, b: a if old == 0 or old > a else old - 1,
    "xchg": lambda old, a, b: a,
    "mskor": lambda old, a, b: old & ~a | b,
    "cmp": lambda old, a, b: b if old == a else old,
}
ATOMIC_NAME = re.compile(rf"(uav|lds|gds)_(read_)?u??({'|'.join(ATOMICS)})(_xchg|_store)?")
ATOMIC_OPCODES = [name for name in FORMS if ATOMIC_NAME.fullmatch(name)]


def atomic_program(opcode, structured):
    """Takes an address and data from g, and leaves the old value there. uav3 mirrors the memory."""
    space, returns, kind, _ = ATOMIC_NAME.fullmatch(opcode).groups()
    data = "r0.z" if kind not in ("cmp", "mskor") else "r0.w, r0.z" if space == "uav" else "r0.z, r0.w"
    option = "resource" if space == "lds" and returns else "id"
    atomic = f"{opcode}_{option}(3) {'r1.y, ' * bool(returns)}r0.xy, {data}"

    if space == "uav":
        declaration = "dcl_struct_uav_id(3) 8" if structured else "dcl_raw_uav_id(3)"
        lines = [declaration, atomic]
    else:
        own = (
            "ushr r2.x, vTid, 1\niand r2.y, vTid, 1\nishl r2.y, r2.y, 2" if structured else "ishl r2, vTid, 2"
        )
        lines = [
            f"dcl_raw_uav_id(3)\ndcl_{space}_id(1) 32",
            f"dcl_struct_{space}_id(3) 8, 8" if structured else f"dcl_{space}_id(3) 64",
            f"dcl_{space}_id(4) 32\n{own}\nishl r3, vTid, 2\nuav_raw_load_id(3) r4.x, r3",
            f"{space}_store_id(3) r2, r4\n{atomic}\n{space}_load_id(3) r4.x, r2",
            "uav_raw_store_id(3) mem.x, r3, r4",
        ]
    return "\n".join(["mov r0, g[vTid.x]", *lines, "mov g[vTid.x], r1.y"])


@pytest.mark.parametrize("structured", [False, True])
@pytest.mark.parametrize("opcode", ATOMIC_OPCODES)
def test_atomic(opcode, structured):
    """Lanes meet on 16 dwords, and some point past them."""
    _, returns, kind, _ = ATOMIC_NAME.fullmatch(opcode).groups()
    rng = np.random.default_rng(1)
    values = bits([0, 1, 2, 5, -1, -7, 1 << 31])
    words, rows = rng.choice(values, 16), rng.choice(values, (64, 4))
    places = rng.integers(0, 19, 64)
    rows[:, 0], rows[:, 1] = (places // 2, places % 2 * 4) if structured else (4 * places, 99)

    expected_words, expected_old = words.tolist(), [0] * 64
    for lane, (place, (_, _, a, b)) in enumerate(zip(places, rows.tolist(), strict=True)):
        if place < 16:
            expected_old[lane] = expected_words[place] * bool(returns)
            expected_words[place] = ATOMICS[kind](expected_words[place], a, b) % 2**32

    kernel_of(atomic_program(opcode, structured)).run(g=rows, uav3=words, global_size=64)
    assert (words.tolist(), rows[:, 0].tolist()) == (expected_words, expected_old)


def by_body(*cases):
    """Each is lines of IL, and then what they should give."""
    return {"\n".join(lines): expected for *lines, expected in cases}


WORDS = np.arange(1000, 1150, dtype=np.uint32)
PADDED, ROW, FOUR = np.r_[WORDS, np.zeros(512, np.uint32)], LANE[:, None], np.arange(4)
RAW, ARENA, CONSTANTS = "dcl_raw_uav_id(1)", "dcl_arena_uav_id(1)", "dcl_cb cb1[64]"
START = "mov r1.x, vTid\nmov r1.y, 4\nimul r2, vTid, 12"
# After START, each leaves this in r0. Every buffer holds WORDS.
LOADS = by_body(
    (RAW, "uav_raw_load_id(1)_cached r0, r2", PADDED[3 * ROW + FOUR]),
    (RAW, "uav_raw_load_id(1) r0, -4", 0),
    (
        "dcl_raw_srv_id(1)",
        "ior r2, r2, 3",
        "srv_raw_load_id(1) r0.x_z_, r2",
        PADDED[3 * ROW + FOUR] * [1, 0, 1, 0],
    ),
    ("dcl_struct_uav_id(1) 20", "uav_struct_load_id(1) r0, r1", PADDED[5 * ROW + 1 + FOUR]),
    ("dcl_struct_srv_id(1) 8", "srv_struct_load_id(1) r0.y, r1.x0", WORDS[2 * ROW + 1] * [0, 1, 0, 0]),
    (ARENA, "uav_arena_load_id(1)_size(byte) r0.x, r1", WORDS.view("u1")[ROW] * [1, 0, 0, 0]),
    (ARENA, "uav_arena_load_id(1)_size(Short) r0, r2", PADDED[3 * ROW]),
    (CONSTANTS, "mov r0, cb1[r1.x]", PADDED[4 * ROW + FOUR]),
    (CONSTANTS, "mov r0, cb1[37].wzyx", [0, 0, 1149, 1148]),
    (CONSTANTS, "mov r0, cb1[cb1[0].y - 999]", WORDS[8:12]),
    (CONSTANTS, "mov r0, cb1[-1]", 0),
)


@pytest.mark.parametrize("body", LOADS)
def test_load(body):
    out, words = np.ones((64, 4), np.uint32), WORDS.copy()
    kernel = kernel_of(f"{START}\n{body}\nmov g[vTid.x], r0")
    kernel.run(g=out, uav1=words, srv1=words, cb1=words, global_size=64)
    assert (out == LOADS[body]).all()


R0 = bits([1, 2, 3, 0x504]) + 16 * bits(ROW)
# After START and with that in r0, lane n writes this data at this offset.
STORES = by_body(
    (RAW, "uav_raw_store_id(1) mem0.xyz_, r2, r0", lambda n: (12 * n, R0[n, :3])),
    (RAW, "uav_raw_store_id(1) mem._y1, r2, r0.w", lambda n: (12 * n + 4, bits([R0[n, 3], 0x3F800000]))),
    ("dcl_struct_uav_id(1) 20", "uav_struct_store_id(1) mem, r1, r0", lambda n: (20 * n + 4, R0[n])),
    (ARENA, "uav_arena_store_id(1)_size(dword) r2, r0.y", lambda n: (12 * n, R0[n, 1])),
    (ARENA, "uav_arena_store_id(1)_size(byte) r1, r0.w", lambda n: (n, R0[n, 3].astype("u1"))),
)


@pytest.mark.parametrize("body", STORES)
def test_store_ends_with_the_buffer(body):
    whole, expected = np.full(2048, 0xEE, np.uint8), bytearray(b"\xee" * 2048)
    for lane in range(64):
        offset, data = STORES[body](lane)
        expected[offset : offset + data.nbytes] = data.tobytes()
    kernel_of(f"{START}\nmov r0, g[vTid.x]\n{body}").run(g=R0, uav1=whole[:608], global_size=64)
    assert whole.tobytes() == expected[:608] + b"\xee" * 1440


THREAD = np.arange(128)
VECTOR = 4 * THREAD[:, None] + FOUR  # r0 of each thread in a group of 128. r1.x is 127 minus its number.
OWNED, MEET = "dcl_lds_size_per_thread 8\ndcl_lds_sharing_mode _wavefrontRel", "fence_threads_lds"
MIRRORED, ZEROS = VECTOR[::-1], np.zeros((128, 2), int)
# Each leaves this in r2.
SHARING = by_body(
    (OWNED, "lds_write_vec_lOffset(4) mem, r0", MEET, "mov r1.y, 4", "lds_read_vec r2, r1.xy", MIRRORED),
    (OWNED, "lds_write_vec mem._y_w, r0", "lds_read_vec r2, vTid.x0", VECTOR * [0, 1, 0, 1]),
    (
        OWNED,
        "lds_write_vec mem, r0",
        "lds_read_vec_neighborExch r2, vTid.x0",
        VECTOR.reshape(32, 4, 4).swapaxes(1, 2).reshape(128, 4),
    ),
    (
        "dcl_struct_lds_id(0) 32, 128",
        "lds_store_vec_id(0) mem, vTid, 16, r0",
        "fence_lds_threads",
        "lds_load_vec_id(0) r2, r1, 16",
        MIRRORED,
    ),
    (
        "dcl_lds_id(0) 2048",
        "ishl r1, r1, 4",
        "lds_store_vec_id(0) mem.x_zw, r1, r1, r0",
        "fence_threads_lds_memory",
        "ishl r1, vTid, 4",
        "lds_load_vec_id(0) r2.xzw, r1, r1",
        MIRRORED * [1, 0, 1, 1],
    ),
    (
        "dcl_lds_id(0) 128",
        "lds_store_byte_id(0) vTid, r0",
        MEET,
        "lds_load_byte_id(0) r2.x, r1",
        "lds_load_ubyte_id(0) r2.y, r1",
        np.c_[MIRRORED[:, 0].astype("i1"), MIRRORED[:, 0] % 256, ZEROS],
    ),
    (
        "dcl_lds_id(0) 256",
        "iadd r1, r1, r1",
        "imul r0, r0, 100",
        "lds_store_short_id(0) r1, r0",
        "lds_load_short_id(0) r2.x, r1",
        "lds_load_ushort_id(0) r2.y, r1",
        np.c_[(400 * THREAD).astype("i2"), 400 * THREAD, ZEROS],
    ),
    (
        "dcl_lds_id(0) 16",
        "dcl_lds_id(1) 16",
        "lds_store_id(0) 12, 7",
        "lds_store_id(0) 16, 8",
        "lds_store_id(0) -4, 9",
        "lds_load_id(0) r2.x, 12",
        "lds_load_id(1) r2.y, 0",
        np.tile([7, 0, 0, 0], (128, 1)),
    ),
    (
        "dcl_indexed_temp_array x0[2]",
        "dcl_indexed_temp_array x3[3]",
        "mov x0[1], r0",
        "mov x3[1], 5",
        "iand r1, vTid, 1",
        "mov x3[r1.x].yw, r0",
        "iadd r2, x3[1], x0[1]",
        VECTOR + np.where(THREAD[:, None] & FOUR & 1, VECTOR, 5),
    ),
    (
        "mov g[vTid.x], r0",
        "utof r1, r1",
        "cmov g[vTid.x].x_z_, r1.x000, 9",
        "fence_memory",
        "mov r2, g[vTid.x]",
        np.where((THREAD[:, None] < 127) & (FOUR == 0), 9, VECTOR),
    ),
)


def shared(body):
    out = np.ones((128, 4), np.uint32)
    start = "dcl_literal l0, 0, 1, 2, 3\nimad r0, vTid, 4, l0\niadd r1, 127, vTid_neg(xyzw)"
    kernel_of(f"{start}\n{body}\nmov g[vTid.x], r2", 128).run(g=out, global_size=128)
    return out


@pytest.mark.parametrize("body", SHARING)
def test_on_chip_memory(body):
    assert np.array_equal(shared(body), bits(SHARING[body]))


@pytest.mark.parametrize(("mode", "option"), [("Abs", ""), ("Rel", "_sharingMode(abs)")])
def test_wavefronts_that_share_absolutely_write_the_same_areas(mode, option):
    body = f"""dcl_lds_size_per_thread 4
        dcl_lds_sharing_mode _wavefront{mode}
        uge r3, vTid, 64
        if_logicalnz r3.x
            lds_write_vec{option} mem, r0
        endif
        fence_threads_lds
        iand r1.x, vTid, 63
        lds_read_vec{option} r2, r1.x0"""
    assert np.array_equal(shared(body), VECTOR[64 + THREAD % 64])


@pytest.mark.parametrize("store", ["lds_store_id(0) 0, r0", "lds_store_vec_id(0) mem.x, 0, 0, r0"])
def test_of_lanes_that_write_one_address_the_highest_wins(store):
    body = f"dcl_lds_id(0) 16\nult r3, vTid, 41\nif_logicalnz r3.x\n{store}\nendif\nfence_threads_lds"
    assert (shared(f"{body}\nlds_load_id(0) r2, 0") == 4 * 40).all()


def test_gds_lasts_from_launch_to_launch():
    device, kernel = fastgcn.Device("tahiti"), kernel_of("dcl_gds_id(0) 8\ngds_add_id(0) 4, 1\nfence_gds")
    for _ in range(2):
        kernel.run(global_size=1000, device=device)
    assert device.gds.view(np.uint32)[:2].tolist() == [0, 2000]
    with pytest.raises(fastgcn.ArgumentError, match="8 bytes of GDS; rv770 has 0"):
        kernel.run(global_size=64, device=fastgcn.Device("rv770"))


APPENDING = "append_buf_alloc_id(0) r0.x\nappend_buf_consume_id(2) r0.y\nmov g[vTid.x], r0"


def test_append_counters():
    up, down, out = bits([10]), bits([100]), np.zeros((64, 4), np.uint32)
    kernel_of(APPENDING).run(g=out, counter0=up, counter2=down, global_size=64)
    assert (up[0], down[0]) == (74, 36)
    assert np.array_equal(out[:, :2], np.c_[10 + LANE, 100 - LANE])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("mov g[vTid.x + 1], 1", r"(?s)<source>:3.*lane 63.*global buffer g.*bytes 1,024 to 1,039"),
        ("mov r0.y, g[vTid.x - 1]", "bytes -12 to -9"),
        ("mov g[0x40000000], 1", "outside every buffer"),
        ("dcl_indexed_temp_array x1[63]\nmov x1[vTid.x], 1", "outside the 63 elements of x1"),
    ],
)
def test_an_index_out_of_range_faults(body, message):
    with pytest.raises(fastgcn.MemoryFault, match=message):
        kernel_of(body).run(g=np.zeros((64, 4), np.uint32), global_size=64)


@pytest.mark.parametrize(
    ("value", "dwords"),
    [
        (7, [7, 0, 0, 0]),
        ([-1, 1.5, (np.uint16(1), np.uint16(2))], [0xFFFFFFFF, 0x3FC00000, 0x20001, 0]),
        (np.float64(1.5), [0, 0x3FF80000, 0, 0]),
        (b"\1\0\0\0\2", [1, 2, 0, 0]),
    ],
)
def test_constants_may_be_numbers_or_bytes(value, dwords):
    out = np.ones(4, np.uint32)
    kernel_of("dcl_cb cb0[1]\nmov g[0], cb0[0]").run(out, cb0=value, global_size=1)
    assert out.tolist() == dwords


OUT = np.zeros(4, np.uint32)


@pytest.mark.parametrize(
    ("args", "keywords", "message"),
    [
        ((), {"g": OUT}, "cb0 is not bound.*uses g, cb0"),
        ((), {"g": OUT, "cb0": 1, "cb": 1}, "no keyword 'cb'"),
        ((OUT,), {"g": OUT, "cb0": 1}, "g is bound twice"),
        ((OUT, 1, 2), {}, "3 arguments"),
        ((), {"g": 3, "cb0": 1}, "takes an array"),
        ((), {"g": OUT, "cb0": 2**32}, "fit in 32 bits"),
        ((), {"g": OUT, "cb0": ["1"]}, "fit in 32 bits"),
        ((OUT, 1), {"global_offset": 4}, "no global offset"),
        ((OUT, 1), {"local_size": 32}, r"requires a group size of \(64, 1, 1\)"),
    ],
)
def test_wrong_bindings(args, keywords, message):
    with pytest.raises(fastgcn.ArgumentError, match=message):
        kernel_of("dcl_cb cb0[1]\nmov g[0], cb0[0]").run(*args, global_size=64, **keywords)
