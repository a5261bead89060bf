"""What the driver and its helpers do alike: join a launch, and run it a burst at a time."""

from fastgcn.machine.layouts import MASK_BITS, PROBE_SLOTS, Launch, Status, Worker
from fastgcn.machine.memory import SCRATCH, Space
from fastgcn.machine.simds import SHARED_BYTES
from fastgcn.memory.lookup import start_reading, stop_reading
from fastgcn.native.compiler import native
from fastgcn.native.primitives import smaller, zero_bytes
from fastgcn.native.references import address
from fastgcn.scheduler.native.dispatch import run_groups
from fastgcn.scheduler.native.pairs import run_pairs
from fastgcn.scheduler.native.sleeping import lock_launch, rest, unlock_launch

BURST = 200_000  # instructions, after which a worker looks whether it should pause or stop
IDLE_MICROSECONDS = 1_000  # after which it looks again whether the launch has a group for it
_PAUSE_MICROSECONDS = 50
# A worker spins for less time than it has worked, so that little is wasted where cores are short.
_FUEL_PER_POLL, _MAX_POLLS = 64, 8_192
_FRESH, _FRESH_END = Worker.layout["group"].offset, Worker.layout["low"].offset


@native
def join(worker: Worker, launch: Launch) -> None:
    worker.launch = launch
    zero_bytes(address(worker) + _FRESH, _FRESH_END - _FRESH)
    worker.window_size[Space.LDS] = worker.window_size[Space.LDS_SHADOW] = launch.lds_bytes
    worker.window_size[Space.GDS] = launch.gds_bytes
    worker.window_address[Space.GDS] = launch.gds if launch.gds else worker.queue.gds
    if address(launch.simds):
        worker.window_address[Space.SHARED_REGISTERS] = launch.simds.registers
        worker.window_size[Space.SHARED_REGISTERS] = launch.simds.count * SHARED_BYTES
    scratch = worker.scratch[0]
    scratch.start = scratch.write_start = SCRATCH
    scratch.end = scratch.write_end = SCRATCH + launch.scratch_bytes
    slot = 0
    while slot < PROBE_SLOTS:
        probes = launch.probes[slot]
        worker.probe_routines[slot] = probes.routine
        worker.probe_states[slot] = probes.states + worker.number * probes.state_bytes
        slot += 1


@native
def run_burst(worker: Worker, fuel: int) -> int:
    """Gives a Status, and leaves in the worker what remains of the fuel."""
    launch, worker.fuel = worker.launch, fuel
    if launch.abandoned:
        return Status.IDLE
    if not start_reading(worker):
        rest(worker, _PAUSE_MICROSECONDS)
        worker.fuel = -1
        return Status.BUSY
    table = launch.table
    worker.table, worker.table_mask = table >> MASK_BITS, (1 << (table & (1 << MASK_BITS) - 1)) - 1
    status: int = Status.IDLE
    if not launch.abandoned:  # whoever abandons it then waits only for the table's readers
        status = run_pairs(worker, launch) if address(launch.simds) else run_groups(worker, launch)
    stop_reading(worker)
    lock_launch(worker)
    launch.fuel_used += fuel - worker.fuel
    launch.interpreted += worker.interpreted
    launch.interpreted_instructions += worker.interpreted_instructions
    launch.deoptimisations += worker.deoptimisations
    unlock_launch(worker)
    worker.polls = smaller(worker.polls + (fuel - worker.fuel) // _FUEL_PER_POLL, _MAX_POLLS)
    worker.interpreted = worker.interpreted_instructions = worker.deoptimisations = 0
    return status
