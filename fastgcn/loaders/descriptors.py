"""Launch set-up from the hardware's program resource registers and the structures that hold them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target
from fastgcn.loaders.blob import Blob, bits
from fastgcn.loaders.model import KernelInfo, SgprInput, Supply
from fastgcn.machine.structs import aligned

MAX_USER_SGPRS = 16
_KERNEL_CODE_BYTES = 256
# Firmware that preloads arguments skips the code that would load them.
_PRELOAD_PROLOGUE_BYTES = 256


class Request(NamedTuple):
    """An `SgprInput` that has no place yet."""

    supply: Supply
    registers: int
    argument: int = 0
    extent: int = 0


# In the order of their enabling bits, which is also their order in the registers.
HSA_USER_SGPRS = (
    Request(Supply.SCRATCH_DESCRIPTOR, 4),
    Request(Supply.DISPATCH_POINTER, 2),
    Request(Supply.QUEUE_POINTER, 2),
    Request(Supply.ARGUMENT_POINTER, 2),
    Request(Supply.DISPATCH_ID, 2),
    Request(Supply.FLAT_SCRATCH_INIT, 2),
    Request(Supply.SCRATCH_BYTES, 1),
    *(Request(Supply.GROUP_COUNT, 1, axis) for axis in range(3)),
)
# By their enabling bit in COMPUTE_PGM_RSRC2.
_SYSTEM_SGPRS = {
    **{7 + axis: Request(Supply.GROUP_ID, 1, axis) for axis in range(3)},
    10: Request(Supply.GROUP_INFO, 1),
    0: Request(Supply.SCRATCH_WAVE_OFFSET, 1),
}


def placed(requests: Iterable[Request], first: int = 0) -> tuple[SgprInput, ...]:
    inputs = []
    for supply, count, index, extent in requests:
        inputs.append(SgprInput(supply, first, count, index, extent))
        first += count
    return tuple(inputs)


def system_sgprs(rsrc2: int, target: Target) -> tuple[SgprInput, ...]:
    if "architected_flat_scratch" in target.features:
        rsrc2 &= ~1
    enabled = (request for bit, request in _SYSTEM_SGPRS.items() if bits(rsrc2, bit))
    return placed(enabled, first=user_sgpr_count(rsrc2))


def user_sgpr_count(rsrc2: int) -> int:
    return bits(rsrc2, 1, 5)


def work_item_ids(rsrc2: int) -> int:
    return min(bits(rsrc2, 11, 2) + 1, 3)


def mode_register(float_mode: int, dx10_clamp: int, ieee: int) -> int:
    return float_mode & 0xFF | dx10_clamp << 8 | ieee << 9


def _from_registers(
    name: str, entry: int, target: Target, registers: tuple[int, int, int], user: list[Request]
) -> KernelInfo:
    rsrc1, rsrc2, rsrc3 = registers
    needed = sum(request.registers for request in user)
    if needed > user_sgpr_count(rsrc2):
        raise LoadError(
            f"kernel {name!r} enables {needed} user SGPRs, but its descriptor counts {user_sgpr_count(rsrc2)}"
        )
    granules = bits(rsrc1, 0, 6) + 1
    vgprs, agprs, accum_offset = granules * 4, 0, 0
    if "unified_registers" in target.features:
        accum_offset = (bits(rsrc3, 0, 6) + 1) * 4
        vgprs = min(accum_offset, granules * 8)
        agprs = min(granules * 8 - vgprs, 256)
    elif "cdna1" in target.features:
        agprs = vgprs
    mode = mode_register(bits(rsrc1, 12, 8), dx10_clamp=bits(rsrc1, 21), ieee=bits(rsrc1, 23))
    exceptions, fp16_overflow = bits(rsrc2, 24, 7), bits(rsrc1, 26)
    return KernelInfo(
        name=name,
        entry=entry,
        vgprs=vgprs,
        agprs=agprs,
        accum_offset=accum_offset,
        tg_split=bool(accum_offset and bits(rsrc3, 16)),
        sgprs=aligned((bits(rsrc1, 6, 4) + 1) * 8, 16 if target.generation in (8, 9) else 8),
        mode=mode | exceptions << 12 | fp16_overflow << 23,
        initial_sgprs=placed(user) + system_sgprs(rsrc2, target),
        work_item_ids=work_item_ids(rsrc2),
        packed_work_item_ids="packed_ids" in target.features,
    )


def _enabled(properties: int, count: int) -> list[Request]:
    return [request for bit, request in enumerate(HSA_USER_SGPRS[:count]) if bits(properties, bit)]


def from_kernel_descriptor(name: str, image: Blob, offset: int, target: Target) -> KernelInfo:
    """The 64-byte descriptor of code object v3 and later."""
    lds, scratch, arguments, to_entry, rsrc3, rsrc1, rsrc2, properties, preload = image.unpack(
        "<III4xq20xIIIHH4x", offset, f"the descriptor of kernel {name!r}"
    )
    user = _enabled(properties, 7)
    entry = offset + to_entry
    if bits(preload, 0, 7) and "kernarg_preload" in target.features:
        user.append(Request(Supply.PRELOADED_ARGUMENTS, bits(preload, 0, 7), 4 * bits(preload, 7, 9)))
        entry += _PRELOAD_PROLOGUE_BYTES
    kernel = _from_registers(name, entry, target, (rsrc1, rsrc2, rsrc3), user)
    return replace(
        kernel,
        lds_bytes=lds,
        scratch_bytes=scratch,
        argument_bytes=arguments,
        dynamic_stack=bool(bits(properties, 11)),
    )


def from_kernel_code(name: str, image: Blob, offset: int, target: Target) -> KernelInfo:
    """The amd_kernel_code_t that precedes a kernel in code object v2."""
    header = image.part(offset, _KERNEL_CODE_BYTES, f"the header of kernel {name!r}")
    to_entry, rsrc1, rsrc2, properties, scratch, lds, arguments = header.unpack("<16xq24xIIIII4xQ", 0, "")
    no_accumulation_registers = 63
    registers = (rsrc1, rsrc2, no_accumulation_registers)
    kernel = _from_registers(name, offset + to_entry, target, registers, _enabled(properties, 10))
    return replace(
        kernel,
        lds_bytes=lds,
        scratch_bytes=scratch,
        argument_bytes=arguments,
        dynamic_stack=bool(bits(properties, 20)),
    )
