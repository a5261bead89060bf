"""Findings as SARIF 2.1.0, which code-scanning services read."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastgcn.cases.outputs import Kind, replacing, starts_with
from fastgcn.device.result import Finding, Location

SARIF_LOG = Kind(
    "fastgcn's SARIF log",
    starts_with(rb'{[^{]*"runs":\s*\[\s*{\s*"tool":\s*{\s*"driver":\s*{\s*"name":\s*"fastgcn"'),
)


def write_sarif(
    path: Path,
    checked: Path,
    findings: Sequence[Finding],
    suppressed: Sequence[Finding],
    error: Exception | None,
    warnings: Sequence[Finding] = (),
) -> None:
    """`checked` is the file that was run. Source files are looked for beside it."""
    kinds = {finding.rule: finding.kind for finding in (*findings, *warnings, *suppressed)}
    rules = [{"id": rule, "properties": {"tags": [kind]}} for rule, kind in kinds.items()]
    invocation: dict[str, Any] = {"executionSuccessful": error is None}
    if error:
        invocation["toolExecutionNotifications"] = [{"level": "error", "message": _message(str(error))}]
    results = [_result(finding, checked) for finding in findings]
    results += [_result(each, checked) | {"level": "warning"} for each in warnings]
    results += [_result(each, checked) | {"suppressions": [{"kind": "external"}]} for each in suppressed]
    run = {
        "tool": {"driver": {"name": "fastgcn", "rules": rules}},
        "invocations": [invocation],
        "results": results,
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    with replacing(path, SARIF_LOG) as file:
        file.write(json.dumps(log, indent=2).encode() + b"\n")


def _message(text: str) -> dict[str, str]:
    """Square brackets would make a link, and braces a placeholder."""
    return {"text": text.translate({ord("["): r"\[", ord("]"): r"\]", ord("{"): "{{", ord("}"): "}}"})}


def _result(finding: Finding, checked: Path) -> dict[str, Any]:
    first, *others = (_location(location, checked) for location in finding.locations)
    return {
        "ruleId": finding.rule,
        "level": "error",
        "message": _message(finding.message),
        "locations": [first],
        "relatedLocations": [other | {"id": number} for number, other in enumerate(others)],
        "partialFingerprints": {"fastgcnId/v1": finding.id},
        "occurrenceCount": finding.count,
    }


def _location(location: Location, checked: Path) -> dict[str, Any]:
    physical: dict[str, Any] = {"address": {"absoluteAddress": location.address, "kind": "instruction"}}
    file = checked
    if location.source:
        name, _, line = location.source.rpartition(":")
        beside = checked.with_name(Path(name).name)
        file, physical["region"] = beside if beside.exists() else Path(name), {"startLine": int(line)}
    physical["artifactLocation"] = {"uri": quote(Path(os.path.relpath(file)).as_posix())}
    return {"physicalLocation": physical, "message": _message(f"{location.role} `{location.instruction}`")}
