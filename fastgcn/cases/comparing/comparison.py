"""Emulating a case with its stores stamped, and comparing the outputs."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fastgcn.api.module import load
from fastgcn.cases.comparing import references
from fastgcn.cases.comparing.differences import BufferComparison, Rule, compare_buffer
from fastgcn.cases.comparing.references import FORMATS, Side
from fastgcn.cases.comparing.views import Comparison
from fastgcn.cases.emulation import Emulation
from fastgcn.cases.files import changed_in
from fastgcn.cases.loader import load_case
from fastgcn.cases.model import Buffers, Case
from fastgcn.cases.recording import Recording, describe
from fastgcn.cases.tolerance import BIT_FOR_BIT, Tolerance, elements
from fastgcn.device.options import is_count
from fastgcn.errors import ArgumentError, Error
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.tools.profile.stores import StoreStamps

Reference = Case | Recording | Mapping[str, Any] | str | os.PathLike[str] | None


def compare(
    case: Case | str | os.PathLike[str],
    reference: Reference = None,
    *,
    target: str | None = None,
    other_target: str | None = None,
    ulp: int | None = None,
    absolute: float | None = None,
    relative: float | None = None,
    exact: bool = False,
    format: str | None = None,
    partial: bool = False,
    shown: int = 8,
    **options: Any,
) -> Comparison:
    """Emulate a case, and compare its buffers with a recording, dumps, another build or what it expects.

    docs/compare.md describes the arguments. `options` go to `Kernel.run`.
    """
    bounds = {"ulp": ulp, "absolute": absolute, "relative": relative}
    bounds = {name: bound for name, bound in bounds.items() if bound is not None}
    _validate(bounds, exact, format, shown)
    case = case if isinstance(case, Case) else load_case(case)
    if options.get("check"):
        raise ArgumentError("a comparison has no place for findings; leave out check")
    options = {"check": ()} | {name: value for name, value in options.items() if value is not None}
    emulation, inputs = Emulation(case, target), case.inputs()
    if isinstance(reference, str | os.PathLike) and Path(reference).suffix.lower() == ".toml":
        reference = load_case(reference)
    if reference is None and other_target:
        reference = case
    if isinstance(reference, Case):
        other = _other_build(reference, other_target, emulation, inputs, options)
    elif other_target:
        raise ArgumentError(
            "another target makes another build the reference, so leave out the other reference"
        )
    else:
        other = _read(reference, emulation, inputs, format)
    shared = [name for name in inputs if name in other.outputs]
    if not shared:
        raise ArgumentError(f"{other.label} has none of the case's buffers, which are {', '.join(inputs)}")
    ours = _emulated(emulation, options)

    def rule(name: str) -> Rule:
        expected = case.expect.get(name)
        tolerance = BIT_FOR_BIT if exact else expected.tolerance if expected else Tolerance()
        if bounds and elements(inputs[name]).dtype.kind == "f":
            tolerance = replace(tolerance, **{"ulp": 0, "absolute": 0.0, "relative": 0.0, **bounds})
        return Rule(tolerance, bool(expected and expected.unordered), partial, shown)

    written = {*case.expect, *changed_in(ours.outputs, inputs)}
    changed = [name for name in inputs if name in written]
    missing = ", ".join(name for name in case.expect or changed if name not in other.outputs)
    if missing and not (partial or other.is_selection):  # a misnamed dump must not pass for one that agrees
        raise ArgumentError(f"{other.label} lacks {missing}; to compare only the rest, pass --partial")
    try:
        buffers = [compare_buffer(name, ours, other, rule(name)) for name in shared]
    except ArgumentError as error:
        for warning in other.warnings:
            error.add_note(f"warning: {warning}")
        raise
    notable = [buffer for buffer in buffers if buffer.name in changed or buffer.differing.size]
    return Comparison(
        case=str(case.path),
        build=ours.label,
        reference=other.label,
        launches=sum(launch.repeat for launch in case.launches),
        is_between_builds=other.stamps is not None,
        buffers={buffer.name: buffer for buffer in notable or buffers},
        approximations=ours.stamps.approximations if ours.stamps else Counter(),
        other_approximations=other.stamps.approximations if other.stamps else Counter(),
        warnings=[*other.warnings, *_warnings(buffers, other, changed)],
    )


def _validate(bounds: Mapping[str, Any], exact: bool, format: str | None, shown: int) -> None:
    for name, bound in bounds.items():
        if not (is_count(bound) if name == "ulp" else hasattr(bound, "__float__") and bound >= 0):
            kind = "whole number" if name == "ulp" else "number"
            raise ArgumentError(f"{name} must be a {kind} from 0 up, not {bound!r}")
    if exact and bounds:
        raise ArgumentError(f"exact leaves no room for {min(bounds)}; give one of the two")
    if format not in (None, *FORMATS):
        raise ArgumentError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    if not is_count(shown):
        raise ArgumentError(f"shown must be a whole number from 0 up, not {shown!r}")


def _read(reference: Reference, emulation: Emulation, inputs: Buffers, format: str | None) -> Side:
    case, target = emulation.case, emulation.target
    match reference:
        case None if case.expect:
            return Side("what the case expects" + " (emulated)" * case.is_emulated, case.expected(inputs))
        case None:
            raise ArgumentError(
                f"{case.path} expects no outputs, so name a recording, a dump or another build"
            )
        case Recording():
            return references.from_recording(reference, case, target)
        case Mapping():
            return references.from_dumps(reference, inputs, format)
        case str() | os.PathLike():
            return references.from_path(Path(reference), case, target, inputs, format)
    kind = type(reference).__name__
    raise ArgumentError(f"a reference is a recording, a case, a path or a dict of buffers, not {kind}")


def _emulated(emulation: Emulation, options: Mapping[str, Any]) -> Side:
    case, target = emulation.case, emulation.target
    builds = (" ".join([case.code(launch, target).name, *launch.options]) for launch in case.launches)
    label, buffers = f"{', '.join(dict.fromkeys(builds))} on {target}", case.inputs()
    stamps = StoreStamps({name: elements(array) for name, array in buffers.items()}, case.gds)
    try:
        emulation.run(buffers, instruments=[stamps], **options)
    except Error as error:
        error.add_note(f"  while running {label}")
        raise
    return Side(label, buffers, stamps=stamps)


def _other_build(
    case: Case, target: str | None, ours: Emulation, inputs: Buffers, options: Mapping[str, Any]
) -> Side:
    """By default for our target, unless its file is for another."""
    try:
        emulation = Emulation(case, target or (ours.target if case.suits(ours.target) else None))
    except OtherTarget:
        if target:
            raise
        path = case.code(case.launches[0], ours.target)
        emulation = Emulation(case, load(path).target.name)
    side = _emulated(emulation, options)
    if other := [name for name in changed_in(case.inputs(), inputs) if name in inputs]:
        side.warnings.append(f"the other build starts from other inputs: {', '.join(other)}")
    theirs, own = ("; ".join(map(describe, each.launches)) for each in (case, ours.case))
    if theirs != own:
        side.warnings.append(f"the other build has other launches: {theirs}, where the case has {own}")
    return side


def _warnings(buffers: list[BufferComparison], other: Side, changed: list[str]) -> Iterator[str]:
    if missing := [name for name in changed if name not in other.outputs]:
        yield f"not compared, since the reference lacks them: {', '.join(missing)}"
    if extra := other.outputs.keys() - {buffer.name for buffer in buffers}:
        yield f"not compared, since the case lacks them: {', '.join(sorted(extra))}"
    for buffer in buffers:
        if buffer.name in other.digits and buffer.differing.size:
            yield (
                f"the text for {buffer.name} has at most {other.digits[buffer.name]} digits, too few for "
                f"{buffer.dtype}, so small differences may come from printing"
            )
