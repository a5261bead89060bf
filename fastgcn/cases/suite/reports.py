"""Outcomes as JUnit XML and as JSON, and reading the JSON back."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args
from xml.etree import ElementTree

import msgspec

from fastgcn.cases.outputs import Kind, replacing, starts_with
from fastgcn.cases.suite.outcome import Outcome, Status
from fastgcn.errors import LoadError

JSON_REPORT = Kind("fastgcn's JSON report", starts_with(rb'{\s*"version":\s*1,\s*"counts":\s*{\s*"passed":'))
JUNIT_REPORT = Kind(
    "fastgcn's JUnit report", starts_with(rb'<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="fastgcn"')
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_JUNIT_TAGS = {"failed": "failure", "invalid": "error", "skipped": "skipped"}


class _Saved(msgspec.Struct):
    version: Literal[1]
    outcomes: list[Outcome]


def counts(outcomes: Sequence[Outcome]) -> dict[str, int]:
    found = Counter(outcome.status for outcome in outcomes)
    return {status: found[status] for status in get_args(Status)}


def as_json(outcomes: Sequence[Outcome], total: int) -> dict[str, Any]:
    summary = counts(outcomes) | {"not_run": total - len(outcomes)}
    return {"version": 1, "counts": summary, "outcomes": msgspec.to_builtins(outcomes)}


def save_json(outcomes: Sequence[Outcome], total: int, path: Path) -> None:
    with replacing(path, JSON_REPORT) as file:
        file.write(msgspec.json.format(msgspec.json.encode(as_json(outcomes, total))) + b"\n")


def load_json(path: Path) -> list[Outcome]:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=_Saved).outcomes
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise LoadError(f"{path} is not a run saved by fastgcn: {error}") from None


def save_junit(outcomes: Sequence[Outcome], path: Path) -> None:
    def add(parent: ElementTree.Element, tag: str, text: str = "", /, **attributes: object) -> Any:
        element = ElementTree.SubElement(parent, tag, {key: _legal(each) for key, each in attributes.items()})
        element.text = _legal(text)
        return element

    root, found = ElementTree.Element("testsuites"), counts(outcomes)
    totals = {"failures": found["failed"], "errors": found["invalid"], "skipped": found["skipped"]}
    seconds = sum(outcome.seconds for outcome in outcomes)
    suite = add(root, "testsuite", name="fastgcn", tests=len(outcomes), **totals, time=f"{seconds:.3f}")
    for outcome in outcomes:
        time = f"{outcome.seconds:.3f}"
        case = add(suite, "testcase", classname=outcome.case, name=outcome.name, time=time)
        if tag := _JUNIT_TAGS.get(outcome.status):
            kind = {"type": outcome.kind} if outcome.kind else {}
            add(case, tag, outcome.message, message=outcome.message.partition("\n")[0], **kind)
        if outcome.printed:
            add(case, "system-out", outcome.printed)
    with replacing(path, JUNIT_REPORT) as file:
        ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)


def _legal(value: object) -> str:
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], str(value))
