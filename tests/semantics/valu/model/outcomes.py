"""Results that may be any of several bit patterns. A result that has only one is a plain int."""

from typing import NamedTuple


class Allowed(NamedTuple):
    spans: frozenset
    """Pairs of lowest and highest pattern."""

    def __call__(self, actual):
        return any(low <= actual <= high for low, high in self.spans)

    def __repr__(self):
        spans = sorted(self.spans)
        return " or ".join(hex(low) if low == high else f"{low:#x}..{high:#x}" for low, high in spans)


def between(low, high):
    if high - low < 16:
        return either(*range(low, high + 1))
    return Allowed(frozenset({(low, high)}))


def either(*outcomes):
    if len(set(outcomes)) == 1:
        return outcomes[0]
    spans = [each.spans if isinstance(each, Allowed) else {(each, each)} for each in outcomes]
    return Allowed(frozenset().union(*spans))


def mapped(function, outcome):
    """Applies a function to each pattern. Over a long span it must be monotonic."""
    if not isinstance(outcome, Allowed):
        return function(outcome)
    results = []
    for low, high in outcome.spans:
        ends = [function(each) for each in {low, high}]
        results += ends
        if low != high and not any(isinstance(end, Allowed) for end in ends):
            results.append(between(min(ends), max(ends)))
    return either(*results)


def joined(parts, width):
    """Packs results side by side, the first lowest."""
    low, *higher = parts
    if not higher:
        return low
    return mapped(lambda high: mapped(lambda bits: high << width | bits, low), joined(higher, width))
