"""`fastgcn run` on a case file."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

import fastgcn
from fastgcn.cases.files import changed_in
from fastgcn.cases.outputs import Outputs
from fastgcn.cli import outputs
from fastgcn.cli.launching import CaseRequest
from fastgcn.cli.status import FAILED
from fastgcn.cli.terminal import print_json, progress_bar

if TYPE_CHECKING:
    from fastgcn.cases.verdict import CaseResult


def run_and_save_case(
    request: CaseRequest, destination: outputs.Destination
) -> tuple["CaseResult", dict[str, Path]]:
    case, target, options = request
    with outputs.array_folder(destination) as folder:
        for name in case.expect:  # only the launch tells which others change
            folder.reserve(name)
        with progress_bar("workgroups") as progress:
            result = fastgcn.run_case(case, target, progress=progress, **options)
        kept = {*case.expect, *changed_in(result.buffers, case.inputs())}
        paths = {name: folder.reserve(name) for name in result.buffers if name in kept and not result.error}
        for name, path in paths.items():
            outputs.save(result.buffers[name], path)
    return result, paths


def run_case(request: CaseRequest, output: Path | None, overwrite: bool, as_json: bool) -> None:
    result, paths = run_and_save_case(request, outputs.Destination(output, overwrite, Outputs(request.files)))
    if as_json:
        print_json(
            {
                "target": result.target,
                "passed": result.passed,
                "problems": result.problems,
                "launches": [asdict(launch.stats) for launch in result.launches],
                "printed": result.printed,
                "findings": list(map(str, result.findings)),
                "outputs": [{"buffer": name, "path": str(path)} for name, path in paths.items()],
            }
        )
    else:
        print(result.printed, end="", flush=True)
        count = sum(launch.stats.wave_instructions for launch in result.launches)
        lines = [outputs.saved_line(path, result.buffers[name]) for name, path in paths.items()]
        lines += result.problems or map(str, [*result.findings, *filter(None, [result.error])])
        verdict = "is as the case expects" if result.passed else "FAILED"
        work = f", after {count:,} wavefront instructions" if count else ""
        lines.append(f"{request.case.path} on {result.target or 'no target'} {verdict}{work}")
        print(*lines, sep="\n", file=sys.stderr)
    raise typer.Exit(0 if result.passed else FAILED)
