"""The GPUs that fastgcn models, and how many wavefronts of a kernel each can hold."""

from functools import cache
from typing import NamedTuple

from fastgcn.errors import ArgumentError, LoadError
from fastgcn.isa.targets import Target, target_named
from fastgcn.loaders.model import KernelInfo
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
    )
}


def can_run(model: Model, target: Target) -> bool:
    """Within a generation, each CDNA version is a family of its own: opcodes and the ABI differ."""
    own = target_named(model.target)
    same_version = all(own.has(version) == target.has(version) for version in ("cdna1", "cdna2", "cdna3"))
    return same_version and own.generation == target.generation


def require_runnable(model: Model, kernel: KernelInfo, target: Target) -> None:
    if not can_run(model, target):
        raise ArgumentError(f"{kernel.name} is {target} code, which {model.name} ({model.target}) cannot run")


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
        return MODELS.get(key) or model_for(target_named(key))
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
    is_unified = target_named(model.target).has("unified_registers")
    vgprs, granule = (kernel.vgprs + kernel.agprs, 8) if is_unified else (kernel.vgprs, 4)
    limits = [
        Occupancy(
            slots // waves, "wavefront slots", f"a workgroup takes {waves} of a compute unit's {slots}"
        ),
        in_file("VGPRs", model.vgprs, vgprs, granule),
        in_file("SGPRs", model.sgprs, kernel.sgprs, 8 if model.sgprs == 512 else 16),
    ]
    if lds_bytes > model.group_lds_bytes:
        reason = f"a workgroup needs {lds_bytes:,} bytes, and can have at most {model.group_lds_bytes:,}"
        return Occupancy(0, "LDS", reason)
    if taken := aligned(lds_bytes, model.lds_granule):
        reason = f"a workgroup takes {taken:,} of a compute unit's {model.lds_bytes:,} bytes"
        limits.append(Occupancy(model.lds_bytes // taken, "LDS", reason))
    if waves > 1:
        reason = f"a workgroup of several wavefronts takes one of a compute unit's {_MAX_BARRIER_GROUPS}"
        limits.append(Occupancy(_MAX_BARRIER_GROUPS, "barriers", reason))
    return min(limits, key=lambda limit: limit.groups_per_unit)
