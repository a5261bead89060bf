"""`fastgcn bench`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from fastgcn.cases.outputs import Outputs
from fastgcn.cases.scalars import words_in
from fastgcn.cli.status import FAILED
from fastgcn.cli.suites import Engine, Exclude, Only, Paths, Seconds, Targets, exit_status, follow
from fastgcn.cli.terminal import AsJson, print_json, print_table
from fastgcn.errors import ArgumentError


def bench(
    paths: Paths,
    targets: Targets = None,
    only: Only = None,
    exclude: Exclude = None,
    rounds: Annotated[int, typer.Option(min=1, help="Timed runs, of which the shortest counts.")] = 5,
    engine: Engine = "auto",
    threads: Annotated[int | None, typer.Option(help="Host threads. By default one for each core.")] = None,
    timeout: Seconds = 60,
    save: Annotated[Path | None, typer.Option(help="Keep this run in a JSON file.")] = None,
    against: Annotated[Path | None, typer.Option(help="Compare with the run saved in this file.")] = None,
    max_growth: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Fail if an instruction count has grown by more than this."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Time each case, one at a time, and compare instruction counts and times with a saved run."""
    from fastgcn.cases.suite import reports, timings
    from fastgcn.cases.suite.runner import Suite

    if max_growth is not None and against is None:
        raise ArgumentError("--max-growth needs --against, a saved run")
    before = reports.load_json(against) if against else []
    settings: dict[str, Any] = {"engine": engine, "threads": threads, "timeout": timeout, "rounds": rounds}
    suite = Suite(paths, words_in(targets), only or [], exclude or [], **settings)
    Outputs(filter(None, [*suite.files, against])).reserve(save, reports.JSON_REPORT)
    with closing(suite.run(processes=1)) as coming:
        follow(suite, coming, passes=False, problems=not as_json)
    outcomes = suite.outcomes
    if save:
        reports.save_json(outcomes, len(outcomes), save)

    changes = timings.changes(outcomes, before)
    if against and changes and not any(change.time_ratio for change in changes):
        raise ArgumentError(f"{against} has none of these cases, which are named by their paths")
    grown = [each.name for each in changes if max_growth is not None and each.growth_percent > max_growth]
    means = timings.mean_ratios(changes)
    if as_json:
        compared = {"changes": [each._asdict() for each in changes], "geometric_means": means, "grown": grown}
        print_json(reports.as_json(outcomes, len(outcomes)) | (compared if against else {}))
    else:
        _show(changes, means)
        for name in grown:
            print(f"{name} runs over {max_growth:g}% more instructions than in {against}")
    raise typer.Exit(FAILED if grown else exit_status(outcomes))


def _show(changes: list[Any], means: dict[str, float]) -> None:
    headings = ["case", "instructions", "ms", "M instr/s"]
    rows = [
        [name, f"{count:,}", f"{seconds * 1e3:,.3f}", f"{count / seconds / 1e6:,.1f}"]
        for name, count, seconds, *_ in changes
    ]
    if means:
        headings += ["count/saved", "time/saved"]
        for row, change in zip(rows, changes, strict=True):
            known = change.time_ratio is not None
            row += [f"{change.instruction_ratio:.4f}", f"{change.time_ratio:.2f}"] if known else ["new", ""]
        rows.append(["geometric mean", "", "", "", f"{means['instructions']:.4f}", f"{means['time']:.2f}"])
    print_table(headings, rows)
