"""What the runtime does for kernels that print, call the host, or use GWS or shared registers."""

import threading
from _thread import LockType

from fastgcn.device import printf
from fastgcn.device.completion import Completion, Service
from fastgcn.device.gws import GlobalWaveSync
from fastgcn.device.host_calls import HostCalls
from fastgcn.device.simds import SimdArray
from fastgcn.errors import Timeout
from fastgcn.machine.memory import PRINTF
from fastgcn.memory.arrays import host_address
from fastgcn.memory.table import Allocation


def services_for(run: Completion) -> list[Service]:
    """Those that take turns with other launches make this one exclusive."""
    program, device = run.dispatch.program, run.dispatch.device
    services: list[Service] = []
    if program.calls_host:
        services.append(HostCallService())
    if program.image.code.printf_formats:
        services.append(PrintfService())
    if program.makes_requests:
        run.is_exclusive = True
        services.append(GwsService(device.gws if device else GlobalWaveSync()))
    elif program.info.shared_registers:
        run.is_exclusive = True
        run.simds = (device and device.simds) or SimdArray(run.dispatch.plan.model.compute_units)
        services.append(SharedRegisterService(run.simds))
    elif device and device.simds:
        run.is_exclusive = True
        services.append(DealingService(device.simds))
    return services


def _take_turn(lock: LockType, timeout: float | None, what: str) -> None:
    if not lock.acquire(timeout=-1 if timeout is None else min(timeout, threading.TIMEOUT_MAX)):
        raise Timeout(f"another launch kept {what} for the whole timeout of {timeout:g} s")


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
        run.host_calls = self._host.answer
        run.map(self._host.mapping)

    def finish(self, run: Completion) -> None:
        run.result.printed += self._host.printed


class GwsService:
    def __init__(self, gws: GlobalWaveSync) -> None:
        self._gws = gws

    def attach(self, run: Completion) -> None:
        _take_turn(self._gws.in_use, run.timeout, "the device's GWS")
        try:
            self._sync = self._gws.lend(run.launch)
        except BaseException:
            self._gws.in_use.release()
            raise

    def finish(self, run: Completion) -> None:
        try:
            self._gws.take_back(self._sync)
        finally:
            self._gws.in_use.release()


class SharedRegisterService:
    def __init__(self, simds: SimdArray) -> None:
        self._simds = simds

    def attach(self, run: Completion) -> None:
        _take_turn(self._simds.in_use, run.timeout, "the shared registers")
        try:
            self._groups = self._simds.lend(run.launch)
            if not run.follows_undefined:
                self._simds.lose_track()
        except BaseException:
            self._simds.in_use.release()
            raise

    def finish(self, run: Completion) -> None:
        self._simds.in_use.release()


class DealingService:
    """Every launch moves on the SIMD that gets the next group, whatever it uses."""

    def __init__(self, simds: SimdArray) -> None:
        self._simds = simds

    def attach(self, run: Completion) -> None:
        self._simds.deal(run.launch.groups)

    def finish(self, run: Completion) -> None:
        pass
