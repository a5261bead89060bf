"""What a case file says. docs/cases.md describes each key."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastgcn.cases.data import Data
from fastgcn.cases.tables import Mistake, in_file, under
from fastgcn.cases.tolerance import Tolerance, elements
from fastgcn.errors import ArgumentError
from fastgcn.isa.targets import AMD_IL, IL_NAMES, TARGETS, target_named
from fastgcn.machine.memory import PAGE_BYTES
from fastgcn.memory.arrays import host_address

if TYPE_CHECKING:
    from fastgcn.api.images import Image
    from fastgcn.tools.checks.suppressions import Suppressions

TARGET = "{target}"
Buffers = dict[str, np.ndarray]

_INCLUDE = re.compile(
    rb'^(?:\xef\xbb\xbf)?[ \t]*(?:#[ \t]*|\.)(?:include|incbin)[ \t]*["<]([^">\0\n]+)', re.M
)
_MACRO_FOR_FILE = re.compile(rb'^[ \t]*#[ \t]*define[ \t]+\w+[ \t]+["<]([^">\0\n]+)', re.M)
_OPTION_FOR_FILE = re.compile(r'^(?:--?(?:include|imacros)=?\n?|-D\w+=["<])([^">\n]+)', re.M)
_MAX_SOURCE_BYTES = 1 << 24


def processor_of(target: str) -> str:
    return AMD_IL.name if target.strip().lower() in IL_NAMES else target_named(target).name


def joined(options: Sequence[str]) -> tuple[str, ...]:
    """With "-I", "folder" as one word, and likewise -D and -U."""
    words = iter(options)
    return tuple(word + next(words, "") if word in ("-I", "-D", "-U") else word for word in words)


class Named(NamedTuple):
    """An argument that stands for one of the case's buffers."""

    buffer: str


class Pointer(NamedTuple):
    """An argument that is an address: that many bytes from a buffer's start, or from 0."""

    buffer: str | None
    offset: int


class ImageOf(NamedTuple):
    """An argument that is an image over one of the case's buffers."""

    buffer: str
    keywords: Mapping[str, Any]

    def over(self, array: np.ndarray) -> "Image":
        from fastgcn.api.images import Image

        return Image(array, **self.keywords)


class Structure(NamedTuple):
    """A C structure that is passed by value. A `Named` member holds that buffer's device address."""

    members: tuple[Any, ...]


@dataclass(frozen=True)
class Launch:
    file: str  # may hold "{target}"
    source: str | None
    kernel: str | None
    options: tuple[str, ...]
    setup: Mapping[str, Any]
    arguments: tuple[Any, ...]  # `Named`, `Pointer`, `Structure`, `ImageOf`, or what `Kernel.run` takes
    bindings: Mapping[str, Named]
    keywords: Mapping[str, Any]  # for `Kernel.run`: the sizes, lds_bytes, seed and so on
    repeat: int
    code_address: int | None = None


class Expected(NamedTuple):
    data: Data
    tolerance: Tolerance
    unordered: bool


