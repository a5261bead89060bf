"""Commands, and how results look in a terminal.

Each command is one module, listed in `app.py`. Every start imports all of them, so they import Rich
and other heavy libraries inside the functions that need them.
"""

import sys
from collections.abc import Sequence
from typing import Any

from fastgcn.errors import ArgumentError, Error, LoadError

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        from fastgcn.cli.app import app

        app(arguments, prog_name="fastgcn")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (Error, OSError, MemoryError) as error:
        return report_failure(error, {} if "--json" in arguments else None)
    return 0


def report_failure(error: Exception, report: dict[str, Any] | None) -> int:
    """Give the exit status for it. With --json, `report` holds whatever there is to say besides."""
    from fastgcn.cli.terminal import print_json

    message = "\n".join([str(error) or "out of memory", *getattr(error, "__notes__", ())])
    print(f"fastgcn: {message}", file=sys.stderr)
    if report is not None:
        print_json(report | {"error": {"kind": type(error).__name__, "message": message}})
    return BAD_INPUT if isinstance(error, LoadError | ArgumentError | OSError) else FAILED
