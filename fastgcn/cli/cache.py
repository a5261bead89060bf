"""`fastgcn cache info` and `fastgcn cache clear`."""

import typer

from fastgcn.cli.terminal import AsJson, print_json
from fastgcn.native import cache

app = typer.Typer(help="Inspect or empty the disk cache of native code.", no_args_is_help=True)


@app.command()
def info(as_json: AsJson = False) -> None:
    """Show where the cache is and how full."""
    folder, entries, size, limit = cache.describe()
    if as_json:
        print_json({"folder": str(folder), "entries": entries, "bytes": size, "limit": limit})
    else:
        print(f"{folder}: {entries:,} entries, {size / 2**20:,.1f} of {limit / 2**20:,.0f} MiB")


@app.command()
def clear() -> None:
    """Delete every entry. The next run compiles the interpreter again."""
    cache.clear()
    info()
