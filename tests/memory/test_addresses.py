"""Where arrays lie on a device, and that remembered set-ups never go stale."""

import gc
import mmap
import weakref

import numpy as np
import pytest

from fastgcn import ArgumentError, Device, MemoryFault
from tests.api.samples import assembled, check_saxpy, saxpy
from tests.loaders.samples import needs_assembler


@pytest.fixture(scope="module")
def pointers():
    """`of(array)` is its device address; `poke(address)` stores 7 there."""
    tell = assembled("v_mov_b32 v2, s0\nv_mov_b32 v3, s1\nglobal_store_dwordx2 v0, v[2:3], s[2:3]")
    store = assembled("v_mov_b32 v1, 7\nglobal_store_byte v0, v1, s[0:1]")

    class Pointers:
        def __init__(self, device):
            self.device = device

        def of(self, array):
            out = np.zeros(1, np.uint64)
            tell[1, 1](array, out, device=self.device)
            return int(out[0])

        def poke(self, address, *others):
            store[1, 1](np.uint64(address), *others, device=self.device)

    return Pointers


@needs_assembler
@pytest.mark.parametrize("make", [lambda: np.zeros(100, np.uint8), lambda: bytearray(100)])
def test_a_stored_pointer_stays_valid_on_its_device(make, pointers):
    on_device, data = pointers(Device("vega10")), make()
    address = on_device.of(data)
    for size in range(50):
        on_device.of(np.zeros(size))
    assert on_device.of(data) == address
    on_device.poke(address + 99)
    assert data[99] == 7
    for elsewhere in (None, Device("vega10")):
        with pytest.raises(MemoryFault):
            pointers(elsewhere).poke(address)


@needs_assembler
def test_a_pointer_into_a_freed_array_faults(pointers):
    on_device, data = pointers(Device("vega10")), np.zeros(100, np.uint8)
    address = on_device.of(data)
    del data
    successor = np.zeros(100, np.uint8)
    assert on_device.of(successor) != address
    with pytest.raises(MemoryFault):
        on_device.poke(address)


@needs_assembler
@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_views_keep_their_distance(order, pointers):
    on_device, whole = pointers(Device("vega10")), np.zeros(1000, np.uint32)
    starts = [0, 100, 250][::order]
    addresses = [on_device.of(whole[start : start + 200]) - 4 * start for start in starts]
    assert set(addresses) == {on_device.of(whole.reshape(10, 100))}


@needs_assembler
def test_addresses_are_no_host_pointers_and_repeat(pointers):
    first, second = np.zeros(10), np.zeros(10)
    assert pointers(None).of(first) == pointers(None).of(second)


def test_overlapping_arguments_alias():
    data = np.arange(65, dtype=np.float32)
    kernel = saxpy()
    kernel[1, 64](data[1:], data[:-1], 10.0, 64)
    kernel[1, 64](data, data, 1.0, 64)
    assert data[:64].tolist() == [0, *(2 * (n + 10 * (n - 1)) for n in range(1, 64))]


def test_neighbouring_views_do_not_cover_for_each_other():
    data = np.zeros(127, np.float32)
    with pytest.raises(MemoryFault, match="lane 63"):
        saxpy()[1, 64](data[:63], data[63:], 1.0, 64)


@needs_assembler
def test_an_array_of_over_4_gib(pointers):
    """Its pages are never touched, so it takes no memory."""
    on_device, size = pointers(Device("vega10")), 2**32 + 100
    data = np.frombuffer(mmap.mmap(-1, size), np.uint8)
    address = on_device.of(data)
    on_device.poke(address + size - 1)
    assert data[-1] == 7
    with pytest.raises(MemoryFault):
        on_device.poke(address + size)


def test_a_device_reuses_the_addresses_of_dead_arrays():
    kernel, device, y = saxpy(), Device("vega10"), np.zeros(64, np.float32)
    for _ in range(6000):  # more than it can hold at a time
        kernel[1, 64](y, np.ones(64, np.float32), 1.0, 64, device=device, engine="interpreter")
    assert (y == 6000).all()


@pytest.fixture(params=["no device", "a device"])
def device(request):
    return Device("vega10") if request.param == "a device" else None


