"""Launching a case on the emulator."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastgcn.api.device import Device
from fastgcn.api.kernel import Kernel
from fastgcn.api.module import Module, load
from fastgcn.cases.arguments import bound
from fastgcn.cases.files import bytes_of
from fastgcn.cases.model import Buffers, Case, Launch, Structure
from fastgcn.cases.tables import CaseError, choose_from
from fastgcn.device.result import Result
from fastgcn.errors import Timeout


def kernel_for(case: Case, launch: Launch, module: Module) -> Kernel:
    if launch.kernel is None:
        names = list(module.kernels)
        if len(names) == 1:
            return module[names[0]]
        problem = f"is missing, and the file holds {len(names)} kernels; {choose_from('', names[:10])}"
    else:
        try:
            return module[launch.kernel]
        except KeyError as error:
            problem = error.args[0]
    raise CaseError(f"{case.path}: kernel: {problem}")


class Emulation:
    """A case's kernels, loaded for one target: by default the first that it names."""

    def __init__(self, case: Case, target: str | None = None) -> None:
        self.case = case
        target = target or case.targets[0]
        modules: dict[str, Module] = {}
        self.kernels: list[Kernel] = []
        for launch in case.launches:
            path, options = case.code(launch, target), case.compiler_options(launch)
            key = repr((path, options, launch.setup))
            if key not in modules:
                modules[key] = load(path, target, options, **launch.setup)
            self.kernels.append(kernel_for(case, launch, modules[key]))
        self.target = str(self.kernels[0].target)

    def calls(self, buffers: Buffers) -> Iterator[tuple[Kernel, list[Any], dict[str, Any]]]:
        """Each launch's kernel, arguments and keywords, in place on these buffers and on one new device."""
        case, device = self.case, self._device()
        gds = bytes_of(buffers[case.gds]) if case.gds else None

        def address_of(array: np.ndarray) -> int:
            assert device
            return device.address_of(array)

        if device and gds is not None:
            if gds.size > device.gds.size:
                raise CaseError(f"{case.path}: gds: {device.name} has only {device.gds.size:,} bytes of GDS")
            device.gds[: gds.size] = gds
        for launch, kernel in zip(case.launches, self.kernels, strict=True):
            arguments = [bound(argument, buffers, address_of) for argument in launch.arguments]
            bindings = {resource: buffers[named.buffer] for resource, named in launch.bindings.items()}
            for _ in range(launch.repeat):
                yield kernel, arguments, {**launch.keywords, **bindings, "device": device}
                if device and gds is not None:
                    gds[:] = device.gds[: gds.size]

    def _device(self) -> Device | None:
        case, first = self.case, self.case.launches[0]
        if case.device:
            return Device(**case.device)
        has_state = case.gds or len(case.launches) > 1 or first.repeat > 1
        has_addresses = any(isinstance(argument, Structure) for argument in first.arguments)
        return Device(self.target) if has_state or has_addresses else None

    def results(self, buffers: Buffers, **options: Any) -> Iterator[Result]:
        """Runs the launches. `options` go to `Kernel.run`, and a `timeout` covers them all together."""
        options = {**self.case.options, **options}
        limit = options.get("timeout")
        for done, (kernel, arguments, keywords) in enumerate(self.calls(buffers)):
            if done and limit and options["timeout"] <= 0:
                raise Timeout(f"{self.case.path} used up its {limit:g} s in its first {done:,} launches")
            result = kernel.run(*arguments, **keywords | options)
            if limit:
                options["timeout"] -= result.stats.seconds
            yield result

    def run(self, buffers: Buffers, **options: Any) -> list[Result]:
        return list(self.results(buffers, **options))
