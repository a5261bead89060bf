"""What the runtime does for kernels that print, call the host, cooperate, or use GWS or shared registers."""

import time
from contextlib import suppress

from fastgcn.device import printf
from fastgcn.device.completion import Completion, Service
from fastgcn.device.cooperative import GridBarrierService, GridCounterService, UnarmedBarrierService
from fastgcn.device.gws import GlobalWaveSync
from fastgcn.device.host_calls import HostCalls
from fastgcn.device.simds import SimdArray
from fastgcn.errors import Timeout
from fastgcn.machine.memory import PRINTF
from fastgcn.memory.arrays import host_address
from fastgcn.memory.table import Allocation

_POLL_SECONDS = 0.001


def services_for(run: Completion) -> list[Service]:
    """Those that take turns with other launches make this one exclusive."""
    program, device, cooperative = run.dispatch.program, run.dispatch.device, run.dispatch.cooperative
    services: list[Service] = []
    is_runtime = not (device and device.interrupt)  # or else the program has its own
    if device and device.interrupt:
        run.on_host_call = device.interrupt
    if is_runtime and program.calls_host:
        services.append(HostCallService())
    if is_runtime and program.image.code.printf_formats:
        services.append(PrintfService())
    if is_runtime and cooperative:
        services.append(GridCounterService())
    if program.makes_requests:
        gws = device.gws if device else GlobalWaveSync()
        services += Exclusion(gws.users, "the device's GWS"), GwsService(gws)
        if is_runtime and cooperative:
            services.append(GridBarrierService())
        elif program.info.is_compiled and not cooperative:
            services.append(UnarmedBarrierService())
    elif program.info.shared_registers:
        simds = run.simds = (device and device.simds) or SimdArray(run.dispatch.plan.model.compute_units)
        services += Exclusion(simds.users, "the shared registers"), SimdService(simds)
    elif device and device.simds:
        services.append(SimdService(device.simds))
    run.is_exclusive = any(isinstance(service, GwsService | SimdService) for service in services)
    return services


class Exclusion:
    """Has launches line up for something that the device has only one of.

    A lock could stay held after Ctrl-C. Here a launch that has ended is in nobody's way.
    """

    def __init__(self, users: list[Completion], what: str) -> None:
        self._users, self._what = users, what

    def attach(self, run: Completion) -> None:
        started = time.perf_counter()
        self._users.append(run)
        while (first := self._users[0]) is not run:
            if first.has_ended:
                with suppress(ValueError):  # another in line has removed it
                    self._users.remove(first)
            elif run.timeout is not None and time.perf_counter() - started > run.timeout:
                raise Timeout(f"another launch kept {self._what} for the whole timeout of {run.timeout:g} s")
            else:
                time.sleep(_POLL_SECONDS)

    def finish(self, run: Completion) -> None:
        self._users.remove(run)


class PrintfService:
    def attach(self, run: Completion) -> None:
        self._buffer = buffer = printf.new_buffer(run.dispatch.program.image.code.printf_formats)
        run.map(Allocation.of(PRINTF, buffer.nbytes, host_address(buffer), range(buffer.nbytes)))

    def finish(self, run: Completion) -> None:
        run.result.printed += printf.printed_text(
            self._buffer, run.dispatch.program.image.code.printf_formats
        )


class HostCallService:
    def attach(self, run: Completion) -> None:
        launch = run.launch
        self._host = HostCalls(min(launch.groups, launch.max_resident) * launch.group_waves)
        run.on_host_call = self._host.answer
        run.map(self._host.mapping)

    def finish(self, run: Completion) -> None:
        run.result.printed += self._host.printed


class GwsService:
    def __init__(self, gws: GlobalWaveSync) -> None:
        self._gws = gws

    def attach(self, run: Completion) -> None:
        self._sync = self._gws.lend(run.launch)

    def finish(self, run: Completion) -> None:
        self._gws.take_back(self._sync)


class SimdService:
    """Every launch moves on the SIMD that gets the next group, even if it has no shared registers."""

    def __init__(self, simds: SimdArray) -> None:
        self._simds = simds

    def attach(self, run: Completion) -> None:
        if not run.simds:
            self._simds.deal(run.launch.groups)
            return
        self._groups = self._simds.lend(run.launch)
        if not run.follows_undefined:
            self._simds.lose_track()

    def finish(self, run: Completion) -> None:
        pass
