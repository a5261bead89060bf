"""Running a case, and holding what happened against what it expects."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastgcn import errors
from fastgcn.cases.emulation import Emulation
from fastgcn.cases.loader import load_case
from fastgcn.cases.model import Buffers, Case, Expected
from fastgcn.cases.tables import CaseError
from fastgcn.cases.tolerance import (
    NAN_DISTANCE,
    elements,
    in_type_of,
    shape_of_elements,
    shown,
    ulp_distances,
)
from fastgcn.device.result import Finding, Result
from fastgcn.errors import ArgumentError, Error, LoadError
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.loaders.tools import MissingTool
from fastgcn.tools.checks.names import checks_named

_SHOWN_ELEMENTS = 4


@dataclass
class CaseResult:
    target: str | None
    buffers: Buffers = field(default_factory=dict, repr=False)
    """As the launches left them."""
    launches: list[Result] = field(default_factory=list, repr=False)
    error: Error | None = None
    """What ended a launch, whether the case expects that or not."""
    findings: list[Finding] = field(default_factory=list, repr=False)
    """Without those that the case suppresses."""
    problems: list[str] = field(default_factory=list)
    """Each expectation that was not met."""

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def printed(self) -> str:
        return "".join(result.printed for result in self.launches)


def run_case(case: Case | str | os.PathLike[str], target: str | None = None, **options: Any) -> CaseResult:
    """Emulate a case, by default on its first target, and check what it expects.

    `options` go to `Kernel.run` in place of the case's own, but `check` adds to its checks. A kernel's
    failure is returned. A case that cannot be loaded or launched raises, unless it expects to.
    """
    case = case if isinstance(case, Case) else load_case(case)
    options = {name: value for name, value in options.items() if value is not None}
    options["check"] = checks_named(options.get("check")) | checks_named(case.options.get("check"))
    result = CaseResult(target, case.inputs())
    expected = case.expected(result.buffers)
    try:
        emulation = Emulation(case, target)
        result.target = emulation.target
        for launched in emulation.results(result.buffers, **options):
            result.launches.append(launched)
    except (CaseError, MissingTool, OtherTarget):
        raise
    except Error as error:
        if isinstance(error, LoadError | ArgumentError) and kind_of(error) != case.expect_error:
            raise
        result.error = error
    found = (each for source in [*result.launches, result.error] if source for each in source.findings)
    result.findings = [each for each in found if not (case.suppressions and case.suppressions.cover(each))]
    result.problems = list(_problems(case, result, expected))
    return result


def kind_of(error: Exception) -> str:
    """The name of its public class."""
    public = (kind.__name__ for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
    return next(public, type(error).__name__)


def text_of(error: Exception) -> str:
    return "\n".join([str(error), *getattr(error, "__notes__", ())])


def _problems(case: Case, result: CaseResult, expected: Buffers) -> Iterator[str]:
    error = result.error
    if error and kind_of(error) != case.expect_error:
        wanted = f" (the case expects {case.expect_error})" if case.expect_error else ""
        yield f"{kind_of(error)}{wanted}: {text_of(error)}"
        return
    if case.expect_error and not error:
        yield f"the case expects {case.expect_error}, but it ran to the end"
    for finding in result.findings:
        if finding.kind not in case.expect_findings:
            yield str(finding)
    for kind in sorted(case.expect_findings - {finding.kind for finding in result.findings}):
        yield f"the case expects a {kind} finding, but there is none"
    messages = "\n".join([*map(str, result.findings), *([text_of(error)] if error else [])])
    if messages and case.expect_message not in messages:
        yield f"the case expects a message with {case.expect_message!r}, but got: {messages}"
    if case.expect_printed not in (None, result.printed):
        yield f"the kernel printed {result.printed!r}, not {case.expect_printed!r}"
    yield from wrong_outputs(case, result.buffers, expected)


def wrong_outputs(case: Case, buffers: Buffers, expected: Buffers) -> Iterator[str]:
    for name, values in expected.items():
        if difference := _difference(name, buffers[name], values, case.expect[name]):
            yield difference


def _difference(name: str, buffer: np.ndarray, expected: np.ndarray, rule: Expected) -> str | None:
    actual = elements(buffer)
    if rule.unordered:
        actual, expected, name = np.sort(actual), np.sort(expected), f"sorted {name}"
    wrong = np.flatnonzero(rule.tolerance.wrong(actual, expected))
    if not wrong.size:
        return None
    worst, unit = ulp_distances(actual[wrong], expected[wrong]).max(), " ULP" * (actual.dtype.kind == "f")
    by = "some being NaN" if unit and worst == NAN_DISTANCE else f"by up to {worst:,}{unit}"
    count = f"{wrong.size:,} of {actual.size:,}"
    lines = [f"{name}: {count} elements are wrong, {by} (tolerance: {rule.tolerance})"]
    shape, first = actual.shape if rule.unordered else shape_of_elements(buffer), wrong[:_SHOWN_ELEMENTS]
    for index, wanted in zip(first, in_type_of(actual, expected[first]), strict=True):
        place = ", ".join(map(str, np.unravel_index(index, shape)))
        lines.append(f"  [{place}] is {shown(actual[index])}, not {shown(wanted)}")
    return "\n".join(lines)
