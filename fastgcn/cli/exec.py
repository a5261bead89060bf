"""`fastgcn exec`."""

import os
import shutil
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from fastgcn import loaders
from fastgcn.cases.capturing.plan import DEFAULT_LIMIT, CapturePlan, Captures
from fastgcn.cases.outputs import Outputs
from fastgcn.cli.check import Sarif, Suppress, SuppressionsFile, finding_fields
from fastgcn.cli.launching import Engine, Seed, Threads
from fastgcn.cli.status import FAILED
from fastgcn.cli.terminal import print_json, print_table
from fastgcn.device.options import Options
from fastgcn.device.result import Finding
from fastgcn.errors import ArgumentError, Error
from fastgcn.loaders import elf
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.loaders.names import demangled
from fastgcn.tools.checks.names import CHECKS, RANGE, checks_named

if TYPE_CHECKING:
    from fastgcn.hsa.report import Report
    from fastgcn.tools.checks.suppressions import Suppressions

# Whatever follows the program's name is the program's.
PROGRAM_ENDS_OPTIONS = {"allow_interspersed_args": False}
_Found = list[tuple[str, Finding]]  # each with its kernel


class _Findings(NamedTuple):
    failing: _Found
    warnings: _Found  # overruns within a page, unless bounds are checked
    suppressed: _Found


def exec_program(
    command: Annotated[list[str], typer.Argument(metavar="PROGRAM ARGS...", show_default=False)],
    device: Annotated[str, typer.Option(help="The GPU that the program sees: gfx900, mi250.")] = "mi210",
    gpus: Annotated[int | None, typer.Option(help="How many. By default 1, or 2 for an MI250.")] = None,
    compute_units: Annotated[
        int | None, typer.Option(min=1, max=512, help="Of each GPU, in place of the card's own number.")
    ] = None,
    check: Annotated[str, typer.Option(help=f"With commas: all, {', '.join(CHECKS)}, {RANGE}.")] = "",
    suppress: Suppress = None,
    suppressions: SuppressionsFile = None,
    sarif: Sarif = None,
    engine: Engine = "auto",
    threads: Threads = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for each launch, without compiling.")] = None,
    seed: Seed = None,
    capture: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save launches there, as cases.")
    ] = None,
    capture_kernel: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Only of kernels with this in their name.")
    ] = None,
    capture_limit: Annotated[
        int, typer.Option(min=1, help="How many of each kernel's launches, in each process.")
    ] = DEFAULT_LIMIT,
    stats: Annotated[bool, typer.Option("--stats", help="List each kernel's time and instructions.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object. The program's output goes to stderr.")
    ] = False,
) -> None:
    """Run a HIP, OpenCL or OpenMP program, unmodified, on emulated GPUs."""
    from fastgcn.cli.sarif import SARIF_LOG, write_sarif
    from fastgcn.hsa.protocol import MAX_GPUS
    from fastgcn.hsa.settings import Settings
    from fastgcn.hsa.supervisor import run_program
    from fastgcn.hsa.topology import target_of, usual_gpu_count
    from fastgcn.tools.checks.suppressions import Suppressions

    target, checks = target_of(device), checks_named(check)
    chosen = Suppressions(suppress or [], suppressions)
    (options := Options(threads, engine, timeout, seed)).validate()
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
    status, report = run_program(command, settings, stdout=sys.stderr.fileno() if as_json else None)

    if not report.kernels:
        _warn_of_other_targets(program, device)
    findings = _sorted(report, checks, chosen)
    if sarif:
        failing, warnings, suppressed = ([finding for _, finding in each] for each in findings)
        error = Error(report.failures[0].message) if report.failures else None
        write_sarif(sarif, program, failing, suppressed, error, warnings)
    for name in chosen.unused([finding for _, finding in report.findings.values()]):
        print(f"fastgcn: warning: no finding matches the suppression {name}", file=sys.stderr)
    if as_json:
        print_json(
            {"target": str(target), "checks": sorted(checks), "status": status} | _fields(report, findings)
        )
    else:
        _show(findings, str(target) if checks else None)
        if capture:
            _show_captures(report.captures, capture)
        if stats:
            _show_kernels(report)
    _exit_like(status or FAILED * bool(findings.failing))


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
