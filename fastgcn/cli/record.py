"""`fastgcn record`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastgcn.cases.outputs import Outputs
from fastgcn.cli.terminal import AsJson, print_json
from fastgcn.errors import ArgumentError

if TYPE_CHECKING:
    from fastgcn.cases.model import Case
    from fastgcn.cases.recording import Recording


def record(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="CASE", help="Case files, or folders to search.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default DEVICE.recording.npz beside the case.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier recording.")] = False,
    device: Annotated[
        str | None, typer.Option(help="Its number in --list, or part of its name. By default the first GPU.")
    ] = None,
    list_devices: Annotated[bool, typer.Option("--list", help="Show the OpenCL and HIP devices.")] = False,
    runs: Annotated[int, typer.Option(min=1, help="Runs, to find outputs that do not repeat.")] = 5,
    from_source: Annotated[
        bool, typer.Option("--from-source", help="Build the source even on an AMD card.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a case on a GPU, through HIP or OpenCL, and store its inputs and outputs for `compare`."""
    from fastgcn.cases import recorder
    from fastgcn.cases.cards import Unrecordable
    from fastgcn.cases.discovery import find_cases
    from fastgcn.cases.loader import load_case
    from fastgcn.cases.recording import RECORDING

    if list_devices:
        labels = [card.label for card in recorder.cards()]
        listing = "\n".join(f"{number}: {label}" for number, label in enumerate(labels))
        return print_json({"devices": labels}) if as_json else print(listing or "no OpenCL or HIP device")
    cases = [load_case(path) for path in find_cases(paths or ())]
    if not cases or (output and len(cases) > 1):
        raise ArgumentError("--output takes the recording of one case" if cases else "name a case file")
    cards = [recorder.chosen_card(device, case, from_source) for case in cases]
    for label in {card.label for card in cards if not card.is_gpu}:
        print(f"fastgcn: warning: {label} is not a GPU", file=sys.stderr)
    names = ["emulated " * recorder.is_emulated(card) + card.name for card in cards]
    files = [output or _beside(case.path, name) for case, name in zip(cases, names, strict=True)]
    outputs = Outputs(file for case in cases for file in case.all_files())
    for file in files:
        outputs.reserve(file, RECORDING)
        if not overwrite and file.is_file() and file.stat().st_size:
            raise ArgumentError(f"{file} is already there; choose another --output, or pass --overwrite")

    reports = []
    for case, card, file in zip(cases, cards, files, strict=True):
        try:
            recording = recorder.record_on(card, case, runs, from_source)
        except Unrecordable as reason:
            if len(cases) == 1:
                raise
            print(f"fastgcn: {reason}", file=sys.stderr)
            continue
        recording.save(file)
        reports.append(_report(case, recording, file))
        if not as_json:
            _show(reports[-1])
    if not reports:
        raise ArgumentError("none of these cases can be recorded")
    if as_json:
        print_json({"recordings": reports})


def _beside(case: Path, device_name: str) -> Path:
    from fastgcn.cases.recording import SUFFIX

    stem = re.sub(r"(?i)(^|\.)case$", "", case.stem)
    device = "-".join(re.findall(r"[a-z0-9]+", device_name.lower()))[:60] or "device"
    return case.with_name(f"{stem}{'.' * bool(stem)}{device}{SUFFIX}")


def _report(case: "Case", recording: "Recording", file: Path) -> dict[str, Any]:
    from fastgcn.cases.verdict import wrong_outputs

    return {
        "path": str(file),
        "device": recording.about.device,
        "driver": recording.about.driver,
        "emulated": recording.about.emulated,
        "runs": recording.about.runs,
        "unstable": {name: int(mask.sum()) for name, mask in recording.unstable.items()},
        "unexpected": list(wrong_outputs(case, recording.outputs, case.expected(recording.inputs))),
    }


def _show(report: dict[str, Any]) -> None:
    device = report["device"] + " (emulated)" * report["emulated"]
    print(f"saved {report['path']}: {report['runs']} runs on {device}, driver {report['driver']}")
    for name, count in report["unstable"].items():
        print(f"  {name}: {count:,} elements differed between runs, and are marked")
    for problem in report["unexpected"]:
        print(f"  the device does not give what the case expects in {problem}")
