"""A kernel, and launching it."""

import math
import random
import time
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

from fastgcn.engine.code import MachineCode, reachable
from fastgcn.engine.execution import Deadlocked, Execution, Faulted, Overdue, Progress
from fastgcn.engine.linker import TRANSLATION, Delays
from fastgcn.engine.program import ENGINES, Program
from fastgcn.engine.variants import Transform, Variant, shuffling_stores
from fastgcn.errors import ArgumentError, Error
from fastgcn.ir.nodes import Block
from fastgcn.isa import Instruction, Target
from fastgcn.loaders.model import KernelInfo
from fastgcn.machine.sites import address_of, make_site, mode_of
from fastgcn.runtime import abi, faults, printf, stage, waits
from fastgcn.runtime.address_space import AddressSpace, Buffer, host_address, mapping
from fastgcn.runtime.arguments import Arguments
from fastgcn.runtime.device import Device
from fastgcn.runtime.geometry import Size, axes, geometry_for, padded
from fastgcn.runtime.gws import GlobalWaveSync
from fastgcn.runtime.image import Image
from fastgcn.runtime.models import model_for
from fastgcn.runtime.plan import Plan, entry_site, shape_of
from fastgcn.runtime.result import Result, Stats

MAX_THREADS = 1024
_PLANS_KEPT = 16


class Kernel:
    """Comes from `Module[name]`."""

    def __init__(self, image: Image, info: KernelInfo) -> None:
        self.info = info
        self._image = image
        self._code = MachineCode(image.code.image, shape_of(image, info))
        self._program = Program(self._code)
        self._variants: dict[tuple[Transform, ...], Program] = {}
        self._makes_requests: bool | None = None  # known from the first launch
        self._default_model = model_for(self.target)
        self._plans: dict[tuple[Any, ...], Plan] = {}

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
        _check_options(lds_bytes, device, threads, engine, timeout, seed)
        if bindings or check:
            raise ArgumentError(f"{self.name} takes no keyword {next(iter(bindings), 'check')!r}")
        memory = device.memory if device else AddressSpace()
        arguments = Arguments(self.info, args, memory, self.info.lds_bytes + int(lds_bytes))
        plan = self._plan(device, global_size, local_size, global_offset, arguments.lds_bytes)
        segment, launch = plan.bind(arguments)
        slots, _kept_alive = memory.snapshot()
        formats = self._image.code.printf_formats
        if formats:
            output = printf.new_buffer()
            slots.append(
                mapping(abi.PRINTF_ADDRESS, output.nbytes, host_address(output), range(output.nbytes))
            )

        delays = Delays()
        borrowed = stage.borrow(delays)
        space = borrowed.space
        slots += (*plan.slots, borrowed.map_arguments(segment))
        space.begin(launch)
        space.launch.threads = 1 if plan.groups == 1 else min(threads or stage.available_cores(), plan.groups)
        program = self._program
        if seed is not None:
            space.launch.seed, space.launch.threads = _native_seed(seed), 1
            program = self._variant(shuffling_stores)
        windows = device.windows if device else borrowed.clean_windows()
        deadline = None if timeout is None else started + timeout
        if self._makes_requests is None:
            with delays.translating():
                self._makes_requests = self._code.can_make_requests(self.info.entry)
        execution = Execution(space, program, engine, delays)
        error: Error | None = None
        # After any other exception, such as a second Ctrl-C, a thread might still be using the stage.
        try:
            if self._makes_requests:
                gws = device.gws if device else GlobalWaveSync()
                with gws.lent_to(space.launch, timeout) as _sync:
                    execution.run(slots, windows, deadline, progress)
            else:
                execution.run(slots, windows, deadline, progress)
        except Faulted as fault:
            error = faults.fault_error(self._scene(arguments, segment, plan), fault.worker)
        except Deadlocked:
            error = waits.deadlock_error(self._scene(arguments, segment, plan), space.launch, plan)
        except Overdue:
            error = waits.timeout_error(
                self._scene(arguments, segment, plan), space.launch, plan, timeout or 0
            )
        instructions, wavefronts = space.launch.instructions, space.launch.wavefronts
        borrowed.gds_is_used |= self._code.uses_gds
        stage.give_back(borrowed)

        printed = printf.printed_text(output, formats) if formats else ""
        if error:
            if printed:
                error.add_note(f"The kernel printed:\n{printed}")
            raise error
        seconds = time.perf_counter() - started - delays.compiling
        return Result(Stats(instructions, wavefronts, seconds, delays.compiling), printed)

    def _variant(self, *transforms: Transform) -> Program:
        """The program whose blocks have been through these."""
        if transforms not in self._variants:
            self._variants.setdefault(transforms, Program(Variant(self._code, transforms)))
        return self._variants[transforms]

    def _plan(
        self, device: Device | None, total: Size, local: Size | None, offset: Size | None, lds: int
    ) -> Plan:
        sizes = (
            axes(total, "global_size"),
            None if local is None else axes(local, "local_size"),
            None if offset is None else axes(offset, "global_offset"),
        )
        model = device.model if device else self._default_model
        plan = self._plans.get((model.name, sizes, lds))
        if plan is None:
            if len(self._plans) >= _PLANS_KEPT:
                self._plans.clear()
            plan = Plan(self._image, self.info, model, geometry_for(self.info, *sizes), lds)
            self._plans[model.name, sizes, lds] = plan
        return plan

    def _scene(self, arguments: Arguments, segment: bytearray, plan: Plan) -> faults.Scene:
        buffers = [
            *arguments.buffers(),
            Buffer("the argument segment", abi.ARGUMENTS_ADDRESS, len(segment)),
            Buffer("the code object's code and data", self._image.base, self._image.memory.nbytes),
        ]
        return faults.Scene(self.name, self._describe, buffers, plan.scratch_bytes, arguments.lds_bytes)

    def _describe(self, address: int) -> str:
        if address >= len(self._image.code.image):
            return f"offset {address:#x}, past the end of the code"
        line = self._image.code.source_line(address)
        return f"`{self._code.instruction_at(address)}` (offset {address:#x}{f', {line}' if line else ''})"

    @cached_property
    def _entries(self) -> list[int]:
        """Where the kernel starts, and the functions of its code object, which it may call."""
        code = self._image.code
        kernels = {kernel.entry for kernel in code.kernels.values()}
        called = [function.offset for name, function in code.functions.items() if name not in code.kernels]
        return [self.info.entry, *(offset for offset in called if offset not in kernels)]

    def _blocks(self) -> list[Block]:
        mode = mode_of(entry_site(self.info))
        with TRANSLATION:
            blocks = list(reachable(self._code, [entry_site(self.info)], lambda _: True))
            if any(block.successors is None for block in blocks):
                reached = self._code.instructions_from(self._entries)
                regions = dict.fromkeys(self._code.region_at(instruction.address) for instruction in reached)
                starts = [make_site(start, mode) for region in regions for start in region.starts]
                blocks = list(reachable(self._code, starts, lambda _: True))
        return sorted(blocks, key=lambda block: address_of(block.site))

    def instructions(self) -> list[Instruction]:
        """Those that control flow can reach, in address order."""
        addresses = {origin.address for block in self._blocks() for origin in block.origins}
        with TRANSLATION:
            return self._code.instructions_from(sorted(addresses))

    def ir(self) -> str:
        """The lane IR, as text."""
        from fastgcn.ir.printer import block_text

        return "\n\n".join(map(block_text, self._blocks()))

    def python(self) -> str:
        """The Python that the JIT generates for numba."""
        sites = [block.site for block in self._blocks()]
        with TRANSLATION:
            return self._program.python(sites)


