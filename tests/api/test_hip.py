from functools import cache
from pathlib import Path

import numpy as np
import pytest

import fastgcn
from tests import external
from tests.loaders.samples import needs_opencl
from tests.sampling import swept_if

pytestmark = needs_opencl
STREAM = np.dtype([("samples", "u8"), ("count", "i4"), ("gain", "f8")], align=True)
EVEN = "even, which takes more than one piece of fifty-six bytes to say"


@cache
def streams(arch, options=()):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIP_PATH", str(external.hip_headers()))
        return fastgcn.load(Path(__file__).with_name("streams.hip"), arch, options)


def line(item):
    return f"{-item} {item / 4:7.2f} {'odd' if item % 2 else EVEN} -1099511627776 0x200000000 -1 A%\n"


@pytest.mark.parametrize("card", ["mi300x", swept_if(True, "mi355x")])
def test_structs_and_tables_hold_device_addresses(card):
    device, kernel = fastgcn.Device(card), streams(card)["total"]
    first, second, shared = (np.arange(count, dtype=np.float32) for count in (100, 300, 7))
    rows = [
        (device.address_of(each), each.size, gain) for each, gain in [(first, 2), (second, -1), (shared, 3)]
    ]
    table, out = np.array(rows, STREAM), np.zeros(2, np.float32)
    kernel[2, 128](out, table, table[2], lds_bytes=512, device=device)
    assert out.tolist() == [2 * 4950 + 63, 63 - 44850]
    assert device.address_of(second[5:]) == device.address_of(second) + 20
    with pytest.raises(fastgcn.MemoryFault):
        kernel[2, 128](out, table, table[2], lds_bytes=512, device=fastgcn.Device(card))
    with pytest.raises(fastgcn.ArgumentError, match="not list"):
        device.address_of([1, 2])


@pytest.mark.parametrize(("threads", "engine"), [(1, "interpreter"), (3, "auto")])
def test_printf_through_host_calls(threads, engine):
    lengths = np.zeros(40 * 128, np.int32)
    result = streams("mi300x")["report"][40, 128](lengths, 23, lengths.size, threads=threads, engine=engine)
    lines = [line(item) for item in range(0, lengths.size, 23)]
    assert sorted(result.printed.splitlines(keepends=True)) == sorted(lines)
    assert lengths[::23].tolist() == [len(each) for each in lines]


def test_buffered_printf():
    kernel = streams("gfx90a", ("-mprintf-kind=buffered", "-DNDEBUG"))["report"]
    assert kernel[1, 64](np.zeros(64, np.int32), 21, 64).printed == "".join(map(line, range(0, 64, 21)))


def test_a_failed_assert_says_what_failed():
    with pytest.raises(fastgcn.Error, match=r"(?s)s_trap.*assertion `id < limit' failed"):
        streams("mi300x")["report"][1, 64](np.zeros(64, np.int32), 100, 63)


def test_malloc_is_refused_by_name():
    with pytest.raises(fastgcn.MemoryFault, match="heap of malloc"):
        streams("mi300x")["allocate"][1, 4](np.zeros(4, np.uint64))
