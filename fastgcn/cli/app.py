"""The list of commands."""

from typing import Annotated

import typer

from fastgcn.cli import bench, cache, check, compare, disasm, info, profile, record, run, test, trace
from fastgcn.cli.exec import exec_program
from fastgcn.cli.kernel_arguments import ALLOW_NEGATIVE_NUMBERS
from fastgcn.cli.programs import PROGRAM_ENDS_OPTIONS
from fastgcn.cli.python import PYTHON_ENDS_OPTIONS, run_python

app = typer.Typer(
    help="Run and check AMD GPU kernels and programs on the CPU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fastgcn {version('fastgcn')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


app.command(context_settings=ALLOW_NEGATIVE_NUMBERS)(run.run)
app.command("exec", context_settings=PROGRAM_ENDS_OPTIONS)(exec_program)
app.command("python", context_settings=PYTHON_ENDS_OPTIONS)(run_python)
app.command("check", context_settings=ALLOW_NEGATIVE_NUMBERS)(check.check)
app.command(context_settings=ALLOW_NEGATIVE_NUMBERS)(trace.trace)
app.command("profile", context_settings=ALLOW_NEGATIVE_NUMBERS)(profile.profile)
app.command()(info.info)
app.command("disasm", context_settings=ALLOW_NEGATIVE_NUMBERS)(disasm.disasm)
app.command()(test.test)
app.command()(bench.bench)
app.command()(record.record)
app.command()(compare.compare)
app.add_typer(cache.app, name="cache")
