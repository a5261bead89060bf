"""`fastgcn disasm`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import fastgcn
from fastgcn.cli.launching import Request, launching
from fastgcn.cli.loading import chosen_kernels, require_code
from fastgcn.cli.terminal import AsJson, print_json
from fastgcn.errors import ArgumentError


class View(NamedTuple):
    text: Callable[[fastgcn.Kernel], str]
    comment: str = ";"  # what starts one in that text


def _after_launch(
    request: Request,
    ir: Annotated[bool, typer.Option("--ir", help="Show the lane IR, as it is lifted.")] = False,
    after: Annotated[
        str | None,
        typer.Option(metavar="PASS", help="Show the IR after a pass of the optimiser, or after all."),
    ] = None,
    python: Annotated[bool, typer.Option("--python", help="Show the JIT's generated Python.")] = False,
    host: Annotated[
        bool, typer.Option("--host", help="Show the host assembly that the JIT compiles.")
    ] = False,
    guards: Annotated[
        bool, typer.Option("--guards", help="Show the guards that fail in the launch.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a file's machine code, or what fastgcn translates it into.

    Given a launch or a case file, it first runs that with the JIT, and shows the code that ran.
    """
    view = _view(ir, after, python, host, guards)
    request.keywords["engine"] = "jit"
    request.kernel.run(*request.values, **request.keywords)
    _show([request.kernel], view, as_json)


def _without_launch(
    file: Path, kernel_name: str | None, arch: str | None, options: str, as_json: bool, **views: Any
) -> None:
    view = _view(**views)
    if views["guards"]:
        raise ArgumentError("--guards needs a launch: give the arguments and sizes, or a case file")
    require_code(file)
    kernels = chosen_kernels(fastgcn.load(file, arch, options), kernel_name)
    _show(kernels, view, as_json)


def _view(ir: bool, after: str | None, python: bool, host: bool, guards: bool) -> View:
    views: list[tuple[object, View]] = [
        (ir or after, View(lambda kernel: kernel.ir(after))),
        (python, View(fastgcn.Kernel.python, "#")),
        (host, View(fastgcn.Kernel.host_assembly, "#")),
        (guards, View(lambda kernel: kernel.failed_guards() or "No guard failed.")),
    ]
    chosen = [view for is_wanted, view in views if is_wanted]
    if len(chosen) > 1:
        raise ArgumentError("give only one of --ir, --python, --host and --guards")
    return chosen[0] if chosen else View(_machine_code)


def _show(kernels: Iterable[fastgcn.Kernel], view: View, as_json: bool) -> None:
    listings = (
        {"name": kernel.name, "target": str(kernel.target), "text": view.text(kernel)} for kernel in kernels
    )
    if as_json:
        print_json({"kernels": list(listings)})
        return
    for listing in listings:
        print(f"{view.comment} {listing['name']} for {listing['target']}")
        print(listing["text"].rstrip(), end="\n\n")


def _machine_code(kernel: fastgcn.Kernel) -> str:
    lines = []
    for instruction in kernel.instructions():
        goes_to = "" if instruction.branch_target is None else f" -> {instruction.branch_target:#06x}"
        lines.append(f"    {instruction!s:<64} ; {instruction.address:#06x}{goes_to}")
    return "\n".join(lines)


disasm = launching(_after_launch, without_launch=_without_launch)
