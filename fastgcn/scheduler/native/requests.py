"""Wavefronts that wait for the scheduler: their heap, and waking them. Callers hold the launch's lock."""

from fastgcn.machine.layouts import Launch, Wave, WaveState
from fastgcn.machine.sync import Sync
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import smaller, write_shared
from fastgcn.native.references import address
from fastgcn.scheduler.native.groups import STATE_OFFSET, as_group, as_wave, enqueue

# Cycles from a request to the wavefronts that it lets go on, and from a group's end to the next one's start.
LATENCY = 256


@inlined
def meld(a: Wave, b: Wave) -> int:
    """Join two pairing heaps. Such a heap lives in the wavefronts, and is quick on nearly sorted input."""
    if not address(a):
        return address(b)
    if b.cycles < a.cycles or (b.cycles == a.cycles and b.rank < a.rank):
        a, b = b, a
    b.next = a.child
    a.child = address(b)
    return address(a)


@inlined
def take_earliest(sync: Sync) -> Wave:
    earliest = as_wave(sync.requests)
    rest, pairs = earliest.child, 0
    while rest:
        pair, partner = as_wave(rest), as_wave(rest).next
        rest = 0
        if partner:
            rest = as_wave(partner).next
            pair = as_wave(meld(pair, as_wave(partner)))
        pair.next = pairs
        pairs = address(pair)
    sync.requests = 0
    while pairs:
        pair = as_wave(pairs)
        pairs = pair.next
        sync.requests = meld(as_wave(sync.requests), pair)
    return earliest


@native
def wake(launch: Launch, wave: Wave, now: int) -> None:
    """Another thread may be running the wavefront's group, and then takes it up at once."""
    sync, group = launch.sync, as_group(wave.group)
    wave.deadline += now + LATENCY - wave.cycles
    wave.cycles = now + LATENCY
    wave.group = 0
    sync.horizon = smaller(sync.horizon, wave.cycles)
    write_shared(address(wave) + STATE_OFFSET, WaveState.READY)
    if group.parked:
        group.parked = 0
        sync.active += 1
        enqueue(launch, group)
