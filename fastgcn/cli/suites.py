"""What `test` and `bench` share: the options that choose cases, and how a run is shown."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from fastgcn.cli.status import BAD_INPUT, FAILED
from fastgcn.cli.terminal import progress_bar

if TYPE_CHECKING:
    from fastgcn.cases.suite.outcome import Outcome
    from fastgcn.cases.suite.runner import Suite

_LISTED_TARGETS = 4

Paths = Annotated[list[Path], typer.Argument(metavar="PATH", help="Case files, or folders to search.")]
Targets = Annotated[
    list[str] | None,
    typer.Option("--target", "--arch", "-t", help="Targets, with commas. By default each case's own."),
]
Only = Annotated[
    list[str] | None,
    typer.Option("--filter", "-k", help="Only runs with this text or pattern in NAME\\[TARGET]."),
]
Exclude = Annotated[list[str] | None, typer.Option(help="Leave out runs with this text or pattern.")]
Engine = Annotated[str, typer.Option(help="auto, jit or interpreter.")]
Seconds = Annotated[float, typer.Option(help="Seconds for each run, not counting compiling.")]


def follow(suite: "Suite", outcomes: Iterator["Outcome"], passes: bool, problems: bool = True) -> None:
    """Shows a failure at once, and a case's other runs in one line once it has finished."""
    left, others = Counter(job.name for job in suite.jobs), defaultdict(list)
    with progress_bar("cases") as progress:
        for done, outcome in enumerate(outcomes, 1):
            if outcome.status in ("passed", "skipped"):
                others[outcome.case].append(outcome)
            elif problems:
                message = indent(outcome.message, " " * 8)
                print(f"{outcome.status.upper():<8}{outcome.name}\n{message}", flush=True)
            left[outcome.case] -= 1
            if not left[outcome.case]:
                finished = others.pop(outcome.case, [])
                for status in ["passed"] * passes + ["skipped"] * problems:
                    _show_together([each for each in finished if each.status == status])
            progress(done, len(suite.jobs))


def _show_together(outcomes: list["Outcome"]) -> None:
    if outcomes:
        first, targets = outcomes[0], " ".join(sorted(each.target for each in outcomes if each.target))
        if len(outcomes) > _LISTED_TARGETS:
            targets = f"{len(outcomes)} targets"
        reason = f"\n{' ' * 8}{first.message.splitlines()[0]}" if first.message else ""
        print(f"{first.status:<8}{first.case:<42} {targets}".rstrip() + reason, flush=True)


def exit_status(outcomes: list["Outcome"], no_skips: bool = False) -> int:
    statuses = {outcome.status for outcome in outcomes}
    if "failed" in statuses or (no_skips and "skipped" in statuses):
        return FAILED
    return BAD_INPUT if "invalid" in statuses else 0
