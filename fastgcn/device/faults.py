"""Says why a launch failed."""

from typing import NamedTuple

from fastgcn.device.dispatch import Dispatch
from fastgcn.errors import Error, MemoryFault
from fastgcn.ir.effects import COMPLAINTS
from fastgcn.loaders.model import Supply
from fastgcn.machine.layouts import Fault, Group, Worker
from fastgcn.machine.memory import ACTION_SHIFT, APERTURE_SHIFT, HEAP, SIZE_SHIFT, Action, Aperture
from fastgcn.machine.registers import ROW_BYTES
from fastgcn.scheduler.snapshot import current_group

_ACTIONS = {
    Action.LOAD: "a load of {} from",
    Action.STORE: "a store of {} to",
    Action.ATOMIC: "an atomic on {} at",
    Action.SCALAR_LOAD: "a scalar load of {} from",
}
_NULL_REACH = 1 << 31
_GRID_SYNC_FIELDS = (32, 40)  # the counter, and the number of workgroups
NEEDS_COOPERATIVE = (
    "grid.sync() ends so in a launch that is not cooperative: pass cooperative=True, "
    "or use hipLaunchCooperativeKernel"
)


class Attempt(NamedTuple):
    """An access, as its code describes it. As text it comes before an address."""

    action: Action
    size: int

    @classmethod
    def of(cls, code: int) -> "Attempt":
        return cls(Action(code >> ACTION_SHIFT & 0xFF), code >> SIZE_SHIFT & 0xFF)

    @property
    def is_scalar(self) -> bool:
        return self.action is Action.SCALAR_LOAD

    def __str__(self) -> str:
        return _ACTIONS[self.action].format("1 byte" if self.size == 1 else f"{self.size} bytes")


def position(group: Group) -> str:
    return f"({group.position[0]}, {group.position[1]}, {group.position[2]})"


def fault_error(dispatch: Dispatch, worker: Worker) -> Error:
    group, kernel = current_group(worker), dispatch.program.info.name
    where = f"workgroup {position(group)}, wavefront {group.cursor}"
    instruction = dispatch.program.describe(worker.fault_instruction)
    if worker.fault == Fault.REQUIREMENT:
        error, complaint = COMPLAINTS[worker.fault_detail]
        return error(f"kernel {kernel} stopped at {instruction}: {complaint}\n  in {where}")
    access = Attempt.of(worker.fault_detail)
    lane = "all lanes" if access.is_scalar else f"lane {worker.fault_lane}"
    problem = {
        Fault.UNMAPPED: "is outside every buffer",
        Fault.READ_ONLY: "is into read-only memory",
        Fault.MISALIGNED: "is not aligned to its size in host memory",
    }[Fault(worker.fault)]
    address = worker.fault_address
    fault = MemoryFault(
        f"kernel {kernel}: {access} address {address % 2**64:#x} {problem}\n"
        f"  at {instruction}\n  in {where}, {lane}\n  {_whereabouts(dispatch, address, access.size)}"
    )
    fault.address, fault.is_read_only = address % 2**64, worker.fault == Fault.READ_ONLY
    return fault


def _whereabouts(dispatch: Dispatch, address: int, size: int) -> str:
    upper, offset = divmod(address, 1 << APERTURE_SHIFT)
    if upper in (Aperture.SCRATCH, Aperture.PRIVATE):
        byte = offset // ROW_BYTES * 4 + offset % 4 if upper == Aperture.SCRATCH else offset
        room = dispatch.plan.scratch_bytes
        return (
            f"that is byte {byte:,} of the lane's scratch memory and stack, which has {room:,} bytes; "
            "stack_bytes= gives a recursive kernel more, as hipLimitStackSize does in a program"
        )
    if upper == HEAP >> APERTURE_SHIFT:
        return "that is the heap of malloc and new, which is not emulated"
    if upper == Aperture.LDS:
        return f"that is byte {offset:,} of the workgroup's LDS, which has {dispatch.plan.lds_bytes:,} bytes"
    if abs(address) < _NULL_REACH:
        has_grid_sync = any(each.supply is Supply.MULTIGRID_SYNC for each in dispatch.program.info.hidden)
        is_grid_sync = has_grid_sync and not dispatch.cooperative and address in _GRID_SYNC_FIELDS
        return f"that is {address:,} bytes from a null pointer" + f"; {NEEDS_COOPERATIVE}" * is_grid_sync
    buffers = dispatch.buffers()
    nearest = min(buffers, key=lambda b: max(b.address - address, address - b.address - b.size, 0))
    start = address - nearest.address
    return (
        f"nearest is {nearest.label}, which has {nearest.size:,} bytes at {nearest.address:#x}; "
        f"the access is to its bytes {start:,} to {start + size - 1:,}"
    )