def test_launches_keep_no_array_alive(device):
    kernel, data = saxpy(), np.zeros(64, np.float32)
    kernel[1, 64](data, data, 1.0, 64, device=device)
    survivor = weakref.ref(data)
    gc.disable()
    try:
        del data
        assert survivor() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "failure", [(65, None, MemoryFault), (64, lambda *_: 1 / 0, ZeroDivisionError)], ids=["fault", "progress"]
)
def test_failed_launches_keep_no_array_alive(device, failure):
    (size, progress, error), kernel, data = failure, saxpy(), np.zeros(64, np.float32)
    survivor = weakref.ref(data)
    gc.disable()
    try:
        with pytest.raises(error):
            kernel[2, 64](data, data, 1.0, size, device=device, progress=progress)
        del data
        assert survivor() is None
    finally:
        gc.enable()


def test_remembered_set_ups_keep_no_device_alive():
    kernel, device, data = saxpy(), Device("vega10"), np.zeros(64, np.float32)
    for _ in range(3):
        kernel[1, 64](data, data, 1.0, 64, device=device)
    survivor = weakref.ref(device.memory)
    del device
    assert survivor() is None


@needs_assembler
def test_a_remembered_set_up_is_not_used_for_another_array_over_the_same_memory():
    device, memory, out = Device("vega10"), bytearray(8), np.zeros(1, np.uint64)
    tell = assembled("v_mov_b32 v2, s0\nv_mov_b32 v3, s1\nglobal_store_dwordx2 v0, v[2:3], s[2:3]")
    twin = np.frombuffer(memory)
    for _ in range(4):
        array = np.frombuffer(memory)
        for each in (array, twin) * 3:
            tell[1, 1](each, out, device=device)
            assert out[0] == device.address_of(each)
        del array, each


@pytest.mark.parametrize("through_a_view", [False, True])
def test_an_array_that_became_read_only_is_protected(device, through_a_view):
    kernel, y, x = saxpy(), np.zeros(64, np.float32), np.ones(64, np.float32)
    kernel[1, 64](y, x, 1.0, 64, device=device)
    frozen = y[:] if through_a_view else y
    frozen.flags.writeable = False
    with pytest.raises(MemoryFault, match="read-only"):
        kernel[1, 64](frozen, x, 1.0, 64, device=device)
    y.flags.writeable = True
    kernel[1, 64](y, frozen, 2.0, 64, device=device)
    assert (y == 3).all()


def test_a_remembered_set_up_is_not_used_for_another_view_of_the_same_memory():
    kernel, y, x = saxpy(), np.zeros(64, np.float32), np.ones(128, np.float32)
    kernel[1, 64](y, x[:64], 1.0, 64)
    with pytest.raises(MemoryFault):
        kernel[1, 64](y, x[:63], 1.0, 64)
    for twin in (x[::2], x[:64].reshape(8, 8).T, x[:64].view(">f4")):
        with pytest.raises(ArgumentError):
            kernel[1, 64](y, twin, 1.0, 64)


def test_a_remembered_set_up_is_not_used_for_an_equal_but_other_number():
    kernel, y, x = saxpy(), np.zeros(64, np.float32), np.ones(64, np.float32)
    factors = [(0.0, 0), (-0.0, 1 << 31), (1, 0x3F800000), (b"\1\0\0\0", 1), (np.int32(1), 0x3F800000)]
    factors += [(np.int32(1).view(np.float32), 1), (np.float32(1), 0x3F800000)]
    for factor, bits in factors * 2:
        y[:] = -0.0
        kernel[1, 64](y, x, factor, 64)
        assert y.view(np.uint32)[0] == bits


def test_a_remembered_set_up_is_not_used_for_other_sizes():
    kernel, y, x = saxpy(), np.zeros(256, np.float32), np.ones(256, np.float32)
    for size, offset in [(64, 0), (128, 0), (64, 192)] * 2:
        kernel.run(y, x, 1.0, 256, global_size=size, global_offset=offset)
    assert y[::64].tolist() == [4, 2, 0, 2]


def test_more_set_ups_than_are_remembered():
    kernel = saxpy()
    for size in [*range(1, 2000, 40)] * 2:
        check_saxpy(kernel, size)
