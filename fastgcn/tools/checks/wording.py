"""Puts the records of a launch's log into words."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from fastgcn.device.dispatch import Dispatch
from fastgcn.device.geometry import unflattened
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import VECTOR, register_name
from fastgcn.tools.checks.hazard.errata import Erratum
from fastgcn.tools.checks.hazard.search import Shortfall
from fastgcn.tools.checks.layouts import QUEUE_BITS, WAVE_BITS, Queue, Record, Rule, Source
from fastgcn.tools.checks.waitcnt.queues import COUNTERS, wait_text

_SPACES = {Space.LDS: "LDS", Space.GDS: "GDS", Space.SHARED_REGISTERS: "the shared registers"}
_MEMORIES = {Source.LDS: "LDS", Source.SCRATCH: "scratch memory", Source.SHARED: "a shared register"}
_ANY_ORDER = {
    Queue.SCALAR: "; scalar loads return in any order, so only 0 is safe",
    Queue.FLAT_LDS: "; a flat access to LDS returns in any order, so only 0 is safe",
}
_INIT_FIRST = "run the init in an earlier launch on the device, or have the others wait for a flag after it"
_LONGEST_NOP = 8


class Names:
    """What to call the things of one launch."""

    def __init__(self, dispatch: Dispatch, named_vgprs: set[int], vector_stores: set[int]) -> None:
        self._info, self._group_count = dispatch.program.info, dispatch.geometry.group_count
        self._buffers, self._named_vgprs = cache(dispatch.buffers), named_vgprs
        self.vector_stores = vector_stores
        self.shader = dispatch.program.image.code.shader

    def register(self, number: int) -> str:
        if self.shader:
            return self.shader.temporaries().get(number, "a temporary")
        accumulator = number - VECTOR - (self._info.accum_offset or self._info.vgprs)
        is_agpr = self._info.agprs and accumulator >= 0 and number not in self._named_vgprs
        return f"a{accumulator}" if is_agpr else register_name(number)

    def place(self, space: int, address: int) -> str:
        if space in _SPACES:
            return f"byte {address:,} of {_SPACES[Space(space)]}"
        for label, start, size in self._buffers():
            if 0 <= address - start < size:
                return f"byte {address - start:,} of {label}"
        return f"address {address:#x}"

    def workgroup(self, wave: int) -> tuple[int, int, int]:
        return unflattened(wave >> WAVE_BITS, self._group_count)

    def wave(self, wave: int) -> str:
        return f"workgroup {self.workgroup(wave)}, wavefront {wave & (1 << WAVE_BITS) - 1}"


class Words(NamedTuple):
    summary: str
    fix: str
    others: Sequence[tuple[str, int]] = ()
    """The roles and addresses of the other instructions."""


Phrase = Callable[[Record, Names], Words]
WAITS = (Rule.EARLY_READ, Rule.EARLY_OVERWRITE, Rule.DATA_OVERWRITTEN)


def _awaited(record: Record) -> tuple[Queue, int]:
    return Queue(record.detail & (1 << QUEUE_BITS) - 1), record.detail >> QUEUE_BITS


def _wait_fix(*records: Record) -> str:
    counts: dict[str, int] = {}
    for queue, count in map(_awaited, records):
        counts |= {name: min(count, counts.get(name, count)) for name in COUNTERS[queue]}
    why = next((_ANY_ORDER[queue] for queue, _ in map(_awaited, records) if queue in _ANY_ORDER), "")
    return f"put `{wait_text(counts)}` before it{why}"


def missing_wait(records: Sequence[Record], names: Names) -> Words:
    """All that the first one's instruction should have waited for, and the wait that serves the rest too."""
    phrases, others = [], []
    for record in (each for each in records if each.at == records[0].at):
        register = names.register(record.subject)
        if record.rule == Rule.DATA_OVERWRITTEN:
            phrases.append(f"{register} is overwritten before the store has read it")
            others.append(("the store is", record.other_at))
        else:
            verb = "read" if record.rule == Rule.EARLY_READ else "overwritten"
            phrases.append(f"{register} is {verb} while a load into it is in flight")
            others.append(("the load is", record.other_at))
    return Words(", and ".join(dict.fromkeys(phrases)), _wait_fix(*records), others)


