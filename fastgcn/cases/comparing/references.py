"""What a case's outputs are held against, unless that is another build."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastgcn.cases.comparing.pasted import Pasted, read_pasted
from fastgcn.cases.data import Data
from fastgcn.cases.files import DAMAGE
from fastgcn.cases.model import Buffers, Case
from fastgcn.cases.recording import Recording, is_recording, load_recording
from fastgcn.cases.tables import Mistake, choose_from
from fastgcn.cases.tolerance import elements
from fastgcn.errors import ArgumentError, LoadError
from fastgcn.tools.profile.stores import StoreStamps

FORMATS = ("raw", "hex", "decimal")
_BINARY_SUFFIXES = (".npy", ".npz", ".bin", ".raw", ".dat")
_TEXT_BYTES_PER_ELEMENT, _SPARE_TEXT_BYTES = 256, 1 << 20


@dataclass
class Side:
    """One of the two sets of outputs."""

    label: str
    outputs: Buffers
    unstable: Buffers = field(default_factory=dict)
    stamps: StoreStamps | None = None
    warnings: list[str] = field(default_factory=list)
    digits: dict[str, int] = field(default_factory=dict)  # of buffers that were printed too briefly
    is_selection: bool = False  # the user named the buffers to compare


def from_recording(recording: Recording, case: Case, target: str | None) -> Side:
    about = recording.about
    details = [about.driver and f"driver {about.driver}", about.date]
    label = ", ".join(filter(None, [about.device, *details]))
    warnings = recording.mismatches(case, target)
    if about.emulated:
        label = f"{label} (emulated)"
        warnings.append("the recording was made under `fastgcn exec`, so it does not show what a GPU does")
    return Side(label, recording.outputs, recording.unstable, warnings=warnings)


def from_path(path: Path, case: Case, target: str | None, buffers: Buffers, format: str | None) -> Side:
    """A recording, a folder or .npz file of arrays named after buffers, or one dump."""
    if not path.exists():
        raise LoadError(f"cannot read {path}: No such file or directory")
    if path.is_dir():
        dumps = [each for each in sorted(path.iterdir()) if each.stem in buffers]
        if len({each.stem for each in dumps}) < len(dumps):
            raise ArgumentError(f"{path} has several files for one buffer; name the ones to compare")
        side = from_dumps({each.stem: each for each in dumps}, buffers, format)
    elif is_recording(path):
        return from_recording(load_recording(path), case, target)
    elif path.suffix.lower() == ".npz":
        side = from_dumps(dict.fromkeys(_keys(path) & buffers.keys(), path), buffers, format)
    else:
        return from_dumps({buffer_for(path, case): path}, buffers, format)
    side.label, side.is_selection = str(path), False
    return side


def buffer_for(path: Path, case: Case) -> str:
    """The one that a dump is named after, or else the case's only output."""
    outputs: Sequence[str] = [path.stem] if path.stem in case.buffers else [*(case.expect or case.buffers)]
    if len(outputs) != 1:
        raise ArgumentError(f"say which buffer {path} holds, as in NAME={path}; {choose_from('', outputs)}")
    return outputs[0]


def _keys(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name.removesuffix(".npy") for name in archive.namelist()}
    except DAMAGE as error:
        raise LoadError(f"{path} is not a recording or an .npz file, or is damaged: {error}") from None


def from_dumps(dumps: Mapping[str, Any], buffers: Buffers, format: str | None) -> Side:
    """Each is an array or a file."""
    files = [os.fspath(dump) for dump in dumps.values() if isinstance(dump, str | os.PathLike)]
    side = Side(", ".join(dict.fromkeys(files)) or "the given arrays", {}, is_selection=True)
    for name, dump in dumps.items():
        if name not in buffers:
            raise ArgumentError(f"the case has no buffer {name!r}; {choose_from(str(name), list(buffers))}")
        like = elements(buffers[name])
        if not isinstance(dump, str | os.PathLike):
            side.outputs[name] = _given(name, dump, like)
        elif format == "raw" or (not format and Path(dump).suffix.lower() in _BINARY_SUFFIXES):
            side.outputs[name] = _binary(name, Path(dump), like)
        else:
            side.outputs[name], digits, first_line = _text(Path(dump), like, format)
            if side.outputs[name].size != like.size:
                side.warnings.append(
                    f"{dump} was read from line {first_line} on, with # starting a comment and every comma "
                    "ending a value"
                )
            if digits and like.dtype.kind == "f" and digits <= np.finfo(like.dtype).precision + 1:
                side.digits[name] = digits
    return side


def _given(name: str, dump: Any, like: np.ndarray) -> np.ndarray:
    if isinstance(dump, bytes | bytearray):
        return np.frombuffer(dump, np.uint8)
    try:
        array = np.asarray(dump, None if isinstance(dump, np.ndarray) else like.dtype)
        if not array.dtype.hasobject:
            return array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)
    except (ValueError, TypeError, OverflowError):
        pass
    raise ArgumentError(f"the reference for {name} is neither a file nor an array of numbers")


def _binary(name: str, path: Path, like: np.ndarray) -> np.ndarray:
    try:
        if path.suffix.lower() in (".npy", ".npz"):
            return Data(file=str(path)).array(name, Path, like)
        with path.open("rb") as file:
            data = file.read(like.nbytes + 1)
    except Mistake as mistake:
        raise LoadError(str(mistake)) from None
    except OSError as error:
        raise LoadError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > like.nbytes or len(data) % like.itemsize:
        amount = "more" if len(data) > like.nbytes else f"{len(data):,}"
        raise LoadError(f"{name} has {like.nbytes:,} bytes of {like.dtype}, but {path} has {amount}")
    return np.frombuffer(data, like.dtype)


def _text(path: Path, like: np.ndarray, radix: str | None) -> Pasted:
    limit = _TEXT_BYTES_PER_ELEMENT * like.size + _SPARE_TEXT_BYTES
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
        if "\0" in text:
            raise UnicodeError
        if len(text) > limit:
            raise ValueError(f"it is longer than the {limit:,} characters allowed for {like.size:,} values")
        return read_pasted(text, like, radix)
    except OSError as error:
        raise LoadError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise LoadError(
            f"{path} is not UTF-8 text; for raw bytes, name it .bin or use --format raw"
        ) from None
    except ValueError as error:
        raise LoadError(f"{path}: {error}") from None
