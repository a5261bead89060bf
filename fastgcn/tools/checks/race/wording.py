"""Puts two accesses that lack an order into words, with the instruction or the bit that is missing."""

from collections.abc import Callable

from fastgcn.machine.memory import Space
from fastgcn.tools.checks.layouts import Queue, Rule, Touch
from fastgcn.tools.checks.race.memory_model import SCALAR_MODEL, MemoryModel
from fastgcn.tools.checks.race.pairs import Pair, Side
from fastgcn.tools.checks.race_layouts import Level, Manner
from fastgcn.tools.checks.wording import Names, Words

_COUNTERS = {Level.VMCNT: "vmcnt", Level.LGKMCNT: "lgkmcnt"}


def _verb(side: Side) -> str:
    return (
        "reads"
        if side.site.touch < Touch.WRITE
        else "writes"
        if side.site.touch == Touch.WRITE
        else "updates"
    )


def _noun(side: Side) -> str:
    return (
        "load" if side.site.touch < Touch.WRITE else "store" if side.site.touch == Touch.WRITE else "atomic"
    )


def _opening(pair: Pair, names: Names) -> str:
    return f"a wavefront {_verb(pair.own)} {names.place(pair.space, pair.record.subject)}"


def _other(pair: Pair, names: Names) -> list[tuple[str, int]]:
    wave = names.wave(pair.other.wave) if min(pair.own.wave, pair.other.wave) >= 0 else "the other"
    return [(f"{wave} is at", pair.other.address)]


def _model(side: Side, model: MemoryModel) -> MemoryModel:
    return SCALAR_MODEL if side.site.manner & Manner.SCALAR else model


def _wait(pair: Pair, count: int = 0) -> str:
    level = pair.other.site.lds_level if pair.space is Space.LDS else pair.other.site.level
    return f"`s_waitcnt {_COUNTERS[Level(level)]}({count})`"


def _data_race(pair: Pair, names: Names, model: MemoryModel) -> Words:
    both_write = pair.own.site.touch == pair.other.site.touch == Touch.WRITE
    summary = (
        f"{_opening(pair, names)}, which another {_verb(pair.other)}"
        f"{' with a different value' if both_write else ''}, and nothing orders the two"
    )
    if both_write and pair.own.address in names.vector_stores:
        summary += "; the vector may tear"
    if pair.is_in_one_group:
        fix = "put a barrier between them, or use atomics for both"
    else:
        bit = model.scope_bit or "glc"
        fix = f"no barrier spans workgroups: use atomics, a `{bit}` flag, GWS or two launches"
    return Words(summary, fix, _other(pair, names))


def at_different_barriers(words: Words, barrier: int, other_barrier: int) -> Words:
    return Words(
        f"{words.summary}; wavefronts met at different barriers, which let each other through",
        f"let every wavefront reach the same barriers in the same order, or else {words.fix}",
        [*words.others, ("one waited at", barrier), ("while another waited at", other_barrier)],
    )


def _unfinished_access(pair: Pair, names: Names, model: MemoryModel) -> Words:
    noun = _noun(pair.other)
    if pair.other.wave == pair.own.wave:
        when, where = "by another way to memory", "between the two"
    else:
        when, where = (
            "when it was published",
            "before the flag, atomic, barrier or GWS operation that follows it",
        )
    dirty = _model(pair.other, model).write_back if pair.other.site.manner & Manner.DIRTIES else ""
    return Words(
        f"{_opening(pair, names)}, but the {noun} before was still in flight {when}",
        f"after that {noun}, put {f'`{dirty}` and ' if dirty else ''}{_wait(pair)} {where}",
        _other(pair, names),
    )


def _unfinished_acquire(pair: Pair, names: Names, model: MemoryModel) -> Words:
    counter = "lgkmcnt" if pair.wait == Queue.SCALAR else "vmcnt"
    return Words(
        f"{_opening(pair, names)} while the load of its flag is in flight, and may overtake that",
        f"put `s_waitcnt {counter}(0)` directly after the load of the flag",
        _other(pair, names),
    )


def _missing_write_back(pair: Pair, names: Names, model: MemoryModel) -> Words:
    path = _model(pair.other, model)
    cache = "the scalar cache" if path is SCALAR_MODEL else "another L2 cache"
    return Words(
        f"{_opening(pair, names)}, but the store before may still be in {cache}",
        f"after that store, put `{path.write_back}` and {_wait(pair)} before it is published, "
        f"or give it `{path.scope_bit}`",
        _other(pair, names),
    )


def _stale_read(pair: Pair, names: Names, model: MemoryModel) -> Words:
    path = _model(pair.own, model)
    cache = "the scalar cache" if path is SCALAR_MODEL else "a cache"
    otherwise = "use a vector load" if path is SCALAR_MODEL else f"give the load `{path.scope_bit}`"
    return Words(
        f"{_opening(pair, names)} through {cache} that may hold it as it was before the {_noun(pair.other)}",
        f"put `{path.invalidate}` before it, after the wait for whatever orders the two, or {otherwise}",
        _other(pair, names),
    )


def _narrow_scope(pair: Pair, names: Names, model: MemoryModel) -> Words:
    load, write = (pair.other, pair.own) if pair.other.site.touch == Touch.POLL else (pair.own, pair.other)
    culprit = load if load.site.cache else write
    place = names.place(pair.space, pair.record.subject)
    return Words(
        f"a wavefront waits for another{'' if pair.is_in_one_group else ' workgroup'} to write {place}, "
        f"but the {_noun(culprit)} reaches only a cache that they do not share",
        f"give the {_noun(culprit)} `{_model(culprit, model).scope_bit}`: make it atomic at device scope",
        _other(pair, names),
    )


def _in_flight_in_lds(pair: Pair, names: Names, model: MemoryModel) -> Words:
    use = "read" if pair.own.site.touch < Touch.WRITE else "written"
    what, role = (
        ("a read of it", "read") if pair.other.site.touch < Touch.WRITE else ("a load into it", "load")
    )
    fix = f"put {_wait(pair, pair.wait)} before it"
    if pair.other.wave != pair.own.wave:
        fix = f"in the wavefront that {role}s, put {_wait(pair)} before the barrier or flag between the two"
    return Words(f"LDS is {use} while {what} is in flight", fix, [(f"the {role} is", pair.other.address)])


PAIR_PHRASES: dict[Rule, Callable[[Pair, Names, MemoryModel], Words]] = {
    Rule.DATA_RACE: _data_race,
    Rule.UNFINISHED_ACCESS: _unfinished_access,
    Rule.UNFINISHED_ACQUIRE: _unfinished_acquire,
    Rule.MISSING_WRITE_BACK: _missing_write_back,
    Rule.STALE_READ: _stale_read,
    Rule.NARROW_SCOPE: _narrow_scope,
    **dict.fromkeys((Rule.EARLY_LDS_READ, Rule.EARLY_LDS_WRITE, Rule.UNFINISHED_LDS_READ), _in_flight_in_lds),
}
