"""`python -m tests.suites`: ROCm's own test suites, as Debian 13 builds them, under `fastgcn exec`."""

import pickle
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from tests.external import debian13
from tests.suites.catalogue import SUITES, USUAL
from tests.suites.flaws import FLAWS
from tests.suites.gtest import OUTSIDE, Result
from tests.suites.running import Job
from tests.suites.tally import tally

TARGETS = "gfx803", "gfx900", "gfx906", "gfx90a"


def emulate(job: Job, retry: bool) -> bool:
    """What fastgcn itself says, such as its findings, is kept beside the results."""
    inside = [sys.executable, "-m", "tests.suites.running"]
    options = ["--device", job.target, *(["--check", job.check] if job.check else [])]
    command = [sys.executable, "-m", "fastgcn", "exec", *options, "--", *inside]
    job.journal.parent.mkdir(exist_ok=True)
    with (log := job.journal.with_suffix(".log")).open("a") as errors:
        emulator = subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=errors, cwd=Path(__file__).parents[2]
        )
        try:
            emulator.communicate(pickle.dumps((tuple(job), retry)))
        finally:
            status = emulator.wait()  # after Ctrl-C, it has yet to tell its findings
    if status:
        print(f"{job.suite} on {job.target} {'has findings or ' * bool(job.check)}did not end: see {log}")
    return not status


def report(job: Job) -> bool:
    """Gives whether all is well."""
    results = job.results()
    crashes = [key for key, result in results.items() if key[1] == OUTSIDE and result.outcome != "passed"]
    waiting = Result("", "waiting", "")
    named = [results.get(key, waiting)._replace(name=" ".join(key)) for key in job.sample() + crashes]
    return tally(f"{job.suite} on {job.target}", named, FLAWS, job.journal)


def main(
    suite: Annotated[list[str] | None, typer.Option(help=f"By default, {', '.join(USUAL)}.")] = None,
    target: Annotated[list[str] | None, typer.Option(help=f"By default, {', '.join(TARGETS)}.")] = None,
    cases: Annotated[int, typer.Option(min=1, help="The size of each sample.")] = 2000,
    only: Annotated[str, typer.Option(help="Only those of the sample with this text in their names.")] = "",
    check: Annotated[str, typer.Option(help="Checks to run under. These results are kept apart.")] = "",
    patience: Annotated[float, typer.Option(help="Seconds of silence after which a case has hung.")] = 600,
    retry: Annotated[bool, typer.Option("--retry", help="Run again the cases that did not pass.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Forget the earlier results.")] = False,
    counts: Annotated[bool, typer.Option("--counts", help="Only print the results so far.")] = False,
) -> None:
    """Run ROCm's test suites. It takes up where it was stopped."""
    if unknown := set(suite or ()) - set(SUITES):
        sys.exit(f"There is no suite {min(unknown)}; there are {', '.join(SUITES)}.")
    debian, is_well = debian13(), True
    for name in suite or USUAL:
        try:
            debian.unpack(() if counts else SUITES[name].packages)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Cannot fetch {name}, which takes Debian's apt-get and dpkg: {error}")
        for each in target or TARGETS:
            job = Job(debian.folder, name, each, cases, only, check, patience)
            if fresh:
                job.journal.unlink(missing_ok=True)
            if not counts:
                is_well &= emulate(job, retry)
            is_well &= report(job)
    sys.exit(not is_well)


if __name__ == "__main__":
    typer.run(main)
