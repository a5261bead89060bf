"""Launching a case on the emulator."""

from collections.abc import Iterator
from typing import Any

from fastgcn import loaders
from fastgcn.api.device import Device
from fastgcn.api.kernel import Kernel
from fastgcn.api.module import Module
from fastgcn.cases import placing
from fastgcn.cases.arguments import bound
from fastgcn.cases.model import Buffers, Case, Launch, Pointer, Structure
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
        self._modules: list[Module] = []
        self.kernels: list[Kernel] = []
        for launch in case.launches:
            path, options = case.code(launch, target), case.compiler_options(launch)
            key = repr((path, options, launch.setup, launch.code_address))
            if key not in modules:
                modules[key] = Module(
                    loaders.read(path, target, options, **launch.setup), launch.code_address
                )
            self._modules.append(modules[key])
            self.kernels.append(kernel_for(case, launch, modules[key]))
        self.target = str(self.kernels[0].target)

    def calls(self, buffers: Buffers) -> Iterator[tuple[Kernel, list[Any], dict[str, Any]]]:
        """Each launch's kernel, arguments and keywords, in place on these buffers and on one new device."""
        case, device = self.case, self._device()
        gds = {}

        def address_of(name: str) -> int:
            assert device
            return case.addresses.get(name) or device.address_of(buffers[name])

        if device:
            placing.map_at_addresses(case, buffers, device, self.kernels)
        if device and case.gds:
            if (size := buffers[case.gds].nbytes) > device.gds.size:
                raise CaseError(f"{case.path}: gds: {device.name} has only {device.gds.size:,} bytes of GDS")
            placing.copy_in(buffers, gds := {case.gds: device.gds[:size]})
        variables = placing.variables_of(case, buffers, self._modules, self.kernels)
        for launch, kernel, own in zip(case.launches, self.kernels, variables, strict=True):
            arguments = [bound(argument, buffers, address_of) for argument in launch.arguments]
            bindings = {resource: buffers[named.buffer] for resource, named in launch.bindings.items()}
            placing.copy_in(buffers, own)
            for _ in range(launch.repeat):
                yield kernel, arguments, {**launch.keywords, **bindings, "device": device}
                placing.copy_out(buffers, gds | own)

    def _device(self) -> Device | None:
        case, first = self.case, self.case.launches[0]
        if case.device:
            return Device(**case.device)
        has_state = case.gds or len(case.launches) > 1 or first.repeat > 1
        has_addresses = case.addresses or any(
            isinstance(each, Structure | Pointer) for each in first.arguments
        )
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
