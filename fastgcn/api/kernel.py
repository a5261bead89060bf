"""A kernel as users see it."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fastgcn.api.bindings import bound
from fastgcn.api.device import Device
from fastgcn.api.dispatches import Dispatches
from fastgcn.api.views import Views
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.geometry import Size, axes, padded, sizes_of
from fastgcn.device.image import Image
from fastgcn.device.instruments import Instrument
from fastgcn.device.options import DEFAULTS, Options, is_count
from fastgcn.device.program import Program
from fastgcn.device.queue import Queue
from fastgcn.device.result import Result
from fastgcn.errors import ArgumentError
from fastgcn.isa import Target
from fastgcn.loaders.lazy import lazy_property
from fastgcn.loaders.model import KernelInfo
from fastgcn.scheduler.execution import Progress
from fastgcn.tools.checks.names import checks_named

_ROCM_STACK_BYTES = 1024  # per lane, unless the host calls hipDeviceSetLimit
_IDLE_QUEUES: list[Queue] = []  # each thread that launches takes one


class Kernel:
    """Comes from `Module[name]`."""

    def __init__(self, image: Image, info: KernelInfo) -> None:
        self.info = info
        self._image = image
        self.program = Program.of(image, info)
        self._dispatches = Dispatches(self.program)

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
        cooperative: bool = False,
        device: Device | None = None,
        threads: int | None = None,
        engine: str = "auto",
        check: str | Iterable[str] = (),
        timeout: float | None = None,
        seed: int | None = None,
        matrix_sums: str = "exact",
        progress: Progress | None = None,
        instruments: Sequence[Instrument] = (),
        **bindings: Any,
    ) -> Result:
        """Run to the end. Arrays change in place. docs/api.md describes the arguments."""
        started = time.perf_counter()
        checks = checks_named(check) if check else None
        if threads is timeout is seed is progress is None and engine == "auto" and matrix_sums == "exact":
            options = DEFAULTS  # which saves a twentieth of a short launch
        else:
            (options := Options(threads, engine, timeout, seed, progress, matrix_sums)).validate()
        if device is not None and not isinstance(device, Device):
            raise ArgumentError(f"device must be a fastgcn.Device, not {device!r}")
        if type(lds_bytes) is not int or lds_bytes < 0:
            lds_bytes = _byte_count(lds_bytes, "lds_bytes must be")
        if self._image.code.shader:
            args, bindings = bound(self.info, args, bindings, global_offset), {}
        if bindings:
            raise ArgumentError(f"{self.name} takes no keyword {next(iter(bindings))!r}")
        sizes = sizes_of(global_size, local_size, global_offset)
        if stack_bytes is None:
            # Recursion has room to spare, unless the launch is to show what would overflow on a GPU.
            stack_bytes = (
                _ROCM_STACK_BYTES if checks and "bounds" in checks and self.info.dynamic_stack else None
            )
        else:
            stack_bytes = _byte_count(stack_bytes, "stack_bytes must be None or")
        dispatch = self._dispatches.get(args, sizes, lds_bytes, stack_bytes, device, bool(cooperative))
        if checks:
            from fastgcn.tools.checks.checker import Checker

            instruments = (Checker(checks), *instruments)
        if not self._image.startup.is_due:
            return _launch(dispatch, options, instruments, started)
        run_init_kernels(self._image, timeout)
        result = _launch(dispatch, options, instruments, time.perf_counter())
        result.printed = self._image.startup.take_printed() + result.printed
        return result

    @lazy_property
    def _stepwise(self) -> "Kernel":
        """The same kernel, with every value in a register after every instruction."""
        code = self._image.code
        if not code.shader:
            return self
        shader = type(code.shader)(code.shader.text, stepwise=True)
        return Kernel(Image(replace(code, shader=shader)), replace(self.info, vgprs=shader.rows))

    def instructions(self) -> list[Any]:
        """Those that control flow can reach, in address order."""
        return self._views.instructions()

    def source_line(self, address: int) -> str | None:
        """As "file:line", if the code has debug information."""
        return self._image.code.source_line(address)

    @lazy_property
    def _views(self) -> Views:
        return Views(self.program)

    def ir(self, after: str | None = None) -> str:
        """The lane IR as text: as it was lifted, or `after` that pass of the optimiser, or after "all"."""
        return self._views.ir(after)

    def python(self) -> str:
        """The Python that the JIT has generated, or would generate for a launch like the kernel's first."""
        return "\n\n".join(self._views.sources())

    def host_assembly(self) -> str:
        """What that Python compiles to on this processor."""
        return self._views.host_assembly()

    def failed_guards(self) -> str:
        """The guards of compiled code that have failed in the kernel's launches so far."""
        return "\n".join(self._views.failed_guards())


def _byte_count(value: Any, rule: str) -> int:
    if not is_count(value):
        raise ArgumentError(f"{rule} a number of bytes, not {value!r}")
    return int(value)


def _launch(
    dispatch: Dispatch, options: Options, instruments: Sequence[Instrument], started: float
) -> Result:
    try:
        queue = _IDLE_QUEUES.pop()
    except IndexError:
        queue = Queue()
    completion = queue.submit(dispatch, options, instruments, started)
    try:
        return completion.wait()
    finally:
        if completion.has_ended:  # after Ctrl-C it may not have
            _IDLE_QUEUES.append(queue)
            completion.failure = None  # its traceback leads back here, and that cycle would hold the arrays


def run_init_kernels(image: Image, timeout: float | None = None) -> None:
    """With one work-item each, unless they have run."""

    def launch(info: KernelInfo) -> str:
        dispatch = Dispatches(Program.of(image, info)).get((), sizes_of(1, 1, None), 0, None, None)
        return _launch(dispatch, Options(timeout=timeout), (), time.perf_counter()).printed

    image.startup.run(launch)


def require_kernel(kernel: object) -> None:
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"the first argument must be a Kernel, such as module[name], not {kernel!r}")
