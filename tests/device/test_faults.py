"""Accesses outside a kernel's memory, traps, and what their messages say."""

import re

import numpy as np
import pytest

import fastgcn
import kernels
from fastgcn import MemoryFault
from tests.api.samples import assembled, check_saxpy, on_both_engines, opencl, saxpy
from tests.loaders.samples import needs_assembler, needs_opencl

GUARD = 0xA5
SOURCE = """
constant int table[2] = {1, 2};
kernel void put(global char *data, long index) { data[index] = 1; }
kernel void scribble(global ulong *out) { out[0] = (ulong)table; *(global volatile int *)out[out[1]] = 3; }
kernel void private_overrun(global int *out, int at) { volatile int own[4]; own[at] = 1; *out = own[0]; }
kernel void positive(global int *data) {
    printf("checking %d\\n", *data);
    if (*data < 0) __builtin_trap();
}
"""
ACCESSES = {
    "global_load_ubyte v4, v0, s[0:1]": 1,
    "global_load_dword v4, v0, s[0:1]": 4,
    "global_load_dwordx3 v[4:6], v0, s[0:1]": 12,
    "global_store_short v0, v4, s[0:1]": 2,
    "global_store_dword v0, v4, s[0:1]": 4,
    "global_store_dwordx4 v0, v[4:7], s[0:1]": 16,
    "global_atomic_add v0, v4, s[0:1]": 4,
    "global_atomic_swap_x2 v0, v[4:5], s[0:1]": 8,
}


def guarded(size):
    """An array, and the bytes on either side of it."""
    whole = np.full(size + 512, GUARD, np.uint8)
    return whole[256:-256], (whole[:256], whole[-256:])


@needs_assembler
@on_both_engines
@pytest.mark.parametrize("access", ACCESSES)
def test_one_byte_past_either_end_faults_and_touches_nothing(access, engine):
    """s2 rearranges the lanes, which takes each through the contiguous, scattered and uniform paths."""
    size = ACCESSES[access]
    kernel = assembled(f"v_and_b32 v0, s2, v0\nv_mad_u32_u24 v0, v0, {size}, s3\n{access} offset:-16")
    for lanes in (63, 62, 0):
        data, guards = guarded(size * (lanes + 1))
        kernel[1, 64](data, lanes, 16, engine=engine)
        with pytest.raises(MemoryFault, match=f"lane {lanes}\n"):
            kernel[1, 64](data[:-1], lanes, 16, engine=engine)
        with pytest.raises(MemoryFault, match=r"(?s)lane 0\n.*its bytes -1 "):
            kernel[1, 64](data, lanes, 15, engine=engine)
        with pytest.raises(MemoryFault):
            kernel[1, 64](data, lanes, 16 + size, engine=engine)
        assert (np.concatenate(guards) == GUARD).all()


@needs_assembler
@on_both_engines
@pytest.mark.parametrize("jump", ["", "s_getpc_b64 s[8:9]\ns_add_u32 s8, s8, 8\ns_setpc_b64 s[8:9]"])
def test_an_atomic_on_the_last_half_of_a_dword(jump, engine):
    """As compilers build it, also in a function that is called. s2 is added to the whole dword."""
    kernel = assembled(
        f"""
        {jump}
        v_mov_b32 v0, 4
        global_load_dword v3, v0, s[0:1]
        s_waitcnt vmcnt(0)
        v_add_u32 v2, s2, v3
        global_atomic_cmpswap v0, v[2:3], s[0:1]
        """
    )
    data, guards = guarded(6)
    kernel[1, 1](halves := data.view(np.uint16), 3, engine=engine)
    with pytest.raises(MemoryFault, match="an atomic"):
        kernel[1, 1](halves, 3 << 16, engine=engine)
    assert halves.tolist() == [0xA5A5, 0xA5A5, 0xA5A8] and (np.concatenate(guards) == GUARD).all()


