"""What GWS operations and ordered counts do. Callers hold the launch's lock."""

from fastgcn.machine.layouts import Launch, Wave, Worker
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import LANES, Register
from fastgcn.machine.sync import (
    COUNTER_SHIFT,
    DONE_SHIFT,
    KIND_MASK,
    ORDERED_COUNTERS,
    RELEASE_SHIFT,
    RESOURCES,
    RESULT_SHIFT,
    TARGET_SHIFT,
    Request,
)
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import compare_swap32, lowest_bit, read32, read64
from fastgcn.native.references import address
from fastgcn.scheduler.native.groups import as_wave
from fastgcn.scheduler.native.requests import wake

ALL_RELEASED = (1 << ORDERED_COUNTERS) - 1


@inlined
def use_resource(launch: Launch, wave: Wave, request: int) -> None:
    kind, value, now = request & KIND_MASK, wave.scalars[Register.REQUEST], wave.cycles
    resource = launch.sync.resources[launch.sync.base + (request >> TARGET_SHIFT) & RESOURCES - 1]
    if kind == Request.BARRIER or kind == Request.WAIT:
        wave.next = 0
        if resource.first:
            as_wave(resource.last).next = address(wave)
        else:
            resource.first = address(wave)
        resource.last = address(wave)
    else:
        wake(launch, wave, now)

    frees_all = kind == Request.RELEASE_ALL
    if kind == Request.INIT:
        # Those at a barrier wait for its flag to change.
        frees_all = resource.is_barrier & resource.flag == 1
        resource.counter, resource.flag, resource.armed = value, 0, value + 1
        resource.awaits_init = 0
    else:
        resource.is_barrier = 1 if kind == Request.BARRIER else 0
    if kind == Request.SIGNAL:
        resource.counter += value
    elif kind == Request.BARRIER and (resource.counter or resource.awaits_init):
        resource.counter -= 1
    elif kind == Request.BARRIER:
        frees_all = True
        resource.counter = value
        resource.flag ^= 1

    while resource.first and (frees_all or (resource.counter and not resource.is_barrier)):
        if not frees_all:
            resource.counter -= 1
        waiter = as_wave(resource.first)
        resource.first = waiter.next
        resource.released += 1
        wake(launch, waiter, now)


@native
def count_in_turn(worker: Worker, wave: Wave, now: int) -> None:
    scalars = wave.scalars
    value, request = scalars[Register.REQUEST], scalars[Register.REQUEST + 1]
    place, old = worker.window_address[Space.GDS] + (request >> TARGET_SHIFT), 0
    while request >> TARGET_SHIFT < worker.window_size[Space.GDS]:
        old = read32(place)
        new = old + value if request & KIND_MASK == Request.ORDERED_ADD else value
        if compare_swap32(place, old, new) == old:
            break
    lanes = read64(address(scalars) + 4 * Register.REQUEST_LANES)
    while lanes:
        wave.vectors[(request >> RESULT_SHIFT & 0xFF) * LANES + lowest_bit(lanes)] = old
        lanes &= lanes - 1
    released = (request >> RELEASE_SHIFT & 1) << (request >> COUNTER_SHIFT & ORDERED_COUNTERS - 1)
    released |= -(request >> DONE_SHIFT & 1)
    tickets = worker.launch.sync.tickets
    tickets[wave.number] = (tickets[wave.number] | released) & ALL_RELEASED
    wake(worker.launch, wave, now)


@native
def serve_counters(worker: Worker, now: int) -> None:
    """Move each counter on, in launch order, up to a wavefront that has neither come nor released it."""
    sync, waves = worker.launch.sync, worker.launch.groups * worker.launch.group_waves
    counter = 0
    while counter < ORDERED_COUNTERS:
        turn = sync.turns[counter]
        ticket = sync.tickets[turn] if turn < waves else 0
        waiter = as_wave(ticket & ~ALL_RELEASED)
        request = waiter.scalars[Register.REQUEST + 1] if address(waiter) else 0
        if request and request >> COUNTER_SHIFT & ORDERED_COUNTERS - 1 == counter:
            count_in_turn(worker, waiter, now)
            counter = 0  # it may have released the others too
        elif ticket >> counter & 1:
            sync.turns[counter] = turn + 1
        else:
            counter += 1


@inlined
def apply_request(worker: Worker, wave: Wave) -> None:
    sync, request, now = worker.launch.sync, wave.scalars[Register.REQUEST + 1], wave.cycles
    if request & KIND_MASK == Request.NOTHING:
        wake(worker.launch, wave, now)
        return
    if request & KIND_MASK < Request.ORDERED_ADD:
        use_resource(worker.launch, wave, request)
        return
    if wave.number < sync.turns[request >> COUNTER_SHIFT & ORDERED_COUNTERS - 1]:
        count_in_turn(worker, wave, now)
    else:
        sync.tickets[wave.number] |= address(wave)
    serve_counters(worker, now)
