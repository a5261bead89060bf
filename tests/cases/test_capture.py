"""Launches that are captured as a runtime submits them, and then run alone."""

import struct
import tomllib

import numpy as np
import pytest

import fastgcn
import kernels
from fastgcn.cases.capturing.capture import Capture
from fastgcn.cases.capturing.plan import CapturePlan, Captures
from fastgcn.cases.pointers import move_pointers
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.geometry import Geometry
from fastgcn.device.queue import Queue
from fastgcn.loaders.model import Supply
from fastgcn.memory.arrays import host_address
from tests.api.samples import opencl

SOURCE = """
typedef struct Node { global struct Node *next; long value; } Node;
typedef struct { global Node *first; int scale; } List;
global long bias, calls, unused = 5;

kernel void walk(global long *out, List list, float step, local int *shared, global int *none) {
    long total = bias;
    for (global Node *node = list.first; node; node = node->next) total += node->value;
    shared[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = total * list.scale + (long)(step * shared[1 - get_local_id(0)]) + (none == 0);
    if (!get_global_id(0)) calls += 1;
}

kernel void point(global ulong *out) { *out = (ulong)&unused; }

kernel void take(global int *tickets, global int *count) { tickets[atomic_inc(count)] = get_global_id(0); }
"""


class Program:
    """Holds memory, and launches, as a program under `fastgcn exec` does."""

    def __init__(self, folder, patterns=(), limit=3):
        code = opencl(SOURCE)["walk"].program.image.code.file()
        self.module, self.device = fastgcn.load(code), fastgcn.Device("vega10")
        self.captures = Captures()
        self.capture = Capture(CapturePlan(folder, patterns, limit), self.captures)

    def allocate(self, data):
        pages = np.zeros(3 << 12, np.uint8)
        array = pages[-host_address(pages) % 4096 :][: len(data)]
        array[:] = np.frombuffer(data, np.uint8)
        self.device.memory.map_at_host(host_address(array), len(data), owner=array, whole_pages=True)
        return host_address(array)

    def launch(self, name, arguments, groups=1, items=1, lds_bytes=0):
        program = self.module[name].program
        segment = bytearray(arguments.ljust(512, b"\0"))
        for hidden in program.info.hidden:
            if hidden.supply is Supply.GROUP_SIZE:
                struct.pack_into("<H", segment, hidden.offset, 1 if hidden.index else items)
        geometry = Geometry(1, (groups * items, 1, 1), (items, 1, 1), (0, 0, 0))
        dispatch = Dispatch(program, geometry, self.allocate(segment), lds_bytes, device=self.device)
        Queue().submit(dispatch, instruments=self.capture.instruments_for(program.info)).wait()

    def walk(self, last=0, out_bytes=40):
        """The list holds 20 and then 10, in two allocations."""
        second = self.allocate(struct.pack("<16xQq", last, 10))
        first = self.allocate(struct.pack("<Qq", second + 16, 20))
        out = self.allocate(bytes(out_bytes))
        self.allocate(b"not reached")
        self.module.variables["bias"].view(np.int64)[0] = 100
        self.launch("walk", struct.pack("<QQi4xfIQ", out + 8, first, 2, 10.0, 0, 0), 2, 2, lds_bytes=8)


def test_a_launch_runs_alone_with_all_that_it_reaches(tmp_path):
    program = Program(tmp_path / "cases")
    program.walk()
    (path,) = program.captures.saved
    keys = tomllib.loads(path.read_text())
    assert keys["arguments"] == [
        "out+8",
        ["list_at_0", "uint:0x2", "uint:0x0"],
        "float32:10.0",
        "local:8",
        "null",
    ]
    assert list(keys["expect"]) == ["out", "calls"] and len(keys["buffers"]) == 5
    assert not any(each.stat().st_mode & 0o077 for each in [*tmp_path.glob("cases/**/*"), path.parents[1]])

    result = fastgcn.run_case(path, check="all")
    assert result.problems == [] and program.captures.failures == []
    assert result.buffers["out"].tolist() == [0, 271, 261, 291, 281]
    assert result.buffers["calls"].view(np.int64).tolist() == [1]
    comparison = fastgcn.compare(path)
    assert comparison.passed and "emulated" in comparison.reference


