"""A kernel as users see it."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from fastgcn.api.bindings import bound
from fastgcn.device.device import Device
from fastgcn.device.geometry import Size, axes, padded, sizes_of
from fastgcn.device.image import Image
from fastgcn.device.launcher import Launcher
from fastgcn.device.observers import observed_by
from fastgcn.device.options import Options, is_count
from fastgcn.device.plan import entry_key, shape_of
from fastgcn.device.result import Result
from fastgcn.device.setup import Setups
from fastgcn.errors import ArgumentError
from fastgcn.il.code import ShaderCode
from fastgcn.ir.code import reachable
from fastgcn.ir.nodes import Block
from fastgcn.isa import Target
from fastgcn.loaders.lazy import lazy_property
from fastgcn.loaders.model import KernelInfo
from fastgcn.machine.keys import address_of, make_key, mode_of
from fastgcn.native.code_loader import TRANSLATION
from fastgcn.scheduler.execution import Progress
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.tools.checks.findings import checks_named

_ROCM_STACK_BYTES = 1024  # per lane, unless the host calls hipDeviceSetLimit


class Kernel:
    """Comes from `Module[name]`."""

    def __init__(self, image: Image, info: KernelInfo) -> None:
        self.info = info
        self._image = image
        shader = image.code.shader
        shape, is_paced = shape_of(image, info), info.hand_written
        self._code = ShaderCode(shader) if shader else MachineCode(image.code.image, shape, is_paced)
        self._setups = Setups(image, info)
        self._launcher = Launcher(image, info, self._code)

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def target(self) -> Target:
        return self._image.code.target

    def __repr__(self) -> str:
        return f"<Kernel {self.name} for {self.target}>"

    def __getitem__(self, sizes: tuple[Size, Size]) -> Callable[..., Result]:
        """`kernel[grid, block](*args)` launches with sizes in blocks and threads."""
        if not isinstance(sizes, tuple) or len(sizes) != 2:
            raise ArgumentError(f"write kernel[grid, block](...), not kernel[{sizes!r}]")
        grid, block = axes(sizes[0], "grid"), axes(sizes[1], "block")
        total = [blocks * threads for blocks, threads in zip(padded(grid), padded(block), strict=True)]
        return partial(self.run, global_size=total[: max(len(grid), len(block))], local_size=block)

    def run(
        self,
        *args: Any,
        global_size: Size,
        local_size: Size | None = None,
        global_offset: Size | None = None,
        lds_bytes: int = 0,
        stack_bytes: int | None = None,
        device: Device | None = None,
        threads: int | None = None,
        engine: str = "auto",
        check: str | Iterable[str] = (),
        timeout: float | None = None,
        seed: int | None = None,
        progress: Progress | None = None,
        **bindings: Any,
    ) -> Result:
        """Run to the end. Arrays change in place. docs/api.md describes the arguments."""
        started = time.perf_counter()
        options = Options(
            device, threads, engine, timeout, seed, progress, checks_named(check) if check else frozenset()
        )
        options.validate()
        if not is_count(lds_bytes):
            raise ArgumentError(f"lds_bytes must be a number of bytes, not {lds_bytes!r}")
        if self._image.code.shader:
            args, bindings = bound(self.info, args, bindings, global_offset), {}
        if bindings:
            raise ArgumentError(f"{self.name} takes no keyword {next(iter(bindings))!r}")
        sizes = sizes_of(global_size, local_size, global_offset)
        setups = self._setups
        if stack_bytes is not None or (options.checks and self.info.dynamic_stack):
            setups = self._setups_with_stack(stack_bytes, options.checks)
        setup = setups.get(args, sizes, int(lds_bytes), device)
        if not self._image.startup.is_due:
            return self._launcher.launch(setup, options, started)
        run_init_kernels(self._image, timeout)
        result = self._launcher.launch(setup, options, time.perf_counter())
        result.printed = self._image.startup.take_printed() + result.printed
        return result

    def _setups_with_stack(self, size: int | None, checks: frozenset[str]) -> Setups:
        """Recursion has room to spare, unless the launch is to show what would overflow on a GPU."""
        if size is None and "bounds" not in checks:
            return self._setups
        size = _ROCM_STACK_BYTES if size is None else size
        if not is_count(size):
            raise ArgumentError(f"stack_bytes must be None or a number of bytes, not {size!r}")
        scratch_bytes = max(int(size), self.info.scratch_bytes)
        return Setups(self._image, replace(self.info, dynamic_stack=False, scratch_bytes=scratch_bytes))

    @lazy_property
    def _stepwise(self) -> "Kernel":
        """The same kernel, with every value in a register after every instruction."""
        code = self._image.code
        if not code.shader:
            return self
        shader = type(code.shader)(code.shader.text, stepwise=True)
        return Kernel(Image(replace(code, shader=shader)), replace(self.info, vgprs=shader.rows))

    @lazy_property
    def _entries(self) -> list[int]:
        """Where the kernel starts, and the functions of its code object, which it may call."""
        code = self._image.code
        kernels = {kernel.entry for kernel in code.kernels.values()}
        called = [function.offset for name, function in code.functions.items() if name not in code.kernels]
        return [self.info.entry, *(offset for offset in called if offset not in kernels)]

    def _blocks(self) -> list[Block]:
        mode = mode_of(entry_key(self.info))
        with TRANSLATION:
            blocks = list(reachable(self._code, [entry_key(self.info)], lambda _: True))
            if any(block.successors is None for block in blocks):
                reached = self._code.instructions_from(self._entries)
                regions = dict.fromkeys(self._code.region_at(instruction.address) for instruction in reached)
                starts = [make_key(start, mode) for region in regions for start in region.starts]
                blocks = list(reachable(self._code, starts, lambda _: True))
        return sorted(blocks, key=lambda block: address_of(block.key))

    def instructions(self) -> list[Any]:
        """Those that control flow can reach, in address order."""
        addresses = {origin.address for block in self._blocks() for origin in block.origins}
        with TRANSLATION:
            return self._code.instructions_from(sorted(addresses))

    def source_line(self, address: int) -> str | None:
        """As "file:line", if the code has debug information."""
        return self._image.code.source_line(address)

    def ir(self) -> str:
        """The lane IR, as text."""
        from fastgcn.ir.printer import block_text

        return "\n\n".join(map(block_text, self._blocks()))

    def python(self) -> str:
        """The Python that the JIT generates for numba."""
        keys = [block.key for block in self._blocks()]
        with TRANSLATION:
            return self._launcher.program.python(keys, self._setups.typical_plan().launch)


def run_init_kernels(image: Image, timeout: float | None = None) -> None:
    """With one work-item each, unless they have run."""

    def launch(info: KernelInfo) -> str:
        kernel, options = Kernel(image, info), Options(None, 1, "auto", timeout, None, None)
        setup = kernel._setups.get((), sizes_of(1, 1, None), 0, None)
        with observed_by(None):
            return kernel._launcher.launch(setup, options, time.perf_counter()).printed

    image.startup.run(launch)


def require_kernel(kernel: object) -> None:
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"the first argument must be a Kernel, such as module[name], not {kernel!r}")
