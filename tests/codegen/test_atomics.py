"""Integer atomics in compiled code give what their lanes give one by one, wherever those point."""

import itertools

import numpy as np

from tests.semantics.harness import load

WORDS = 512


def signed(value, bits):
    return value - (value >> bits - 1 << bits)


# By the name in device memory: the name in LDS, and what is stored.
KINDS = {
    "add": ("add_rtn_u", lambda old, a, b, bits: old + a),
    "sub": ("sub_rtn_u", lambda old, a, b, bits: old - a),
    "smin": ("min_rtn_i", lambda old, a, b, bits: min(signed(old, bits), signed(a, bits))),
    "smax": ("max_rtn_i", lambda old, a, b, bits: max(signed(old, bits), signed(a, bits))),
    "umin": ("min_rtn_u", lambda old, a, b, bits: min(old, a)),
    "umax": ("max_rtn_u", lambda old, a, b, bits: max(old, a)),
    "and": ("and_rtn_b", lambda old, a, b, bits: old & a),
    "or": ("or_rtn_b", lambda old, a, b, bits: old | a),
    "xor": ("xor_rtn_b", lambda old, a, b, bits: old ^ a),
    "swap": ("wrxchg_rtn_b", lambda old, a, b, bits: a),
    "cmpswap": ("cmpst_rtn_b", lambda old, a, b, bits: a if old == b else old),
}
PLACES = {
    "one word": lambda rng: np.full(64, 7),
    "a few words": lambda rng: rng.integers(WORDS - 9, WORDS, 64),
    "padded words": lambda rng: 16 * rng.integers(1, 20, 64),
    "as many as are combined": lambda rng: np.arange(64) % 48,
    "anywhere": lambda rng: rng.integers(0, WORDS, 64),
}
MASKS = (2**64 - 1, 0x7DFB_EFF7_0000_FFFE, 1 << 63, 0)


def kernel_for(kind, bits, in_lds):
    """Each lane has a record of its offset, a, b and the result. LDS starts and ends as a copy of memory."""
    old, a, b = (f"v[{first}:{first + 1}]" if bits == 64 else f"v{first}" for first in (8, 4, 6))
    copies = range(0, 8 * WORDS, 1024)
    if in_lds:
        atomic = f"ds_{KINDS[kind][0]}{bits} {old}, v2, {f'{b}, {a}' if kind == 'cmpswap' else a}"
    else:
        data = a if kind != "cmpswap" else "v[4:7]" if bits == 64 else "v[4:5]"
        atomic = f"v_mov_b32 v5, v{5 if bits == 64 else 6}\n"
        atomic += f"global_atomic_{kind}{'_x2' * (bits == 64)} {old}, v2, {data}, s[4:5] glc"
    load_lds = (
        "global_load_dwordx4 v[12:15], v10, s[4:5] offset:{0}\nds_write_b128 v10, v[12:15] offset:{0}\n"
    )
    save_lds = (
        "ds_read_b128 v[12:15], v10 offset:{0}\nglobal_store_dwordx4 v10, v[12:15], s[4:5] offset:{0}\n"
    )
    code = f"""
        s_load_dwordx4 s[4:7], s[0:1], 0
        s_load_dwordx2 s[8:9], s[0:1], 16
        v_lshlrev_b32 v1, 5, v0
        v_lshlrev_b32 v10, 4, v0
        {"".join(map(load_lds.format, copies)) * in_lds}
        global_load_dwordx4 v[2:5], v1, s[6:7]
        global_load_dwordx4 v[6:9], v1, s[6:7] offset:16
        s_mov_b64 exec, s[8:9]
        {atomic}
        s_mov_b64 exec, -1
        global_store_dwordx2 v1, v[8:9], s[6:7] offset:24
        {"".join(map(save_lds.format, copies)) * in_lds}
        s_endpgm"""
    return load(code, "gfx900", user_sgprs=["argument_pointer"], lds_bytes=8 * WORDS)


# Each kind is compiled for one width in memory and for the other in LDS; `--sweep` takes the rest.
def pytest_generate_tests(metafunc):
    forms = [
        (kind, bits, in_lds)
        for number, kind in enumerate(KINDS)
        for bits in (32, 64)
        for in_lds in (False, True)
        if metafunc.config.getoption("sweep") or (number + bits // 32 + in_lds) % 2
    ]
    metafunc.parametrize(("kind", "bits", "in_lds"), forms)


def test_lanes_act_in_ascending_order(kind, bits, in_lds):
    rng, kernel = np.random.default_rng(0), kernel_for(kind, bits, in_lds)
    values = np.uint64([0, 1, 5, 2 ** (bits - 1) - 1, 2 ** (bits - 1), 2**bits - 1, 2**bits // 3, 2**31])
    for places, mask in itertools.product(PLACES, MASKS):
        memory = rng.choice(values, WORDS * 64 // bits).astype(f"u{bits // 8}")
        words, (a, b) = PLACES[places](rng), rng.choice(values, (2, 64))
        records = np.stack([np.uint64(words * bits // 8), a, b, np.zeros_like(a)], axis=1)
        expected, returned = memory.tolist(), [0] * 64
        for lane in range(64):
            if mask >> lane & 1:
                returned[lane] = old = expected[words[lane]]
                expected[words[lane]] = KINDS[kind][1](old, int(a[lane]), int(b[lane]), bits) % 2**bits
            else:
                records[lane, 0] = 0xFFFFFFF1
        kernel[1, 64](memory, records, np.uint64(mask), engine="jit")
        assert (memory.tolist(), records[:, 3].tolist()) == (expected, returned), (places, hex(mask))
