"""`fastgcn trace`."""

import re
import sys
from contextlib import closing
from itertools import islice
from typing import Annotated, Any

import typer

import fastgcn
from fastgcn.cli.kernel_arguments import parse_sizes
from fastgcn.cli.launching import Request, launching, size_option
from fastgcn.cli.status import report_failure
from fastgcn.cli.terminal import AsJson, print_json
from fastgcn.errors import ArgumentError, Error
from fastgcn.machine.registers import LANES


@launching
def trace(
    request: Request,
    group: Annotated[str, size_option(help="The workgroup to follow.")] = "0",
    wave: Annotated[int, typer.Option(help="Which of its wavefronts.")] = 0,
    lanes: Annotated[
        str | None, typer.Option(help="Show these lanes, as in 0,5,32-35, in place of a summary.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", help="Start at this offset, instruction or source line: 0x40, ds_read, k.cl:9."
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many instructions.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show one wavefront's instructions, with the registers that each changed."""
    shown = None if lanes is None else _lanes(lanes)
    try:
        position = parse_sizes(group)
    except ValueError:
        raise ArgumentError(f"--group takes a workgroup's ids, such as 3 or 3,1, not {group!r}") from None
    kernel, _, values, keywords, _ = request
    steps = fastgcn.trace(kernel, *values, group=position, wave=wave, start=_place(start), **keywords)
    report: dict[str, Any] = {"kernel": kernel.name, "target": str(kernel.target), "steps": []}
    step = source = None
    with closing(steps):
        try:
            for step in islice(steps, limit):
                if as_json:
                    report["steps"].append(step.to_json() | {"source": kernel.source_line(step.address)})
                    continue
                file, _, line = (kernel.source_line(step.address) or "").rpartition(":")
                if file and file != source:
                    print(f"; {(source := file)}")
                print(step.text(shown, line))
        except Error as error:
            sys.stdout.flush()
            raise typer.Exit(report_failure(error, report if as_json else None)) from None
    if as_json:
        print_json(report)
    elif step is None:
        print(f"; the wavefront never reached {start}")


def _place(text: str | None) -> int | str | None:
    if text and re.fullmatch(r"0x[0-9a-f]+|[0-9]{1,20}", text, re.IGNORECASE):
        return int(text, 16 if "x" in text.lower() else 10)
    return text


def _lanes(text: str) -> list[int]:
    lanes: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d\d?)\s*(?:-\s*(\d\d?)\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or span.stop > LANES:
            raise ArgumentError(
                f"--lanes takes numbers and ranges from 0 to 63, as in 0,5,32-35, not {part!r}"
            )
        lanes += span
    return lanes
