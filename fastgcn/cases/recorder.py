"""Making a recording: several runs of a case on a real device."""

import importlib.util
import os
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from fastgcn.cases import hip
from fastgcn.cases.cards import Card, Unrecordable
from fastgcn.cases.loader import load_case
from fastgcn.cases.model import Buffers, Case
from fastgcn.cases.recording import About, Recording, code_hash, describe
from fastgcn.cases.tolerance import bits_of, elements
from fastgcn.errors import ArgumentError, LoadError
from fastgcn.machine.environment import SOCKET_VARIABLE


def record(
    case: Case | str | os.PathLike[str],
    device: str | None = None,
    *,
    runs: int = 5,
    from_source: bool = False,
) -> Recording:
    """Run a case through HIP or OpenCL: by default on the first GPU, or else on the device that is named.

    An AMD card runs the case's code object for its target, if there is one and `from_source` is off.
    """
    if not isinstance(runs, int) or runs < 1:
        raise ArgumentError(f"runs must be 1 or more, not {runs!r}")
    case = case if isinstance(case, Case) else load_case(case)
    return record_on(chosen_card(device, case, from_source), case, runs, from_source)


def record_on(card: Card, case: Case, runs: int, from_source: bool) -> Recording:
    inputs, run = case.inputs(), card.prepare(case, from_source)
    outputs = run(inputs)
    unstable: Buffers = {}
    for _ in range(runs - 1):
        for name, again in run(inputs).items():
            differs = bits_of(elements(again)) != bits_of(elements(outputs[name]))
            if differs.any():
                unstable[name] = differs | unstable.get(name, np.False_)
    about = About(
        device=card.name,
        driver=card.driver,
        platform=card.platform,
        date=datetime.now(UTC).date().isoformat(),
        runs=runs,
        code=[code_hash(case, launch, path) for launch, path in zip(case.launches, run.paths, strict=True)],
        launches=list(map(describe, case.launches)),
        note=f"from {', '.join(dict.fromkeys(path.name for path in run.paths))}",
        emulated=is_emulated(card),
    )
    return Recording(about, inputs, outputs, unstable)


def is_emulated(card: Card) -> bool:
    """Under `fastgcn exec` AMD's runtimes see only emulated GPUs."""
    return card.is_amd_gpu and SOCKET_VARIABLE in os.environ


def cards() -> list[Card]:
    """OpenCL's, with its GPUs first, and then HIP's."""
    return [*_opencl_cards(), *hip.cards()]


def _opencl_cards() -> list[Card]:
    if not importlib.util.find_spec("pyopencl"):
        return []
    from fastgcn.cases import opencl

    return opencl.cards()


def chosen_card(wanted: str | None, case: Case, from_source: bool) -> Card:
    """That at a position in `cards`, or the first with that text in its label."""
    if wanted is None or wanted == "":
        return _default_card(case, from_source)
    found, wanted = _required(cards()), str(wanted)
    if wanted.isdecimal() and int(wanted) < len(found):
        return found[int(wanted)]
    for card in found:
        if len(wanted) > 1 and wanted.lower() in card.label.lower():
            return card
    raise ArgumentError(f"no device matches {wanted!r}; there are: {'; '.join(card.label for card in found)}")


def _default_card(case: Case, from_source: bool) -> Card:
    """HIP comes first where it can run the case, since it launches the kernels of every language."""
    through_hip = [] if from_source else hip.cards()
    for card in through_hip:
        with suppress(Unrecordable):
            card.prepare(case, from_source)
            return card
    return min(_required([*_opencl_cards(), *through_hip]), key=lambda card: not card.is_gpu)


def _required(found: list[Card]) -> list[Card]:
    if not found:
        has_pyopencl = importlib.util.find_spec("pyopencl")
        opencl = "the GPU's OpenCL driver" + ("" if has_pyopencl else " and pip install pyopencl")
        raise LoadError(f"there is no HIP or OpenCL device; install ROCm's HIP runtime, or {opencl}")
    return found
