"""Loads that go straight to LDS. vmcnt counts them, and no register stands for them, so each dword does."""

from fastgcn.machine.layouts import WaveState, Worker
from fastgcn.native.compiler import native
from fastgcn.native.primitives import read64, write64, zero_bytes
from fastgcn.native.references import address, viewer
from fastgcn.scheduler.native.groups import wave_of
from fastgcn.tools.checks.layouts import (
    ADDRESS_BITS,
    CODE_MASK,
    QUEUE_BITS,
    WAVE_BITS,
    Queue,
    Rule,
    Watch,
    WaveWatch,
)
from fastgcn.tools.checks.native.counters import in_flight, report_early

_NUMBER_SHIFT = ADDRESS_BITS + WAVE_BITS

as_wave_watch = viewer(WaveWatch)


@native
def note_direct_load(worker: Worker, watch: Watch, location: int) -> None:
    entries = address(watch.group) + watch.direct_loads_offset
    if not watch.group.has_direct_loads:
        watch.group.has_direct_loads = 1
        zero_bytes(entries, 2 * worker.launch.lds_bytes)
    number = watch.wave.issued[Queue.VECTOR] + 1
    write64(
        entries + 8 * (location >> 2),
        number << _NUMBER_SHIFT | worker.group.cursor << ADDRESS_BITS | watch.at,
    )


@native
def require_arrived(worker: Worker, watch: Watch, location: int, size: int) -> None:
    reader, dword = watch.wave, location >> 2
    while dword << 2 < location + size:
        entry = read64(address(watch.group) + watch.direct_loads_offset + 8 * dword)
        loader = wave_of(worker.launch, worker.group, entry >> ADDRESS_BITS & (1 << WAVE_BITS) - 1)
        watch.wave = as_wave_watch(address(loader) + watch.wave_offset)
        ticket = entry >> _NUMBER_SHIFT << QUEUE_BITS | Queue.VECTOR
        if entry and loader.state != WaveState.DONE and in_flight(watch.wave, ticket):
            is_own = 1 if address(watch.wave) == address(reader) else 0
            report_early(watch, Rule.EARLY_LDS_READ, ticket, entry & CODE_MASK, is_own)
        dword += 1
    watch.wave = reader
