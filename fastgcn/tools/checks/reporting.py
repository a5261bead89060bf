"""Makes findings of a launch's log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fastgcn.device.dispatch import Dispatch
from fastgcn.device.result import Finding
from fastgcn.machine.memory import Space
from fastgcn.tools.checks import causes, wording
from fastgcn.tools.checks.hazard.remedies import by_remedy
from fastgcn.tools.checks.hazard.search import Shortfall
from fastgcn.tools.checks.identity import finding_id, location_of
from fastgcn.tools.checks.layouts import WAVE_BITS, Record, Rule, Source
from fastgcn.tools.checks.names import RANGE, STRICT
from fastgcn.tools.checks.race.pairs import Pair, by_cause
from fastgcn.tools.checks.race.room import RaceRoom
from fastgcn.tools.checks.race.wording import PAIR_PHRASES, at_different_barriers
from fastgcn.tools.checks.survey import Survey
from fastgcn.tools.checks.wording import RULES, Names, Phrase, Words


class Reporter:
    def __init__(self, dispatch: Dispatch, survey: Survey, races: RaceRoom | None) -> None:
        self._races, self._polls = races, survey.polls
        self._program, self._hazard_finder = dispatch.program, survey.hazards
        # As the detail of a dropped access.
        self._past_all_lds = dispatch.plan.model.group_lds_bytes << 8 | Space.LDS
        self._names, self._sites = Names(dispatch, survey.named_vgprs, survey.vector_stores), survey.sites

    def findings(self, log: Iterable[Record], checks: frozenset[str]) -> list[Finding]:
        by_rule: dict[int, list[Record]] = defaultdict(list)
        for record in map(self._sites.with_addresses, log):
            by_rule[record.rule].append(record)
        # An init that came too late in this run is the same fault as one that might have.
        raced = {record.subject for record in by_rule[Rule.GWS_INIT_RACE]}
        by_rule[Rule.GWS_BEFORE_INIT] = [
            each for each in by_rule[Rule.GWS_BEFORE_INIT] if each.subject not in raced
        ]

        by_rule[Rule.UNFINISHED_LDS_WRITE] = self._harmful_writes(by_rule)
        by_rule[Rule.MISSED_BARRIER] = [
            each for each in by_rule[Rule.MISSED_BARRIER] if not self._hands_over(each.other_at)
        ]

        info = self._program.info
        if RANGE not in checks and info.parameters and not info.is_compiled:
            # Where a kernel has all of the LDS, an address past it is how MIOpen leaves a lane out.
            by_rule[Rule.DROPPED_ACCESS] = [
                each for each in by_rule[Rule.DROPPED_ACCESS] if each.detail != self._past_all_lds
            ]

        found = list(self._hazards(by_rule[Rule.EDGE], STRICT in checks))
        if "waitcnt" in checks:
            found += self._waits([record for rule in wording.WAITS for record in by_rule[rule]])
        for rule in PAIR_PHRASES:
            if self._races and RULES[rule][0] in checks:
                found += self._pairs(rule, self._races.pairs(by_rule[rule]), by_rule[Rule.DIFFERENT_BARRIERS])
        for rule, (check, phrase) in RULES.items():
            if phrase and (RANGE if rule is Rule.OUT_OF_RANGE else check) in checks:
                found += self._faults(rule, phrase, by_rule[rule])
        return list(causes.by_source_lines(sorted(found, key=lambda finding: finding.address)))

    def _hands_over(self, end: int) -> bool:
        """To write LDS, wait and end is a way to arrive at a barrier, and MIOpen uses it."""
        has_waited = False
        for each in self._polls.leading_to(end):
            if each.name not in ("s_waitcnt", "s_nop"):
                return has_waited and each.name.startswith("ds_write")
            has_waited |= each.fields.get("lgkmcnt") == 0
        return False

    def _faults(self, rule: Rule, phrase: Phrase, records: list[Record]) -> Iterator[Finding]:
        issued_at = None if self._names.shader else self._polls.issued_at
        for alike in causes.by_fault(rule, records, issued_at):
            first, count = alike[0], sum(record.count for record in alike)
            words = phrase(first, self._names)
            if RULES[rule][0] == "uninit" and Source.REGISTER <= first.subject < alike[-1].subject:
                words = wording.for_row_of_registers(words, first, alike[-1], self._names)
            yield self._finding(rule, first, first.at, count, words, [record.at for record in alike])

    def _waits(self, records: list[Record]) -> Iterator[Finding]:
        for alike in causes.by_missing_wait(records, self._polls.issued_at):
            first, count = alike[0], max(record.count for record in alike)
            words = wording.missing_wait(alike, self._names)
            yield self._finding(
                Rule(first.rule), first, first.at, count, words, [record.at for record in alike]
            )

    def _harmful_writes(self, by_rule: dict[int, list[Record]]) -> list[Record]:
        """Hand-written code lets a write cross one barrier, and waits before the one that publishes it.

        A compiler waits at every barrier that has a fence, so in its code the fence is missing.
        """
        if self._program.info.is_compiled:
            return by_rule[Rule.UNFINISHED_LDS_WRITE]
        used = self._races.pairs(by_rule[Rule.USED_LDS_WRITE]) if self._races else ()
        barriers = {self._sites.address_of(pair.wait) for pair in used}
        return [
            each
            for each in by_rule[Rule.UNFINISHED_LDS_WRITE]
            if each.at in barriers or self._polls.issued_at(each.other_at).unit != "ds"
        ]

    def _pairs(self, rule: Rule, pairs: Iterable[Pair], meetings: list[Record]) -> Iterator[Finding]:
        """`meetings` are those of wavefronts at different barriers."""
        for alike in by_cause(pairs):
            pair, record = alike[0], Record.from_buffer_copy(alike[0].record)
            words = PAIR_PHRASES[rule](pair, self._names, self._polls.model)
            if meetings and rule is Rule.DATA_RACE and pair.is_in_one_group and pair.wait:
                words = at_different_barriers(
                    words, *min(sorted((each.at, each.other_at)) for each in meetings)
                )
            if pair.own.address != record.at and pair.own.wave >= 0:
                record.wave, record.lane = pair.own.wave, -1
            repeats = [side.address for each in alike for side in (each.own, each.other)]
            count = sum(each.record.count for each in alike)
            yield self._finding(rule, record, pair.own.address, count, words, repeats)

    def _hazards(self, edges: list[Record], is_strict: bool) -> Iterator[Finding]:
        ways_in: dict[Shortfall, dict[int, Record]] = defaultdict(dict)
        for shortfall, edge in self._hazard_finder.shortfalls(edges, self._sites):
            if is_strict or not shortfall.is_strict:
                ways_in[shortfall][edge.key] = edge
        for worst, *rest in by_remedy(ways_in):
            own = [worst, *(each for each in rest if each.second == worst.second)]
            arrivals = {key: edge for each in own for key, edge in ways_in[each].items()}.values()
            rule = Rule.WAIT_STATES if worst.missing else Rule.ERRATUM
            count, words = sum(edge.count for edge in arrivals), wording.hazard(worst)
            yield self._finding(
                rule, next(iter(arrivals)), worst.second, count, words, [each.second for each in rest]
            )

    def _finding(
        self, rule: Rule, record: Record, address: int, count: int, words: Words, repeats: Iterable[int] = ()
    ) -> Finding:
        """`repeats` are the addresses of other instructions that have the same cause."""
        places = dict.fromkeys([("at", address), *words.others])
        locations = tuple(location_of(self._program, role, at) for role, at in places)
        others = sorted(set(repeats) - {at for _, at in places})
        return Finding(
            kind=RULES[rule][0],
            rule=rule.label,
            id=finding_id(self._program, rule, locations),
            summary=words.summary,
            locations=(*locations, *(location_of(self._program, causes.ALSO, at) for at in others)),
            workgroup=self._names.workgroup(record.wave),
            wavefront=record.wave & (1 << WAVE_BITS) - 1,
            lane=None if record.lane < 0 else record.lane,
            count=count,
            mend=words.fix,
        )
