"""All arguments in one buffer, as hipModuleLaunchKernel takes them."""

import ctypes
import struct

import numpy as np
import pytest

from fastgcn import ArgumentError, Device, MemoryFault, load
from tests.api.samples import opencl, saxpy
from tests.loaders.samples import needs_assembler, needs_opencl

SOURCE = """
kernel void sizes(global int *out, char tag) { out[0] = tag; out[1] = get_num_groups(0); }
kernel void only(global int *out) { *out += 5; }
kernel void shared(global int *out, local int *room) { *out = *room; }
"""
LAYOUT = np.dtype([("y", "u8"), ("x", "u8"), ("a", "f4"), ("n", "u4")])


class Saxpy(ctypes.Structure):
    _fields_ = (("y", ctypes.c_void_p), ("x", ctypes.c_void_p), ("a", ctypes.c_float), ("n", ctypes.c_uint))


@pytest.mark.parametrize(
    "pack",
    [
        lambda *fields: struct.pack("<QQfI", *fields),
        lambda *fields: bytearray(struct.pack("<QQfI8x", *fields)),
        lambda *fields: np.array(fields, LAYOUT),
        lambda *fields: np.array(fields, LAYOUT)[()],
        Saxpy,
    ],
)
def test_each_kind_of_buffer(pack):
    device, y, x = Device("vega10"), np.ones(64, np.float32), np.arange(64, dtype=np.float32)
    saxpy()[1, 64](pack(device.address_of(y), device.address_of(x), 2, 64), device=device)
    np.testing.assert_array_equal(y, 2 * x + 1)


@needs_opencl
def test_padding_does_not_replace_hidden_arguments():
    device, kernel = Device("vega10"), opencl(SOURCE)["sizes"]
    for size in (9, 16, kernel.info.argument_bytes):
        out = np.zeros(2, np.int32)
        kernel[3, 1](struct.pack("<Qb", device.address_of(out), -7).ljust(size, b"\xff"), device=device)
        assert out.tolist() == [-7, 3]


@needs_opencl
def test_one_pointer_takes_a_structure_as_its_memory_and_bytes_as_its_value():
    device, kernel, memory = Device("vega10"), opencl(SOURCE)["only"], Saxpy(y=1)
    kernel[1, 1](memory)
    kernel[1, 1](struct.pack("<Q", device.address_of(memory)), device=device)
    assert memory.y == 11


@needs_opencl
def test_a_local_pointer_cannot_be_packed():
    with pytest.raises(ArgumentError, match="one by one"):
        opencl(SOURCE)["shared"][1, 1](bytes(12))


@pytest.mark.parametrize("size", [0, 23, 33])
def test_a_wrong_size_is_refused(size):
    with pytest.raises(ArgumentError, match=rf"n at 20\), or one packed buffer of 24 .* got {size} bytes"):
        saxpy()[1, 64](bytes(size))


def test_errors_name_the_pointer():
    device, y, x = Device("vega10"), np.ones(64, np.float32), np.ones(63, np.float32)
    packed = struct.pack("<QQfI", device.address_of(y), device.address_of(x), 2, 64)
    with pytest.raises(ArgumentError, match=r"argument 0 .* pass device="):
        saxpy()[1, 64](packed)
    with pytest.raises(MemoryFault, match=r"nearest is argument 1 \(float\* x\)"):
        saxpy()[1, 64](packed, device=device)


# It copies its second argument to its first. The metadata lists a third as well.
STALE = """
copy:
  s_load_dwordx2 s[2:3], s[0:1], 0
  s_load_dword s4, s[0:1], 8
  s_waitcnt lgkmcnt(0)
  v_mov_b32 v1, s4
  global_store_dword v0, v1, s[2:3]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel copy
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 5
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 1]
amdhsa.kernels:
  - {.name: copy, .symbol: copy.kd, .kernarg_segment_size: 32, .kernarg_segment_align: 8, .wavefront_size: 64,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .sgpr_count: 5, .vgpr_count: 2,
     .max_flat_workgroup_size: 64,
     .args: [{.offset: 0, .size: 8, .value_kind: global_buffer},
             {.offset: 8, .size: 4, .value_kind: by_value},
             {.offset: 24, .size: 8, .value_kind: by_value}]}
.end_amdgpu_metadata
"""


@needs_assembler
@pytest.mark.parametrize("declared", ["", ".amdhsa_kernarg_size 32\n"])
def test_hand_written_metadata_does_not_fix_the_size(tmp_path, declared):
    (path := tmp_path / "copy.s").write_text(STALE.replace(".end_amdhsa", f"{declared}.end_amdhsa"))
    device, kernel, out = Device("vega10"), load(path, "gfx900")["copy"], np.zeros(1, np.uint32)
    for size in (12, 32, 100):
        kernel[1, 1](struct.pack("<QI", device.address_of(out), size).ljust(size), device=device)
        assert out[0] == size
    with pytest.raises(MemoryFault, match="the argument segment, which has 8 bytes"):
        kernel[1, 1](struct.pack("<Q", device.address_of(out)), device=device)


@needs_assembler
def test_a_fault_names_an_array_that_no_parameter_is_known_to_point_to(tmp_path):
    (path := tmp_path / "copy.s").write_text(STALE)
    device, out = Device("vega10"), np.zeros(2, np.uint8)
    with pytest.raises(MemoryFault, match="nearest is an array of the device, which has 2 bytes"):
        load(path, "gfx900")["copy"][1, 1](struct.pack("<QI", device.address_of(out), 1), device=device)
