"""`fastgcn compare`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fastgcn
from fastgcn.cases.outputs import Outputs
from fastgcn.cli.outputs import PAGE, HtmlPage, save_page
from fastgcn.cli.status import FAILED
from fastgcn.cli.terminal import AsJson, print_json, progress_bar
from fastgcn.errors import ArgumentError

if TYPE_CHECKING:
    from fastgcn.cases.comparing.comparison import Reference
    from fastgcn.cases.model import Case


def _in_panel(panel: str, help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel)


_BUILDS, _TOLERANCE, _DUMPS = "Builds", "Tolerance, in place of the case's own", "Dumps"


def compare(
    path: Annotated[Path, typer.Argument(metavar="CASE", help="A case file.")],
    references: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="REFERENCE",
            help="A recording, a case, or dumps as FILE or BUFFER=FILE. By default what the case expects.",
        ),
    ] = None,
    arch: Annotated[str | None, _in_panel(_BUILDS, "The target. By default the case's first.")] = None,
    options: Annotated[str, _in_panel(_BUILDS, "Compile the case's source, with these options.")] = "",
    file: Annotated[Path | None, _in_panel(_BUILDS, "Run this code in place of the case's.")] = None,
    other_arch: Annotated[str | None, _in_panel(_BUILDS, "Compare with the build for this target.")] = None,
    other_options: Annotated[str, _in_panel(_BUILDS, "Compare with the source, compiled so.")] = "",
    other_file: Annotated[Path | None, _in_panel(_BUILDS, "Compare with this code.")] = None,
    ulp: Annotated[int | None, _in_panel(_TOLERANCE, "Floats may be this many steps apart.")] = None,
    absolute: Annotated[float | None, _in_panel(_TOLERANCE, "Floats may differ by this much.")] = None,
    relative: Annotated[float | None, _in_panel(_TOLERANCE, "Floats may differ by this fraction.")] = None,
    exact: Annotated[
        bool, _in_panel(_TOLERANCE, "Every bit counts, in NaNs and zeros too.", "--exact")
    ] = False,
    format: Annotated[str | None, _in_panel(_DUMPS, "raw, hex or decimal, where that is unclear.")] = None,
    partial: Annotated[
        bool, _in_panel(_DUMPS, "The reference may lack outputs, or their ends.", "--partial")
    ] = False,
    show: Annotated[int, typer.Option(min=0, help="Differences to list for each buffer.")] = 4,
    engine: Annotated[str | None, typer.Option(help="auto, jit or interpreter.")] = None,
    threads: Annotated[int | None, typer.Option(help="Host threads. By default one for each core.")] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds for each build, not counting compiling.")
    ] = None,
    html: HtmlPage = None,
    as_json: AsJson = False,
) -> None:
    """Compare a case with a recording, dumps or another build, and say what stored each difference."""
    case = fastgcn.load_case(path)
    reference = _reference(case, references or [])
    if other_file or other_options or other_arch:
        if references:
            raise ArgumentError(f"compare with {references[0]} or with another build, not with both")
        if other_file or other_options:
            reference = _rebuilt(case, other_file, other_options)
    named = [file, other_file, *(Path(word.split("=", 1)[-1]) for word in references or ())]
    Outputs([*case.all_files(), *filter(None, named)]).reserve(html, PAGE)
    with progress_bar("workgroups") as progress:
        comparison = fastgcn.compare(
            _rebuilt(case, file, options),
            reference,
            target=arch,
            other_target=other_arch,
            ulp=ulp,
            absolute=absolute,
            relative=relative,
            exact=exact,
            format=format and format.lower(),
            partial=partial,
            shown=show,
            engine=engine,
            threads=threads,
            timeout=timeout,
            progress=progress,
        )
    if html:
        save_page(comparison.html(), html)
    print_json(comparison.to_json()) if as_json else print(comparison)
    raise typer.Exit(0 if comparison.passed else FAILED)


def _rebuilt(case: "Case", file: Path | None, options: str) -> "Case":
    try:
        return case.rebuilt(file, shlex.split(options))
    except ValueError as error:
        raise ArgumentError(f"compiler options {options!r}: {error}") from None


def _reference(case: "Case", words: list[str]) -> "Reference":
    from fastgcn.cases.comparing.references import buffer_for

    def is_named(word: str) -> bool:
        return "=" in word and not Path(word).exists()

    if len(words) < 2 and not any(map(is_named, words)):
        return words[0] if words else None
    dumps: dict[str, str] = {}
    for word in words:
        name, dump = word.split("=", 1) if is_named(word) else (buffer_for(Path(word), case), word)
        if name in dumps:
            raise ArgumentError(f"both {dumps[name]} and {dump} are given for {name}")
        dumps[name] = dump
    return dumps
