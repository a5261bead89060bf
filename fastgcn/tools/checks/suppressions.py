"""The findings that a user has chosen to live with."""

import re
from collections.abc import Sequence
from pathlib import Path

from fastgcn.device.result import Finding
from fastgcn.errors import ArgumentError
from fastgcn.tools.checks.layouts import Rule

_RULES = [rule.label for rule in Rule if rule is not Rule.EDGE]
_NAME = re.compile(rf"({'|'.join(_RULES)})(-[0-9a-f]{{8}})?")


class Suppressions:
    """Each is a finding's id or a rule. In the file, `#` starts a comment."""

    def __init__(self, given: Sequence[str], file: Path | None = None, place: str = "--suppress") -> None:
        entries = [(place, text) for text in given]
        if file:
            lines = file.read_text("utf-8-sig", errors="replace").splitlines()
            entries += [(f"{file}:{number}", line.partition("#")[0]) for number, line in enumerate(lines, 1)]
        self._names = [_name(where, text.strip()) for where, text in entries if text.strip()]

    def cover(self, finding: Finding) -> bool:
        return finding.id in self._names or finding.rule in self._names

    def unused(self, findings: Sequence[Finding]) -> list[str]:
        used = {name for finding in findings for name in (finding.id, finding.rule)}
        return [name for name in self._names if name not in used]


def _name(place: str, text: str) -> str:
    name = text.strip("[]").lower()
    if not _NAME.fullmatch(name):
        raise ArgumentError(
            f"{place}: {text!r} is neither a finding's id, such as early-read-0f3a9c1e, nor a rule; "
            f"the rules are {', '.join(_RULES)}"
        )
    return name
