"""The outcomes so far, on disk: one line of JSON for each, written as it comes."""

import os
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO

import msgspec

from fastgcn.cases.outputs import Kind, is_stream, open_stream, starts_with
from fastgcn.cases.suite import stamps
from fastgcn.cases.suite.outcome import Job, Outcome

_HEADER = b'{"fastgcn_results":1}\n'
RESULTS = Kind("fastgcn's results", starts_with(_HEADER.rstrip()))


class _Line(msgspec.Struct):
    fingerprint: str
    outcome: Outcome
    stamp: str
    """Of the emulator, and of the outcome's dependencies and the tools. Empty if those are in doubt."""


class Journal:
    """`path` has been reserved for `RESULTS`."""

    def __init__(self, path: Path, resume: bool) -> None:
        self._started, self._emulator = time.time_ns(), stamps.emulator_stamp()
        self._earlier: dict[str, _Line] = {}
        self._file = open_stream(path) if is_stream(path) else self._open(path, resume)
        self._write(b"\n" if self._earlier else _HEADER)

    def _open(self, path: Path, resume: bool) -> IO[bytes]:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+b")
        file.seek(0)
        for text in file if resume else ():
            with suppress(msgspec.MsgspecError, UnicodeDecodeError):  # cut short by a kill or a full disk
                line = msgspec.json.decode(text, type=_Line)
                self._earlier[line.fingerprint] = line
        if not self._earlier:
            file.truncate(0)
        return file

    def earlier(self, job: Job) -> Outcome | None:
        """If it still holds."""
        line = self._earlier.get(job.fingerprint)
        if line is None or not line.stamp or line.stamp != self._stamp(line.outcome):
            return None
        return msgspec.structs.replace(line.outcome, case=job.name)

    def add(self, job: Job, outcome: Outcome) -> None:
        self._write(msgspec.json.encode(_Line(job.fingerprint, outcome, self._stamp(outcome))) + b"\n")

    def _stamp(self, outcome: Outcome) -> str:
        """A case that could not run gets another try, as does one whose header was edited in mid-run."""
        if outcome.dependencies is msgspec.UNSET or outcome.status in ("skipped", "invalid"):
            return ""
        files = [Path(os.fsdecode(name)) for name in outcome.dependencies]
        found = stamps.stamp(files, self._emulator, files and self._toolchain)
        return "" if stamps.has_changed_since(files, self._started) else found

    @cached_property
    def _toolchain(self) -> str:
        return stamps.toolchain_stamp()

    def _write(self, text: bytes) -> None:
        self._file.write(text)
        self._file.flush()

    def close(self) -> None:
        self._file.close()
