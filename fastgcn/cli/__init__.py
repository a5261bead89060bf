"""Commands, and how results look in a terminal.

Each command is one module, listed in `app.py`. Every start imports all of them, so they import Rich
and other heavy libraries inside the functions that need them.
"""

import sys
from collections.abc import Sequence

from fastgcn.cli.status import INTERRUPTED, report_failure
from fastgcn.errors import Error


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
