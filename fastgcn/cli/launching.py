"""The arguments and options that every command which launches a kernel takes."""

import inspect
import re
import shlex
from collections.abc import Callable
from functools import wraps
from itertools import islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import fastgcn
from fastgcn.api.bindings import RESOURCE, in_order
from fastgcn.cli import loading
from fastgcn.cli.kernel_arguments import FORMS, file_named, parse_argument, parse_sizes
from fastgcn.cli.loading import Arch, CompilerOptions, DeviceName, File, KernelName
from fastgcn.errors import ArgumentError
from fastgcn.isa.targets import AMD_IL
from fastgcn.loaders import dependencies

if TYPE_CHECKING:
    from fastgcn.cases.model import Case


_BINDING = re.compile(rf"(?:{RESOURCE.pattern})=", re.IGNORECASE)
_CHOOSE_KERNELS = {"file", "kernel_name", "arch", "options"}


class Request(NamedTuple):
    """Carried out by `kernel.run(*values, **keywords)`."""

    kernel: fastgcn.Kernel
    words: list[str]  # the arguments as typed
    values: list[object]
    keywords: dict[str, Any]
    files: list[Path]  # all that it was read from


class CaseRequest(NamedTuple):
    case: "Case"
    target: str | None
    keywords: dict[str, Any]  # for `Kernel.run`, in place of the case's own

    @property
    def files(self) -> list[Path]:
        return self.case.all_files()


def size_option(*names: str, help: str) -> Any:
    return typer.Option(*names, metavar="X[,Y[,Z]]", help=help)


LocalSize = Annotated[
    str | None, size_option("--local-size", "--block", "-l", help="Work-items in a workgroup.")
]
Engine = Annotated[str, typer.Option(help="auto, jit or interpreter.")]
Threads = Annotated[int | None, typer.Option(help="Host threads. By default one for each core.")]
Seed = Annotated[int | None, typer.Option(help="Shuffle wavefronts, and lanes in LDS and GDS, repeatably.")]
MatrixSums = Annotated[
    str, typer.Option(help="exact, or quick: faster matrix instructions, whose last bits are not a card's.")
]


def _request(
    file: File,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ARGUMENT", help=f"In the kernel's order: {FORMS}. For AMD IL also NAME=VALUE."
        ),
    ] = None,
    kernel_name: KernelName = None,
    global_size: Annotated[str | None, size_option("--global-size", "-g", help="Work-items in all.")] = None,
    grid: Annotated[str | None, size_option(help="Workgroups, in place of --global-size.")] = None,
    local_size: LocalSize = None,
    global_offset: Annotated[str | None, size_option(help="Added to each global id.")] = None,
    lds_bytes: Annotated[int, typer.Option(help="Dynamic LDS for each workgroup.")] = 0,
    stack_bytes: Annotated[int | None, typer.Option(help="Each lane's stack, for recursion.")] = None,
    cooperative: Annotated[
        bool, typer.Option("--cooperative", help="A cooperative launch, for grid.sync().")
    ] = False,
    arch: Arch = None,
    options: CompilerOptions = "",
    device: DeviceName = None,
    gws_base: Annotated[int, typer.Option(help="The driver's first GWS resource.")] = 0,
    engine: Engine = "auto",
    threads: Threads = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds, not counting compiling.")] = None,
    seed: Seed = None,
    matrix_sums: MatrixSums = "",  # so that a case file's own can be overruled either way
) -> Request:
    loading.require_code(file)
    words = [word for word in arguments or () if not _BINDING.match(word)]
    values = [parse_argument(word) for word in words]
    keywords = _geometry(
        global_size=global_size, grid=grid, local_size=local_size, global_offset=global_offset
    )
    with dependencies.recorded() as included:
        kernel = loading.chosen_kernel(fastgcn.load(file, arch, options), kernel_name)
    if named := [word for word in arguments or () if _BINDING.match(word)]:
        words += _in_order(kernel, words, named)
        values += map(parse_argument, words[len(values) :])
    if device is not None or gws_base:
        model = kernel.target.name if device is None else device
        keywords["device"] = fastgcn.Device(model, gws_base=gws_base)
    keywords.update(lds_bytes=lds_bytes, stack_bytes=stack_bytes, cooperative=cooperative)
    keywords.update(
        engine=engine, threads=threads, timeout=timeout, seed=seed, matrix_sums=matrix_sums or "exact"
    )
    files = [file, *included.files, *filter(None, map(file_named, words))]
    return Request(kernel, words, values, keywords, files)


