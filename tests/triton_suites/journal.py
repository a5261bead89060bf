"""A line for each result, so that a run takes up where it was stopped. Later lines replace earlier ones."""

import json
from pathlib import Path
from typing import NamedTuple


class Result(NamedTuple):
    name: str
    outcome: str  # passed, skipped, failed or crashed; or waiting, until it has run
    output: str = ""
    seconds: dict[str, float] | None = None  # of the processor, by whose code took them


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    def results(self) -> dict[str, Result]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return {row[0]: Result(*row) for row in map(json.loads, lines)}

    def add(self, *results: Result) -> None:
        with self.path.open("a") as file:
            file.writelines(json.dumps(result) + "\n" for result in results)

    def expect(self, names: list[str]) -> list[str]:
        """Gives those that have yet to run."""
        known = self.results()
        self.add(*(Result(name, "waiting") for name in names if name not in known))
        return [name for name in names if name not in known or known[name].outcome == "waiting"]
