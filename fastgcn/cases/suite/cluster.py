"""Jobs on a Dask cluster. Each travels with its files, since the workers may not see ours."""

import os
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from fastgcn.cases.loader import load_case
from fastgcn.cases.suite.judge import outcome_of
from fastgcn.cases.suite.outcome import Job, Outcome, Settings
from fastgcn.cases.suite.pool import Workers
from fastgcn.errors import ArgumentError, Error, LoadError

_AHEAD = 4  # jobs in hand for each of the cluster's threads
_CONNECT_SECONDS = 10

_Parcel = tuple[Job, Settings, bytes, dict[bytes, bytes]]  # with the case's path, and each file's contents
_workers = Workers()  # on a Dask worker; they end with it


def outcomes(jobs: Sequence[Job], settings: Settings, address: str) -> Iterator[tuple[Job, Outcome]]:
    """As they finish. Dask runs a lost worker's jobs again on the others."""
    try:
        import distributed
    except ImportError:
        raise LoadError("a scheduler needs Dask: pip install distributed") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ArgumentError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            if not client.nthreads():
                print(f"fastgcn: waiting for a Dask worker to join {address}", file=sys.stderr)
            yield from _on_client(client, jobs, settings)
        except (CancelledError, OSError, distributed.client.ClosedClientError):
            raise Error(f"lost the Dask scheduler at {address}") from None


def _on_client(client: Any, jobs: Sequence[Job], settings: Settings) -> Iterator[tuple[Job, Outcome]]:
    from distributed import as_completed

    waiting, finishing, room = deque(jobs), as_completed(loop=client.loop), 0
    running: dict[Any, Job] = {}
    while waiting or running:
        if len(running) <= room // 2:  # the cluster may have grown
            room = _AHEAD * max(sum(client.nthreads().values()), 1)
            while waiting and len(running) < room:
                job = waiting.popleft()
                try:
                    parcel = _parcel(job, settings)
                except (LoadError, OSError):  # the same mistake, with its message
                    yield job, outcome_of(job, settings)
                    continue
                finishing.add(future := client.submit(run_parcel, parcel, pure=False))
                running[future] = job
        if running:
            job = running.pop(future := next(finishing))
            yield job, _result(future, job)


def _result(future: Any, job: Job) -> Outcome:
    from distributed import KilledWorker

    try:
        return msgspec.msgpack.decode(future.result(), type=Outcome)
    except KilledWorker:
        return job.ended("failed", "Crash", "each Dask worker that took it died")
    except CancelledError:
        raise
    except Exception as error:
        raise Error(f"a Dask worker could not run {job.name}; each needs this fastgcn: {error}") from None


def _parcel(job: Job, settings: Settings) -> bytes:
    path = Path(os.fsdecode(job.path))
    case = load_case(path)
    # A build that is not needed goes as an empty file, since the case knows its targets by them.
    files = dict.fromkeys(case.named_files(), b"")
    files |= {file: file.read_bytes() for file in case.files(job.target) if file.exists()}
    contents = {os.fsencode(file.absolute()): content for file, content in files.items()}
    return msgspec.msgpack.encode((job, settings, os.fsencode(path.absolute()), contents))


def run_parcel(parcel: bytes) -> bytes:
    """On a Dask worker: lays the files out as the client has them, in a temporary folder."""
    job, settings, path, contents = msgspec.msgpack.decode(parcel, type=_Parcel)
    with tempfile.TemporaryDirectory(prefix="fastgcn-") as root:
        for name, content in contents.items():
            _place(root, os.fsdecode(name), content)
        copy = msgspec.structs.replace(job, path=os.fsencode(root) + path, root=root)
        outcome = _workers.run(copy, settings)
    read = outcome.dependencies and tuple(
        name.removeprefix(os.fsencode(root)) for name in outcome.dependencies
    )
    message = outcome.message.replace(root, "")
    return msgspec.msgpack.encode(msgspec.structs.replace(outcome, message=message, dependencies=read))


def _place(root: str, name: str, content: bytes) -> None:
    """Makes each folder on the way too, since a name may pass through one with ".."."""
    path = Path(root + name)
    if not Path(os.path.normpath(path)).is_relative_to(root):
        raise LoadError(f"{name} leads above the root folder")
    for folder in reversed(path.parents):
        if Path(os.path.normpath(folder)).is_relative_to(root):
            folder.mkdir(exist_ok=True)
    with suppress(FileExistsError), path.open("wb" if content else "xb") as file:
        file.write(content)
