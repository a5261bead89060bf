"""`fastgcn run`."""

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import fastgcn
from fastgcn.cases.outputs import Outputs
from fastgcn.cli import outputs
from fastgcn.cli.kernel_arguments import FRESH_PREFIX, file_named
from fastgcn.cli.launching import Request, launching
from fastgcn.cli.run_case import run_case
from fastgcn.cli.terminal import AsJson, print_json, progress_bar


@partial(launching, on_case=run_case)
def run(
    request: Request,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help=f"Folder for outputs. By default a new {outputs.DEFAULT_FOLDER}."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files in that folder.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one kernel on .npy files and scalars, or one case file, and save the arrays that it changes."""
    result, paths = run_and_save(request, outputs.Destination(output, overwrite, Outputs(request.files)))
    if as_json:
        print_json(_report(request.kernel, result, paths))
    else:
        _show(
            request.kernel,
            result,
            {path: np.asarray(request.values[position]) for position, path in paths.items()},
        )


def run_and_save(
    request: Request, destination: outputs.Destination
) -> tuple[fastgcn.Result, dict[int, Path]]:
    """Also gives where each changed argument went."""
    kernel, words, values, keywords, _ = request
    names = outputs.argument_names(kernel.info, len(values))
    arrays = {position: value for position, value in enumerate(values) if isinstance(value, np.ndarray)}
    inputs = {
        position: outputs.fingerprint(array)
        for position, array in arrays.items()
        if not words[position].lower().startswith(FRESH_PREFIX)
    }

    with outputs.array_folder(destination) as folder:
        files = {
            position: folder.reserve(names[position], file_named(words[position])) for position in arrays
        }
        with progress_bar("workgroups") as progress:
            result = kernel.run(*values, **keywords, progress=progress)
        paths = {
            position: files[position]
            for position, array in arrays.items()
            if position not in inputs or inputs[position] != outputs.fingerprint(array)
        }
        for position, path in paths.items():
            outputs.save(arrays[position], path)
    return result, paths


def _report(kernel: fastgcn.Kernel, result: fastgcn.Result, paths: dict[int, Path]) -> dict[str, object]:
    return {
        "kernel": kernel.name,
        "target": str(kernel.target),
        "stats": asdict(result.stats),
        "printed": result.printed,
        "outputs": [{"argument": position, "path": str(path)} for position, path in paths.items()],
    }


def _show(kernel: fastgcn.Kernel, result: fastgcn.Result, saved: dict[Path, np.ndarray]) -> None:
    """Standard output holds only what the kernel printed."""
    print(result.printed, end="", flush=True)
    stats = result.stats
    compiling = f", {stats.compile_seconds:.2f} s compiling" if stats.compile_seconds else ""
    lines = [
        f"{kernel.name} on {kernel.target}: {stats.wave_instructions:,} wavefront instructions "
        f"in {stats.seconds * 1e3:,.1f} ms{compiling}"
    ]
    lines += [outputs.saved_line(path, array) for path, array in saved.items()]
    if not saved:
        lines.append("no array changed")
    print(*lines, sep="\n", file=sys.stderr)
