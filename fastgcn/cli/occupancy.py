"""How much of a kernel a device holds at once, for `fastgcn info`."""

import math
from typing import Any

import fastgcn
from fastgcn.cli.kernel_arguments import parse_sizes
from fastgcn.device.geometry import PREFERRED_GROUP_ITEMS, Triple, axes, geometry_for
from fastgcn.device.models import default_model, model_named, occupancy, require_runnable
from fastgcn.errors import ArgumentError


def occupancy_report(
    kernel: fastgcn.Kernel, device: str | None, local_size: str | None, dynamic_lds_bytes: int
) -> dict[str, Any]:
    """By default for the device and the workgroup size that a large launch would get."""
    info = kernel.info
    model = default_model(info, kernel.target) if device is None else model_named(device)
    require_runnable(model, info, kernel.target)
    size: Triple = info.required_group_size or (min(PREFERRED_GROUP_ITEMS, info.max_group_size),)
    if local_size is not None:
        try:
            size = axes(parse_sizes(local_size), "--local-size")
        except ValueError as error:
            raise ArgumentError(str(error)) from None
    waves = geometry_for(info, size, size, None).group_waves
    groups, limit, reason = occupancy(model, info, waves, info.lds_bytes + dynamic_lds_bytes)
    return {
        "device": model.name,
        "group_size": math.prod(size),
        "groups_per_compute_unit": groups,
        "groups": groups * model.compute_units,
        "wavefronts": groups * model.compute_units * waves,
        "limit": limit,
        "reason": reason,
    }


def show_occupancy(report: dict[str, Any]) -> None:
    print(
        " {device} holds {groups:,} workgroups of {group_size} ({wavefronts:,} wavefronts), "
        "{groups_per_compute_unit} on each compute unit\n  limited by {limit}: {reason}".format_map(report)
    )
