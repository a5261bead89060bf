"""Takes one kernel's launches from their set-up to a result or an error."""

import random
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from fastgcn.device import abi, faults, printf, stage, waits
from fastgcn.device.gws import GlobalWaveSync
from fastgcn.device.host_calls import HostCalls
from fastgcn.device.image import Image
from fastgcn.device.observers import Ready, current_observer
from fastgcn.device.options import Options
from fastgcn.device.result import Result, Stats
from fastgcn.device.setup import Setup
from fastgcn.device.simds import SimdArray
from fastgcn.errors import Error
from fastgcn.il.code import ShaderCode
from fastgcn.loaders.lazy import lazy_property
from fastgcn.loaders.model import KernelInfo, Supply
from fastgcn.machine.layouts import Launch
from fastgcn.memory.allocations import host_address, mapping
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.execution import Deadlocked, Execution, Faulted, Overdue
from fastgcn.scheduler.translations import TranslationCache
from fastgcn.scheduler.variants import Transform, Variant, shuffling_stores
from fastgcn.scheduler.workspace import Workspace
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.tools.checks.findings import Finding

if TYPE_CHECKING:
    from fastgcn.device.checking import Checker
    from fastgcn.tools.checks.watching import Watching

Windows = Iterable[tuple[int, int, int]]


class Launcher:
    def __init__(self, image: Image, kernel: KernelInfo, code: MachineCode | ShaderCode) -> None:
        self._image, self._kernel, self._code = image, kernel, code
        self.program = TranslationCache(code)
        self._variants: dict[tuple[Transform, ...], TranslationCache] = {}
        self._makes_requests: bool | None = None
        self._calls_host = any(hidden.supply is Supply.HOSTCALL_BUFFER for hidden in kernel.hidden)

    def launch(self, setup: Setup, options: Options, started: float) -> Result:
        device, threads, engine, timeout, seed, progress, checks = options
        delays = Delays()
        borrowed = stage.borrow(delays)
        space, groups = borrowed.space, setup.plan.groups
        slots = [*setup.slots, borrowed.map_arguments(setup.segment)]
        if formats := self._image.code.printf_formats:
            output = printf.new_buffer(formats)
            size = output.nbytes
            slots.append(mapping(abi.PRINTF_ADDRESS, size, host_address(output), range(size)))

        space.begin(setup.launch)
        launch = space.launch
        launch.threads = 1 if groups == 1 else min(threads or stage.available_cores(), groups)
        program = self._program_for(setup, space, seed, delays)
        if self._makes_requests is None:
            with delays.translating():
                self._makes_requests = self._code.can_make_requests(self._kernel.entry)
        windows = device.windows if device else borrowed.clean_windows()
        watching = None
        if checks:
            program, watching = self._checker.begin(checks, launch, delays)
            watching.cover(slots, windows)
            engine = "interpreter"  # probes take most of the time, so compiling would not pay
        deadline = None if timeout is None else started + float(timeout)
        execution = Execution(space, program, engine, delays)
        if self._calls_host:
            host = HostCalls(min(groups, launch.max_resident) * launch.group_waves)
            execution.answer_host_calls = host.answer
            slots.append(host.slot)

        run = partial(execution.run, slots, deadline=deadline, progress=progress)
        # After an exception, such as a second Ctrl-C, a thread might still be using the stage.
        error = self._run(run, windows, setup, options, launch, watching)
        instructions, wavefronts = launch.instructions, launch.wavefronts
        slow = launch.interpreted_instructions, launch.deoptimisations
        findings = watching.findings(self._kernel.name, setup.buffers) if watching else []
        borrowed.gds_is_used |= self._code.uses_gds
        stage.give_back(borrowed)

        printed = printf.printed_text(output, formats) if formats else ""
        printed += host.printed if self._calls_host else ""
        if error:
            raise _with_notes(error, printed, findings)
        seconds = time.perf_counter() - started - delays.compiling
        return Result(Stats(instructions, wavefronts, seconds, delays.compiling, *slow), printed, findings)

    def _program_for(
        self, setup: Setup, space: Workspace, seed: int | None, delays: Delays
    ) -> TranslationCache:
        program = self.program
        if seed is not None:
            space.launch.seed, space.launch.threads = _native_seed(seed), 1
            program = self._variant(shuffling_stores)
        if observer := current_observer():
            program = observer(Ready(program, space, setup.plan.geometry, self._scene(setup), delays))
        return program

    def _run(
        self,
        run: Callable[[Windows], None],
        windows: Windows,
        setup: Setup,
        options: Options,
        launch: Launch,
        watching: "Watching | None",
    ) -> Error | None:
        """Lends the launch what it shares with others, and gives the kernel's error if it has one."""
        device, timeout = options.device, options.timeout
        try:
            if self._makes_requests:
                with (device.gws if device else GlobalWaveSync()).lent_to(launch, timeout) as _sync:
                    run(windows)
            elif self._kernel.shared_registers:
                simds = (device and device.simds) or SimdArray(setup.plan.model.compute_units)
                with simds.lent_to(launch, timeout) as _groups:
                    if "uninit" not in options.checks:
                        simds.lose_track()
                    if watching:
                        undefined = simds.undefined_bits()
                        watching.cover_shared(simds.window, host_address(undefined))
                    run([simds.window])
            else:
                if device and device.simds:
                    device.simds.deal(setup.plan.groups)
                run(windows)
        except Faulted as fault:
            return faults.fault_error(self._scene(setup), fault.worker)
        except Deadlocked:
            return waits.deadlock_error(self._scene(setup), launch, setup.plan)
        except Overdue:
            return waits.timeout_error(self._scene(setup), launch, setup.plan, timeout or 0)
        return None

    @lazy_property
    def _checker(self) -> "Checker":
        from fastgcn.device.checking import Checker

        return Checker(self._image.code, self._kernel, self._code)

    def _variant(self, *transforms: Transform) -> TranslationCache:
        """The program whose blocks have been through these."""
        if transforms not in self._variants:
            self._variants.setdefault(transforms, TranslationCache(Variant(self._code, transforms)))
        return self._variants[transforms]

    def _scene(self, setup: Setup) -> faults.Scene:
        return faults.Scene(
            self._kernel.name, self._describe, setup.buffers, setup.plan.scratch_bytes, setup.lds_bytes
        )

    def _describe(self, address: int) -> str:
        if address >= len(self._image.code.image):
            return f"offset {address:#x}, past the end of the code"
        line = self._image.code.source_line(address)
        return f"`{self._code.instruction_at(address)}` (offset {address:#x}{f', {line}' if line else ''})"


def _with_notes(error: Error, printed: str, findings: list[Finding]) -> Error:
    if printed:
        error.add_note(f"The kernel printed:\n{printed}")
    error.findings = findings
    for finding in findings:
        error.add_note(finding.message)
    return error


def _native_seed(seed: int) -> int:
    """Never zero, and unrelated for seeds that are close."""
    return random.Random(int(seed)).randrange(1, 1 << 32)
