"""Of several faults in a wavefront, both engines name the first instruction's, in its lowest lane."""

import itertools

import numpy as np
import pytest

import fastgcn
from tests.jit.comparing import kernel_of

ELEMENTS, NEVER = 256, 64


def far_from(lane_register, address):
    """Scattered offsets within the input, and one outside it from that lane on."""
    return f"""v_cmp_le_u32 vcc, {lane_register}, v0
        v_mul_u32_u24 {address}, v0, v0
        v_and_b32 {address}, 0x3fc, {address}
        v_cndmask_b32 {address}, {address}, v20, vcc
    """


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
@pytest.mark.parametrize("last", ["global_load_ushort v4, v8, s[6:7]", "global_store_short v8, v0, s[6:7]"])
def test_the_earliest_instruction_is_named(last, engine):
    accesses = ["global_load_dword v2, v6, s[6:7]", "global_load_ubyte v3, v7, s[6:7]", last]
    addresses = "".join(far_from(f"s{8 + at}", f"v{6 + at}") for at in range(3))
    kernel = kernel_of("\n".join([f"v_mov_b32 v20, 0x10000\n{addresses}s_barrier", *accesses]))
    memory = np.zeros(ELEMENTS, np.uint32)
    for lanes in itertools.product((NEVER, 3, 20, 63), repeat=3):
        arguments = memory, memory, *np.uint32([*lanes, 0])
        faulty = [(access, lane) for access, lane in zip(accesses, lanes, strict=True) if lane != NEVER]
        if not faulty:
            kernel[1, 64](*arguments, engine=engine)
            continue
        with pytest.raises(fastgcn.MemoryFault) as caught:
            kernel[1, 64](*arguments, engine=engine)
        access, lane = faulty[0]
        assert f"`{access}`" in str(caught.value) and f"lane {lane}\n" in str(caught.value)


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
def test_a_scalar_load_does_not_overtake_a_vector_load(engine):
    first, second = "global_load_dword v2, v6, s[6:7]", "s_load_dword s12, s[6:7], s9"
    kernel = kernel_of(f"v_mov_b32 v20, 0x10000\n{far_from('s8', 'v6')}s_barrier\n{first}\n{second}")
    memory = np.zeros(ELEMENTS, np.uint32)
    for lane, named in ((40, first), (NEVER, second)):
        with pytest.raises(fastgcn.MemoryFault) as caught:
            kernel[1, 64](memory, memory, *np.uint32([lane, 0x10000, 0, 0]), engine=engine)
        assert f"`{named}`" in str(caught.value)
