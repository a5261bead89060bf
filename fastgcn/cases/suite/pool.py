"""Jobs on this machine's cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from fastgcn.cases.suite.outcome import Job, Outcome, Settings
from fastgcn.cases.suite.worker import Worker

_AHEAD = 2  # jobs in hand for each worker, so that none waits for the main thread


class Workers:
    """Lends each calling thread an idle worker, or a new one."""

    def __init__(self) -> None:
        self._all: list[Worker] = []
        self._idle: list[Worker] = []
        self._closed = False

    def run(self, job: Job, settings: Settings) -> Outcome:
        try:
            worker = self._idle.pop()
        except IndexError:
            self._all.append(worker := Worker())
        if self._closed:
            worker.close()
        try:
            return worker.run(job, settings)
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        self._closed = True
        for worker in self._all:
            worker.close()


def outcomes(jobs: Sequence[Job], settings: Settings, processes: int) -> Iterator[tuple[Job, Outcome]]:
    """As they finish. Closing the iterator kills what still runs."""
    waiting, workers, threads = iter(jobs), Workers(), ThreadPoolExecutor(processes)
    running: dict[Future[Outcome], Job] = {}
    try:
        while True:
            for job in islice(waiting, _AHEAD * processes - len(running)):
                running[threads.submit(workers.run, job, settings)] = job
            if not running:
                return
            finished = wait(running, return_when=FIRST_COMPLETED).done
            for future in [future for future in running if future in finished]:
                yield running.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.close()
