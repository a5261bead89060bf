"""A whole run: from paths to outcomes."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import msgspec

from fastgcn.cases.discovery import find_cases
from fastgcn.cases.loader import canonical_target
from fastgcn.cases.outputs import Outputs
from fastgcn.cases.suite import cluster, pool
from fastgcn.cases.suite.jobs import is_chosen, jobs_for
from fastgcn.cases.suite.journal import RESULTS, Journal
from fastgcn.cases.suite.outcome import Job, Outcome, Settings
from fastgcn.device.options import Options, is_count
from fastgcn.errors import ArgumentError
from fastgcn.scheduler.pool import available_cores
from fastgcn.tools.checks.names import checks_named

PathLike = str | os.PathLike[str]


class Suite:
    """The chosen cases on the chosen targets. `settings` are the fields of `Settings`."""

    def __init__(
        self,
        paths: PathLike | Iterable[PathLike],
        targets: str | Sequence[str] = (),
        only: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
        check: str | Sequence[str] = (),
        **settings: Any,
    ) -> None:
        self.settings = Settings(check=tuple(sorted(checks_named(check))), **settings)
        Options(self.settings.threads, self.settings.engine, self.settings.timeout).validate()
        if not self.settings.grace >= 0 or not is_count(self.settings.rounds):
            raise ArgumentError("grace and rounds must be 0 or more")
        targets = list(dict.fromkeys(map(canonical_target, _several(targets))))
        cases = find_cases(_several(paths))
        found = [each for path in cases for each in jobs_for(path, targets, self.settings)]
        self.files = {file for _, files in found for file in files}
        only, exclude = _several(only), _several(exclude)
        self.jobs = [job for job, _ in found if is_chosen(job, only, exclude)]
        if not self.jobs:
            raise ArgumentError("the filters leave no case to run")
        self._outcomes: dict[str, Outcome] = {}
        self.resumed = 0

    @property
    def outcomes(self) -> list[Outcome]:
        """Those so far, in the order of the cases."""
        return [self._outcomes[job.fingerprint] for job in self.jobs if job.fingerprint in self._outcomes]

    @property
    def not_run(self) -> list[Outcome]:
        """For the other jobs, lest a report on part of a run read as a pass."""
        jobs = (job for job in self.jobs if job.fingerprint not in self._outcomes)
        return [job.ended("invalid", "NotRun", "the run ended before this case") for job in jobs]

    def run(
        self,
        processes: int | None = None,
        scheduler: str | None = None,
        results: PathLike | None = None,
        resume: bool = False,
    ) -> Generator[Outcome, None, None]:
        """Gives the outcomes as they come, starting with those of the run that is resumed."""
        if resume and results is None:
            raise ArgumentError("resume needs results, the file of the earlier run")
        if processes is not None and not (is_count(processes) and processes >= 1):
            raise ArgumentError(f"the number of processes must be 1 or more, not {processes!r}")
        if results:
            Outputs(self.files).reserve(Path(results), RESULTS)
        with ExitStack() as cleanup:
            journal = results and cleanup.enter_context(closing(Journal(Path(results), resume)))
            for job in self.jobs:
                if outcome := journal and journal.earlier(job):
                    self._keep(job, outcome)
                    self.resumed += 1
            yield from self.outcomes
            for job, outcome in cleanup.enter_context(closing(self._remaining(processes, scheduler))):
                if journal:
                    journal.add(job, outcome)
                yield self._keep(job, outcome)

    def _keep(self, job: Job, outcome: Outcome) -> Outcome:
        self._outcomes[job.fingerprint] = msgspec.structs.replace(outcome, dependencies=msgspec.UNSET)
        return self._outcomes[job.fingerprint]

    def _remaining(self, processes: int | None, scheduler: str | None) -> Any:
        jobs = [job for job in self.jobs if job.fingerprint not in self._outcomes]
        processes = max(min(processes or available_cores(), len(jobs)), 1)
        threads = self.settings.threads or (1 if scheduler else max(available_cores() // processes, 1))
        settings = msgspec.structs.replace(self.settings, threads=threads)
        if scheduler:
            return cluster.outcomes(jobs, settings, scheduler)
        return pool.outcomes(jobs, settings, processes)


def run_suite(
    paths: PathLike | Iterable[PathLike],
    *,
    processes: int | None = None,
    scheduler: str | None = None,
    results: PathLike | None = None,
    resume: bool = False,
    progress: Callable[[int, int], None] | None = None,
    **choices: Any,
) -> list[Outcome]:
    """Run every case file under the paths, in worker processes. docs/cases.md lists the keywords."""
    suite = Suite(paths, **choices)
    with closing(suite.run(processes, scheduler, results, resume)) as outcomes:
        for done, _ in enumerate(outcomes, 1):
            if progress:
                progress(done, len(suite.jobs))
    return suite.outcomes


def _several(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)
