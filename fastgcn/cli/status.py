"""Exit statuses, and the one for an error."""

import sys
from typing import Any

from fastgcn.errors import ArgumentError, LoadError

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def report_failure(error: Exception, report: dict[str, Any] | None) -> int:
    """Give the exit status for it. With --json, `report` holds whatever there is to say besides."""
    from fastgcn.cli.terminal import print_json

    message = "\n".join([str(error) or "out of memory", *getattr(error, "__notes__", ())])
    print(f"fastgcn: {message}", file=sys.stderr)
    if report is not None:
        print_json(report | {"error": {"kind": type(error).__name__, "message": message}})
    return BAD_INPUT if isinstance(error, LoadError | ArgumentError | OSError) else FAILED
