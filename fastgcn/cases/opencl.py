"""Launching a case on a real device, through pyopencl."""

import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyopencl as cl

from fastgcn.api.arguments import DeviceAddress, LocalMemory
from fastgcn.api.elements import Misfit
from fastgcn.api.module import load
from fastgcn.api.values import value_bytes
from fastgcn.cases.arguments import bound
from fastgcn.cases.cards import Card, Unrecordable
from fastgcn.cases.emulation import kernel_for
from fastgcn.cases.model import Buffers, Case, ImageOf, Launch
from fastgcn.cases.opencl_images import LaunchImages
from fastgcn.cases.scalars import TYPE_NAMES, dtype_named
from fastgcn.cases.tables import Mistake, choose_from, in_file, under
from fastgcn.errors import Error, LoadError
from fastgcn.isa.targets import target_named
from fastgcn.loaders import elf
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.loaders.model import Parameter, ParameterKind
from fastgcn.loaders.toolchain import Source

_AMD = 0x1002
_POLL_SECONDS = 0.001


class Built(NamedTuple):
    path: Path
    kernel: Any
    type_names: list[str]


def devices() -> list[Any]:
    """GPUs first."""
    found = []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += platform.get_devices()
    return sorted(found, key=lambda device: not is_gpu(device))


def is_gpu(device: Any) -> bool:
    return bool(device.type & cl.device_type.GPU)


def _is_amd_gpu(device: Any) -> bool:
    return device.vendor_id == _AMD and is_gpu(device)


def label(device: Any) -> str:
    return f"{device.name.strip()} ({device.platform.name.strip()})"


def cards() -> list[Card]:
    return [
        Card(
            name=device.name.strip(),
            label=label(device),
            driver=device.driver_version.strip(),
            platform=f"{device.platform.name.strip()}, {device.platform.version.strip()}",
            is_gpu=is_gpu(device),
            is_amd_gpu=_is_amd_gpu(device),
            prepare=partial(DeviceRun, device),
        )
        for device in devices()
    ]


