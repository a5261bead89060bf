"""Compiles source to an unlinked object with clang. `linking` does the rest, so no lld is needed."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from fastgcn.errors import LoadError
from fastgcn.isa.targets import target_named
from fastgcn.loaders import code_object, dependencies, tools
from fastgcn.loaders.architectures import settings_of
from fastgcn.loaders.blob import Blob
from fastgcn.loaders.generic_pointers import with_newer_names
from fastgcn.loaders.linking import BITCODE_MAGIC, Linked, UndefinedSymbol
from fastgcn.loaders.tools import Clang, MissingTool

T = TypeVar("T")

TRIPLE = "amdgcn-amd-amdhsa"
_HEADERS = Path(__file__).with_name("include")
# These say that the compiler is unfit and that another may do, not that the source is wrong.
_UNFIT = re.compile(
    r"No available targets|unable to create target|unknown target (CPU|triple)|invalid target ID"
    r"|unsupported HIP gpu|Producer: '|cannot find ROCm device library|'opencl-c(-base)?\.h' file not found"
    r"|unavailable: clang 15 drops printf"
)


class CompileError(LoadError):
    """The compiler ran, and refused the source."""

    @property
    def count(self) -> int:
        return str(self).count("error:")

    @property
    def first_error(self) -> str:
        """With the line of source that it quotes."""
        return "\n".join(str(self).partition("error:")[2].split("\n")[:2])


class Source(NamedTuple):
    data: bytes
    path: Path | None

    @property
    def name(self) -> str:
        return str(self.path) if self.path else "<source>"

    @property
    def file_name(self) -> str:
        return Path(self.name).name

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()

    @property
    def text(self) -> str:
        return re.sub(r"\r\n?", "\n", self.data.decode("utf-8-sig", errors="replace"))

    def line_marker(self, line: int) -> str:
        """Makes clang count the next line as this line of the user's file."""
        quoted = re.sub(r'["\\\n]', "_", self.name)
        return f'# {line} "{quoted}"\n'


class Job(NamedTuple):
    source: Source
    arch: str
    options: Sequence[str]

    @property
    def target_id(self) -> str:
        return ":".join([target_named(self.arch).name, *sorted(settings_of(self.arch))])

    def target_flags(self, triple: str = TRIPLE) -> list[str]:
        return ["-target", triple, f"-mcpu={self.target_id}"]


def with_a_clang(target: str, attempt: Callable[[Clang], T], needs_headers: bool) -> T:
    """Source that one compiler refuses may be written for a newer one. An older one is not asked.

    One with borrowed headers serves only where no other is fit.
    """
    unfit: list[CompileError] = []
    refusals: list[CompileError] = []
    refused_by = 0
    for clang in tools.clangs(needs_headers=needs_headers):
        if clang.version <= refused_by or (refusals and clang.header_flags):
            continue
        try:
            return attempt(clang)
        except CompileError as error:
            if _UNFIT.search(str(error)):
                unfit.append(error)
            else:
                refusals.append(error)
                refused_by = clang.version
    if refusals:
        raise min(reversed(refusals), key=lambda error: error.count)
    install = tools.INSTALL_CLANG if needs_headers else f"{tools.INSTALL_ZIGLANG}, or {tools.INSTALL_CLANG}"
    if target.startswith("gfx950"):  # it came with LLVM 20
        install = install.replace("clang-19", "clang-22")
    reason = f"\n{unfit[0]}" if unfit else ""
    raise MissingTool(f"compiling needs a clang that knows {target}: {install}{reason}")


def _run(clang: Clang, job: Job, content: bytes, flags: list[str]) -> Linked:
    return code_object.link(Blob.of(_output(clang, job, content, flags)))


def _output(clang: Clang, job: Job, content: bytes, flags: list[str]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="fastgcn-") as scratch:
        source, output = Path(scratch, "source"), Path(scratch, "object")
        source.write_bytes(content)
        common = ["-c", "-o", str(output), "-Qunused-arguments", "-I", str(job.source.folder.absolute())]
        command = [*clang.command, *clang.header_flags, *flags, *common, str(source), *job.options]
        command += dependencies.flags(scratch)
        try:
            run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        except (OSError, ValueError) as error:
            raise LoadError(f"cannot run {clang.command[0]}: {error}") from None
        dependencies.note_build(command, source, scratch)
        if run.returncode == 0 and output.exists():
            return output.read_bytes()
    message = run.stderr.decode(errors="replace").replace(str(source), job.source.name).rstrip()
    name = " ".join([Path(clang.command[0]).name, *clang.command[1:]])
    raise CompileError(f"{name} made no object file:\n{message}")


