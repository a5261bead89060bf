"""Making a recording: several runs of a case on a real device."""

import os
from datetime import UTC, datetime

import numpy as np

from fastgcn.cases.loader import load_case
from fastgcn.cases.model import Buffers, Case
from fastgcn.cases.recording import About, Recording, code_hash, describe
from fastgcn.cases.tolerance import bits_of, elements
from fastgcn.errors import ArgumentError


def record(
    case: Case | str | os.PathLike[str],
    device: str | None = None,
    *,
    runs: int = 5,
    from_source: bool = False,
) -> Recording:
    """Run a case on an OpenCL device: by default the first GPU, or else the one that `device` names.

    An AMD card runs the case's code object for its target, if there is one and `from_source` is off.
    """
    from fastgcn.cases import opencl

    if not isinstance(runs, int) or runs < 1:
        raise ArgumentError(f"runs must be 1 or more, not {runs!r}")
    case = case if isinstance(case, Case) else load_case(case)
    chosen, inputs = opencl.chosen_device(device), case.inputs()
    run = opencl.DeviceRun(case, chosen, from_source)
    outputs = run(inputs)
    unstable: Buffers = {}
    for _ in range(runs - 1):
        for name, again in run(inputs).items():
            differs = bits_of(elements(again)) != bits_of(elements(outputs[name]))
            if differs.any():
                unstable[name] = differs | unstable.get(name, np.False_)
    paths = [built.path for built in run.built]
    about = About(
        device=chosen.name.strip(),
        driver=chosen.driver_version.strip(),
        platform=f"{chosen.platform.name.strip()}, {chosen.platform.version.strip()}",
        date=datetime.now(UTC).date().isoformat(),
        runs=runs,
        code=[code_hash(case, launch, path) for launch, path in zip(case.launches, paths, strict=True)],
        launches=list(map(describe, case.launches)),
        note=f"from {', '.join(dict.fromkeys(path.name for path in paths))}",
    )
    return Recording(about, inputs, outputs, unstable)