def hazard(shortfall: Shortfall) -> Words:
    row, missing = shortfall.hazard, shortfall.missing
    others = [("after", shortfall.first)] if shortfall.first != shortfall.second or missing else []
    if isinstance(row, Erratum):
        return Words(row.summary, row.fix, others)
    nops = [f"`s_nop {min(_LONGEST_NOP, missing - done) - 1}`" for done in range(0, missing, _LONGEST_NOP)]
    plural = "s" if shortfall.needed > 1 else ""
    return Words(
        f"{row.reason}, needs {shortfall.needed} wait state{plural} and has {shortfall.given}",
        f"put {' and '.join(nops)} before it",
        others,
    )


def _access_erratum(record: Record, names: Names) -> Words:
    if record.detail == Space.LDS:
        return Words(
            "an LDS address is negative until its offset is added, and gfx6 takes that for out of range",
            "add the offset to the register instead",
        )
    return Words(
        "a buffer access counts on the range check, which gfx6 and gfx7 get wrong with an SGPR offset",
        "add the offset to the VGPR instead",
    )


def _lane_conflict(record: Record, names: Names) -> Words:
    place = names.place(record.detail, record.subject)
    summary = f"lanes {record.other_lane} and {record.lane} write different values to {place}"
    if record.at in names.vector_stores:
        summary += "; the vector may tear, with each dword from a different lane"
    return Words(
        summary, "no lane is sure to win: let one lane store, give each its own address, or use an atomic"
    )


def _template(summary: str, fix: str, role: str = "") -> Phrase:
    """The summary may name the record's fields, and the other instruction's role its wavefront."""

    def words(record: Record, names: Names) -> Words:
        others = [(role.format(wave=names.wave(record.other_wave)), record.other_at)] if role else []
        return Words(summary.format(subject=record.subject, detail=record.detail), fix, others)

    return words


def _undefined(use: str) -> Phrase:
    def words(record: Record, names: Names) -> Words:
        if record.subject >= Source.REGISTER:
            register = names.register(record.subject - Source.REGISTER)
            source, fix = f"{register}, which was never written", f"set {register} before it is read"
        elif record.subject:
            memory = _MEMORIES[Source(record.subject)]
            source, fix = f"{memory} that holds no defined value", "store a value there before it is read"
        else:
            source, fix = "a value that was never written", "set each of its operands first"
        others = [("it is first read by", record.other_at)] if record.other_at != record.at else []
        return Words(f"{use} depends on {source}", fix, others)

    return words


def for_row_of_registers(words: Words, first: Record, last: Record, names: Names) -> Words:
    low, high = (names.register(record.subject - Source.REGISTER) for record in (first, last))
    return words._replace(fix=f"set the registers from {low} to {high} before they are read")


def _dropped(record: Record, names: Names) -> Words:
    space, by_m0, end = Space(record.detail & 15), record.detail & 16, record.detail >> 8
    by_m0 = by_m0 and not names.shader  # AMD IL has no M0
    if by_m0 and space is Space.LDS:
        limit, fix = f"the limit of {end:,} in M0", "set M0 first: `s_mov_b32 m0, -1` allows all of the LDS"
    elif by_m0:
        limit, fix = (
            f"byte {end:,}, where M0 ends the segment",
            "set M0 to `base << 16 | size`, or fix the address",
        )
    else:
        limit, fix = f"the {end:,} bytes that it has", "allocate more, or fix the address"
    summary = f"an access to {_SPACES[space]} goes past {limit}, so a read gives 0 and a write is dropped"
    return Words(summary if by_m0 and space is Space.GDS else f"{summary} (byte {record.subject:,})", fix)


def _unfinished_write(record: Record, names: Names) -> Words:
    summary = "an LDS write is still in flight at the barrier that publishes it"
    return Words(summary, _wait_fix(record), [("the write is", record.other_at)])


