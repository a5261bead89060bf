"""The rest of an allocation's last page, which programs' kernels may touch."""

import mmap

import numpy as np
import pytest

from fastgcn import Device, MemoryFault
from fastgcn.device.options import Options
from fastgcn.device.queue import Queue
from fastgcn.memory.arrays import host_address
from fastgcn.tools.checks.overruns import overruns_of
from tests.api.samples import assembled, on_both_engines
from tests.loaders.samples import needs_assembler
from tests.memory.test_allocations import LOADS, STORES

pytestmark = needs_assembler
PAGE_WORDS = 1024


class Page:
    """Its first ten dwords are allocated."""

    def __init__(self, writable=True):
        self.device, self.words = Device("vega10"), np.frombuffer(mmap.mmap(-1, 8 * PAGE_WORDS), np.uint32)
        self.words[:], self.start = np.arange(self.words.size), host_address(self.words)
        self.device.memory.map_at_host(self.start, 40, writable, self.words, whole_pages=True)

    def overruns(self, kernel, word, *others, engine="auto", lanes=1):
        arguments, sizes = (np.uint64(self.start + 4 * word), *others), ((3 * lanes,), (lanes,), None)
        run = Queue().submit(
            kernel._dispatches.get(arguments, sizes, 0, None, self.device), Options(1, engine)
        )
        run.wait()
        return overruns_of(run)


@on_both_engines
@pytest.mark.parametrize("load", LOADS)
def test_a_load_gets_what_is_there_and_is_reported_once(load, engine):
    kernel = assembled(f"{LOADS[load]}\ns_waitcnt 0\nglobal_store_dword v0, v1, s[2:3]")
    page, out, reports = Page(), np.zeros(1, np.uint32), []
    for word in (9, PAGE_WORDS - 1, 10, 9):
        reports.append(page.overruns(kernel, word, out, engine=engine))
        assert out[0] == word
    assert list(map(len, reports)) == [0, 1, 0, 0]
    assert f"byte 4,092 goes past the end of the 40 bytes allocated at {page.start:#x}" in str(reports[1][0])
    for word in (-1, PAGE_WORDS):
        with pytest.raises(MemoryFault, match="outside every buffer"):
            page.overruns(kernel, word, out, engine=engine)


@pytest.mark.parametrize("store", STORES)
def test_a_store_needs_a_writable_allocation(store):
    kernel, page = assembled(f"v_mov_b32 v1, 7\n{STORES[store]}"), Page()
    assert len(page.overruns(kernel, 10)) == 1 and page.words[9:12].tolist() == [9, 7, 11]
    with pytest.raises(MemoryFault):
        Page(writable=False).overruns(kernel, 10)


@on_both_engines
def test_each_instruction_has_its_own_report(engine):
    kernel = assembled(
        """v_lshlrev_b32 v0, 3, v0
        global_load_dwordx2 v[2:3], v0, s[0:1] offset:4
        s_waitcnt 0
        global_store_dwordx2 v0, v[2:3], s[0:1] offset:2048"""
    )
    page = Page()
    load, store = page.overruns(kernel, 0, engine=engine, lanes=64)
    np.testing.assert_array_equal(page.words[512:640], np.arange(1, 129))
    assert (load.lane, store.lane, load.kind, load.rule) == (4, 0, "bounds", "page-overrun")
    assert "a load of 8 bytes from byte 36" in load.summary and load.locations[0].source == "<source>:2"
    assert load.id != store.id


def test_an_allocation_in_the_same_page_is_no_overrun():
    kernel, page = assembled(LOADS["global"]), Page()
    page.device.memory.map_at_host(page.start + 400, 4, whole_pages=True)
    assert [len(page.overruns(kernel, word)) for word in (9, 100, 99)] == [0, 0, 1]


def test_addresses_below_null_still_fault():
    page = Page()
    with pytest.raises(MemoryFault, match="-16 bytes from a null pointer"):
        page.overruns(assembled(LOADS["global"]), (2**64 - 16 - page.start) // 4)
