"""The options that choose a file, a target and a kernel."""

from pathlib import Path
from typing import Annotated

import typer

import fastgcn
from fastgcn.errors import ArgumentError

File = Annotated[Path, typer.Argument(metavar="FILE", help="A code object, library or source file.")]
KernelName = Annotated[str | None, typer.Option("--kernel", "-k", help="Which of the file's kernels.")]
Arch = Annotated[
    str | None, typer.Option(help="The target to compile for, or to pick from a fat binary: gfx900, tahiti.")
]
CompilerOptions = Annotated[
    str, typer.Option("--options", help='For the compiler, if FILE is source: "-O3 -DTILE=8".')
]
DeviceName = Annotated[str | None, typer.Option("--device", help="The GPU to model: tahiti, fiji, vega10.")]


def is_case(file: Path) -> bool:
    return file.suffix.lower() == ".toml"


def require_code(file: Path) -> None:
    """Refuses what other commands take, with a better message than the loaders could give."""
    if is_case(file):
        raise ArgumentError(f"{file} is a case file; give the code that its `file` or `source` names")
    if file.is_dir():
        raise ArgumentError(f"{file} is a folder; give a file in it, or run its cases with `fastgcn test`")


def chosen_kernels(module: fastgcn.Module, name: str | None) -> list[fastgcn.Kernel]:
    """The named kernel, or else all of them."""
    try:
        return list(module.kernels.values()) if name is None else [module[name]]
    except KeyError as error:
        raise ArgumentError(error.args[0]) from None


def chosen_kernel(module: fastgcn.Module, name: str | None) -> fastgcn.Kernel:
    """The named kernel, or else the only one."""
    names = list(module.kernels) if name is None else [name]
    if not names:
        raise ArgumentError("the file holds no kernel")
    if len(names) > 1:
        listed = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
        raise ArgumentError(f"the file holds {len(names)} kernels; choose one with --kernel: {listed}")
    return chosen_kernels(module, names[0])[0]