def _count_change(record: Record, names: Names) -> Words:
    armed, value = divmod(record.detail, 1 << 32)
    return Words(
        f"the barrier on GWS resource {record.subject} re-arms with {value}, but its init gave it {armed}",
        f"pass {armed}, the number of wavefronts minus one: the operand is the count for the next round",
        [("the init is", record.other_at)] if record.other_at != record.at else [],
    )


_lost_update = _template(
    "an update of a shared register is lost: another wavefront wrote it after this one had read it",
    "give the even and the odd wavefronts of a SIMD a register each, and add the two afterwards",
    "{wave} is at",
)
_realigned = _template(
    "an address is not a multiple of {detail}, and the hardware silently rounds it down",
    "align the address, or use narrower accesses",
)
_out_of_range = _template(
    "a buffer or image access is out of its descriptor's range, so a load gives 0 and a store is dropped",
    "unless that is how it masks lanes, fix the offset or coordinate, or the descriptor's size",
)
_stale_vccz = _template(
    "a branch tests VCCZ while a scalar load is in flight, which can corrupt it on gfx6 and gfx7",
    "put `s_waitcnt lgkmcnt(0)` and `s_mov_b64 vcc, vcc` before it",
    "the load is",
)
_missed_barrier = _template(
    "a wavefront ends without reaching a barrier at which others of its workgroup wait",
    "let every wavefront reach the barrier: move it out of the branch, or drop the early exit",
    "{wave} ends at",
)
_before_init = _template("GWS resource {subject} is used before its `ds_gws_init`", _INIT_FIRST)
_init_race = _template(
    "nothing orders the init of GWS resource {subject} with another wavefront's use of it",
    _INIT_FIRST,
    "{wave} is at",
)
_no_gws_wait = _template(
    "a GWS operation has no wait after it",
    "put `s_waitcnt lgkmcnt(0)` directly after the operation",
    "the wavefront goes on to",
)

# For each rule, its check and how to word it. The rest are worded together: by the first two functions,
# or in `race/wording.py`.
RULES: dict[Rule, tuple[str, Phrase | None]] = {
    **dict.fromkeys(WAITS, ("waitcnt", None)),
    Rule.UNFINISHED_LDS_WRITE: ("waitcnt", _unfinished_write),
    **dict.fromkeys((Rule.EARLY_LDS_READ, Rule.EARLY_LDS_WRITE), ("waitcnt", None)),
    Rule.STALE_VCCZ: ("waitcnt", _stale_vccz),
    Rule.DATA_RACE: ("race", None),
    Rule.UNFINISHED_LDS_READ: ("waitcnt", None),
    Rule.UNFINISHED_ACCESS: ("race", None),
    Rule.UNFINISHED_ACQUIRE: ("race", None),
    Rule.MISSING_WRITE_BACK: ("race", None),
    Rule.STALE_READ: ("race", None),
    Rule.NARROW_SCOPE: ("race", None),
    Rule.LANE_CONFLICT: ("race", _lane_conflict),
    Rule.LOST_UPDATE: ("race", _lost_update),
    Rule.UNDEFINED_ADDRESS: ("uninit", _undefined("an address")),
    Rule.UNDEFINED_BRANCH: ("uninit", _undefined("a branch or EXEC")),
    Rule.UNDEFINED_STORE: ("uninit", _undefined("a value stored to memory")),
    Rule.UNDEFINED_CONTROL: ("uninit", _undefined("a GWS operation or the mode")),
    Rule.DROPPED_ACCESS: ("bounds", _dropped),
    Rule.REALIGNED_ACCESS: ("bounds", _realigned),
    Rule.OUT_OF_RANGE: ("bounds", _out_of_range),
    Rule.PAGE_OVERRUN: ("bounds", None),
    Rule.WAIT_STATES: ("hazard", None),
    Rule.ERRATUM: ("hazard", _access_erratum),
    Rule.MISSED_BARRIER: ("sync", _missed_barrier),
    Rule.GWS_BEFORE_INIT: ("sync", _before_init),
    Rule.GWS_INIT_RACE: ("sync", _init_race),
    Rule.GWS_WITHOUT_WAIT: ("sync", _no_gws_wait),
    Rule.GWS_COUNT_CHANGE: ("sync", _count_change),
}