def run_assembler(clang: Clang, job: Job, text: str, preprocess: bool, triple: str = TRIPLE) -> Linked:
    language = "assembler-with-cpp" if preprocess else "assembler"
    flags = ["-x", language, *job.target_flags(triple), "-g", "-nogpulib", "-fintegrated-as"]
    return _run(clang, job, text.encode(errors="replace"), flags)


def assemble(job: Job, text: str) -> Linked:
    attempt = partial(run_assembler, job=job, text=text, preprocess=False)
    return with_a_clang(job.target_id, attempt, needs_headers=False)


def bitcode_as_text(source: Source) -> str:
    """With no -mcpu, functions keep the processor that they name."""
    job, flags = Job(source, "", ()), ["-x", "ir", "-target", TRIPLE, "-nogpulib", "-S", "-emit-llvm"]
    attempt = partial(_output, job=job, content=source.data, flags=flags)
    return with_a_clang("this bitcode", attempt, needs_headers=False).decode(errors="replace")


def compile_llvm(job: Job) -> Linked:
    content = job.source.data if job.source.data.startswith(BITCODE_MAGIC) else job.source.text.encode()
    flags = ["-x", "ir", *job.target_flags(), "-O2", "-nogpulib"]
    linked = with_a_clang(job.target_id, lambda clang: _run(clang, job, content, flags), needs_headers=False)
    linked.llvm_ir = content
    return linked


def compile_opencl(job: Job) -> Linked:
    flags = ["-x", "cl", *job.target_flags(), "-cl-kernel-arg-info"]
    try:
        linked = _compile_with_libraries(job, flags)
    except UndefinedSymbol as error:
        if error.symbol != "__printf_alloc":
            raise
        linked = _compile_with_libraries(job, [*flags, "-include", str(_HEADERS / "keep_printf.h")])
    # Old libraries define a stub of this name, and later compilers leave the calls to it as they are.
    if any(symbol.name == "printf" for symbol in linked.file.symbols):
        raise MissingTool(
            f"the ROCm device libraries in {tools.device_libraries()} are too old for printf with this "
            f"clang: {tools.INSTALL_DEVICE_LIBRARIES}"
        )
    return linked


def compile_hip(job: Job) -> Linked:
    prefix = tools.hip_prefix()
    if prefix is None:
        raise MissingTool(f"compiling HIP needs its headers: {tools.INSTALL_HIP_HEADERS}")
    flags = ["-x", "hip", f"--offload-arch={job.target_id}", "--cuda-device-only", "--no-gpu-bundle-output"]
    flags += [f"--rocm-path={prefix}", f"--hip-path={prefix}", "-include", str(_HEADERS / "hip_5.h")]
    return _compile_with_libraries(job, flags)


def _compile_with_libraries(job: Job, flags: list[str]) -> Linked:
    """Without the device libraries, source that calls no built-in function still compiles."""
    libraries = tools.device_libraries()
    content = (job.source.line_marker(1) + job.source.text).encode(errors="replace")

    def attempt(job: Job, clang: Clang) -> Linked:
        try:
            return link_with(job, clang, libraries)
        except UndefinedSymbol as error:
            if not (libraries and "cl" in flags and clang.version >= 20 and error.symbol.startswith("_Z")):
                raise
        with with_newer_names(libraries) as renamed:
            return link_with(job, clang, renamed)

    def link_with(job: Job, clang: Clang, folder: Path | None) -> Linked:
        library_flag = f"--rocm-device-lib-path={folder}" if folder else "-nogpulib"
        guard = ["-include", str(_HEADERS / "no_printf.h")] if clang.version == 15 and "cl" in flags else []
        # Otherwise it would link HIP, and ziglang's clang finds no linker.
        unlinked = ["-fhip-emit-relocatable"] if clang.header_flags and "hip" in flags else []
        # Always given, since the device libraries otherwise assume another version than the compiler.
        version = f"-mcode-object-version={5 if clang.version >= 15 else 4}"
        return _run(
            clang,
            job,
            content,
            [*flags, *guard, *unlinked, "-O2", "-gline-tables-only", version, library_flag],
        )

    def build(job: Job) -> Linked:
        return with_a_clang(job.target_id, partial(attempt, job), needs_headers=True)

    try:
        linked = build(job)
    except UndefinedSymbol as error:
        if libraries:
            raise
        raise MissingTool(
            f"{error}. Built-in functions need the ROCm device libraries: {tools.INSTALL_DEVICE_LIBRARIES}"
        ) from None
    # A build of its own, since -g changes the machine code.
    linked.debug_build = lambda: build(job._replace(options=[*job.options, "-g"])).file
    return linked