@dataclass(frozen=True)
class Case:
    """Comes from `load_case`."""

    path: Path
    launches: tuple[Launch, ...] = field(repr=False)
    buffers: Mapping[str, Data] = field(repr=False)
    expect: Mapping[str, Expected] = field(repr=False)
    listed_targets: tuple[str, ...] = ()
    device: Mapping[str, Any] | None = None  # the arguments of `Device`
    gds: str | None = None
    addresses: Mapping[str, int] = field(default_factory=dict)  # of the buffers that have a fixed one
    variables: Mapping[str, str | int] = field(default_factory=dict)  # by buffer: a symbol, or an offset
    is_emulated: bool = False  # what it expects is what fastgcn once gave
    options: Mapping[str, Any] = field(default_factory=dict)  # engine, threads, timeout and check
    suppressions: "Suppressions | None" = None
    expect_error: str | None = None
    expect_message: str = ""
    expect_findings: frozenset[str] = frozenset()
    expect_printed: str | None = None
    root: Path = Path("/")  # where absolute paths start; a cluster's worker has a copy of the files

    def locate(self, name: str) -> Path:
        return self.root / name.lstrip("/") if os.path.isabs(name) else self.path.parent / name

    def builds(self, pattern: str) -> list[str]:
        """The targets for which a file name with "{target}" in it exists."""
        return [target for target in TARGETS if os.path.lexists(self.locate(pattern.replace(TARGET, target)))]

    @property
    def targets(self) -> Sequence[str | None]:
        """Those that it runs on by default. None leaves the target to the file."""
        patterns = [launch.file for launch in self.launches if TARGET in launch.file]
        return self.listed_targets or (patterns and self.builds(patterns[0])) or [None]

    def suits(self, target: str) -> bool:
        if self.listed_targets:
            return processor_of(target) in map(processor_of, self.listed_targets)
        paths = [self.code(launch, target) for launch in self.launches]
        wants_il = processor_of(target) == AMD_IL.name
        return all(os.path.lexists(path) and (path.suffix.lower() == ".il") == wants_il for path in paths)

    def code(self, launch: Launch, target: str | None) -> Path:
        """The file to load: the build for that target, or the source if there is none."""
        path = self.locate(launch.file.replace(TARGET, processor_of(target) if target else TARGET))
        return self.locate(launch.source) if launch.source and not os.path.lexists(path) else path

    def compiler_options(self, launch: Launch) -> list[str]:
        """With include folders that hold from anywhere."""
        return [f"-I{self.locate(each[2:])}" if each[:2] == "-I" else each for each in launch.options]

    def include_folders(self, launch: Launch) -> list[Path]:
        return [self.locate(each[2:]) for each in launch.options if each[:2] == "-I"]

    def rebuilt(self, file: str | os.PathLike[str] | None = None, options: Sequence[str] = ()) -> "Case":
        """The same case on another build: another file, or its source with further compiler options."""

        def changed(launch: Launch) -> Launch:
            name = os.path.abspath(file) if file else launch.source or launch.file
            return replace(launch, file=name, source=None, options=launch.options + joined(options))

        case = replace(self, launches=tuple(map(changed, self.launches))) if file or options else self
        if options and all(_is_built(case.code(launch, self.targets[0])) for launch in case.launches):
            raise ArgumentError(
                f"{self.path}: its code is compiled already, so compiler options need a `source`"
            )
        return case

    def inputs(self) -> Buffers:
        """New arrays, with the same contents on every call."""
        arrays = {}
        for name, data in self.buffers.items():
            with in_file(self.path), under(f"buffers.{name}"):
                arrays[name] = data.array(name, self.locate)
            if name in self.addresses:
                arrays[name] = _in_whole_pages(arrays[name], self.addresses[name])
        return arrays

    def expected(self, buffers: Buffers) -> Buffers:
        """The expected elements, flat, for buffers of these types and shapes."""
        arrays = {}
        for name, expected in self.expect.items():
            with in_file(self.path), under(f"expect.{name}"):
                actual = elements(buffers[name])
                arrays[name] = elements(expected.data.array(name, self.locate, like=actual))
                _require_comparable(actual, arrays[name])
        return arrays

    def files(self, target: str | None) -> list[Path]:
        """What a run on this target reads, as far as that is known without compiling."""
        data = [*self.buffers.values(), *(expected.data for expected in self.expect.values())]
        found = dict.fromkeys([self.path, *(self.locate(each.file) for each in data if each.file)])
        for launch in self.launches:
            found |= dict.fromkeys(self.with_headers(self.code(launch, target), launch, indirect=True))
        return list(found)

    def all_files(self) -> list[Path]:
        """Those of `files`, for any target."""
        return [*self.files(None), *self.named_files()]

    def named_files(self) -> list[Path]:
        """The code that it names, for any target."""
        names = {name for launch in self.launches for name in (launch.file, launch.source) if name}
        paths = {self.locate(name.replace(TARGET, target)) for name in names for target in TARGETS}
        return [path for path in paths if path.exists()]

    def with_headers(self, source: Path, launch: Launch, indirect: bool = False) -> Iterator[Path]:
        """Found without a compiler. `indirect` adds those that a macro or an option names."""
        folders = self.include_folders(launch)
        patterns = (_INCLUDE, _MACRO_FOR_FILE) if indirect else (_INCLUDE,)
        forced = _OPTION_FOR_FILE.findall("\n".join(launch.options)) if indirect else []
        pending, seen = [source], {os.path.realpath(source)}
        for path in pending:
            yield path
            if path.is_file() and path.stat().st_size <= _MAX_SOURCE_BYTES:
                text = path.read_bytes()
                for name in [*forced, *(os.fsdecode(n) for each in patterns for n in each.findall(text))]:
                    places = (folder / name for folder in (path.parent, source.parent, *folders))
                    header = next(filter(os.path.isfile, places), None)
                    if header and os.path.realpath(header) not in seen:
                        seen.add(os.path.realpath(header))
                        pending.append(header)


def _in_whole_pages(array: np.ndarray, address: int) -> np.ndarray:
    """A copy that lies in its host pages as it would at that address."""
    pages = np.zeros(array.nbytes + 2 * PAGE_BYTES, np.uint8)
    start = (address - host_address(pages)) % PAGE_BYTES
    copy = pages[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _is_built(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4096)
    return b"\0" in head and not head.startswith(b"BC")  # LLVM bitcode is still to be compiled


def _require_comparable(actual: np.ndarray, expected: np.ndarray) -> None:
    if actual.size != expected.size:
        raise Mistake("", f"has {expected.size:,} elements, but the buffer has {actual.size:,}")
    if actual.dtype.kind != "f" and expected.size:
        limits = np.iinfo(actual.dtype)
        if expected.dtype.kind == "f":
            raise Mistake("", f"is {expected.dtype}, but the buffer is {actual.dtype}")
        if not limits.min <= int(expected.min()) <= int(expected.max()) <= limits.max:
            raise Mistake("", f"has values that do not fit the buffer's type, {actual.dtype}")
