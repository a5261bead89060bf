"""`python -m tests.triton_suites`: Triton's own tests and tutorials, and Liger-Kernel's, unchanged."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from tests.external import data_folder
from tests.suites.tally import tally
from tests.triton_suites.catalogue import SUITES, Suite
from tests.triton_suites.flaws import FLAWS
from tests.triton_suites.journal import Journal, Result

FOLDER = data_folder().absolute() / "triton-suites"


class Job(NamedTuple):
    suite: Suite
    checkout: Path
    target: str
    journal: Journal
    cases: int
    only: str
    check: str
    patience: float

    def run(self, *command, **keywords):
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([*map(installed, self.suite.packages), *sys.path]),
            "MPLBACKEND": "agg",
            "PYTHONHASHSEED": "0",  # some suites take their cases from sets
        }
        return subprocess.run([sys.executable, "-m", *map(str, command)], env=environment, **keywords)


def installed(package: str) -> str:
    if not (folder := FOLDER / "packages" / package).exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", folder, package], check=True)
    return str(folder)


def checkout_of(suite: Suite, checkouts: Path) -> Path:
    folder, url, branch = suite.source
    if not (checkout := checkouts.resolve() / folder).exists():
        subprocess.run(
            ["git", "clone", "--quiet", "--depth=1", "--branch", branch, url, checkout], check=True
        )
    return checkout


def run_scripts(job: Job) -> None:
    """Their benchmarks take only their first size."""
    scripts = {
        path.name: path for path in job.suite.scripts(job.checkout)[: job.cases] if job.only in path.name
    }
    fastgcn = "fastgcn", "python", "--device", job.target, "--check", job.check, "--sweep-seconds", 0
    for name in job.journal.expect(list(scripts)):
        try:
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            done = job.run(
                *fastgcn, scripts[name], cwd=job.journal.path.parent, timeout=job.patience, **streams
            )
        except subprocess.TimeoutExpired:
            job.journal.add(Result(name, "crashed", "it took too long"))
        else:  # several only print their verdict
            job.journal.add(
                Result(name, "failed" if done.returncode or "❌" in done.stdout else "passed", done.stdout)
            )


def run_tests(job: Job) -> None:
    """Starts pytest again after each case that ends it."""
    options = {
        "fastgcn-device": job.target,
        "fastgcn-check": job.check,
        "journal": job.journal.path,
        "cases": job.cases,
        "only": job.only,
        "left-out": job.suite.left_out,
        "patience": job.patience,
    }
    pytest = (
        "pytest",
        "-qq",
        "--tb=short",
        "--continue-on-collection-errors",
        "-p",
        "tests.triton_suites.sample",
    )
    with job.journal.path.with_suffix(".log").open("a") as log:
        while True:
            before = job.journal.results()
            words = (f"--{name}={value}" for name, value in options.items())
            done = job.run(
                *pytest, *words, *job.suite.tests.split(), cwd=job.checkout, stdout=log, stderr=log
            )
            results = job.journal.results()
            if results == before or not any(each.outcome == "waiting" for each in results.values()):
                return
            if done.returncode == 2:  # Ctrl-C
                raise typer.Abort


def report(place: str, journal: Journal) -> bool:
    """Gives whether all is well."""
    results = list(journal.results().values())
    is_well = tally(place, results, FLAWS, journal.path)
    seconds = sum((Counter(result.seconds) for result in results), Counter())
    if total := seconds.total():
        shares = (f"{owner} {each / total:.0%}" for owner, each in seconds.most_common())
        print(f"  {total:,.0f} CPU-seconds:", ", ".join(shares))
    return is_well


def main(
    suite: Annotated[list[str] | None, typer.Option(help=f"By default, {', '.join(SUITES)}.")] = None,
    target: Annotated[list[str] | None, typer.Option(help="By default, gfx942 and gfx90a.")] = None,
    cases: Annotated[int | None, typer.Option(min=1, help="The size of each sample.")] = None,
    only: Annotated[str, typer.Option(help="Only those of the sample with this text in their names.")] = "",
    check: Annotated[str, typer.Option(help="Checks to run under. These results are kept apart.")] = "",
    checkouts: Annotated[Path, typer.Option(help="Where the suites are, or are cloned to.")] = FOLDER,
    patience: Annotated[float, typer.Option(help="Seconds after which a case has hung.")] = 1800,
    retry: Annotated[bool, typer.Option("--retry", help="Run again the cases that failed.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Forget the earlier results.")] = False,
    counts: Annotated[bool, typer.Option("--counts", help="Only print the results so far.")] = False,
) -> None:
    """Run Triton programs and suites. It takes up where it was stopped."""
    if unknown := set(suite or ()) - set(SUITES):
        sys.exit(f"There is no suite {min(unknown)}; there are {', '.join(SUITES)}.")
    (results := FOLDER / "results").mkdir(parents=True, exist_ok=True)
    is_well = True
    for name in suite or SUITES:
        chosen = SUITES[name]
        for each in target or chosen.cases:
            journal = Journal(results / f"{'-'.join(filter(None, [name, each, check]))}.jsonl")
            if fresh:
                journal.path.unlink(missing_ok=True)
            if retry:
                failures = (one for one in journal.results().values() if one.outcome in ("failed", "crashed"))
                journal.add(*(Result(one.name, "waiting") for one in failures if only in one.name))
            if not counts:
                size = cases or chosen.cases.get(each) or min(chosen.cases.values())
                job = Job(chosen, checkout_of(chosen, checkouts), each, journal, size, only, check, patience)
                (run_scripts if chosen.has_scripts else run_tests)(job)
            is_well &= report(f"{name} on {each}", journal)
    sys.exit(not is_well)


if __name__ == "__main__":
    typer.run(main)
