"""Tells binary formats apart by their content, and hands each to its loader."""

import os
import shlex
import stat
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastgcn.errors import LoadError
from fastgcn.isa.targets import IL_NAMES, target_named
from fastgcn.loaders import bundles, code_object, compression, elf, limits, raw, triton_cache
from fastgcn.loaders.blob import Blob
from fastgcn.loaders.container import Container
from fastgcn.loaders.linking import BITCODE_MAGIC, Linked

_HEAD_BYTES = 4096
_KPACK_MAGIC = b"KPAK"


def read(
    source: str | os.PathLike[str] | bytes,
    arch: str | None = None,
    options: str | Sequence[str] = (),
    **setup: Any,
) -> Container:
    """Opens a path or bytes. `options` go to the compiler; `setup` is for code that has no descriptor."""
    if arch is not None:
        if not isinstance(arch, str):
            raise LoadError(f"arch must be a name such as 'gfx900', not {arch!r}")
        if arch.strip().lower() not in IL_NAMES:
            target_named(arch)
    if isinstance(source, bytes | bytearray | memoryview):
        return _read(Blob.of(bytes(source)), None, arch, _split(options), setup)
    if not isinstance(source, str | os.PathLike):
        raise LoadError(f"the source must be a path or bytes, not {type(source).__name__}")
    path = Path(source)
    blob = _open(path)
    try:
        return _read(blob, path, arch, _split(options), setup)
    except LoadError as error:
        error.args = (f"{path}: {error}",)
        raise


def _split(options: str | Sequence[str]) -> list[str]:
    try:
        return shlex.split(options) if isinstance(options, str) else [os.fspath(each) for each in options]
    except (ValueError, TypeError) as error:
        raise LoadError(f"options must be a string or a list of strings: {error}") from None


def _open(path: Path) -> Blob:
    try:
        if stat.S_ISREG(path.stat().st_mode):
            return Blob.of_file(str(path))
        with path.open("rb") as pipe:
            data = pipe.read(limits.SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        if "\n" in str(path):
            raise LoadError("a str is taken as a path; pass source text as bytes") from None
        raise LoadError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    limits.require_within(len(data), limits.SOURCE_BYTES, "input from a pipe")
    return Blob.of(data)


def _read(
    blob: Blob, path: Path | None, arch: str | None, options: list[str], setup: dict[str, Any]
) -> Container:
    head = blob.head(_HEAD_BYTES)
    if not head:
        raise LoadError("it is empty")
    if head.startswith(elf.MAGIC):
        loaded = _read_elf(blob, arch)
    elif head.startswith((bundles.MAGIC, compression.MAGIC)):
        loaded = bundles.read(blob, arch)
    elif head.startswith(_KPACK_MAGIC):
        from fastgcn.loaders import kpack

        loaded = kpack.read(blob, arch)
    else:
        limits.require_within(blob.size, limits.SOURCE_BYTES, "source or raw machine code")
        data = blob.read()
        is_binary = b"\0" in data or raw.looks_like_code(data)
        if is_binary and not data.startswith(BITCODE_MAGIC):
            return _read_raw(data, arch, setup)
        from fastgcn.loaders import languages

        loaded = languages.translate(data, path, arch, options, setup)
    if isinstance(loaded, Linked):
        return _with_entry(loaded, path, arch, setup)
    _refuse(setup)
    return loaded


def _refuse(setup: Mapping[str, Any]) -> None:
    if setup:
        raise LoadError(f"its kernels carry their own launch set-up, so {min(setup)!r} does not apply")


def _read_elf(blob: Blob, arch: str | None) -> Container | Linked:
    file = elf.Elf(blob)
    if file.machine == elf.EM_AMDGPU:
        return code_object.link(blob)
    if section := file.section(".rocm_kpack_ref"):
        from fastgcn.loaders import kpack

        archives = ", ".join(kpack.archives_named(file.contents(section)))
        raise LoadError(
            f"its GPU code has been moved to a .kpack archive; load that in its place: {archives}"
        )
    if section := file.section(".hip_fatbin"):
        return bundles.read(file.contents(section), arch)
    if any(each.name.startswith((bundles.MAGIC.decode(), ".llvm.offloading")) for each in file.sections):
        raise LoadError(bundles.BITCODE)
    from fastgcn.loaders.catalyst import binary

    if file.machine in binary.CHIPS:
        return Container.of(binary.load(file, arch))
    if file.machine in binary.OPENCL_2_MACHINES:
        raise LoadError("Catalyst's OpenCL 2.0 format is not supported; build the kernel with -legacy")
    raise LoadError(f"an ELF file for machine {file.machine}, with no AMD GPU code (no .hip_fatbin section)")


def _read_raw(data: bytes, arch: str | None, setup: Mapping[str, Any]) -> Container:
    if not setup and not raw.looks_like_code(data):
        raise LoadError(
            f"not a code object, an offload bundle, UTF-8 source, or machine code with an s_endpgm "
            f"(it starts with {data[:8].hex(' ')})"
        )
    if arch is None:
        raise LoadError("raw machine code needs an arch, such as gfx900")
    return Container.of(raw.load(data, target_named(arch), setup))


def _with_entry(linked: Linked, path: Path | None, arch: str | None, setup: Mapping[str, Any]) -> Container:
    """Assembled code with neither descriptors nor metadata is one kernel that starts with its text."""
    code = code_object.load(linked, arch)
    ranges = code_object.code_ranges(linked)
    if not code.kernels and ranges and not any(linked.file.notes()):
        kernel = raw.kernel(code.image, ranges[0], code.target, setup)
        return Container.of(replace(code, kernels={raw.NAME: kernel}))
    _refuse(setup)
    if not code.kernels and not code.variables:
        raise LoadError("it holds no kernel")
    return Container.of(triton_cache.with_lds(code, path))
