"""The quick paths to host memory, at the edges of what they may touch."""

import numpy as np
import pytest

import fastgcn
from fastgcn.native.host import host_target
from fastgcn.scheduler.workspace import Pages
from tests.jit.comparing import kernel_of, pointer
from tests.semantics.harness import ENGINES

GIB = 1 << 30


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "dwords", [2, 4] if host_target().is_x86 else [2]
)  # Arm promises 16 bytes only from v8.4
@pytest.mark.parametrize("lanes", [1, -1])
def test_other_threads_see_an_aligned_access_whole(lanes, dwords, engine):
    """Scans publish a flag and a value in one store. Each group stores equal dwords, and compares some."""
    last = 1 + dwords
    kernel = kernel_of(f"""
        v_mov_b32 v1, 0
        s_mov_b32 exec_lo, s8
        s_mov_b32 exec_hi, s8
    1:  v_mov_b32 v2, s12
        v_mov_b32 v{last}, s12
        global_store_dwordx{dwords} v1, v[2:{last}], s[4:5]
        global_load_dwordx{dwords} v[2:{last}], v1, s[4:5] glc
        s_waitcnt vmcnt(0)
        v_xor_b32 v2, v2, v{last}
        v_or_b32 v6, v6, v2
        s_add_u32 s12, s12, 1
        s_cmp_lt_u32 s12, 50000
        s_cbranch_scc1 1b
        global_atomic_or v1, v6, s[6:7]
    """)
    spare, torn = np.zeros(8, np.uint32), np.zeros(1, np.uint32)
    shared = spare[-spare.ctypes.data % 16 // 4 :][:dwords]
    kernel[4, 64](shared, torn, *np.int32([lanes, 0, 0, 0]), engine=engine, threads=4)
    assert shared[0] > 0 and torn[0] == 0


@pytest.fixture(scope="module", params=[(0, False), (2, False), (2, True)], ids=str)
def copier(request):
    """Copies a dword for each lane, at index s8 + s9 * lane, from the input to the output.

    Both pointers are first moved on by s10 GiB. Contiguous lanes get a block of their own.
    """
    shift, signed = request.param
    moved = "\n".join(f"s_add_u32 s{at}, s{at}, s12\ns_addc_u32 s{at + 1}, s{at + 1}, s13" for at in (4, 6))
    copy = f"""
        {pointer(6, shift, signed)}
        global_load_dword v2, v[8:9], off
        {pointer(4, shift, signed)}
        s_waitcnt vmcnt(0)
        global_store_dword v[8:9], v2, off
        s_endpgm
    """
    kernel = kernel_of(f"""
        s_lshl_b32 s12, s10, 30
        s_lshr_b32 s13, s10, 2
        {moved}
        s_cmp_eq_u32 s9, {4 >> shift}
        s_cbranch_scc0 1f
        v_mul_lo_u32 v6, v0, {4 >> shift}
        v_add_u32 v6, s8, v6
        {copy}
    1:  v_mul_lo_u32 v6, v0, s9
        v_add_u32 v6, s8, v6
        {copy}
    """)

    def run(out, source, first, stride, gibs, engine):
        words = np.array([first, stride, gibs, 0]).astype(np.uint32)
        kernel[1, 64](out, source, *words, engine=engine)

    return run, shift, signed


@pytest.mark.parametrize("engine", ENGINES)
def test_buffers_beyond_32_bits(copier, engine):
    run, shift, signed = copier
    out, source = (np.frombuffer(Pages(9 * GIB, sparse=True).bytes, np.uint32) for _ in range(2))
    unit, random, ends = 4 >> shift, np.random.default_rng(5), set()
    edges = (0, 2**29, 2**30, 2**31, 2**32, out.nbytes >> shift)
    for gibs in (0, 3, 4, 8):
        for first in (edge - back * unit for edge in edges for back in (0, 20, 64, 200)):
            for stride in (unit, 3 * unit):
                indices = (first + stride * np.arange(64)).astype(np.int32 if signed else np.uint32)
                places = (gibs * GIB + (indices.astype(np.int64) << shift)) // 4
                fits = bool(((places >= 0) & (places < len(out))).all())
                ends.add(fits)
                if fits:
                    source[places] = random.integers(1, 2**32, 64)
                    run(out, source, first, stride, gibs, engine)
                    assert (out[places] == source[places]).all()
                else:
                    with pytest.raises(fastgcn.MemoryFault):
                        run(out, source, first, stride, gibs, engine)
    assert ends == {True, False}


@pytest.mark.parametrize("engine", ENGINES)
def test_empty_short_and_read_only_buffers_are_not_passed(copier, engine):
    run, shift, _ = copier
    memory, source, unit = np.zeros(512, np.uint32), np.ones(512, np.uint32), 4 >> shift
    frozen = memory[:]
    frozen.flags.writeable = False
    for stride in (unit, 3 * unit):
        for length in (0, 1, 63):
            memory[:] = 0
            for buffers in ((memory[:length], source), (memory.copy(), source[:length])):
                with pytest.raises(fastgcn.MemoryFault):
                    run(*buffers, 0, stride, 0, engine)
            assert not memory[length:].any()
        memory[:] = 0
        with pytest.raises(fastgcn.MemoryFault, match="read-only"):
            run(frozen, source, 0, stride, 0, engine)
        assert not memory.any()
