"""The sizes of a launch, checked against the kernel."""

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

from fastgcn.errors import ArgumentError
from fastgcn.loaders.model import KernelInfo
from fastgcn.machine.registers import LANES

Size = int | Iterable[int]
Triple = tuple[int, ...]
Sizes = tuple[Triple, Triple | None, Triple | None]  # global, local and offset
MAX_GROUP_ITEMS = 1024
PREFERRED_GROUP_ITEMS = 256
_MAX_GROUPS = 1 << 48


def axes(size: Any, what: str) -> tuple[int, ...]:
    if type(size) is int:
        return (size,)
    try:
        values = tuple(map(operator.index, size if type(size) is tuple or _is_sequence(size) else (size,)))
    except TypeError:
        values = ()
    if not 1 <= len(values) <= 3:
        raise ArgumentError(f"{what} must be an int or one to three ints, not {size!r}")
    return values


def sizes_of(total: Size, local: Size | None, offset: Size | None) -> Sizes:
    if type(total) is type(local) is int and offset is None:
        return (total,), (local,), None
    return (
        axes(total, "global_size"),
        None if local is None else axes(local, "local_size"),
        None if offset is None else axes(offset, "global_offset"),
    )


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def unflattened(index: int, sizes: Triple) -> tuple[int, int, int]:
    return index % sizes[0], index // sizes[0] % sizes[1], index // (sizes[0] * sizes[1])


def padded(values: tuple[int, ...], filler: int = 1) -> Triple:
    return values + (filler,) * (3 - len(values))


class Geometry(NamedTuple):
    dimensions: int
    global_size: Triple
    group_size: Triple
    offset: Triple

    @property
    def group_count(self) -> Triple:
        return tuple(-(-total // size) for total, size in zip(self.global_size, self.group_size, strict=True))

    @property
    def group_waves(self) -> int:
        return -(-math.prod(self.group_size) // LANES)

    def extent(self, position: Triple) -> Triple:
        """The sizes of that group, which may be partial."""
        sizes = zip(self.global_size, self.group_size, position, strict=True)
        return tuple(min(size, total - place * size) for total, size, place in sizes)


def _chosen_group_size(kernel: KernelInfo, global_size: Triple) -> Triple:
    """The largest that divides the grid, so that no group is partial, unless that wastes most lanes."""
    room, chosen = min(PREFERRED_GROUP_ITEMS, kernel.max_group_size), []
    for total in global_size:
        size = next(size for size in range(min(room, total), 0, -1) if total % size == 0)
        if size < min(room, total, LANES) // 2 and not kernel.uniform_groups:
            size = min(room, total)
        chosen.append(size)
        room //= size
    return tuple(chosen)


def _partial_groups(kernel: KernelInfo, total: Triple, group: Triple) -> str:
    def shown(sizes: Iterable[int]) -> str:
        return "x".join(map(str, sizes))

    pairs = list(zip(total, group, strict=True))
    rounded = (whole + -whole % size for whole, size in pairs)
    dividing = (next(part for part in range(size, 0, -1) if whole % part == 0) for whole, size in pairs)
    other_group = "" if kernel.required_group_size else f", or a group size of {shown(dividing)}"
    return (
        f"{kernel.name} was compiled for whole workgroups, but the global size {shown(total)} is no multiple "
        f"of the group size {shown(group)}; take a global size of {shown(rounded)}, if the kernel checks its "
        f"ids{other_group}"
    )


def geometry_for(
    kernel: KernelInfo, global_size: Triple, local_size: Triple | None, offset: Triple | None
) -> Geometry:
    dimensions = max(len(global_size), len(local_size or ()))
    for what, values, lowest, bits in (
        ("global_size", global_size, 1, 32),
        ("local_size", local_size or (), 1, 32),
        ("global_offset", offset or (), 0, 64),
    ):
        if not all(lowest <= value < 1 << bits for value in values):
            raise ArgumentError(f"{what} is {values}, but each part must be from {lowest} to 2**{bits} - 1")
    total, required = padded(global_size), kernel.required_group_size
    group = padded(local_size) if local_size else required or _chosen_group_size(kernel, total)
    if required and group != required:
        raise ArgumentError(f"{kernel.name} requires a group size of {required}, not {group}")
    most = min(kernel.max_group_size, MAX_GROUP_ITEMS)
    if math.prod(group) > most:
        raise ArgumentError(
            f"a group of {group} has {math.prod(group)} work-items, but {kernel.name} allows at most {most}"
        )
    if kernel.uniform_groups and any(whole % size for whole, size in zip(total, group, strict=True)):
        used = max(dimensions, *(axis + 1 for axis, size in enumerate(group) if size > 1))
        raise ArgumentError(_partial_groups(kernel, total[:used], group[:used]))
    geometry = Geometry(dimensions, total, group, padded(offset or (), 0))
    if math.prod(geometry.group_count) > _MAX_GROUPS:
        raise ArgumentError(f"a grid of {total} has more than 2**48 workgroups")
    return geometry
