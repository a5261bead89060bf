"""`python -m tests.piglit [PATTERN]`: the whole sweep. Compiled programs are kept beside piglit's files."""

import sys
from collections import Counter
from typing import Annotated

import pytest
import typer

import fastgcn
from tests.piglit import programs, running


def sweep(paths, target, **options):
    tally = Counter()
    for path in paths:
        try:
            for name, outcome, why in running.run(path, target, **options):
                tally[outcome] += 1
                if outcome == "failed":
                    print(f"{target} {path.name}: {name}: {why}", flush=True)
        except fastgcn.LoadError as error:
            tally["failed"] += 1
            print(f"{target} {error}", flush=True)
    print(f"{target}:", ", ".join(f"{tally[outcome]} {outcome}" for outcome in running.OUTCOMES), flush=True)
    return tally["failed"]


def main(
    pattern: Annotated[str, typer.Argument(help="A glob for the files' names.")] = "*",
    target: Annotated[list[str] | None, typer.Option(help="By default, one of each kind.")] = None,
    engine: str = "auto",
    check: Annotated[str, typer.Option(help="Checks to run under, or all. A finding fails its test.")] = "",
):
    """Run piglit's OpenCL program tests."""
    try:
        paths = [path for path in programs.paths() if path.match(pattern)]
    except pytest.skip.Exception as absent:
        sys.exit(str(absent))
    if not paths:
        sys.exit(f"No test file matches {pattern}.")
    failures = sum(sweep(paths, each, engine=engine, check=check) for each in target or programs.TARGETS)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    typer.run(main)
