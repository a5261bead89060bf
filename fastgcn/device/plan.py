"""All about a launch that does not depend on its arguments. Kernels keep their recent plans."""

import math
from collections.abc import Iterable

from fastgcn.device import abi
from fastgcn.device.geometry import Geometry
from fastgcn.device.image import Image
from fastgcn.device.models import Model, occupancy, require_room, require_runnable
from fastgcn.errors import ArgumentError
from fastgcn.isa.targets import Target
from fastgcn.loaders.model import KernelInfo, Supply, end_of
from fastgcn.machine.keys import make_key
from fastgcn.machine.layouts import UNUSED_SCALAR, Group, Launch, register_offset
from fastgcn.machine.memory import SCRATCH
from fastgcn.machine.registers import LANES, ROW_BYTES, VECTOR, Register
from fastgcn.machine.structs import aligned
from fastgcn.semantics.lift import Shape, mode_key

DYNAMIC_STACK_BYTES = 16 * 1024  # per lane, for a kernel with recursion or indirect calls
MAX_SCRATCH_BYTES = 8191 * 1024 // LANES  # per lane: what the hardware's wavefront size field can hold
_ARGUMENT_PADDING = 64  # compilers widen scalar loads
_FLAT_SCRATCH = 102
_SCALARS_OFFSET = Launch.layout["scalars"].offset


def shape_of(image: Image, kernel: KernelInfo) -> Shape:
    target, sramecc = image.code.target, image.code.sramecc
    ecc = target.has("sramecc") if sramecc is None else sramecc  # Instinct cards come with it on
    may_lack_ecc = ecc and sramecc is None and not target.has("cdna1")
    # Where AGPRs are a file of their own, they are kept after the VGPRs all the same.
    accum_offset = kernel.accum_offset or kernel.vgprs
    return Shape(target, kernel.addressable_vgprs, kernel.agprs, accum_offset, ecc, may_lack_ecc)


def entry_key(kernel: KernelInfo) -> int:
    return make_key(kernel.entry, mode_key(kernel.mode))


def initial_scalars(kernel: KernelInfo, target: Target) -> list[int]:
    """The registers that the ABI gives a value."""
    given = [wanted.first + index for wanted in kernel.initial_sgprs for index in range(wanted.count)]
    return given + [_FLAT_SCRATCH, _FLAT_SCRATCH + 1] * target.has("architected_flat_scratch")


