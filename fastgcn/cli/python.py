"""`fastgcn python`."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from fastgcn.cases.outputs import Outputs
from fastgcn.cli.check import Sarif, Suppress, SuppressionsFile
from fastgcn.cli.launching import Engine, MatrixSums, Seed, Threads
from fastgcn.cli.programs import PROGRAM_ENDS_OPTIONS, AsJson, Check, Presentation, Stats, Timeout, conclude
from fastgcn.isa.targets import target_named
from fastgcn.tools.checks.names import checks_named

# Options that are not fastgcn's, such as -m, are Python's.
PYTHON_ENDS_OPTIONS = PROGRAM_ENDS_OPTIONS | {"ignore_unknown_options": True}


def run_python(
    arguments: Annotated[list[str], typer.Argument(metavar="SCRIPT ARGS... | -m MODULE ARGS...")],
    device: Annotated[str, typer.Option(help="The GPU that the script sees: mi300x, gfx90a.")] = "mi300x",
    check: Check = "",
    suppress: Suppress = None,
    suppressions: SuppressionsFile = None,
    sarif: Sarif = None,
    engine: Engine = "auto",
    threads: Threads = None,
    timeout: Timeout = None,
    seed: Seed = None,
    matrix_sums: MatrixSums = "exact",
    autotune: Annotated[
        str, typer.Option(help="first, or all to run every configuration and compare their outputs.")
    ] = "first",
    sweep_seconds: Annotated[
        float, typer.Option(min=0, help="After which a perf_report benchmark takes no further size.")
    ] = 10.0,
    stats: Stats = False,
    as_json: AsJson = False,
) -> None:
    """Run Python with Triton's kernels and PyTorch's "cuda" on an emulated GPU."""
    from fastgcn.cli.sarif import SARIF_LOG
    from fastgcn.programs import child
    from fastgcn.programs.report import Report
    from fastgcn.tools.checks.suppressions import Suppressions
    from fastgcn.triton.settings import Settings

    script, chosen = Path(arguments[0]), Suppressions(suppress or [], suppressions)
    Outputs(filter(None, [script, suppressions])).reserve(sarif, SARIF_LOG)
    settings = Settings(device, check, engine, threads, timeout, seed, matrix_sums, autotune, sweep_seconds)
    with tempfile.NamedTemporaryFile(prefix="fastgcn-") as journal, child.signals_held() as mask:
        variables = settings._replace(counts_launches=stats or as_json, journal=journal.name).environment()
        stdout = sys.stderr.fileno() if as_json else None
        program = child.start([sys.executable, *arguments], os.environ | variables, stdout, mask)
        status = child.wait(program, went_to_group=lambda received: not received.si_pid)  # from the terminal
        report = Report.sum_of(journal)
    report.failures = [failure for _, failure in report.raised]
    report.problems += report.unheard(program.pid)
    outcome = child.Outcome(status, report)
    target = str(target_named(device))
    conclude(outcome, Presentation(script, target, checks_named(check), chosen, sarif, None, stats, as_json))
