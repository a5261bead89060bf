"""Each way through the interpreter's loads and stores, against NumPy."""

import itertools

import numpy as np
import pytest

from tests.jit.comparing import kernel_of
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler
BYTES, LANE = 4096, np.arange(64)
MASKS = (2**64 - 1, 2**64 - 2, 0x5555_5555_5555_5555, 0x0001_0000_0000_8100, 0)
# The suffixes of a global load and store, and of an LDS read and write.
SUFFIXES = {
    1: ("ubyte", "byte", "u8", "b8"),
    2: ("ushort", "short", "u16", "b16"),
    4: ("dword", "dword", "b32", "b32"),
    8: ("dwordx2", "dwordx2", "b64", "b64"),
    12: ("dwordx3", "dwordx3", "b96", "b96"),
    16: ("dwordx4", "dwordx4", "b128", "b128"),
}


def offsets(size, active):
    step, scattered = (
        16 if size == 12 else size,
        np.random.default_rng(size).permutation(BYTES // 16)[:64] * 16,
    )
    yield LANE * step
    yield BYTES - (64 - LANE) * step
    yield LANE % 16 * step + (3 - LANE // 16) * 512
    yield LANE // 16 * 48
    yield scattered
    yield np.where(active, scattered, -64)
    yield (LANE - active.argmax()) * step  # evenly spaced, with idle lanes out of range


def copier(size, in_lds):
    """Under the mask in s[8:9], copies from the offsets in the output's tail to those that follow them."""
    load, store, read, write = SUFFIXES[size]
    data = f"v[8:{7 + (size + 3) // 4}]"
    if in_lds:
        copy = f"ds_read_{read} {data}, v2\nds_write_{write} v3, {data} offset:{BYTES}"
    else:
        copy = f"global_load_{load} {data}, v2, s[6:7]\nglobal_store_{store} v3, {data}, s[4:5]"
    parts = range(0, BYTES, 1024)
    fill = [
        f"global_load_dwordx4 v[4:7], v1, s[6:7] offset:{at}\nds_write_b128 v1, v[4:7] offset:{at}"
        for at in parts
    ]
    clear = [f"ds_write_b128 v1, v[12:15] offset:{BYTES + at}" for at in parts]
    drain = [
        f"ds_read_b128 v[4:7], v1 offset:{BYTES + at}\nglobal_store_dwordx4 v1, v[4:7], s[4:5] offset:{at}"
        for at in parts
    ]
    lines = [f"v_add_u32 v2, {BYTES}, v1", "global_load_dwordx2 v[2:3], v2, s[4:5]", *(fill + clear) * in_lds]
    lines += ["s_mov_b64 exec, s[8:9]", copy, "s_mov_b64 exec, -1", *drain * in_lds]
    return kernel_of("\n".join(lines), lds_bytes=2 * BYTES)


@pytest.mark.parametrize("in_lds", [False, True], ids=["global", "lds"])
@pytest.mark.parametrize("size", SUFFIXES)
def test_lanes_are_copied_however_they_are_spaced(size, in_lds):
    kernel, source = copier(size, in_lds), np.random.default_rng(0).integers(1, 256, BYTES, np.uint8)
    for mask in MASKS:
        active = np.array([mask >> lane & 1 for lane in range(64)], bool)
        for reads, writes in itertools.product(offsets(size, active), repeat=2):
            out, expected = np.zeros(BYTES + 1024, np.uint8), np.zeros(BYTES, np.uint8)
            out[BYTES:].view(np.int32).reshape(64, 4)[:, :2] = np.transpose([reads, writes])
            kernel[1, 64](out, source, *np.uint32([mask % 2**32, mask >> 32, 0, 0]), engine="interpreter")
            for read, write in zip(reads[active], writes[active], strict=True):
                expected[write : write + size] = source[read : read + size]
            assert (out[:BYTES] == expected).all()
