"""JSON, tables and the progress bar."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

QUIET_SECONDS = 0.5  # a shorter job shows no progress bar


def print_json(report: object) -> None:
    print(json.dumps(report, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], stderr: bool = False) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None)
    for row in rows:
        table.add_row(*map(str, row))
    Console(stderr=stderr, markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Gives `update(done, total)`. The bar appears only on a terminal, once the job proves long."""
    show_from = time.monotonic() + QUIET_SECONDS
    bar = None

    def update(done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() < show_from or not sys.stderr.isatty():
                return
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = *Progress.get_default_columns(), MofNCompleteColumn()
            bar = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
            )
            cleanup.enter_context(bar)
            bar.add_task(unit, total=total)
        bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as cleanup:
        yield update
