"""Reads a case file, and finds its mistakes before anything runs."""

import inspect
import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np

from fastgcn import errors
from fastgcn.api.arguments import Described, LocalMemory
from fastgcn.api.bindings import RESOURCE
from fastgcn.api.device import Device
from fastgcn.cases import tables
from fastgcn.cases.data import Count, Data
from fastgcn.cases.discovery import is_broken_link
from fastgcn.cases.model import (
    TARGET,
    Case,
    Expected,
    ImageOf,
    Launch,
    Named,
    Pointer,
    Structure,
    joined,
    processor_of,
)
from fastgcn.cases.scalars import exact_array, number, value_of
from fastgcn.cases.tables import CaseError, Mistake, choose_from, converted, one_of, under
from fastgcn.cases.tolerance import Tolerance
from fastgcn.machine.memory import PAGE_BYTES
from fastgcn.scheduler.translations import ENGINES
from fastgcn.tools.checks.names import CHECKS, RANGE, checks_named

VERSION = 1
MAX_FILE_BYTES = 1 << 24
_CODE_ALIGNMENT = 256
# These go to `Kernel.run` as they are.
_RUN_KEYS = ("global_offset", "lds_bytes", "stack_bytes", "cooperative", "seed", "matrix_sums")
ERRORS = [name for name, kind in vars(errors).items() if isinstance(kind, type)]
_POINTER = re.compile(r"(\w+)\s*([+-])\s*(\w+)")

Address = Annotated[int, msgspec.Meta(ge=PAGE_BYTES, lt=1 << 48)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Size = Positive | Annotated[list[Positive], msgspec.Meta(min_length=1, max_length=3)]
Table = dict[str, Any]
D = TypeVar("D", bound=Data)


class _LaunchKeys(msgspec.Struct, kw_only=True):
    """Those of a `[[launch]]`. At the top of the file they hold for every launch."""

    file: str | None = None
    source: str | None = None
    kernel: str | None = None
    options: str | list[str] = ""
    setup: Table = {}
    arguments: list[Any] = []
    bindings: dict[str, str] = {}
    global_size: Size | None = None
    grid: Size | None = None
    local_size: Size | None = None
    global_offset: Count | list[Count] | None = None
    lds_bytes: Count | None = None
    stack_bytes: Count | None = None
    cooperative: bool | None = None
    seed: Count | None = None
    matrix_sums: Literal["exact", "quick"] | None = None
    repeat: Positive = 1
    code_address: Address | None = None


class _FileKeys(_LaunchKeys, kw_only=True):
    version: int
    targets: str | list[str] = []
    device: str | Table | None = None
    gds: str | None = None
    engine: str | None = None
    threads: Positive | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0)] | None = None
    check: str | list[str] | None = None
    suppress: str | list[str] = []
    expect_error: str | None = None
    expect_message: str = ""
    expect_findings: str | list[str] | None = None
    expect_printed: str | None = None
    emulated: bool = False
    launch: list[Table] = []
    buffers: Table = {}
    expect: Table = {}


class _Buffer(Data, frozen=True, kw_only=True):
    address: Address | None = None
    variable: str | Count | None = None


class _Order(msgspec.Struct):
    unordered: bool = False


def load_case(path: str | os.PathLike[str], *, root: Path = Path("/")) -> Case:
    """Read a case file. A mistake in it raises a LoadError that names the file and the key."""
    path = Path(path)
    with tables.in_file(path):
        case = _case(path, _document(path), root)
        _require_files(case)
    return case


