"""Command-line parameters that choose workloads and targets."""

from enum import StrEnum
from typing import Annotated

import typer

import kernels

Name = StrEnum("Name", kernels.ALL_NAMES)
Target = StrEnum("Target", kernels.TARGETS)

Names = Annotated[
    list[Name] | None, typer.Argument(metavar="NAME", help=f"Any of {', '.join(kernels.ALL_NAMES)}.")
]
Targets = Annotated[list[Target] | None, typer.Option("--target", help="May be repeated.")]
