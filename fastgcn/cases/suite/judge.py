"""Running one job in this process."""

import os
import time
from pathlib import Path
from typing import Any

import msgspec

from fastgcn.cases.emulation import Emulation
from fastgcn.cases.loader import load_case
from fastgcn.cases.model import Case, processor_of
from fastgcn.cases.suite.jobs import printable
from fastgcn.cases.suite.outcome import Job, Outcome, Settings
from fastgcn.cases.verdict import CaseResult, kind_of, run_case, text_of
from fastgcn.errors import Error
from fastgcn.loaders import dependencies
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.loaders.tools import MissingTool

_MAX_TEXT = 20_000


def outcome_of(job: Job, settings: Settings) -> Outcome:
    started = time.perf_counter()
    try:
        with dependencies.recorded() as read:
            outcome = _judged(job, settings)
        if read.is_complete:
            outcome = msgspec.structs.replace(outcome, dependencies=tuple(map(os.fsencode, read.files)))
    except MissingTool as error:
        outcome = job.ended("skipped", "", _kept(str(error)))
    except (Error, OSError, MemoryError) as error:
        outcome = job.ended("invalid", kind_of(error), _kept(text_of(error) or "out of memory"))
    return msgspec.structs.replace(outcome, seconds=time.perf_counter() - started)


def _judged(job: Job, settings: Settings) -> Outcome:
    case = load_case(os.fsdecode(job.path), root=Path(job.root))
    # Where the case itself claims the target, code for another is a mistake in it.
    claimed = list(filter(None, case.targets))
    is_extra = job.target and processor_of(job.target) not in map(processor_of, claimed)
    if job.target and is_extra and not case.suits(job.target):
        return job.ended("skipped", "", f"it is for {', '.join(claimed) or 'other targets'}")
    options = {"engine": settings.engine, "threads": settings.threads, "timeout": settings.timeout}
    options = {name: value for name, value in options.items() if name not in case.options}
    try:
        result = run_case(case, job.target, check=settings.check, **options)
    except OtherTarget as error:
        if not is_extra:
            raise
        return job.ended("skipped", "", _kept(str(error)))
    seconds = sum(launch.stats.seconds for launch in result.launches)
    if settings.rounds and result.passed and not result.error:
        seconds = _shortest(case, job.target, settings.rounds, options)
    return Outcome(
        case=job.name,
        target=job.target,
        status="passed" if result.passed else "failed",
        kind=_kind(case, result),
        message=_kept("\n".join(result.problems)),
        kernel_seconds=seconds,
        wave_instructions=sum(launch.stats.wave_instructions for launch in result.launches),
        printed=_kept(result.printed),
    )


def _shortest(case: Case, target: str | None, rounds: int, options: dict[str, Any]) -> float:
    """Without checks. The first of these runs also translates, and does not count."""
    emulation, times = Emulation(case, target), []
    for _ in range(1 + rounds):
        times.append(sum(run.stats.seconds for run in emulation.run(case.inputs(), **options, check=())))
        for kernel in emulation.kernels:
            kernel.program.translations.settle()
    return min(times[1:])


def _kind(case: Case, result: CaseResult) -> str:
    if result.error and kind_of(result.error) != case.expect_error:
        return kind_of(result.error)
    if any(finding.kind not in case.expect_findings for finding in result.findings):
        return "Finding"
    return "" if result.passed else "Mismatch"


def _kept(text: str) -> str:
    more = len(text) - _MAX_TEXT
    return printable(text if more <= 0 else f"{text[:_MAX_TEXT]}\n... and {more:,} more characters")
