"""`fastgcn profile`."""

import sys

import fastgcn
from fastgcn.cli.launching import Request, launching
from fastgcn.cli.outputs import HtmlPage, prepare_page, save_page
from fastgcn.cli.terminal import AsJson, print_json, progress_bar


@launching
def profile(request: Request, html: HtmlPage = None, as_json: AsJson = False) -> None:
    """Run a kernel, and annotate its code with counts, active lanes, bank conflicts and coalescing."""
    prepare_page(html)
    with progress_bar("workgroups") as progress:
        report = fastgcn.profile(request.kernel, *request.values, **request.keywords, progress=progress)
    if html:
        save_page(report.html(), html)
    if as_json:
        print_json(report.to_json())
    else:
        print(report.result.printed, end="", file=sys.stderr)
        print(report)
