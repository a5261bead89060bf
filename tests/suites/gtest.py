"""Lists and runs the cases of a GoogleTest program, and carries on past those that crash or hang."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

OUTSIDE = "(before or after its cases)"
_EVENT = re.compile(r"\[ +(RUN|OK|SKIPPED|FAILED) +\] ([^\s,]+)")
_OUTCOMES = {"OK": "passed", "SKIPPED": "skipped", "FAILED": "failed"}
_KEPT_LINES = 40


class Case(NamedTuple):
    name: str
    parameters: str


class Result(NamedTuple):
    name: str
    outcome: str  # passed, skipped, failed, crashed or hung
    output: str


def cases_of(command: Sequence[str]) -> Iterator[Case]:
    suite = ""
    for line in subprocess.check_output([*command, "--gtest_list_tests"], text=True).splitlines():
        name, _, parameters = line.partition("  # ")
        if not line.startswith("  "):
            suite = name
        elif suite.endswith(".") and "DISABLED_" not in suite + name:
            yield Case(suite + name.strip(), parameters.removeprefix("GetParam() = "))


def run(command: Sequence[str], names: Sequence[str], patience: float) -> Iterator[Result]:
    """A case has hung once the program is silent for `patience` seconds."""
    left = set(names)
    while count := len(left):
        for result in _run_once(command, frozenset(left), patience):
            left.discard(result.name)
            yield result
        if len(left) == count:
            return


def _run_once(command: Sequence[str], names: frozenset[str], patience: float) -> Iterator[Result]:
    with tempfile.NamedTemporaryFile("w") as flags:  # the filter is too long for an argument
        print(f"--gtest_filter={':'.join(names)}", file=flags, flush=True)
        with subprocess.Popen(
            [*command, f"--gtest_flagfile={flags.name}"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as program:
            try:
                yield from _results(program, patience)
            finally:
                program.kill()


def _results(program: "subprocess.Popen[str]", patience: float) -> Iterator[Result]:
    running, output, has_failure = OUTSIDE, [], False
    try:
        for line in _lines(program, patience):
            event, name = found.groups() if (found := _EVENT.search(line)) else ("", "")
            if event == "RUN":
                running, output = name, []
            elif name == running:
                yield Result(name, _OUTCOMES[event], "".join(output[:_KEPT_LINES]))
                running, output, has_failure = OUTSIDE, [], has_failure or event == "FAILED"
            else:
                output.append(line)
        if (status := program.wait(patience)) not in (0, has_failure) or running != OUTSIDE:
            yield Result(running, "crashed", "".join([*output[-_KEPT_LINES:], f"exit status {status}"]))
    except (Empty, subprocess.TimeoutExpired):
        yield Result(running, "hung", "".join(output[-_KEPT_LINES:]))


def _lines(program: "subprocess.Popen[str]", patience: float) -> Iterator[str]:
    lines: SimpleQueue[str] = SimpleQueue()

    def read() -> None:
        for line in program.stdout or ():
            lines.put(line)
        lines.put("")

    Thread(target=read, daemon=True).start()
    while line := lines.get(timeout=patience):
        yield line
