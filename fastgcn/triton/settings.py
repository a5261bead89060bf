"""What the user has asked for, and how that reaches each process."""

import json
import os
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple

from fastgcn.device.options import Options
from fastgcn.errors import ArgumentError
from fastgcn.tools.checks.names import checks_named
from fastgcn.triton import BACKEND, BACKEND_VARIABLE
from fastgcn.triton.support import require_release, triton_target

_VARIABLE = "FASTGCN_TRITON_SETTINGS"
_AUTOTUNING = "first", "all"


class Settings(NamedTuple):
    device: str = "mi300x"
    check: str = ""
    engine: str = "auto"
    threads: int | None = None
    timeout: float | None = None
    seed: int | None = None
    matrix_sums: str = "exact"
    autotune: str = "first"
    sweep_seconds: float = 10.0  # after which `perf_report` takes no further size
    counts_launches: bool = False
    journal: str = ""  # a file, to which each process appends its Reports

    @classmethod
    def inherited(cls) -> "Settings":
        return cls(**json.loads(os.environ.get(_VARIABLE, "{}")))

    def environment(self) -> dict[str, str]:
        """The variables that put a process on fastgcn. Mistakes are refused here, before it starts."""
        triton_target(self.device)
        checks_named(self.check)
        Options(self.threads, self.engine, self.timeout, self.seed, matrix_sums=self.matrix_sums).validate()
        if self.autotune not in _AUTOTUNING:
            raise ArgumentError(f"autotune must be {' or '.join(_AUTOTUNING)}, not {self.autotune!r}")
        if os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "true", "on", "yes", "y"):
            raise ArgumentError("with TRITON_INTERPRET set, Triton compiles nothing to run; unset it")
        with suppress(metadata.PackageNotFoundError):  # it has other names, and its import is checked too
            require_release(metadata.version("triton"))
        return {
            _VARIABLE: json.dumps(self._asdict()),
            BACKEND_VARIABLE: BACKEND,
            "TORCH_DEVICE_BACKEND_AUTOLOAD": "1",
        }