class DeviceRun:
    """A case's kernels, built for one device."""

    def __init__(self, device: Any, case: Case, from_source: bool) -> None:
        self._case, self._device = case, device
        self._target = None if from_source else _gcn_target(device)
        if case.expect_error:
            self._refuse("it is meant to fail, and might hang the device")
        lacking = (
            launch.keywords.get(key) for launch in case.launches for key in ("lds_bytes", "cooperative")
        )
        if case.gds or case.variables or any(lacking) or any(launch.bindings for launch in case.launches):
            self._refuse("OpenCL has nothing for gds, variables, bindings, lds_bytes or cooperative")
        with self._reporting():
            self._queue = cl.CommandQueue(cl.Context([device]))
            self.built = [self._from_object(launch) or self._from_source(launch) for launch in case.launches]
        self.paths = [built.path for built in self.built]

    def _refuse(self, reason: str) -> NoReturn:
        raise Unrecordable.of(self._case, reason)

    @contextmanager
    def _reporting(self, kind: type[Error] = LoadError) -> Iterator[None]:
        try:
            with in_file(self._case.path), warnings.catch_warnings():
                warnings.simplefilter("ignore", cl.CompilerWarning)
                yield
        except cl.Error as error:
            raise kind(f"{self._case.path} on {label(self._device)}: {error}") from None

    def _from_object(self, launch: Launch) -> Built | None:
        path = self._case.code(launch, self._target)
        if not (self._target and path.is_file() and (code := path.read_bytes()).startswith(elf.MAGIC)):
            return None
        try:
            info = kernel_for(self._case, launch, load(path, self._target)).info
        except OtherTarget:
            return None
        program = cl.Program(self._queue.context, [self._device], [code]).build()
        type_names = [parameter.dtype or parameter.type_name for parameter in info.parameters or ()]
        return Built(path, cl.Kernel(program, info.name), type_names)

    def _from_source(self, launch: Launch) -> Built:
        path = self._case.locate(launch.source or launch.file)
        if path.suffix.lower() != ".cl":
            self._refuse(f"it has no OpenCL C source, and no code object for {self._device.name.strip()}")
        options = [each for each in launch.options if each.startswith(("-D", "-U", "-cl-"))]
        options += ["-cl-opt-disable"] * ("-O0" in launch.options) + ["-cl-kernel-arg-info"]
        with tempfile.TemporaryDirectory(prefix="fastgcn-") as links:
            # Drivers split their options at spaces, whatever the quotes.
            for number, folder in enumerate([path.parent, *self._case.include_folders(launch)]):
                (link := Path(links, str(number))).symlink_to(folder.absolute())
                options += ["-I", str(link)]
            program = cl.Program(self._queue.context, Source(path.read_bytes(), path).text)
            program.build(options, cache_dir=False)
        kernels = {each.function_name: each for each in program.all_kernels()}
        name = launch.kernel or (next(iter(kernels)) if len(kernels) == 1 else "")
        if name not in kernels:
            raise Mistake("kernel", f"{path.name} has {len(kernels)} kernels; {choose_from(name, kernels)}")
        kernel = kernels[name]
        type_names = [kernel.get_arg_info(i, cl.kernel_arg_info.TYPE_NAME) for i in range(kernel.num_args)]
        return Built(path, kernel, type_names)

    def __call__(self, inputs: Buffers) -> Buffers:
        queue, flags = self._queue, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        outputs = {name: array.copy() for name, array in inputs.items()}
        with self._reporting(Error):
            resident = {
                name: cl.Buffer(queue.context, flags, hostbuf=array) if array.size else None
                for name, array in inputs.items()
                if array.ndim
            }
            for launch, built in zip(self._case.launches, self.built, strict=True):
                images = LaunchImages(queue, launch, inputs, resident)
                self._set_arguments(launch, built, inputs | resident, images)
                for _ in range(launch.repeat):
                    self._launch(launch, built.kernel)
                images.copy_back()
            for name, buffer in resident.items():
                if buffer is not None:
                    cl.enqueue_copy(queue, outputs[name], buffer)
        return outputs

    def _set_arguments(
        self, launch: Launch, built: Built, buffers: dict[str, Any], images: LaunchImages
    ) -> None:
        def address_of(_: Any) -> NoReturn:
            self._refuse("OpenCL does not tell a buffer's address, which its arguments need")

        kernel = built.kernel
        if len(launch.arguments) != kernel.num_args:
            given = len(launch.arguments)
            raise Mistake("arguments", f"{kernel.function_name} takes {kernel.num_args}, but got {given}")
        values = [
            each if isinstance(each, ImageOf) else bound(each, buffers, address_of)
            for each in launch.arguments
        ]
        if self._case.addresses or any(isinstance(value, DeviceAddress) for value in values):
            address_of(None)
        for position, value in enumerate(values):
            type_name = "".join(built.type_names[position : position + 1])
            with under(f"arguments[{position}]"):
                is_pointer = value is None or isinstance(value, cl.Buffer | LocalMemory)
                if type_name.endswith("*") and not is_pointer:  # a driver would take the bytes for a handle
                    raise ValueError(f"is for a {type_name}, and takes a buffer")
                try:
                    kernel.set_arg(position, images.native(value, type_name) or _native(value, type_name))
                except cl.Error as error:
                    raise ValueError(f"does not fit its parameter, a {type_name}: {error}") from None

    def _launch(self, launch: Launch, kernel: Any) -> None:
        required = kernel.get_work_group_info(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, self._device)
        total, group = launch.keywords["global_size"], launch.keywords.get("local_size")
        offset = np.atleast_1d(launch.keywords.get("global_offset", 0)).tolist()
        axes = max(len(total), len(group or ()))
        group = group or (required if any(required) else None)
        total, group, offset = [*total, 1, 1][:axes], group and [*group, 1, 1][:axes], [*offset, 0, 0][:axes]
        event = cl.enqueue_nd_range_kernel(self._queue, kernel, total, group, offset)
        self._queue.flush()
        # Unlike the driver's own wait, this lets Ctrl-C through.
        while event.command_execution_status > cl.command_execution_status.COMPLETE:
            time.sleep(_POLL_SECONDS)
        event.wait()


def _gcn_target(device: Any) -> str | None:
    """AMD's drivers name a device by its target or its chip."""
    with suppress(LoadError):
        if _is_amd_gpu(device) and target_named(device.name):
            return device.name.strip()
    return None


def _native(value: Any, type_name: str) -> Any:
    """Numbers are converted as the emulator converts them."""
    if isinstance(value, LocalMemory):
        return cl.LocalMemory(value.nbytes)
    if type_name in TYPE_NAMES and isinstance(value, int | float | np.generic):
        dtype, size = dtype_named(type_name).name, dtype_named(type_name).itemsize
        parameter = Parameter("", "", ParameterKind.VALUE, 0, size, dtype=dtype, element=dtype)
        try:
            return value_bytes(parameter, value)
        except Misfit as misfit:
            raise ValueError(f"does not fit its parameter, a {type_name}: it {misfit}") from None
    if type(value) in (int, float):
        what = type_name or "parameter"
        raise ValueError(f'is for a {what} of unknown size; give a type, as in "int:{value}"')
    return value.tobytes() if isinstance(value, np.generic) else value
