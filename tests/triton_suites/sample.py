"""A pytest plugin that runs a seeded sample of someone's suite, and keeps a journal of it."""

import faulthandler
import re
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.suites.sampling import in_turns
from tests.triton_suites.journal import Journal, Result

SEED = 1
_OWNERS = re.compile(r"/(fastgcn/torch|fastgcn|triton|torch)/(?!.*/(fastgcn|triton|torch)/)")


def pytest_addoption(parser):
    parser.addoption("--journal", type=Path)
    parser.addoption("--cases", type=int)
    parser.addoption("--only", default="")
    parser.addoption("--left-out", default="$^")
    parser.addoption("--patience", type=float)


def pytest_configure(config):
    config.pluginmanager.register(Sample(config))


class Profile:
    """Charges the processor's time, of all threads, to the package whose code is innermost."""

    def __init__(self, suite: Path):
        self._seconds, self._last, self._suite = Counter(), time.process_time(), str(suite)
        signal.signal(signal.SIGPROF, self._charge)
        signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)

    def _charge(self, number, frame):
        owner = None
        while frame and not owner and not frame.f_code.co_filename.startswith(self._suite):
            owner, frame = _OWNERS.search(frame.f_code.co_filename), frame.f_back
        last, self._last = self._last, time.process_time()
        self._seconds[owner[1] if owner else "suite"] += self._last - last

    def take(self):
        seconds, self._seconds = self._seconds, Counter()
        return {owner: round(each, 3) for owner, each in seconds.items()}


class Sample:
    def __init__(self, config):
        self._options, self._journal = config.option, Journal(config.option.journal)
        self._profile, self._reports = Profile(config.rootpath), []
        self._log = self._journal.path.with_suffix(".log").open("a")  # since pytest captures standard error

    def pytest_collectreport(self, report):
        if report.failed:
            self._journal.add(Result(report.nodeid, "failed", report.longreprtext))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        """One case of each test function in turn. They run in the suite's order."""
        names = [item.nodeid for item in items if not re.search(self._options.left_out, item.nodeid)]
        sample = in_turns(names, lambda name: name.partition("[")[0], SEED)[: self._options.cases]
        waiting = set(self._journal.expect([name for name in sample if self._options.only in name]))
        items[:] = [item for item in items if item.nodeid in waiting]

    def pytest_runtest_logstart(self, nodeid):
        self._journal.add(Result(nodeid, "crashed"))  # so far
        self._profile.take()
        self._reports.clear()
        faulthandler.dump_traceback_later(self._options.patience, exit=True, file=self._log)

    def pytest_runtest_logreport(self, report):
        self._reports.append(report)

    def pytest_runtest_logfinish(self, nodeid):
        faulthandler.cancel_dump_traceback_later()
        worst = min(self._reports, key=lambda report: (not report.failed, not report.skipped))
        self._journal.add(Result(nodeid, worst.outcome, worst.longreprtext[-3000:], self._profile.take()))

    def pytest_unconfigure(self):
        signal.setitimer(signal.ITIMER_PROF, 0)
        self._log.close()
