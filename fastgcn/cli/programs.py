"""What `exec` and `python` share: options, and the verdict once the program has ended."""

import os
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from fastgcn.cases.capturing.plan import Captures
from fastgcn.cli.check import finding_fields
from fastgcn.cli.status import FAILED
from fastgcn.cli.terminal import print_json, print_table
from fastgcn.device.result import Finding
from fastgcn.errors import Error
from fastgcn.loaders.names import demangled
from fastgcn.tools.checks.names import CHECKS, ON_REQUEST

if TYPE_CHECKING:
    from fastgcn.programs.child import Outcome
    from fastgcn.programs.report import Report
    from fastgcn.tools.checks.suppressions import Suppressions

# Whatever follows the program's name is the program's.
PROGRAM_ENDS_OPTIONS = {"allow_interspersed_args": False}
ComputeUnits = Annotated[
    int | None, typer.Option(min=1, max=512, help="Of each GPU, in place of the card's own number.")
]
Check = Annotated[str, typer.Option(help=f"With commas: all, {', '.join(CHECKS + ON_REQUEST)}.")]
Timeout = Annotated[float | None, typer.Option(help="Seconds for each launch, without compiling.")]
Stats = Annotated[bool, typer.Option("--stats", help="List each kernel's time and instructions.")]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON object. The program's output goes to stderr.")
]
_Found = list[tuple[str, Finding]]  # each with its kernel


class _Findings(NamedTuple):
    failing: _Found
    warnings: _Found  # overruns within a page, unless bounds are checked
    suppressed: _Found


class Presentation(NamedTuple):
    program: Path
    target: str
    checks: frozenset[str]
    suppressions: "Suppressions"
    sarif: Path | None
    capture: Path | None
    stats: bool
    as_json: bool


def conclude(outcome: "Outcome", presentation: Presentation) -> None:
    """Says what happened, and exits."""
    from fastgcn.cli.sarif import write_sarif

    status, report = outcome
    program, target, checks, chosen, sarif, capture, stats, as_json = presentation
    findings = _sorted(report, checks, chosen)
    if sarif:
        failing, warnings, suppressed = ([finding for _, finding in each] for each in findings)
        error = Error(report.failures[0].message) if report.failures else None
        write_sarif(sarif, program, failing, suppressed, error, warnings)
    for name in chosen.unused([finding for _, finding in report.findings.values()]):
        print(f"fastgcn: warning: no finding matches the suppression {name}", file=sys.stderr)
    if as_json:
        print_json({"target": target, "checks": sorted(checks), "status": status} | _fields(report, findings))
    else:
        _show(findings, target if checks else None)
        for problem in report.problems:
            print(f"fastgcn: {problem}", file=sys.stderr)
        if capture:
            _show_captures(report.captures, capture)
        if stats:
            _show_kernels(report)
    _exit_like(status or FAILED * bool(findings.failing or report.problems))


def _sorted(report: "Report", checks: frozenset[str], chosen: "Suppressions") -> _Findings:
    findings = _Findings([], [], [])
    for kernel, finding in report.findings.values():
        is_warning = finding.rule == "page-overrun" and "bounds" not in checks
        unless_suppressed = findings.warnings if is_warning else findings.failing
        (findings.suppressed if chosen.cover(finding) else unless_suppressed).append((kernel, finding))
    return findings


def _fields(report: "Report", findings: _Findings) -> dict[str, object]:
    def listed(found: _Found) -> list[dict[str, object]]:
        return [{"kernel": kernel} | finding_fields(finding) for kernel, finding in found]

    return {
        "kernels": [{"name": name} | asdict(totals) for name, totals in report.kernels.items()],
        "findings": listed(findings.failing),
        "warnings": listed(findings.warnings),
        "suppressed": listed(findings.suppressed),
        "errors": [failure._asdict() for failure in report.failures],
        "problems": report.problems,
        "failed_calls": list(report.refusals),
        "captured": list(map(str, report.captures.saved)),
        "not_captured": report.captures.failures,
    }


def _show(findings: _Findings, checked_target: str | None) -> None:
    """Standard output is the program's."""
    for prefix, found in (("warning: ", findings.warnings), ("", findings.failing)):
        for kernel, finding in found:
            print(f"fastgcn: {prefix}in kernel {demangled(kernel) or kernel}\n{finding}\n", file=sys.stderr)
    if checked_target:
        count = f"{len(findings.failing) or 'no'} finding{'s' * (len(findings.failing) != 1)}"
        suppressed = f", {len(findings.suppressed)} suppressed" * bool(findings.suppressed)
        print(f"fastgcn: {count} on {checked_target}{suppressed}", file=sys.stderr)


def _show_captures(captures: Captures, folder: Path) -> None:
    count = len(captures.saved)
    summary = f"saved {count:,} case{'s' * (count != 1)} in {folder}" if count else "no launch was captured"
    for line in (*dict.fromkeys(captures.failures), summary):
        print(f"fastgcn: {line}", file=sys.stderr)


def _show_kernels(report: "Report") -> None:
    rows = (
        (
            demangled(name) or name,
            f"{totals.launches:,}",
            f"{totals.wave_instructions:,}",
            f"{totals.seconds * 1e3:,.1f}",
            f"{totals.compile_seconds * 1e3:,.0f}",
        )
        for name, totals in sorted(report.kernels.items(), key=lambda pair: -pair[1].seconds)
    )
    print_table(("kernel", "launches", "instructions", "ms", "compiling, ms"), rows, stderr=True)


def _exit_like(status: int) -> None:
    """A signal that ended the program ends fastgcn too, but without a core file."""
    if status < 0:
        import resource

        sys.stdout.flush()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    raise typer.Exit(status if status >= 0 else 128 - status)
