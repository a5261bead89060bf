"""A kernel that Triton has compiled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fastgcn import loaders
from fastgcn.api.kernel import Kernel
from fastgcn.device.image import Image
from fastgcn.device.result import Result
from fastgcn.errors import LoadError
from fastgcn.loaders.model import CodeObject, KernelInfo
from fastgcn.machine.registers import LANES
from fastgcn.triton.signature import Leaf

Grid = tuple[int, ...]  # of three
_OWN_BUFFERS = "global_scratch", "profile_scratch"  # the last arguments, which most kernels do not use


class Entry(NamedTuple):
    code: CodeObject
    info: KernelInfo

    @classmethod
    def of(cls, code_object: bytes, name: str) -> "Entry":
        return cls(*loaders.read(code_object, None, ()).kernel(name))


class Binary:
    def __init__(self, entry: Entry, metadata: Any, leaves: Sequence[Leaf]) -> None:
        code, info = entry
        names, parameters = [*(leaf.name for leaf in leaves), *_OWN_BUFFERS], info.parameters or ()
        if len(names) != len(parameters):
            raise LoadError(f"{info.name} has {len(parameters)} parameters, but Triton passes {len(names)}")
        named = tuple(replace(each, name=name) for each, name in zip(parameters, names, strict=True))
        self.kernel = Kernel(Image(code), replace(info, parameters=named))
        self._metadata, self._lanes = metadata, LANES * metadata.num_warps
        self._scratch_sizes = [getattr(metadata, f"{name}_size", 0) for name in _OWN_BUFFERS]
        self.has_scratch = any(self._scratch_sizes)

    def scratch_sizes(self, grid: Grid) -> list[int]:
        """Of Triton's own buffers, in bytes."""
        return [size * math.prod(grid) for size in self._scratch_sizes]

    def run(self, grid: Grid, arguments: Sequence[Any], options: Mapping[str, Any]) -> Result:
        """`options` are those of `Kernel.run`."""
        x, y, z = grid
        if self._metadata.launch_cooperative_grid:
            options = {"cooperative": True, **options}
        return self.kernel.run(
            *arguments,
            global_size=x * self._lanes if y == z == 1 else (x * self._lanes, y, z),  # which is quicker
            local_size=self._lanes,
            lds_bytes=self._metadata.shared,
            **options,
        )
