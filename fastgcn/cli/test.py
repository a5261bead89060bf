"""`fastgcn test`."""

import hashlib
import os
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from fastgcn.cases.outputs import Outputs
from fastgcn.cases.scalars import words_in
from fastgcn.cli.status import INTERRUPTED
from fastgcn.cli.suites import Engine, Exclude, Only, Paths, Seconds, Targets, exit_status, follow
from fastgcn.cli.terminal import AsJson, print_json


def test(
    paths: Paths,
    targets: Targets = None,
    only: Only = None,
    exclude: Exclude = None,
    check: Annotated[list[str] | None, typer.Option(help="Checks to turn on, with commas, or all.")] = None,
    processes: Annotated[
        int | None, typer.Option("--jobs", "-j", help="Worker processes. By default one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    engine: Engine = "auto",
    timeout: Seconds = 60,
    grace: Annotated[float, typer.Option(help="Further seconds, after which a worker is killed.")] = 120,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML to this file.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write the JSON report to this file.")] = None,
    results: Annotated[
        Path | None, typer.Option(help="Keep results in this file as they come, for --resume.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish a run that was interrupted.")] = False,
    no_skips: Annotated[
        bool, typer.Option("--no-skips", envvar="FASTGCN_NO_SKIPS", help="Fail if a case is skipped.")
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Do not list the cases that pass.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run every case file under the paths, in parallel, and check what each expects."""
    import logging

    from fastgcn.cases.suite import reports
    from fastgcn.cases.suite.journal import RESULTS
    from fastgcn.cases.suite.runner import Suite

    started = time.monotonic()
    choices = words_in(targets), only or [], exclude or [], words_in(check)
    suite = Suite(paths, *choices, engine=engine, timeout=timeout, grace=grace)
    journal = results or _default_journal(paths, choices)
    outputs = Outputs(suite.files)
    for file, kind in ((junit, reports.JUNIT_REPORT), (save, reports.JSON_REPORT), (journal, RESULTS)):
        outputs.reserve(file, kind)
    is_new = not journal.exists()
    if resume and is_new:
        print(f"fastgcn: there is no {journal} to resume from, so every case runs", file=sys.stderr)
    logging.getLogger("distributed.client").disabled = True  # it logs a lost scheduler with tracebacks
    interrupted = False
    try:
        with closing(suite.run(processes, scheduler, journal, resume)) as coming:
            follow(suite, coming, passes=not (quiet or as_json), problems=not as_json)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        outcomes, total = suite.outcomes, len(suite.jobs)
        if junit and outcomes:
            reports.save_junit([*outcomes, *suite.not_run], junit)
        if save and outcomes:
            reports.save_json(outcomes, total, save)
        if 0 < len(outcomes) < total:
            print(f"fastgcn: the results so far are in {journal}; add --resume to finish", file=sys.stderr)
        elif results is None and (outcomes or is_new):
            journal.unlink(missing_ok=True)

    report = reports.as_json(outcomes, total)
    if as_json:
        print_json(report)
    else:
        counts = (f"{n:,} {status.replace('_', ' ')}" for status, n in report["counts"].items() if n)
        earlier = f", {suite.resumed:,} of them in the earlier run" if suite.resumed else ""
        print(f"{', '.join(counts)} in {time.monotonic() - started:.1f} s{earlier}")
    raise typer.Exit(INTERRUPTED if interrupted else exit_status(outcomes, no_skips))


def _default_journal(paths: list[Path], choices: object) -> Path:
    """Named after what is run, so that another run in between leaves it alone."""
    key = ascii((sorted(map(os.path.abspath, paths)), choices))
    return Path(f"fastgcn-results-{hashlib.sha256(key.encode()).hexdigest()[:8]}.jsonl")
