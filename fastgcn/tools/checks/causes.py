"""Groups the records and findings that one change would mend. Races and hazards have their own ways."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from fastgcn.device.result import Finding
from fastgcn.isa.instruction import Flow
from fastgcn.tools.checks.hazard.operands import Issued, IssuedAt
from fastgcn.tools.checks.layouts import QUEUE_BITS, Record, Rule, Source
from fastgcn.tools.checks.wording import RULES

ALSO = "also at"
_ADDRESS_ROLES = ("addr", "srsrc", "saddr", "sbase")
_OF_ONE_ACCESS = (
    Rule.DROPPED_ACCESS,
    Rule.REALIGNED_ACCESS,
    Rule.OUT_OF_RANGE,
    Rule.LANE_CONFLICT,
    Rule.ERRATUM,
)


def _straight_line(
    issued_at: IssuedAt, start: int, end: int, interrupts: Callable[[Issued], object]
) -> list[Issued] | None:
    """From `start` to before `end`, unless a branch or one that `interrupts` is among them."""
    line = []
    while start < end:
        line.append(each := issued_at(start))
        if not each.instruction.opcode or each.instruction.opcode.flow is not Flow.NEXT or interrupts(each):
            return None
        start += each.instruction.size
    return line


def by_missing_wait(records: Iterable[Record], issued_at: IssuedAt) -> list[list[Record]]:
    """One wait, before the first of some early uses, can serve all whose loads have been issued by then.

    The counts of the later ones are lowered to what they would be there.
    """
    groups: list[list[Record]] = []
    line: list[Issued] = []  # from the first use of the last group
    for own in _by(sorted(records, key=attrgetter("at")), attrgetter("at")):
        use, more = own[0].at, None
        if groups and not any(groups[-1][0].at <= record.other_at < use for record in own):
            more = _straight_line(issued_at, groups[-1][-1].at, use, lambda each: "waitcnt" in each.traits)
        if more is None:
            groups.append(own)
            line = []
            continue
        line += more
        for record in own:
            unit = issued_at(record.other_at).unit
            since = sum(each.unit == unit for each in line)
            record.detail -= min(since, record.detail >> QUEUE_BITS) << QUEUE_BITS
        groups[-1] += own
    return groups


def by_fault(rule: Rule, records: Sequence[Record], issued_at: IssuedAt | None) -> list[list[Record]]:
    """Of one rule. AMD IL has no `issued_at`."""
    if rule is Rule.GWS_INIT_RACE:  # whichever came first
        return _by(records, lambda record: frozenset((record.at, record.other_at)))
    if RULES[rule][0] == "uninit":
        of_registers = [record for record in records if record.subject >= Source.REGISTER]
        of_memory = [record for record in records if record.subject < Source.REGISTER]
        return [*_by_registers(of_registers, issued_at), *_by_array(of_memory, "other_at", issued_at)]
    return _by_array(records, "at", issued_at if rule in _OF_ONE_ACCESS else None)


def _by(records: Iterable[Record], key: Callable[[Record], Hashable]) -> list[list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return list(groups.values())


def _by_registers(records: Sequence[Record], issued_at: IssuedAt | None) -> list[list[Record]]:
    """A register that was never written is one fault whoever reads it, and so is a row that is read alike."""
    rows: list[list[Record]] = []
    continuation = None
    for own in _by(sorted(records, key=attrgetter("subject")), attrgetter("subject")):
        register, reader = own[0].subject, issued_at(own[0].other_at).name if issued_at else own[0].other_at
        if (register, reader) != continuation:
            rows.append([])
        rows[-1] += own
        continuation = register + 1, reader
    return rows


def _by_array(records: Sequence[Record], field: str, issued_at: IssuedAt | None) -> list[list[Record]]:
    """Accesses in a straight line that differ only in their data and offsets are one, unrolled."""
    if not issued_at:
        return [[record] for record in records]
    groups: list[list[Record]] = []
    latest: dict[Hashable, list[Record]] = {}
    for record in sorted(records, key=attrgetter(field)):
        access = issued_at(getattr(record, field))
        pointer = access.registers(*_ADDRESS_ROLES)
        group = latest.get((access.name, pointer))

        def interrupts(each: Issued, pointer: int = pointer) -> object:
            return each.writes & pointer or each.name == "s_barrier"

        if (
            not group
            or _straight_line(issued_at, getattr(group[-1], field), access.address, interrupts) is None
        ):
            groups.append(group := [])
            latest[access.name, pointer] = group
        group.append(record)
    return groups


def by_source_lines(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Unrolling, inlining and macros make many instructions of one faulty line."""
    copies = defaultdict(list)
    for finding in findings:
        lines = frozenset(each.source for each in finding.locations)
        copies[finding if None in lines else (finding.rule, finding.mend, lines)].append(finding)
    for first, *rest in copies.values():
        others = (each.locations[0]._replace(role=ALSO) for each in rest)
        count = first.count + sum(each.count for each in rest)
        yield replace(first, locations=(*first.locations, *others), count=count)
