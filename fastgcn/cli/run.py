"""`fastgcn run`."""

import sys
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import fastgcn
from fastgcn.cli import outputs
from fastgcn.cli.kernel_arguments import FORMS, FRESH_PREFIX, parse_argument, parse_sizes, width_warning
from fastgcn.cli.loading import Arch, CompilerOptions, DeviceName, File, KernelName, chosen_kernel
from fastgcn.cli.terminal import AsJson, print_json, progress_bar
from fastgcn.errors import ArgumentError


def _size_option(*names: str, help: str) -> Any:
    return typer.Option(*names, metavar="X[,Y[,Z]]", help=help)


def run(
    file: File,
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="ARGUMENT", help=f"In the kernel's order: {FORMS}.")
    ] = None,
    kernel_name: KernelName = None,
    global_size: Annotated[str | None, _size_option("--global-size", "-g", help="Work-items in all.")] = None,
    grid: Annotated[str | None, _size_option(help="Workgroups, in place of --global-size.")] = None,
    local_size: Annotated[
        str | None, _size_option("--local-size", "--block", "-l", help="Work-items in a workgroup.")
    ] = None,
    global_offset: Annotated[str | None, _size_option(help="Added to each global id.")] = None,
    lds_bytes: Annotated[int, typer.Option(help="Dynamic LDS for each workgroup.")] = 0,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help=f"Folder for outputs. By default a new {outputs.DEFAULT_FOLDER}."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files in that folder.")] = False,
    arch: Arch = None,
    options: CompilerOptions = "",
    device: DeviceName = None,
    gws_base: Annotated[int, typer.Option(help="The driver's first GWS resource.")] = 0,
    engine: Annotated[str, typer.Option(help="auto, jit or interpreter.")] = "auto",
    threads: Annotated[int | None, typer.Option(help="Host threads. By default one for each core.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds, not counting compiling.")] = None,
    seed: Annotated[
        int | None, typer.Option(help="Shuffle wavefronts, and lanes in LDS and GDS, repeatably.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run one kernel on .npy files and scalars, and save the arrays that it changes."""
    words = arguments or []
    values = [parse_argument(word) for word in words]
    geometry = _geometry(global_size, grid, local_size, global_offset)
    kernel = chosen_kernel(fastgcn.load(file, arch, options), kernel_name)
    for warning in filter(None, map(width_warning, kernel.info.parameters or (), values)):
        print(f"fastgcn: warning: {warning}", file=sys.stderr)
    arrays = {position: value for position, value in enumerate(values) if isinstance(value, np.ndarray)}
    inputs = {
        position: outputs.fingerprint(array)
        for position, array in arrays.items()
        if not words[position].lower().startswith(FRESH_PREFIX)
    }

    with outputs.output_folder(output, overwrite) as folder:
        with progress_bar("workgroups") as progress:
            result = kernel.run(
                *values,
                **geometry,
                lds_bytes=lds_bytes,
                device=_device(device, gws_base, kernel),
                engine=engine,
                threads=threads,
                timeout=timeout,
                seed=seed,
                progress=progress,
            )
        names = outputs.argument_names(kernel.info, len(values))
        paths = {
            position: folder / f"{names[position]}.npy"
            for position, array in arrays.items()
            if position not in inputs or inputs[position] != outputs.fingerprint(array)
        }
        for position, path in paths.items():
            outputs.save(arrays[position], path)

    if as_json:
        print_json(_report(kernel, result, paths))
    else:
        _show(kernel, result, {path: arrays[position] for position, path in paths.items()})


def _device(name: str | None, gws_base: int, kernel: fastgcn.Kernel) -> fastgcn.Device | None:
    if name is None and not gws_base:
        return None
    return fastgcn.Device(kernel.target.name if name is None else name, gws_base=gws_base)


def _geometry(
    global_size: str | None, grid: str | None, local_size: str | None, global_offset: str | None
) -> dict[str, Any]:
    """The sizes as `Kernel.run` takes them."""
    if (global_size is None) == (grid is None):
        raise ArgumentError("give either --global-size (in work-items) or --grid (in workgroups)")
    texts = {
        "global_size": global_size,
        "grid": grid,
        "local_size": local_size,
        "global_offset": global_offset,
    }
    try:
        sizes = {name: parse_sizes(text) for name, text in texts.items() if text is not None}
    except ValueError as error:
        raise ArgumentError(str(error)) from None
    if grid is not None:
        if local_size is None:
            raise ArgumentError("--grid needs --block, the size of a workgroup")
        axes = list(zip_longest(sizes.pop("grid"), sizes["local_size"], fillvalue=1))
        sizes["global_size"] = tuple(groups * items for groups, items in axes)
        sizes["local_size"] = tuple(items for _, items in axes)
    return sizes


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
    for path, array in saved.items():
        preview = np.array2string(array.reshape(-1), threshold=8, max_line_width=200)
        lines.append(f"saved {path}: {array.dtype} {'x'.join(map(str, array.shape))} {preview}")
    if not saved:
        lines.append("no array changed")
    print(*lines, sep="\n", file=sys.stderr)