def test_a_launch_that_faults_is_kept(tmp_path):
    program = Program(tmp_path)
    with pytest.raises(fastgcn.MemoryFault):
        program.walk(last=0x10)
    assert "address 0x10 " in str(fastgcn.run_case(program.captures.saved[0]).error)


def test_an_overrun_within_the_page_is_still_only_a_finding(tmp_path):
    program = Program(tmp_path)
    program.walk(out_bytes=32)
    assert fastgcn.run_case(program.captures.saved[0]).passed
    (finding,) = fastgcn.run_case(program.captures.saved[0], check="bounds").findings
    assert finding.rule == "page-overrun" and "byte 32 goes past the end of the 32 bytes" in finding.summary


def test_code_keeps_its_address_if_something_points_into_it(tmp_path):
    program = Program(tmp_path)
    program.launch("point", struct.pack("<Q", program.allocate(bytes(8))))
    assert "code_address" in program.captures.saved[0].read_text()
    assert fastgcn.run_case(program.captures.saved[0]).problems == []


def test_atomics_come_in_the_same_order_again(tmp_path):
    program = Program(tmp_path)
    program.launch(
        "take", struct.pack("<QQ", program.allocate(bytes(4096)), program.allocate(bytes(4))), 1024
    )
    result = fastgcn.run_case(program.captures.saved[0])
    assert result.passed and sorted(result.buffers["tickets"]) == list(range(1024))
    assert fastgcn.load_case(program.captures.saved[0]).options == {"threads": 1}


def test_a_hand_written_kernel_gets_its_whole_argument_segment(tmp_path):
    """Its metadata lists 32 of the segment's 64 bytes."""
    program = Program(tmp_path)
    program.module = fastgcn.load(kernels.workload("fir_filter").code_object("gfx900"))
    buffers = [program.allocate(np.full(256, value, np.int32).tobytes()) for value in (0, 3000, 5000)]
    program.launch("fir_filter", struct.pack("<QQQII28xI", *buffers, 100, 1, 0xABC), items=256)
    (segment,) = tomllib.loads(program.captures.saved[0].read_text())["arguments"]
    assert segment[:4] == ["argument_at_0", "argument_at_8", "argument_at_16", "uint:0x64"]
    assert segment[-1] == "uint:0xabc"
    result = fastgcn.run_case(program.captures.saved[0])
    assert result.passed and result.buffers["argument_at_0"].any()


def test_the_filter_and_the_limit_choose_and_nothing_is_replaced(tmp_path):
    for _ in range(2):
        program = Program(tmp_path, ["W*k"], limit=2)
        for _ in range(3):
            program.walk()
            program.launch("point", struct.pack("<Q", program.allocate(bytes(8))))
    assert sorted(each.name for each in tmp_path.iterdir() if each.is_dir()) == [
        f"walk.{n}" for n in range(1, 5)
    ]
    assert len(list(tmp_path.glob("*.hsaco"))) == 1


def test_the_program_goes_on_if_its_launch_cannot_be_saved(tmp_path):
    program = Program(tmp_path / "gone")
    (tmp_path / "gone").write_text("a file")
    program.walk()
    assert (
        program.module.variables["calls"][0] == 1
        and "cannot capture a launch of walk" in program.captures.failures[0]
    )


def test_pointers_move_with_their_buffers():
    old = [range(0x7F12_3450_0000, 0x7F12_3450_0010), range(0x55E2_130A_8000, 0x55E2_130A_8100)]
    new = [range(1 << 40, (1 << 40) + 0x10), range(2 << 40, (2 << 40) + 0x100)]
    words = [old[0].start + 4, old[1].stop, old[1].start - 8, old[1].stop + 1, 0, 7]
    data = np.frombuffer(bytearray(struct.pack("<6QIQ", *words, 1, old[0].start)), np.uint8)
    move_pointers(data, old, new)
    moved = [(1 << 40) + 4, (2 << 40) + 0x100, (2 << 40) - 8, *words[3:], 1, 1 << 40]
    assert list(struct.unpack("<6QIQ", data)) == moved
