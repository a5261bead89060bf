"""`fastgcn disasm`."""

from typing import Annotated

import typer

import fastgcn
from fastgcn.cli.loading import Arch, CompilerOptions, File, KernelName, chosen_kernels, require_code
from fastgcn.cli.terminal import AsJson, print_json
from fastgcn.errors import ArgumentError


def disasm(
    file: File,
    kernel_name: KernelName = None,
    ir: Annotated[bool, typer.Option("--ir", help="Show the lane IR.")] = False,
    python: Annotated[bool, typer.Option("--python", help="Show the Python that numba compiles.")] = False,
    arch: Arch = None,
    options: CompilerOptions = "",
    as_json: AsJson = False,
) -> None:
    """Show a file's machine code, or what fastgcn translates it into."""
    if ir and python:
        raise ArgumentError("give only one of --ir and --python")
    require_code(file)
    kernels = chosen_kernels(fastgcn.load(file, arch, options), kernel_name)
    listings = (
        {
            "name": kernel.name,
            "target": str(kernel.target),
            "text": kernel.ir() if ir else kernel.python() if python else _machine_code(kernel),
        }
        for kernel in kernels
    )
    if as_json:
        print_json({"kernels": list(listings)})
        return
    for listing in listings:
        print(f"{'#' if python else ';'} {listing['name']} for {listing['target']}")
        print(listing["text"].rstrip(), end="\n\n")


def _machine_code(kernel: fastgcn.Kernel) -> str:
    lines = []
    for instruction in kernel.instructions():
        goes_to = "" if instruction.branch_target is None else f" -> {instruction.branch_target:#06x}"
        lines.append(f"    {instruction!s:<64} ; {instruction.address:#06x}{goes_to}")
    return "\n".join(lines)