def _in_order(kernel: fastgcn.Kernel, positional: list[str], named: list[str]) -> list[str]:
    """What `NAME=VALUE` words give for the resources after the positional ones."""
    if kernel.target is not AMD_IL:
        raise ArgumentError(f"argument {named[0]!r}: only AMD IL takes resources by name")
    bindings = {name.lower(): value for name, _, value in (word.partition("=") for word in named)}
    if len(bindings) < len(named):
        raise ArgumentError("a resource is bound twice")
    return list(in_order(kernel.info, positional, bindings).values())[len(positional) :]


def launching(
    command: Callable[..., None],
    on_case: Callable[..., None] | None = None,
    without_launch: Callable[..., None] | None = None,
) -> Callable[..., None]:
    """Puts the parameters of `_request` in place of the command's first, which is given their Request.

    A case file goes to `on_case`. Without that, the Request is for the case's last launch.
    `without_launch` gets the options that choose kernels, if no others were given.
    """
    shared = inspect.signature(_request).parameters
    parameters = [*shared.values(), *list(inspect.signature(command).parameters.values())[1:]]

    @wraps(command)
    def with_options(**given: Any) -> None:
        chosen = {name: given.pop(name) for name in shared}
        changed = {name: value for name, value in chosen.items() if value != shared[name].default}
        if loading.is_case(chosen["file"]):
            request = _case_request(**changed)
            return on_case(request, **given) if on_case else command(last_launch(request), **given)
        if without_launch and changed.keys() <= _CHOOSE_KERNELS:
            return without_launch(**{name: chosen[name] for name in _CHOOSE_KERNELS}, **given)
        return command(_request(**chosen), **given)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def _case_request(file: Path, arch: str | None = None, options: str = "", **keywords: Any) -> CaseRequest:
    for word in keywords.get("arguments") or ():
        if re.match("--?[A-Za-z]", word):
            raise ArgumentError(f"argument {word!r}: no such option")
    if refused := keywords.keys() - {"engine", "threads", "timeout", "seed", "matrix_sums"}:
        option = min(refused).replace("_", " ")
        raise ArgumentError(f"a case file describes its own launch, so leave out {option}")
    try:
        return CaseRequest(fastgcn.load_case(file).rebuilt(options=shlex.split(options)), arch, keywords)
    except ValueError as error:
        raise ArgumentError(f"--options: {error}") from None


def last_launch(request: CaseRequest) -> Request:
    """Runs those before it."""
    from fastgcn.cases.emulation import Emulation

    case = request.case
    options = {name: value for name, value in case.options.items() if name != "check"} | request.keywords
    calls = Emulation(case, request.target).calls(case.inputs())
    for kernel, values, keywords in islice(calls, sum(launch.repeat for launch in case.launches) - 1):
        kernel.run(*values, **keywords | options)
    kernel, values, keywords = next(calls)
    unset = {"engine": "auto", "threads": None, "timeout": None, "seed": None}
    return Request(kernel, [""] * len(values), values, unset | keywords | options, request.files)


def _geometry(**texts: str | None) -> dict[str, Any]:
    """The sizes as `Kernel.run` takes them."""
    if (texts["global_size"] is None) == (texts["grid"] is None):
        raise ArgumentError("give either --global-size (in work-items) or --grid (in workgroups)")
    try:
        sizes = {name: parse_sizes(text) for name, text in texts.items() if text is not None}
    except ValueError as error:
        raise ArgumentError(str(error)) from None
    if "grid" in sizes:
        if "local_size" not in sizes:
            raise ArgumentError("--grid needs --block, the size of a workgroup")
        axes = list(zip_longest(sizes.pop("grid"), sizes["local_size"], fillvalue=1))
        sizes["global_size"] = tuple(groups * items for groups, items in axes)
        sizes["local_size"] = tuple(items for _, items in axes)
    return sizes
