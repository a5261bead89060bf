"""Accesses to an allocation's slack: the rest of its last page, which a GPU lets a kernel reach.

They take the slow path, which lets them through and records each instruction's first.
"""

from fastgcn.machine.layouts import OVERRUN_STEP, Launch, Mapping, Overrun, Worker
from fastgcn.machine.structs import size_of
from fastgcn.native.compiler import native
from fastgcn.native.primitives import compare_swap64, read_shared
from fastgcn.native.references import address, viewer

_RECORD_BYTES, _ADDRESS = size_of(Overrun), Overrun.layout["address"].offset
_NEWEST = Launch.layout["newest_overrun"].offset
as_overrun = viewer(Overrun)


@native
def in_slack(worker: Worker, mapping: Mapping, location: int, size: int, lane: int, writing: int) -> int:
    """Whether an access that starts in a mapping with slack may go on. The worker notes the first."""
    is_allowed = mapping.write_start <= location and mapping.write_end == mapping.end if writing else True
    if not (worker.launch.overruns and is_allowed and location <= mapping.end + mapping.slack - size):
        return 0
    if not worker.overrun_address:
        worker.overrun_address, worker.overrun_lane = location, lane
        worker.overrun_mapping = mapping
    return 1


@native
def record_overrun(worker: Worker, code: int, at: int) -> None:
    """Once the instruction is done."""
    launch = worker.launch
    place = at if at < launch.code_bytes else launch.code_bytes
    record = as_overrun(launch.overruns + place // OVERRUN_STEP * _RECORD_BYTES)
    if not record.address and not compare_swap64(address(record) + _ADDRESS, 0, worker.overrun_address):
        record.instruction, record.access, record.lane = at, code, worker.overrun_lane
        record.start, record.end = worker.overrun_mapping.start, worker.overrun_mapping.end
        record.group, record.wave = worker.group.index, worker.group.cursor
        record.older = read_shared(address(launch) + _NEWEST)
        while compare_swap64(address(launch) + _NEWEST, record.older, address(record)) != record.older:
            record.older = read_shared(address(launch) + _NEWEST)
    worker.overrun_address = 0
