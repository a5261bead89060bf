"""Makes pytest collect case files, and offers the `gcn_target` fixture."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from fastgcn.cases.discovery import is_case_file, is_ours
from fastgcn.cases.scalars import words_in
from fastgcn.errors import Error

DEFAULT_TARGETS = ("gfx600", "gfx700", "gfx803", "gfx900")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("fastgcn").addoption
    add("--gcn-target", action="append", default=[], help="targets for case files and the gcn_target fixture")
    add("--gcn-check", action="append", default=[], help="checks to run case files under, or all")
    parser.addini("gcn_targets", "the default for --gcn-target", type="args")


def _targets(config: pytest.Config) -> list[str]:
    from fastgcn.cases.loader import canonical_target

    try:
        names = words_in(config.getoption("gcn_target") or config.getini("gcn_targets"))
        return list(dict.fromkeys(map(canonical_target, names)))
    except Error as error:
        raise pytest.UsageError(f"--gcn-target: {error}") from None


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("gcn_target") or config.getini("gcn_targets"):
        _targets(config)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marked = (mark.args[0] for mark in metafunc.definition.iter_markers("parametrize") if mark.args)
    if "gcn_target" in metafunc.fixturenames and not any("gcn_target" in names for names in marked):
        metafunc.parametrize("gcn_target", _targets(metafunc.config) or DEFAULT_TARGETS, indirect=True)


@pytest.fixture
def gcn_target(request: pytest.FixtureRequest) -> str:
    """Runs the test once for each target of --gcn-target: by default one of each GCN generation."""
    return request.param


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if is_case_file(file_path) and is_ours(file_path):
        return CaseFile.from_parent(parent, path=file_path)
    return None


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from fastgcn.cases.suite.jobs import jobs_for
        from fastgcn.cases.suite.outcome import Settings

        settings = Settings(check=tuple(self.config.getoption("gcn_check")))
        for job, _ in jobs_for(self.path, _targets(self.config), settings):
            yield CaseItem.from_parent(self, name=job.target or "case", job=job, settings=settings)


class CaseItem(pytest.Item):
    def __init__(self, *, job: Any, settings: Any, **keywords: Any) -> None:
        super().__init__(**keywords)
        self._job, self._settings = job, settings

    def runtest(self) -> None:
        from fastgcn.cases.suite.judge import outcome_of

        outcome = outcome_of(self._job, self._settings)
        print(outcome.printed, end="")
        if outcome.status == "skipped":
            raise pytest.skip.Exception(outcome.message, _use_item_location=True)
        if outcome.status != "passed":
            pytest.fail(outcome.message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self._job.name}[{self.name}]"
