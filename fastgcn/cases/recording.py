"""The file that holds a real device's run of a case. docs/recording.md describes it."""

import hashlib
import os
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from fastgcn.cases.files import DAMAGE, changed_in, read_npy, write_npz
from fastgcn.cases.model import Buffers, Case, Launch, Named, Pointer, Structure
from fastgcn.cases.outputs import Kind, replacing
from fastgcn.errors import LoadError

VERSION = 1
SUFFIX = ".recording.npz"
_ABOUT = "recording.json"
_GROUPS = ("inputs", "outputs", "unstable")
_EMULATOR_KEYS = ("seed", "stack_bytes", "matrix_sums")


class About(msgspec.Struct, frozen=True, kw_only=True):
    """Where a recording comes from."""

    version: int = VERSION
    device: str
    driver: str = ""
    platform: str = ""
    date: str = ""
    runs: int = 1
    code: list[str] = []
    """For each launch, the SHA-256 of the source or code object that ran. Empty if that is not known."""
    launches: list[str] = []
    """For each launch, its kernel, arguments, sizes and options, as `describe` gives them."""
    note: str = ""
    emulated: bool = False
    """The device was one of `fastgcn exec`, so this is no evidence of what hardware does."""


class _Versioned(msgspec.Struct):
    version: int


class _Contents(msgspec.Struct):
    arrays: list[str]  # a zip file's own directory has no checksum


@dataclass(frozen=True)
class Recording:
    about: About
    inputs: Buffers = field(repr=False)
    outputs: Buffers = field(repr=False)
    """Every buffer as the first run left it."""
    unstable: Buffers = field(default_factory=dict, repr=False)
    """For a buffer that differed between runs, a mask over `tolerance.elements` of it."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole file or nothing, and replaces only a recording.

        An output that equals its input is stored once.
        """
        changed = {name: self.outputs[name] for name in changed_in(self.outputs, self.inputs)}
        groups = zip(_GROUPS, (self.inputs, changed, self.unstable), strict=True)
        arrays = {f"{group}/{name}": array for group, members in groups for name, array in members.items()}
        about = msgspec.structs.asdict(self.about) | {"arrays": list(arrays)}
        with replacing(Path(path), RECORDING) as file:
            write_npz(file, arrays, {_ABOUT: msgspec.json.format(msgspec.json.encode(about))})

    def mismatches(self, case: Case, target: str | None = None) -> list[str]:
        """Each way in which this was made from something other than the case as it is now."""
        found, target = [], target or case.targets[0]
        for launch, recorded in zip(case.launches, self.about.code, strict=False):
            paths = [case.code(launch, target), *([case.locate(launch.source)] if launch.source else [])]
            if recorded not in (code_hash(case, launch, path) for path in paths):
                names = " or ".join(dict.fromkeys(path.name for path in paths))
                found.append(f"the recording was made from another kernel than {names}")
        launches = list(map(describe, case.launches))
        if self.about.launches and self.about.launches != launches:
            then, now = "; ".join(self.about.launches), "; ".join(launches)
            found.append(f"the recording was made from other launches: {then}, where the case has {now}")
        if other := changed_in(self.inputs, case.inputs()):
            found.append(f"the recording was made from other inputs: {', '.join(other)}")
        return list(dict.fromkeys(found))


def is_recording(path: Path) -> bool:
    """By its name, or by its contents if it has been renamed."""
    return path.name.lower().endswith(SUFFIX) or _holds_recording(path)


def _holds_recording(path: Path) -> bool:
    with suppress(OSError, *DAMAGE):
        if path.is_file():  # a pipe can be read only once
            with zipfile.ZipFile(path) as archive:
                return _ABOUT in archive.namelist()
    return False


RECORDING = Kind("a recording", _holds_recording)


def load_recording(path: str | os.PathLike[str]) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            if _ABOUT not in archive.namelist():
                raise ValueError(f"it has no {_ABOUT}")
            about = archive.read(_ABOUT)
            if (version := msgspec.json.decode(about, type=_Versioned).version) != VERSION:
                raise LoadError(f"{path} is a recording of version {version}; this fastgcn reads {VERSION}")
            names = msgspec.json.decode(about, type=_Contents).arrays
            inputs, outputs, unstable = (_arrays(archive, group, names) for group in _GROUPS)
            return Recording(msgspec.json.decode(about, type=About), inputs, inputs | outputs, unstable)
    except OSError as error:
        raise LoadError(f"cannot read {path}: {error.strerror or error}") from None
    except (*DAMAGE, KeyError, msgspec.MsgspecError) as error:
        raise LoadError(f"{path} is not a recording, or is damaged: {error}") from None


def _arrays(archive: zipfile.ZipFile, group: str, names: list[str]) -> Buffers:
    members = (name for name in names if name.startswith(f"{group}/"))
    return {name.partition("/")[2]: read_npy(archive.open(f"{name}.npy")) for name in members}


def code_hash(case: Case, launch: Launch, path: Path) -> str:
    """Covers a source's own headers, and does not change with its line ends or a BOM."""
    digest = hashlib.sha256()
    for file in case.with_headers(path, launch):
        content = file.read_bytes()
        is_text = b"\0" not in content
        digest.update(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") if is_text else content)
    return digest.hexdigest()


def describe(launch: Launch) -> str:
    """All that decides a launch's outputs, beside its code and buffers."""
    words = list(map(_word, launch.arguments))
    words += [f"{key}={each.buffer}" for key, each in launch.bindings.items()]
    words += [f"{key}={value}" for key, value in launch.keywords.items() if key not in _EMULATOR_KEYS]
    words += [option for option in launch.options if option[:2] in ("-D", "-U")]
    return f"{launch.kernel or ''}({', '.join(words)})" + (f" x {launch.repeat}" if launch.repeat > 1 else "")


def _word(argument: object) -> str:
    match argument:
        case Named(buffer):
            return buffer
        case Pointer(buffer, offset):
            return f"{buffer}{offset:+}" if buffer else f"address:{offset:#x}"
        case Structure(members):
            return f"[{', '.join(map(_word, members))}]"
        case np.void():
            return argument.tobytes().hex()
    return str(argument)
