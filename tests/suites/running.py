"""Runs one suite on one target. This runs under `fastgcn exec`, and starts the suite's programs."""

import json
import os
import pickle
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tests.suites import gtest
from tests.suites.catalogue import SUITES, Key
from tests.suites.debian import Debian
from tests.suites.gtest import Result


class Job(NamedTuple):
    folder: Path
    suite: str
    target: str
    cases: int
    pattern: str
    check: str
    patience: float

    @property
    def journal(self) -> Path:
        """A line for each result. Later ones replace earlier ones."""
        name = "-".join(filter(None, [self.suite, self.target, self.check]))
        return self.folder / "results" / f"{name}.jsonl"

    @property
    def order(self) -> Path:
        return self.folder / "results" / f"{self.suite}.json"

    def results(self) -> dict[Key, Result]:
        lines = self.journal.read_text().splitlines() if self.journal.exists() else []
        return {(each[0], each[1]): Result(*each[1:4]) for each in map(json.loads, lines)}

    def sample(self) -> list[Key]:
        keys = json.loads(self.order.read_text())[: self.cases] if self.order.exists() else []
        return [(program, name) for program, name in keys if self.pattern in f"{program} {name}"]


def run(job: Job, retry: bool) -> None:
    suite, debian = SUITES[job.suite], Debian(job.folder)
    os.environ |= suite.environment(debian)
    commands = {path.name: debian.command(path) + suite.options(debian) for path in suite.programs(debian)}
    if not job.order.exists():
        listed = [(name, case) for name in commands for case in gtest.cases_of(commands[name])]
        admitted = [(name, case.name) for name, case in listed if suite.admits(case)]
        job.order.write_text(json.dumps(suite.in_order(admitted)))
    done = {key for key, result in job.results().items() if not retry or result.outcome == "passed"}
    waiting = defaultdict(list)
    for program, name in job.sample():
        if (program, name) not in done:
            waiting[program].append(name)
    with job.journal.open("a") as journal:
        for program, names in sorted(waiting.items()):
            print(json.dumps([program, gtest.OUTSIDE, "passed", ""]), file=journal)  # so far
            started = time.monotonic()
            for result in gtest.run(commands[program], names, job.patience):
                seconds, started = round(time.monotonic() - started, 3), time.monotonic()
                print(json.dumps([program, *result, seconds]), file=journal, flush=True)


if __name__ == "__main__":
    fields, retry = pickle.load(sys.stdin.buffer)
    run(Job(*fields), retry)
