"""`fastgcn run`."""

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import fastgcn
from fastgcn.api.arguments import Described
from fastgcn.cases.outputs import Outputs
from fastgcn.cli import outputs
from fastgcn.cli.kernel_arguments import FRESH_PREFIX, array_word, file_named
from fastgcn.cli.launching import Request, launching
from fastgcn.cli.outputs import DEFAULT_FOLDER, Destination
from fastgcn.cli.run_case import run_case
from fastgcn.cli.terminal import AsJson, print_json, progress_bar


@partial(launching, on_case=run_case)
def run(
    request: Request,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help=f"Folder for outputs. By default a new {DEFAULT_FOLDER}."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files in that folder.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one kernel on .npy files and scalars, or one case file, and save the arrays that it changes."""
    result, paths = run_and_save(request, Destination(output, overwrite, Outputs(request.files)))
    if as_json:
        print_json(_report(request.kernel, result, paths))
    else:
        _show(request, result, paths)


def run_and_save(request: Request, destination: Destination) -> tuple[fastgcn.Result, dict[int, Path]]:
    """Also gives where each changed argument went."""
    kernel, words, values, keywords, _ = request
    names = outputs.argument_names(kernel.info, len(values))
    arrays = {at: array for at, value in enumerate(values) if (array := _array_of(value)) is not None}
    inputs = [at for at in arrays if not array_word(words[at]).lower().startswith(FRESH_PREFIX)]
    before = {at: outputs.fingerprint(arrays[at]) for at in inputs}

    with outputs.array_folder(destination) as folder:
        paths = {at: folder.reserve(names[at], file_named(words[at])) for at in arrays}
        with progress_bar("workgroups") as progress:
            result = kernel.run(*values, **keywords, progress=progress)
        for at, array in arrays.items():
            if at in before and before[at] == outputs.fingerprint(array):
                del paths[at]
            else:
                outputs.save(array, paths[at])
    return result, paths


def _array_of(value: object) -> np.ndarray | None:
    return value.array if isinstance(value, Described) else value if isinstance(value, np.ndarray) else None


def _report(kernel: fastgcn.Kernel, result: fastgcn.Result, paths: dict[int, Path]) -> dict[str, object]:
    return {
        "kernel": kernel.name,
        "target": str(kernel.target),
        "stats": asdict(result.stats),
        "printed": result.printed,
        "outputs": [{"argument": position, "path": str(path)} for position, path in paths.items()],
    }


def _show(request: Request, result: fastgcn.Result, paths: dict[int, Path]) -> None:
    """Standard output holds only what the kernel printed."""
    print(result.printed, end="", flush=True)
    kernel, stats = request.kernel, result.stats
    compiling = f", {stats.compile_seconds:.2f} s compiling" if stats.compile_seconds else ""
    work = f"{stats.wave_instructions:,} wavefront instructions in {stats.seconds * 1e3:,.1f} ms{compiling}"
    saved = [
        outputs.saved_line(path, np.asarray(_array_of(request.values[at]))) for at, path in paths.items()
    ]
    lines = [f"{kernel.name} on {kernel.target}: {work}", *(saved or ["no array changed"])]
    print(*lines, sep="\n", file=sys.stderr)