def _native_seed(seed: int) -> int:
    """Never zero, and unrelated for seeds that are close."""
    return random.Random(int(seed)).randrange(1, 1 << 32)


def _check_options(lds_bytes: Any, device: Any, threads: Any, engine: Any, timeout: Any, seed: Any) -> None:
    if seed is not None and not (hasattr(seed, "__index__") and seed >= 0):
        raise ArgumentError(f"seed must be None or a whole number from 0 up, not {seed!r}")
    if engine not in ENGINES:
        raise ArgumentError(f"engine must be one of {', '.join(map(repr, ENGINES))}, not {engine!r}")
    if not hasattr(lds_bytes, "__index__") or lds_bytes < 0:
        raise ArgumentError(f"lds_bytes must be a number of bytes, not {lds_bytes!r}")
    if device is not None and not isinstance(device, Device):
        raise ArgumentError(f"device must be a fastgcn.Device, not {device!r}")
    if threads is not None and not (hasattr(threads, "__index__") and 1 <= threads <= MAX_THREADS):
        raise ArgumentError(f"threads must be None or from 1 to {MAX_THREADS}, not {threads!r}")
    if timeout is not None and not (hasattr(timeout, "__float__") and 0 < timeout <= math.inf):
        raise ArgumentError(f"timeout must be None or a positive number of seconds, not {timeout!r}")
