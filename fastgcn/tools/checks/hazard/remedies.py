"""Groups hazards by the one change that mends them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from fastgcn.tools.checks.hazard.errata import Erratum
from fastgcn.tools.checks.hazard.search import Shortfall


def by_remedy(shortfalls: Iterable[Shortfall]) -> list[list[Shortfall]]:
    """The first of each group says what to change. Padding also serves the pairs that it comes between."""
    padded: dict[int, list[Shortfall]] = {}
    errata: dict[Hashable, list[Shortfall]] = defaultdict(list)
    for each in sorted(shortfalls, key=lambda each: (each.second, -each.missing, each.is_strict)):
        if isinstance(each.hazard, Erratum):
            errata[each.hazard.fix, each.first].append(each)
            continue
        served = [padded[address] for address in (*each.between, each.second) if address in padded]
        if sum(group[0].missing for group in served) >= each.missing:
            served[-1].append(each)
        else:
            padded.setdefault(each.second, []).append(each)
    return [*padded.values(), *errata.values()]