def _document(path: Path) -> Table:
    if is_broken_link(path):
        raise CaseError(f"{path} is a broken link to {os.readlink(path)}; fix it, remove it or exclude it")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise Mistake("", f"is past the limit of {MAX_FILE_BYTES >> 20} MiB; keep data in .npy files")
        document = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise CaseError(f"cannot read {path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Mistake("", f"is not TOML in UTF-8, as a case file must be: {error}") from None
    if "version" not in document:
        raise Mistake("version", f"is missing; a case file starts with version = {VERSION}")
    if document["version"] != VERSION:
        raise Mistake("version", f"is {document['version']!r}, but this fastgcn reads version = {VERSION}")
    return document


def _case(path: Path, document: Table, root: Path) -> Case:
    keys = converted(document, _FileKeys)
    buffers = {name: _buffer(name, entry) for name, entry in keys.buffers.items()}
    shared = {key: value for key, value in document.items() if key in _LaunchKeys.__struct_fields__}
    launches = []
    for index, table in enumerate(keys.launch or [{}]):
        try:
            launches.append(_launch(converted(_inherited(shared, table) | table, _LaunchKeys), buffers))
        except Mistake as mistake:
            name = mistake.key.partition("[")[0].partition(".")[0]
            with under(f"launch[{index}]" if keys.launch and (name in table or name not in shared) else ""):
                raise
    with under("targets"):
        targets = tuple(map(canonical_target, _listed(keys.targets)))
    with under("gds"):
        gds = keys.gds and _named(keys.gds, buffers).buffer
    if keys.expect_message and keys.expect_error is None and not keys.expect_findings:
        raise Mistake("expect_message", "needs expect_error or expect_findings")
    findings = [one_of("expect_findings", kind, CHECKS) for kind in _listed(keys.expect_findings)]
    with under("check"):
        wants_all = keys.check is None and keys.expect_findings is not None
        checks = checks_named("all" if wants_all else keys.check)
    options = {
        "engine": keys.engine and one_of("engine", keys.engine, ENGINES),
        "threads": keys.threads,
        "timeout": keys.timeout,
        "check": checks,
    }
    if unchecked := set(findings) - checks - {"bounds" if RANGE in checks else ""}:
        raise Mistake("check", f"leaves out {min(unchecked)!r}, which expect_findings needs")
    return Case(
        path,
        tuple(launches),
        buffers,
        {name: _expected(name, entry, buffers) for name, entry in keys.expect.items()},
        listed_targets=targets,
        device=None if keys.device is None else _device(keys.device),
        gds=gds,
        addresses={name: buffer.address for name, buffer in buffers.items() if buffer.address},
        variables={name: each.variable for name, each in buffers.items() if each.variable is not None},
        is_emulated=keys.emulated,
        options={name: value for name, value in options.items() if value},
        suppressions=_suppressions(_listed(keys.suppress)) if keys.suppress else None,
        expect_error=keys.expect_error and one_of("expect_error", keys.expect_error, ERRORS),
        expect_message=keys.expect_message,
        expect_findings=frozenset(findings),
        expect_printed=keys.expect_printed,
        root=root,
    )


def _inherited(shared: Table, table: Table) -> Table:
    """A launch that gives one key of a pair inherits neither."""
    pairs = (pair for pair in (("file", "source"), ("global_size", "grid")) if table.keys() & pair)
    replaced = {key for pair in pairs for key in pair}
    return {key: value for key, value in shared.items() if key not in replaced}


def canonical_target(name: str) -> str:
    """ "gfx600" for "Tahiti". Settings such as ":xnack+" are kept."""
    return ":".join([processor_of(name), *name.strip().lower().split(":")[1:]])


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _device(entry: str | Table) -> Table:
    table = {"name": entry} if isinstance(entry, str) else entry
    with under("device"):
        tables.require_known(table, inspect.signature(Device).parameters)
        if "name" not in table:
            raise Mistake("name", 'is missing; add one, such as name = "tahiti"')
        Device(**table)
    return table


def _suppressions(names: list[str]) -> Any:
    from fastgcn.tools.checks.suppressions import Suppressions

    with under(""):
        return Suppressions(names, place="suppress")


def _data_table(entry: Any) -> Table:
    if isinstance(entry, dict):
        return entry
    if isinstance(entry, str | list):
        return {"file" if isinstance(entry, str) else "values": entry}
    raise Mistake("", 'takes a file name, or a table such as { fill = 0, type = "float", shape = 64 }')


def _data(table: Table, kind: type[D]) -> D:
    data = converted(table, kind)
    data.validate()
    return data


def _buffer(name: str, entry: Any) -> _Buffer:
    with under(f"buffers.{name}"):
        if name in _FileKeys.__struct_fields__ and not isinstance(entry, dict) and "." not in str(entry):
            raise Mistake("", "belongs above the first [table] of the file")
        if not (name.isidentifier() and name.isascii()) or name.lower() == "null":
            raise Mistake("", 'a buffer\'s name is letters, digits and underscores, and not "null"')
        buffer = _data(_data_table(entry), _Buffer)
        if buffer.address and buffer.variable is not None:
            raise Mistake("address", "a variable lies in its code, so leave out its address")
        return buffer


def _expected(name: str, entry: Any, buffers: Mapping[str, Data]) -> Expected:
    def part(kind: Any) -> Table:
        return {key: value for key, value in table.items() if key in kind.__struct_fields__}

    with under(f"expect.{name}"):
        if name not in buffers and name in _FileKeys.__struct_fields__:
            raise Mistake("", "belongs above the first [table] of the file")
        _named(name, buffers)
        table = dict(_data_table(entry))
        tables.require_known(table, (*Data.__struct_fields__, *Tolerance.__struct_fields__, "unordered"))
        for key, policies in (("nan", ("equal", "bits", "never")), ("signed_zero", ("equal", "bits"))):
            if key in table:
                table[key] = one_of(key, str(table[key]), policies)
        tolerance, order = converted(part(Tolerance), Tolerance), converted(part(_Order), _Order)
        return Expected(_data(part(Data), Data), tolerance, order.unordered)


def _named(name: str, buffers: Mapping[str, Data]) -> Named:
    if name not in buffers:
        raise Mistake("", f"[buffers] has no {name!r}; {choose_from(name, buffers)}")
    return Named(name)


def _word(word: str, buffers: Mapping[str, _Buffer]) -> Any:
    kind, colon, text = word.lower().partition(":")
    if colon and kind.strip() == "address":
        return Pointer(None, _whole_number(text))
    if colon and kind.strip() in ("image", "sampler"):
        return _image_or_sampler(kind.strip(), word.partition(":")[2], buffers)
    if colon or kind == "null":
        return value_of(word)
    name, sign, distance = moved.groups() if (moved := _POINTER.fullmatch(word)) else (word, "+", "0")
    named = _named(name, buffers)
    if buffers[name].variable is not None:
        raise Mistake("", f"{name} is a variable of the code, and cannot be passed")
    offset = _whole_number(distance)
    return Pointer(name, -offset if sign == "-" else offset) if moved or buffers[name].address else named


def _image_or_sampler(kind: str, text: str, buffers: Mapping[str, _Buffer]) -> Any:
    from fastgcn.cases.images import image_keywords, sampler_of

    if kind == "sampler":
        return sampler_of(text)
    name, _, options = text.partition(":")
    if not isinstance(named := _word(name.strip(), buffers), Named):
        raise Mistake("", "an image takes a whole buffer that has no fixed address")
    return ImageOf(named.buffer, image_keywords(options))


def _whole_number(text: str) -> int:
    return int(exact_array([number(text.lower())], np.dtype(np.uint64))[0])


def _argument(entry: Any, buffers: Mapping[str, _Buffer]) -> Any:
    if isinstance(entry, str):
        return _word(entry, buffers)
    if isinstance(entry, list):
        members = tuple(_argument(member, buffers) for member in entry)
        if not members or any(
            type(member) in (int, float) or isinstance(member, LocalMemory | ImageOf | Described)
            for member in members
        ):
            raise Mistake("", 'a structure lists members with their types, such as ["int:3", "float:1.5"]')
        return Structure(members)
    if isinstance(entry, int | float):
        return int(entry) if isinstance(entry, bool) else entry
    words = '"TYPE:VALUE", "local:BYTES", "image:BUFFER", "sampler:FILTER", "null"'
    raise Mistake("", f"takes a buffer's name, a number, {words} or a structure")


def _launch(keys: _LaunchKeys, buffers: Mapping[str, _Buffer]) -> Launch:
    file = keys.file or keys.source
    if not file:
        raise Mistake("file", 'is missing; name the code, such as file = "saxpy.hsaco"')
    arguments, bindings = [], {}
    for position, entry in enumerate(keys.arguments):
        with under(f"arguments[{position}]"):
            arguments.append(_argument(entry, buffers))
    for resource, name in keys.bindings.items():
        with under(f"bindings.{resource}"):
            if not RESOURCE.fullmatch(resource):
                raise Mistake("", "is no resource, such as g, cb0 or uav0")
            bindings[resource] = _named(name, buffers)
    keywords = _sizes(keys) | {name: getattr(keys, name) for name in _RUN_KEYS}
    keywords = {name: value for name, value in keywords.items() if value is not None}
    with under("options"):
        options = joined(shlex.split(keys.options) if isinstance(keys.options, str) else keys.options)
    if clash := keys.setup.keys() & {"source", "arch", "options"}:
        raise Mistake(f"setup.{min(clash)}", "is no part of a launch set-up")
    if keys.code_address and keys.code_address % _CODE_ALIGNMENT:
        raise Mistake("code_address", f"must be a multiple of {_CODE_ALIGNMENT}")
    code = file, keys.source, keys.kernel, options, keys.setup
    return Launch(*code, tuple(arguments), bindings, keywords, keys.repeat, keys.code_address)


def _sizes(keys: _LaunchKeys) -> Table:
    if (keys.global_size is None) == (keys.grid is None):
        raise Mistake("global_size", "give either global_size (in work-items) or grid (in workgroups)")
    if keys.grid is None:
        return {"global_size": _listed(keys.global_size), "local_size": _listed(keys.local_size) or None}
    if keys.local_size is None:
        raise Mistake("grid", "needs local_size, the size of a workgroup")
    axes = list(zip_longest(_listed(keys.grid), _listed(keys.local_size), fillvalue=1))
    return {"global_size": [groups * items for groups, items in axes], "local_size": [n for _, n in axes]}


def _require_files(case: Case) -> None:
    named = {f"buffers.{name}": data.file for name, data in case.buffers.items()}
    named |= {f"expect.{name}": expected.data.file for name, expected in case.expect.items()}
    for index, launch in enumerate(case.launches):
        place = f"launch[{index}]." if len(case.launches) > 1 else ""
        named[f"{place}source"] = launch.source
        if TARGET not in launch.file:
            named[f"{place}file"] = launch.file
        elif not (launch.source and case.listed_targets) and not case.builds(launch.file):
            raise Mistake(f"{place}file", f"{launch.file!r} exists for no target")
    for key, name in named.items():
        if name is not None and not os.path.exists(path := case.locate(name)):
            neighbours = sorted(os.listdir(path.parent))[:200] if os.path.isdir(path.parent) else []
            raise Mistake(key, f"there is no file {path}; {choose_from(path.name, neighbours)}")
