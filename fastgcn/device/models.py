"""The GPUs that fastgcn models, and how many wavefronts of a kernel each can hold."""

from functools import cache
from typing import NamedTuple

from fastgcn.errors import ArgumentError, LoadError
from fastgcn.isa.targets import AMD_IL, Target, target_named
from fastgcn.loaders.model import KernelInfo
from fastgcn.machine.registers import LANES
from fastgcn.machine.simds import team_size
from fastgcn.machine.structs import aligned

SIMDS = 4  # in a compute unit
_MAX_BARRIER_GROUPS = 16  # groups of more than one wavefront in a compute unit


class Model(NamedTuple):
    name: str
    target: str
    compute_units: int
    wave_slots: int  # of a SIMD, like the next two
    vgprs: int
    sgprs: int
    lds_bytes: int  # of a compute unit
    group_lds_bytes: int
    lds_granule: int
    gds_bytes: int

    @property
    def code(self) -> Target:
        return AMD_IL if self.target == AMD_IL.name else target_named(self.target)


_K = 1024
MODELS = {
    row.name: row
    for row in (
        Model("tahiti", "gfx600", 32, 10, 256, 512, 64 * _K, 32 * _K, 256, 64 * _K),
        Model("hawaii", "gfx701", 44, 10, 256, 512, 64 * _K, 64 * _K, 512, 64 * _K),
        Model("fiji", "gfx803", 64, 10, 256, 800, 64 * _K, 64 * _K, 512, 64 * _K),
        Model("polaris10", "gfx803", 36, 10, 256, 800, 64 * _K, 64 * _K, 512, 64 * _K),
        Model("vega10", "gfx900", 64, 10, 256, 800, 64 * _K, 64 * _K, 512, 64 * _K),
        Model("vega20", "gfx906", 60, 10, 256, 800, 64 * _K, 64 * _K, 512, 64 * _K),
        Model("mi100", "gfx908", 120, 10, 256, 800, 64 * _K, 64 * _K, 512, 4 * _K),
        Model("mi210", "gfx90a", 104, 8, 512, 800, 64 * _K, 64 * _K, 512, 0),
        Model("mi300x", "gfx942", 304, 8, 512, 800, 64 * _K, 64 * _K, 512, 0),
        Model("mi350x", "gfx950", 256, 8, 512, 800, 160 * _K, 160 * _K, 1280, 0),
        # It runs only AMD IL, and alone has shared registers. AMD calls its compute units SIMDs.
        Model("rv770", AMD_IL.name, 10, 6, 0, 0, 16 * _K, 16 * _K, 256, 0),
    )
}


def can_run(model: Model, target: Target) -> bool:
    """Within a generation, each CDNA version is a family of its own: opcodes and the ABI differ."""
    if target is AMD_IL:
        return True
    own = model.code
    same_version = all(own.has(f"cdna{version}") == target.has(f"cdna{version}") for version in range(1, 5))
    return same_version and own.generation == target.generation


def require_runnable(model: Model, kernel: KernelInfo, target: Target) -> None:
    if not can_run(model, target):
        raise ArgumentError(f"{kernel.name} is {target} code, which {model.name} ({model.target}) cannot run")
    if kernel.shared_registers and model.code is not AMD_IL:
        raise ArgumentError(
            f"{kernel.name} declares shared registers, which rv770 has and {model.name} has not"
        )
    if kernel.gds_bytes > model.gds_bytes:
        raise ArgumentError(
            f"{kernel.name} declares {kernel.gds_bytes:,} bytes of GDS; {model.name} has {model.gds_bytes:,}"
        )


def default_model(kernel: KernelInfo, target: Target) -> Model:
    """AMD IL that was written for a later chip than the RV770 may need more memory than that has."""
    model = model_for(target)
    outgrown = kernel.gds_bytes > model.gds_bytes or kernel.lds_bytes > model.group_lds_bytes
    return MODELS["hawaii"] if target is AMD_IL and outgrown and not kernel.shared_registers else model


@cache
def model_for(target: Target) -> Model:
    """The first model with that very target, or else the first that can run its code."""
    relatives = [row for row in MODELS.values() if can_run(row, target)]
    return next((row for row in relatives if row.target == target.name), relatives[0])


def model_named(name: str) -> Model:
    if not isinstance(name, str):
        raise ArgumentError(f"a device is named by a string, such as 'tahiti', not by {name!r}")
    key = name.strip().lower()
    try:
        return MODELS.get(key) or model_for(AMD_IL if key == AMD_IL.name else target_named(key))
    except LoadError:
        raise ArgumentError(
            f"unknown device {name!r}; give a gfx name or one of {', '.join(MODELS)}"
        ) from None


class Occupancy(NamedTuple):
    groups_per_unit: int
    limit: str  # what keeps it from being more
    reason: str  # the figures behind that


def occupancy(model: Model, kernel: KernelInfo, waves: int, lds_bytes: int) -> Occupancy:
    """For groups of `waves` wavefronts that each take `lds_bytes`."""

    def in_file(name: str, size: int, wanted: int, granule: int) -> Occupancy:
        taken = aligned(max(wanted, 1), granule)
        reason = f"a wavefront takes {taken} of a SIMD's {size}"
        return Occupancy(SIMDS * (size // taken) // waves, name, reason)

    slots = SIMDS * model.wave_slots
    is_unified = model.code.has("unified_registers")
    vgprs, granule = (kernel.vgprs + kernel.agprs, 8) if is_unified else (max(kernel.vgprs, kernel.agprs), 4)
    limits = [
        Occupancy(
            slots // waves, "wavefront slots", f"a workgroup takes {waves} of a compute unit's {slots}"
        ),
    ]
    if kernel.sgprs:  # AMD IL leaves its registers to the driver's compiler
        limits.append(in_file("VGPRs", model.vgprs, vgprs, granule))
        limits.append(in_file("SGPRs", model.sgprs, kernel.sgprs, 8 if model.sgprs == 512 else 16))
    if lds_bytes > model.group_lds_bytes:
        reason = f"a workgroup needs {lds_bytes:,} bytes, and can have at most {model.group_lds_bytes:,}"
        return Occupancy(0, "LDS", reason)
    if taken := aligned(lds_bytes, model.lds_granule):
        reason = f"a workgroup takes {taken:,} of a compute unit's {model.lds_bytes:,} bytes"
        limits.append(Occupancy(model.lds_bytes // taken, "LDS", reason))
    if kernel.shared_registers:
        reason = "fastgcn then keeps only as many workgroups as make whole pairs of wavefronts"
        return Occupancy(team_size(waves), "shared registers", reason)
    if waves > 1:
        reason = f"a workgroup of several wavefronts takes one of a compute unit's {_MAX_BARRIER_GROUPS}"
        limits.append(Occupancy(_MAX_BARRIER_GROUPS, "barriers", reason))
    return min(limits, key=lambda limit: limit.groups_per_unit)


def require_room(model: Model, kernel: KernelInfo, waves: int, lds_bytes: int) -> None:
    """A GPU refuses a workgroup that no compute unit can hold."""
    groups, limit, reason = occupancy(model, kernel, waves, lds_bytes)
    if groups or kernel.claims_all_registers:
        return
    fitting = (fewer for fewer in range(waves, 0, -1) if occupancy(model, kernel, fewer, lds_bytes)[0])
    raise ArgumentError(
        f"a workgroup of {waves} wavefronts of {kernel.name} fits on no compute unit of {model.name}, "
        f"for lack of {limit}: {reason}; at most {LANES * next(fitting, 0)} work-items fit"
    )
