"""`fastgcn info`."""

from typing import Annotated, Any

import typer

import fastgcn
from fastgcn.cli import loading
from fastgcn.cli.launching import LocalSize
from fastgcn.cli.loading import Arch, CompilerOptions, DeviceName, File, KernelName
from fastgcn.cli.occupancy import occupancy_report, show_occupancy
from fastgcn.cli.terminal import AsJson, print_json, print_table
from fastgcn.loaders.architectures import SeveralTargets
from fastgcn.loaders.model import KernelInfo, Parameter

RESOURCES = {
    "code_bytes": "bytes of code",
    "vgprs": "VGPRs",
    "agprs": "AGPRs",
    "sgprs": "SGPRs",
    "lds_bytes": "bytes of LDS",
    "scratch_bytes": "bytes of scratch per work-item",
    "gds_bytes": "bytes of GDS",
    "shared_registers": "shared register(s)",
}


def info(
    file: File,
    kernel_name: KernelName = None,
    arch: Arch = None,
    options: CompilerOptions = "",
    device: DeviceName = None,
    local_size: LocalSize = None,
    lds_bytes: Annotated[int, typer.Option(min=0, help="Dynamic LDS for each workgroup.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Show a file's targets and kernels, with their parameters, registers, LDS and occupancy."""
    loading.require_code(file)
    try:
        module = fastgcn.load(file, arch, options)
    except SeveralTargets as error:
        targets, kernels = error.targets, []
    else:
        targets = [str(module.target)]
        kernels = [
            _describe(kernel.info) | {"occupancy": occupancy_report(kernel, device, local_size, lds_bytes)}
            for kernel in loading.chosen_kernels(module, kernel_name)
        ]

    if as_json:
        print_json({"targets": targets, "kernels": kernels})
    elif len(targets) > 1:
        print(f"targets: {', '.join(targets)}\nChoose one with --arch to see its kernels.")
    else:
        print(f"target: {targets[0]}")
        for kernel in kernels:
            _show(kernel)


def _describe(kernel: KernelInfo) -> dict[str, Any]:
    return {
        "name": kernel.name,
        "demangled_name": kernel.demangled_name,
        **{resource: getattr(kernel, resource) for resource in RESOURCES},
        **({} if kernel.sgprs else {"vgprs": 0}),  # those of AMD IL are the emulator's own
        "required_group_size": kernel.required_group_size,
        "max_group_size": kernel.max_group_size,
        "parameters": None if kernel.parameters is None else [*map(_describe_parameter, kernel.parameters)],
    }


def _describe_parameter(parameter: Parameter) -> dict[str, Any]:
    return {
        "name": parameter.name,
        "type": parameter.type_name,
        "kind": parameter.kind.name.lower(),
        "offset": parameter.offset,
        "size": parameter.size,
    }


def _show(kernel: dict[str, Any]) -> None:
    print(f"\n{kernel['name']}")
    if kernel["demangled_name"]:
        print(f" {kernel['demangled_name']}")
    print("", ", ".join(f"{kernel[key]:,} {unit}" for key, unit in RESOURCES.items() if kernel[key]))
    if kernel["required_group_size"]:
        print(f" workgroups of exactly {'x'.join(map(str, kernel['required_group_size']))}")
    else:
        print(f" workgroups of up to {kernel['max_group_size']}")
    show_occupancy(kernel["occupancy"])
    if parameters := kernel["parameters"]:
        rows = [(position, *parameter.values()) for position, parameter in enumerate(parameters)]
        print_table(("#", *parameters[0]), rows)
    elif parameters is None:
        print(" the file does not describe the parameters")