@on_both_engines
@pytest.mark.parametrize("target", ["gfx600", "gfx900"])
def test_the_message_names_kernel_instruction_place_and_argument(target, engine):
    kernel, y, x = saxpy(target), np.zeros(512, np.float32), np.zeros(458, np.float32)
    with pytest.raises(MemoryFault) as caught:
        kernel[4, 128](y, x, 1.0, 459, engine=engine)
    pattern = (
        r"kernel saxpy: a load of 4 bytes from address (0x\w+) is outside every buffer\n"
        r"  at `((?:buffer|global)_load_dword .*)` \(offset (0x\w+).*\)\n"
        r"  in workgroup \(3, 0, 0\), wavefront 1, lane 10\n"
        r"  nearest is argument 1 \(float\* x\), which has 1,832 bytes at (0x\w+); "
        r"the access is to its bytes 1,832 to 1,835"
    )
    address, text, offset, start = re.fullmatch(pattern, str(caught.value)).groups()
    assert int(address, 16) == int(start, 16) + 1832
    assert {each.address: str(each) for each in kernel.instructions()}[int(offset, 16)] == text
    check_saxpy(kernel, engine=engine)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_fault_late_in_a_long_launch_ends_every_thread(threads):
    kernel, y = saxpy(), np.zeros(1 << 20, np.float32)
    with pytest.raises(MemoryFault, match=r"workgroup \(4095, 0, 0\), wavefront 3, lane 63"):
        kernel[4096, 256](y, y[:-1].copy(), 1.0, y.size, threads=threads, engine="interpreter")
    check_saxpy(kernel, 1 << 18, threads=threads, engine="interpreter")


@on_both_engines
@pytest.mark.parametrize("target", ["gfx600", "gfx900"])
def test_a_read_only_array_can_only_be_loaded_from(target, engine):
    kernel, frozen, y = saxpy(target), np.frombuffer(np.ones(64, "f4").tobytes(), "f4"), np.zeros(64, "f4")
    kernel[1, 64](y, frozen, 2.0, 64, engine=engine)
    assert (y == 2).all()
    with pytest.raises(
        MemoryFault, match=r"(?s)a store .* is into read-only memory.*argument 0 \(float\* y\)"
    ):
        kernel[1, 64](frozen, y, 2.0, 64, engine=engine)
    assert (frozen == 1).all()


@needs_assembler
def test_an_atomic_cannot_change_a_read_only_array():
    with pytest.raises(MemoryFault, match=r"an atomic on 4 bytes at .* read-only"):
        assembled("global_atomic_add v1, v0, s[0:1]")[1, 64](memoryview(bytes(4)))


@needs_assembler
@pytest.mark.parametrize("size", [4, 13, 16])
def test_a_scalar_load_reads_zeros_up_to_a_multiple_of_16_bytes(size):
    code = "s_load_dwordx4 s[8:11], s[0:1], {}\nv_mov_b32 v1, s11\nglobal_store_dword v0, v1, s[2:3]"
    data, out = guarded(size)[0], np.ones(4, np.uint8)
    assembled(code.format(0))[1, 1](data, out)
    assert out.tolist() == [GUARD * (position < size) for position in range(12, 16)]
    with pytest.raises(MemoryFault, match="scalar load of 16 bytes"):
        assembled(code.format(4))[1, 1](data, out)


@needs_opencl
@pytest.mark.parametrize("index", [-1, 8, 2**32, -(2**32), 2**48, 2**63 - 1, -(2**63)])
def test_wild_addresses_fault(index):
    data, guards = guarded(8)
    with pytest.raises(MemoryFault, match=r"(?s)a store of 1 byte to.*<source>:3"):
        opencl(SOURCE)["put"].run(data, index, global_size=1)
    assert (np.concatenate([data, *guards]) == GUARD).all()


@needs_opencl
def test_null_constants_and_scratch_are_explained():
    module = opencl(SOURCE)
    with pytest.raises(MemoryFault, match="12 bytes from a null pointer"):
        module["put"].run(None, 12, global_size=1)
    with pytest.raises(MemoryFault, match=r"(?s)read-only.*the code object's code and data"):
        module["scribble"].run(np.zeros(2, np.uint64), global_size=1)
    with pytest.raises(MemoryFault, match=r"byte 4,0\d\d of the lane's scratch"):
        module["private_overrun"].run(np.zeros(1, np.int32), 1000, global_size=1)


@needs_opencl
@on_both_engines
def test_a_trap_names_its_line_and_keeps_what_was_printed(engine):
    kernel = opencl(SOURCE)["positive"]
    with pytest.raises(fastgcn.Error, match=r"`s_trap 2`.*<source>:8.*a failed assert") as caught:
        kernel.run(np.int32([-5]), global_size=1, engine=engine)
    assert "checking -5" in caught.value.__notes__[0]
    assert kernel.run(np.int32([5]), global_size=1, engine=engine).printed == "checking 5\n"


def test_a_fault_leaves_the_device_usable():
    kernel, device = saxpy(), fastgcn.Device("vega10")
    with pytest.raises(MemoryFault):
        kernel[1, 64](None, None, 1.0, 64, device=device)
    check_saxpy(kernel, device=device)


@pytest.mark.parametrize("length", [0, 3, 60, 500, -1])
def test_a_truncated_file_is_refused(length):
    with pytest.raises(fastgcn.LoadError):
        fastgcn.load(kernels.workload("saxpy").code_object("gfx900").read_bytes()[:length])
