"""`fastgcn check`."""

import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import fastgcn
from fastgcn.cases.outputs import Outputs
from fastgcn.cli.launching import CaseRequest, Request, launching
from fastgcn.cli.outputs import Destination, saved_line
from fastgcn.cli.run import run_and_save
from fastgcn.cli.run_case import run_and_save_case
from fastgcn.cli.status import FAILED, report_failure
from fastgcn.cli.terminal import AsJson, print_json, progress_bar
from fastgcn.device.result import Finding
from fastgcn.errors import ArgumentError, Error, IncompleteCheck, LoadError
from fastgcn.tools.checks.names import CHECKS, ON_REQUEST, checks_named

Suppress = Annotated[
    list[str] | None, typer.Option(metavar="ID", help="A finding's id, or a rule. May be repeated.")
]
SuppressionsFile = Annotated[Path | None, typer.Option(help="A file of those, one on each line.")]
Sarif = Annotated[Path | None, typer.Option(help="Also write the findings to this file, as SARIF.")]


class _Outcome(NamedTuple):
    target: str | None
    findings: list[Finding]
    printed: str = ""
    error: Error | None = None
    saved: tuple[str, ...] = ()
    wrong: tuple[str, ...] = ()  # what else is not as a case expects


def _checked_launch(request: Request, check: list[str], destination: Destination) -> _Outcome:
    kernel, _, values, keywords, _ = request = request._replace(keywords=request.keywords | {"check": check})
    try:
        if destination.folder:
            result, paths = run_and_save(request, destination)
        else:
            with progress_bar("workgroups") as progress:
                result, paths = kernel.run(*values, **keywords, progress=progress), {}
    except (ArgumentError, LoadError):
        raise
    except Error as error:
        return _Outcome(str(kernel.target), list(error.findings), error=error)
    arrays: list[Any] = values
    saved = tuple(saved_line(path, arrays[position]) for position, path in paths.items())
    return _Outcome(str(kernel.target), result.findings, result.printed, saved=saved)


def _checked_case(request: CaseRequest, check: list[str], destination: Destination) -> _Outcome:
    case, target, options = request = request._replace(keywords=request.keywords | {"check": check})
    if destination.folder:
        result, paths = run_and_save_case(request, destination)
    else:
        with progress_bar("workgroups") as progress:
            result, paths = fastgcn.run_case(case, target, progress=progress, **options), {}
    saved = tuple(saved_line(path, result.buffers[name]) for name, path in paths.items())
    wrong = (
        ()
        if result.error
        else tuple(each for each in result.problems if each not in map(str, result.findings))
    )
    return _Outcome(result.target, result.findings, result.printed, result.error, saved, wrong)


def _check(
    request: Request | CaseRequest,
    *,
    context: typer.Context,
    check: Annotated[str, typer.Option(help=f"With commas: all, {', '.join(CHECKS + ON_REQUEST)}.")] = "all",
    suppress: Suppress = None,
    suppressions: SuppressionsFile = None,
    sarif: Sarif = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save outputs in this folder.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files in that folder.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one kernel or case file, and say what is wrong with its waits, races, hazards and more."""
    from fastgcn.cli.sarif import SARIF_LOG, write_sarif
    from fastgcn.tools.checks.suppressions import Suppressions

    if not (checks := sorted(checks_named(check))):
        raise ArgumentError("--check names no check")
    chosen = Suppressions(suppress or [], suppressions)
    outputs = Outputs(filter(None, [*request.files, suppressions]))
    outputs.reserve(sarif, SARIF_LOG)
    destination = Destination(output, overwrite, outputs)
    with warnings.catch_warnings(record=True, action="always", category=IncompleteCheck) as warned:
        if isinstance(request, Request):
            outcome = _checked_launch(request, checks, destination)
        else:
            outcome = _checked_case(request, checks, destination)
    shown = [finding for finding in outcome.findings if not chosen.cover(finding)]
    hidden = [finding for finding in outcome.findings if chosen.cover(finding)]
    if sarif:
        write_sarif(sarif, Path(context.params["file"]), shown, hidden, outcome.error)
    cautions = [*dict.fromkeys(str(each.message) for each in warned)]
    cautions += [f"no finding matches the suppression {name}" for name in chosen.unused(outcome.findings)]
    for caution in cautions:
        print(f"fastgcn: warning: {caution}", file=sys.stderr)

    report = {
        "target": outcome.target,
        "checks": checks,
        "printed": outcome.printed,
        "findings": list(map(finding_fields, shown)),
        "suppressed": list(map(finding_fields, hidden)),
        "problems": outcome.wrong,
        "warnings": cautions,
    }
    if not as_json:
        _show(outcome, shown, len(hidden))
    if error := outcome.error:
        told = set(map(str, outcome.findings))
        error.__notes__ = [note for note in getattr(error, "__notes__", ()) if note not in told]
        raise typer.Exit(report_failure(error, report if as_json else None))
    if as_json:
        print_json(report)
    raise typer.Exit(FAILED if shown or outcome.wrong else 0)


check = launching(_check, on_case=_check)


def finding_fields(finding: Finding) -> dict[str, object]:
    locations = [location._asdict() for location in finding.locations]
    return asdict(finding) | {"locations": locations, "address": finding.address, "message": finding.message}


def _show(outcome: _Outcome, findings: list[Finding], suppressed: int) -> None:
    print(outcome.printed, end="")
    for paragraph in (*findings, *outcome.wrong):
        print(paragraph, end="\n\n")
    count = f"{len(findings) or 'no'} finding{'' if len(findings) == 1 else 's'}"
    print(
        *outcome.saved,
        f"{count} on {outcome.target}{f', {suppressed} suppressed' * bool(suppressed)}",
        sep="\n",
        flush=True,
    )
