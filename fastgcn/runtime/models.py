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
    )
}


@cache
def model_for(target: Target) -> Model:
    """The first model with that very target, or else the first of its generation."""
    relatives = [row for row in MODELS.values() if target_named(row.target).generation == target.generation]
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


def occupancy(model: Model, kernel: KernelInfo, waves: int, lds_bytes: int) -> Occupancy:
    """For groups of `waves` wavefronts that each take `lds_bytes`."""
    per_simd = {
        "wavefront slots": model.wave_slots,
        "VGPRs": model.vgprs // aligned(max(kernel.vgprs, 1), 4),
        "SGPRs": model.sgprs // aligned(max(kernel.sgprs, 1), 8 if model.sgprs == 512 else 16),
    }
    limits = {name: SIMDS * count // waves for name, count in per_simd.items()}
    if lds_bytes:
        limits["LDS"] = model.lds_bytes // aligned(lds_bytes, model.lds_granule)
    if waves > 1:
        limits["barriers"] = _MAX_BARRIER_GROUPS
    limit = min(limits, key=limits.__getitem__)
    return Occupancy(limits[limit], limit)