class Plan:
    def __init__(
        self,
        image: Image,
        kernel: KernelInfo,
        model: Model,
        geometry: Geometry,
        lds_bytes: int,
        scratch_bytes: int | None = None,
        cooperative: bool = False,
    ) -> None:
        """`scratch_bytes` is for each lane. None leaves room for a dynamic stack, if the kernel has one."""
        target = image.code.target
        require_runnable(model, kernel, target)
        if lds_bytes > model.group_lds_bytes:
            raise ArgumentError(
                f"{kernel.name} needs {lds_bytes:,} bytes of LDS ({kernel.lds_bytes:,} of them static), "
                f"but a workgroup on {model.name} can have at most {model.group_lds_bytes:,}"
            )
        if (needed := max(kernel.scratch_bytes, scratch_bytes or 0)) > MAX_SCRATCH_BYTES:
            raise ArgumentError(
                f"{kernel.name} needs {needed:,} bytes of scratch for each lane, "
                f"but the hardware allows at most {MAX_SCRATCH_BYTES:,}"
            )
        require_room(model, kernel, geometry.group_waves, lds_bytes)
        self.model, self.geometry = model, geometry
        self.occupancy = occupancy(model, kernel, geometry.group_waves, lds_bytes)
        stack = DYNAMIC_STACK_BYTES * (kernel.dynamic_stack and scratch_bytes is None)
        self.lds_bytes, self.scratch_bytes = lds_bytes, aligned(needed + stack, 16)
        sizes = lds_bytes, lds_bytes - kernel.lds_bytes, self.scratch_bytes
        supplier = abi.Supplier(target, geometry, image.base, *sizes, cooperative)

        launch = self._sized_launch(shape_of(image, kernel), aligned(lds_bytes, model.lds_granule))
        if cooperative and launch.groups > launch.max_resident:
            raise ArgumentError(
                f"a cooperative launch of {kernel.name} needs all its {launch.groups:,} workgroups resident "
                f"at once, but {model.name} holds {launch.max_resident:,}; {self.residency}"
            )
        launch.entry_key, launch.threads = entry_key(kernel), 1
        launch.packed_ids = kernel.packed_work_item_ids
        launch.id_rows = min(1 if kernel.packed_work_item_ids else kernel.work_item_ids, launch.vector_rows)
        _set_registers(launch, kernel, supplier)
        self.launch = bytes(launch)
        self.groups, self.packet = launch.groups, supplier.packet(kernel.entry)

        hidden_end = end_of(kernel.hidden)
        self._segment = bytearray(aligned(max(kernel.argument_bytes, hidden_end, 1), _ARGUMENT_PADDING))
        for hidden in kernel.hidden:
            value = abi.little_endian(supplier.value(hidden), hidden.size)
            self._segment[hidden.offset : hidden.offset + hidden.size] = value
        self._late_arguments = [wanted for wanted in kernel.hidden if wanted.supply in abi.LATE]
        self._late_registers = [wanted for wanted in kernel.initial_sgprs if wanted.supply in abi.LATE]

    @property
    def residency(self) -> str:
        """What limits how many workgroups are resident."""
        groups, limit, reason = self.occupancy
        units = self.model.compute_units
        return f"each of its {units} compute units holds {max(groups, 1)}, limited by {limit}: {reason}"

    def _sized_launch(self, shape: Shape, lds_bytes: int) -> Launch:
        launch, geometry = Launch(), self.geometry
        for axis in range(3):
            launch.global_size[axis] = geometry.global_size[axis]
            launch.group_size[axis] = geometry.group_size[axis]
            launch.group_count[axis] = geometry.group_count[axis]
        launch.groups = math.prod(geometry.group_count)
        # Code without a descriptor claims all registers, and then gets one group on each.
        launch.max_resident = self.model.compute_units * max(self.occupancy.groups_per_unit, 1)
        launch.group_waves = geometry.group_waves
        launch.vector_rows = launch.rows_to_clear = shape.rows
        launch.lds_offset = Group.layout["ids"].offset + 3 * ROW_BYTES * launch.group_waves
        launch.lds_bytes = lds_bytes
        launch.waves_offset = launch.lds_offset + lds_bytes
        launch.scratch_offset = register_offset(VECTOR + launch.vector_rows)
        launch.scratch_bytes = self.scratch_bytes * LANES
        launch.wave_bytes = launch.scratch_offset + launch.scratch_bytes
        launch.group_bytes = launch.waves_offset + launch.group_waves * launch.wave_bytes
        return launch

    def segment(self, address: int, fields: Iterable[tuple[int, bytes]], arrays: abi.Bound) -> bytearray:
        """To be mapped at that address: the fields' bytes at their offsets, and the hidden arguments."""
        segment = self._segment[:]
        for offset, data in fields:
            end = offset + len(data)
            if end > len(segment):  # the metadata is missing or stale
                segment += bytes(aligned(end, _ARGUMENT_PADDING) - len(segment))
            segment[offset:end] = data
        for wanted in self._late_arguments:
            value = abi.LateSupplier(address, 0, segment, arrays).value(wanted)
            segment[wanted.offset : wanted.offset + wanted.size] = abi.little_endian(value, wanted.size)
        return segment

    def bind(self, late: abi.LateSupplier) -> Launch:
        launch = bytearray(self.launch)
        for wanted in self._late_registers:
            start, size = _SCALARS_OFFSET + 4 * wanted.first, 4 * wanted.count
            launch[start : start + size] = abi.little_endian(late.value(wanted), size)
        return Launch.from_buffer_copy(launch)


def _set_registers(launch: Launch, kernel: KernelInfo, supplier: abi.Supplier) -> None:
    def put(first: int, count: int, value: int) -> None:
        for index in range(count):
            launch.scalars[first + index] = value >> 32 * index & 0xFFFFFFFF

    launch.group_info_register = UNUSED_SCALAR
    for axis in range(3):
        launch.group_id_registers[axis] = UNUSED_SCALAR
    for wanted in kernel.initial_sgprs:
        if wanted.supply is Supply.GROUP_ID:
            launch.group_id_registers[wanted.index] = wanted.first
        elif wanted.supply is Supply.GROUP_INFO:
            launch.group_info_register = wanted.first
        elif wanted.supply in (Supply.ARGUMENT_POINTER, Supply.DISPATCH_POINTER):
            launch.argument_pointers |= 1 << wanted.first
        else:
            put(wanted.first, wanted.count, supplier.value(wanted))
            if wanted.supply in abi.STEADY:
                launch.steady_scalars |= (1 << wanted.count) - 1 << wanted.first
    if "architected_flat_scratch" in supplier.target.features:
        put(_FLAT_SCRATCH, 2, SCRATCH)
    if kernel.hand_written and supplier.target.generation in (6, 7, 8):
        put(Register.M0, 1, 0xFFFF)  # some never set it, and count on the LDS limit that others left there
    put(Register.MODE, 1, kernel.mode)
    put(Register.LDS_BYTES, 1, launch.lds_bytes)
    put(Register.CODE_BASE, 2, supplier.image_address)
