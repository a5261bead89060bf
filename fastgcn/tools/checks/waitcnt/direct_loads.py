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
    CheckState,
    Queue,
    Rule,
    WaveCheck,
)
from fastgcn.tools.checks.waitcnt.counters import in_flight, report_early

_NUMBER_SHIFT = ADDRESS_BITS + WAVE_BITS

as_wave_check = viewer(WaveCheck)


@native
def note_direct_load(worker: Worker, state: CheckState, location: int) -> None:
    entries = address(state.group) + state.direct_loads_offset
    if not state.group.has_direct_loads:
        state.group.has_direct_loads = 1
        zero_bytes(entries, 2 * worker.launch.lds_bytes)
    number = state.wave.issued[Queue.VECTOR] + 1
    write64(
        entries + 8 * (location >> 2),
        number << _NUMBER_SHIFT | worker.group.cursor << ADDRESS_BITS | state.at,
    )


@native
def require_arrived(worker: Worker, state: CheckState, location: int, size: int) -> None:
    reader, dword = state.wave, location >> 2
    while dword << 2 < location + size:
        entry = read64(address(state.group) + state.direct_loads_offset + 8 * dword)
        loader = wave_of(worker.launch, worker.group, entry >> ADDRESS_BITS & (1 << WAVE_BITS) - 1)
        state.wave = as_wave_check(address(loader) + state.wave_offset)
        ticket = entry >> _NUMBER_SHIFT << QUEUE_BITS | Queue.VECTOR
        if entry and loader.state != WaveState.DONE and in_flight(state.wave, ticket):
            is_own = 1 if address(state.wave) == address(reader) else 0
            report_early(state, Rule.EARLY_LDS_READ, ticket, entry & CODE_MASK, is_own)
        dword += 1
    state.wave = reader
