"""`fastgcn exec`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from fastgcn import loaders
from fastgcn.cases.capturing.plan import DEFAULT_LIMIT, CapturePlan
from fastgcn.cases.outputs import Outputs
from fastgcn.cli.check import Sarif, Suppress, SuppressionsFile
from fastgcn.cli.launching import Engine, MatrixSums, Seed, Threads
from fastgcn.cli.programs import AsJson, Check, ComputeUnits, Presentation, Stats, Timeout, conclude
from fastgcn.device.options import Options
from fastgcn.errors import ArgumentError, Error
from fastgcn.loaders import elf
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.tools.checks.names import checks_named


def exec_program(
    command: Annotated[list[str], typer.Argument(metavar="PROGRAM ARGS...", show_default=False)],
    device: Annotated[str, typer.Option(help="The GPU that the program sees: gfx900, mi250.")] = "mi210",
    gpus: Annotated[int | None, typer.Option(help="How many. By default 1, or 2 for an MI250.")] = None,
    compute_units: ComputeUnits = None,
    check: Check = "",
    suppress: Suppress = None,
    suppressions: SuppressionsFile = None,
    sarif: Sarif = None,
    engine: Engine = "auto",
    threads: Threads = None,
    timeout: Timeout = None,
    seed: Seed = None,
    matrix_sums: MatrixSums = "exact",
    capture: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save launches there, as cases.")
    ] = None,
    capture_kernel: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Only of kernels with this in their name.")
    ] = None,
    capture_limit: Annotated[
        int, typer.Option(min=1, help="How many of each kernel's launches, in each process.")
    ] = DEFAULT_LIMIT,
    stats: Stats = False,
    as_json: AsJson = False,
) -> None:
    """Run a HIP, OpenCL or OpenMP program, unmodified, on emulated GPUs."""
    from fastgcn.cli.sarif import SARIF_LOG
    from fastgcn.hsa.protocol import MAX_GPUS
    from fastgcn.hsa.settings import Settings
    from fastgcn.hsa.supervisor import run_program
    from fastgcn.hsa.topology import target_of, usual_gpu_count
    from fastgcn.tools.checks.suppressions import Suppressions

    target, checks = target_of(device), checks_named(check)
    chosen = Suppressions(suppress or [], suppressions)
    (options := Options(threads, engine, timeout, seed, matrix_sums=matrix_sums)).validate()
    if not 1 <= (gpus := usual_gpu_count(device) if gpus is None else gpus) <= MAX_GPUS:
        raise ArgumentError(f"--gpus must be from 1 to {MAX_GPUS}, not {gpus}")
    program = Path(shutil.which(command[0]) or command[0])
    (outputs := Outputs(filter(None, [program, suppressions]))).reserve(sarif, SARIF_LOG)
    if capture:
        outputs.require_folder(capture)
    elif capture_kernel or capture_limit != DEFAULT_LIMIT:
        raise ArgumentError("--capture-kernel and --capture-limit need --capture, a folder")
    plan = CapturePlan(capture, tuple(capture_kernel or ()), capture_limit) if capture else None

    settings = Settings(device, gpus, options, checks, plan, compute_units)
    outcome = run_program(command, settings, stdout=sys.stderr.fileno() if as_json else None)

    if not outcome.report.kernels:
        _warn_of_other_targets(program, device)
    conclude(outcome, Presentation(program, str(target), checks, chosen, sarif, capture, stats, as_json))


def _warn_of_other_targets(program: Path, device: str) -> None:
    """HIP only returns an error from each launch then, which few programs look at."""
    try:
        with program.open("rb") as file:
            if file.read(len(elf.MAGIC)) == elf.MAGIC:
                loaders.read(program, device)
    except OtherTarget as error:
        print(f"fastgcn: warning: {error}; choose one with --device", file=sys.stderr)
    except (Error, OSError):
        pass  # it has no GPU code of its own
