"""Launching a case on an AMD GPU, through HIP's module API."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np

from fastgcn.api.arguments import Arguments, DeviceAddress, LocalMemory
from fastgcn.api.images import Sampler
from fastgcn.api.kernel import Kernel
from fastgcn.cases.arguments import bound
from fastgcn.cases.cards import Card, Unrecordable
from fastgcn.cases.emulation import Emulation
from fastgcn.cases.files import bytes_of
from fastgcn.cases.hip_process import HIP, HipError
from fastgcn.cases.model import Buffers, Case, ImageOf, Launch, Named, Pointer
from fastgcn.cases.pointers import move_pointers
from fastgcn.device.geometry import geometry_for, sizes_of
from fastgcn.errors import Error, LoadError
from fastgcn.isa.targets import target_named
from fastgcn.loaders import Container, lld
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.loaders.model import CodeObject
from fastgcn.loaders.tools import MissingTool
from fastgcn.memory.arrays import Arrays

_ALIGNMENT = 256  # of hipMalloc. A buffer with an address keeps its distance from a multiple of that
_POINTER_HOLDERS = ("uint8", "uint64", "int64")  # in other types, what looks like a pointer is chance


def cards() -> list[Card]:
    return list(map(_card, range(HIP.device_count())))


def _card(number: int) -> Card:
    (name, target), version = HIP.name_and_target(number), HIP.version()
    prepare = partial(DeviceRun, number, target)
    return Card(name, f"{name} (HIP, {target})", version, f"HIP {version}", True, True, prepare)


class _Step(NamedTuple):
    launch: Launch
    kernel: Kernel
    code: CodeObject
    sizes: list[int]
    variables: dict[str, str]  # the symbols of those that its code has, by their buffers' names


class DeviceRun:
    """Making one asks nothing of the device."""

    def __init__(self, number: int, target: str, case: Case, from_source: bool) -> None:
        self._number, self._case = number, case
        if from_source:
            self._refuse("only OpenCL's drivers build source")
        if case.expect_error:
            self._refuse("it is meant to fail, and might hang the device")
        if case.gds or any(launch.bindings or launch.code_address for launch in case.launches):
            self._refuse("HIP has nothing for gds, bindings or code_address")
        if any(isinstance(variable, int) for variable in case.variables.values()):
            self._refuse("HIP finds a variable only by its name")
        try:
            target_named(target)
        except LoadError as error:
            self._refuse(str(error))
        if not case.suits(target):
            self._refuse(f"it has no code for {target}")
        try:
            self._steps = list(map(self._step, case.launches, Emulation(case, target).kernels))
            self._files = {step.code: lld.shared_object(step.code.file()) for step in self._steps}
        except (MissingTool, OtherTarget) as error:
            self._refuse(str(error))
        for name in case.variables.keys() - {name for step in self._steps for name in step.variables}:
            self._refuse(f"its code has no variable {case.variables[name]}")
        self.paths = [case.code(launch, target) for launch in case.launches]

    def _refuse(self, reason: str) -> NoReturn:
        raise Unrecordable.of(self._case, reason)

    def _step(self, launch: Launch, kernel: Kernel) -> _Step:
        keywords, code = launch.keywords, kernel.program.image.code
        sizes = sizes_of(keywords["global_size"], keywords.get("local_size"), keywords.get("global_offset"))
        geometry = geometry_for(kernel.info, *sizes)
        if kernel.info.parameters is None or not code.file():
            self._refuse("HIP loads only AMDHSA code objects with metadata")
        if any(geometry.offset) or any(isinstance(each, LocalMemory) for each in launch.arguments):
            self._refuse("HIP has nothing for global_offset or local pointers")
        if any(isinstance(each, ImageOf | Sampler) for each in launch.arguments):
            self._refuse("images and samplers are recorded only through OpenCL")
        if any(np.remainder(geometry.global_size, geometry.group_size)):
            self._refuse("HIP launches only whole workgroups")
        if keywords.get("cooperative") and not HIP.launches_cooperatively():
            self._refuse(f"HIP {HIP.version()} has no cooperative launch for modules")
        lds_bytes = keywords.get("lds_bytes") or kernel.info.default_lds_bytes
        names, variables = Container.of(code).variable_names, {}
        for name, variable in self._case.variables.items():
            with suppress(KeyError):
                variables[name] = names.resolve(str(variable))
        return _Step(
            launch, kernel, code, [*geometry.group_count, *geometry.group_size, lds_bytes], variables
        )

    def __call__(self, inputs: Buffers) -> Buffers:
        try:
            HIP.use(self._number)
            with ExitStack() as held:
                return self._run({name: array.copy() for name, array in inputs.items()}, held.callback)
        except HipError as error:
            raise Error(f"{self._case.path} on HIP: {error}") from None

    def _run(self, buffers: Buffers, afterwards: Callable[..., object]) -> Buffers:
        """Each run loads the code anew, so that its variables start afresh."""
        case = self._case
        modules, addresses = {}, {}
        for code, file in self._files.items():
            modules[code] = HIP.load(file)
            afterwards(HIP.unload, modules[code])
        for name, array in buffers.items():
            if name not in case.variables:
                distance = case.addresses.get(name, 0) % _ALIGNMENT
                afterwards(HIP.free, start := HIP.allocate(max(distance + array.nbytes, 1)))
                addresses[name] = start + distance
        _move_pointers(case, buffers, case.addresses, addresses)
        for name, address in addresses.items():
            HIP.write(address, buffers[name].tobytes())
        for step in self._steps:
            self._launch(step, modules[step.code], buffers, addresses)
        for name, address in addresses.items():
            _read_into(buffers[name], address)
        _move_pointers(case, buffers, addresses, case.addresses)
        return buffers

    def _launch(self, step: _Step, module: int, buffers: Buffers, addresses: dict[str, int]) -> None:
        keywords = step.launch.keywords
        function, arguments = (
            HIP.function(module, step.kernel.name),
            self._arguments(step, buffers, addresses),
        )
        variables = self._variables(step, module, buffers)
        if keywords.get("stack_bytes"):
            HIP.set_stack_bytes(keywords["stack_bytes"])
        for name, address in variables.items():
            HIP.write(address, buffers[name].tobytes())
        for _ in range(step.launch.repeat):
            HIP.launch(function, step.sizes, arguments, bool(keywords.get("cooperative")))
        for name, address in variables.items():
            _read_into(buffers[name], address)

    def _arguments(self, step: _Step, buffers: Buffers, addresses: dict[str, int]) -> list[bytes]:
        """Each parameter's bytes, converted as the emulator converts them."""
        if any(isinstance(each, Pointer) and not each.buffer for each in step.launch.arguments):
            self._refuse("an argument is an address in none of its buffers")
        values = [
            DeviceAddress(addresses[each.buffer])
            if isinstance(each, Named) and buffers[each.buffer].ndim
            else bound(each, buffers, addresses.__getitem__)
            for each in step.launch.arguments
        ]
        packed, segment = (
            Arguments(step.kernel.info, values, Arrays(), 0),
            bytearray(step.kernel.info.argument_bytes),
        )
        for offset, data in packed.fields:
            segment[offset : offset + len(data)] = data
        return [bytes(segment[each.offset : each.offset + each.size]) for each in packed.parameters]

    def _variables(self, step: _Step, module: int, buffers: Buffers) -> dict[str, int]:
        addresses = {}
        for name, symbol in step.variables.items():
            place = HIP.variable(module, symbol)
            if len(place) != buffers[name].nbytes:
                self._refuse(
                    f"HIP has {len(place):,} bytes for {symbol}, and its buffer {buffers[name].nbytes:,}"
                )
            addresses[name] = place.start
        return addresses


def _read_into(array: np.ndarray, address: int) -> None:
    bytes_of(array)[:] = np.frombuffer(HIP.read(address, array.nbytes), np.uint8)


def _move_pointers(case: Case, buffers: Buffers, old: Mapping[str, int], new: Mapping[str, int]) -> None:
    """Buffers with addresses, and variables, may point to the former."""
    spans = [
        [range(at[name], at[name] + buffers[name].nbytes) for name in case.addresses] for at in (old, new)
    ]
    for name in (*case.addresses, *case.variables):
        if buffers[name].dtype.name in _POINTER_HOLDERS:
            move_pointers(buffers[name], *spans)
