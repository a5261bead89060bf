"""`fastgcn profile`."""

import sys

import fastgcn
from fastgcn.cases.outputs import Outputs
from fastgcn.cli.launching import CaseRequest, Request, last_launch, launching
from fastgcn.cli.outputs import PAGE, HtmlPage, save_page
from fastgcn.cli.terminal import AsJson, print_json, progress_bar


def _profile(request: Request | CaseRequest, html: HtmlPage = None, as_json: AsJson = False) -> None:
    """Run a kernel, and annotate its code with counts, active lanes, bank conflicts and coalescing."""
    Outputs(request.files).reserve(html, PAGE)
    if isinstance(request, CaseRequest):
        request = last_launch(request)
    with progress_bar("workgroups") as progress:
        report = fastgcn.profile(request.kernel, *request.values, **request.keywords, progress=progress)
    if html:
        save_page(report.html(), html)
    if as_json:
        print_json(report.to_json())
    else:
        print(report.result.printed, end="", file=sys.stderr)
        print(report)


profile = launching(_profile, on_case=_profile)
