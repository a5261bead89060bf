"""The outcomes so far, on disk: one line of JSON for each, written as it comes."""

from contextlib import suppress
from pathlib import Path

import msgspec

from fastgcn.cases.suite.outcome import Job, Outcome
from fastgcn.errors import ArgumentError

_HEADER = b'{"fastgcn_results":1}\n'


class _Line(msgspec.Struct):
    fingerprint: str
    outcome: Outcome


class Journal:
    def __init__(self, path: Path, resume: bool) -> None:
        self._earlier: dict[str, Outcome] = {}
        self._file = path.open("a+b")
        self._file.seek(0)
        if self._file.readline(len(_HEADER)) not in (_HEADER, b""):
            self._file.close()
            raise ArgumentError(f"{path} holds something other than fastgcn's results; choose another file")
        for text in self._file if resume else ():
            with suppress(msgspec.MsgspecError, UnicodeDecodeError):  # cut short by a kill or a full disk
                line = msgspec.json.decode(text, type=_Line)
                self._earlier[line.fingerprint] = line.outcome
        if not self._earlier:
            self._file.truncate(0)
        self._write(b"\n" if self._earlier else _HEADER)

    def earlier(self, job: Job) -> Outcome | None:
        """A case that could not run gets another try, since the compiler may have been the cause."""
        outcome = self._earlier.get(job.fingerprint)
        if outcome is None or outcome.status in ("skipped", "invalid"):
            return None
        return msgspec.structs.replace(outcome, case=job.name)

    def add(self, job: Job, outcome: Outcome) -> None:
        self._write(msgspec.json.encode(_Line(job.fingerprint, outcome)) + b"\n")

    def _write(self, text: bytes) -> None:
        self._file.write(text)
        self._file.flush()

    def close(self) -> None:
        self._file.close()
