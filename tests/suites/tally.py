"""Counts a suite's results, and names the failures that no known flaw explains."""

from collections import Counter
from pathlib import Path

from tests.suites.flaws import Flaw, flaw_behind

_OUTCOMES = "passed", "skipped", "flawed", "failed", "waiting"


def tally(place: str, results: list, flaws: list[Flaw], journal: Path) -> bool:
    """Gives whether all is well. Each result has a name, an outcome and its output."""
    counts, reasons = Counter[str](), Counter[str]()
    for result in results:
        if result.outcome in ("passed", "skipped", "waiting"):
            counts[result.outcome] += 1
        elif flaw := flaw_behind(flaws, place, result):
            counts["flawed"] += 1
            reasons[flaw.reason] += 1
        else:
            counts["failed"] += 1
            print(f"{place}: {result.outcome}: {result.name}")
    print(f"{place}:", ", ".join(f"{counts[outcome]} {outcome}" for outcome in _OUTCOMES), flush=True)
    for reason, count in reasons.items():
        print(f"  {count} flawed: {reason}")
    if counts["failed"]:
        print(f"  their output is in {journal}")
    return bool(counts) and not counts["failed"] and not counts["waiting"]
