"""Joins the logs of a launch's workers into what one thread would have logged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fastgcn.tools.checks.layouts import WAVE_BITS, Record, Rule
from fastgcn.tools.checks.rewriter import CheckRewriter
from fastgcn.tools.checks.wording import RULES, WAITS

_NAME_A_WAIT = (
    *WAITS,
    Rule.UNFINISHED_LDS_WRITE,
    Rule.EARLY_LDS_READ,
    Rule.EARLY_LDS_WRITE,
    Rule.STALE_VCCZ,
    Rule.GWS_WITHOUT_WAIT,
)
_KEYED_BY_ORIGIN = [rule for rule, (check, _) in RULES.items() if check == "uninit"]


def merged(records: Iterable[Record], rewriter: CheckRewriter) -> Iterator[Record]:
    """Of those alike, the one of the lowest workgroup stands for all."""
    alike = defaultdict(list)
    for record in sorted(records, key=lambda record: record.wave >> WAVE_BITS):
        alike[record.rule, record.key].append(record)
    for first, *rest in alike.values():
        first.count += sum(record.count for record in rest)
        if first.rule in _NAME_A_WAIT:
            first.detail = min(record.detail for record in (first, *rest))
        if rewriter.shadows and first.rule in _KEYED_BY_ORIGIN:
            first.subject, reader = rewriter.shadows.explained(first.key)
            first.other_at = first.at if reader is None else rewriter.survey.sites.at(reader)
        yield first
