"""Records broken rules, once for each pair of instructions."""

from fastgcn.native.compiler import inlined, native
from fastgcn.scheduler.block_table import HASH_FACTOR, HASH_SHIFT
from fastgcn.tools.checks.layouts import ADDRESS_BITS, INDEX_SLOTS, MAX_RECORDS, CheckState, Record


@native
def tally(state: CheckState, rule: int, key: int) -> Record:
    """Counts once for each instruction that is run. Once the log is full, its last record takes the rest."""
    slot = (key * 31 + rule) * HASH_FACTOR >> HASH_SHIFT & INDEX_SLOTS - 1
    number = state.index[slot]
    while number and (state.log[number - 1].key != key or state.log[number - 1].rule != rule):
        slot = slot + 1 & INDEX_SLOTS - 1
        number = state.index[slot]
    if not number and state.records < MAX_RECORDS:
        state.records += 1
        state.index[slot] = state.records
    record = state.log[(number if number else state.records) - 1]
    if not record.count:
        record.rule, record.key, record.at, record.wave = rule, key, state.at, state.me
        record.other_at = record.other_wave = record.lane = record.other_lane = -1
    serial = state.me * HASH_FACTOR ^ (state.serial << ADDRESS_BITS | state.at)
    if record.serial != serial or not record.count:
        record.serial = serial
        record.count += 1
    return record


@inlined
def is_new(record: Record) -> int:
    return 1 if record.other_at < 0 else 0


@native
def report(
    state: CheckState, rule: int, other_at: int, other_wave: int, lane: int, subject: int, detail: int
) -> Record:
    """`other_at` is the instruction's own address if no other is involved."""
    record = tally(state, rule, other_at << ADDRESS_BITS | state.at)
    if is_new(record):
        record.other_at, record.other_wave = other_at, other_wave
        record.subject, record.detail = subject, detail
        if lane >= 0:
            record.lane, record.other_lane = lane & 0xFF, (lane >> 8) - 1
    return record


@inlined
def lane_pair(lane: int, other_lane: int) -> int:
    """What `report` takes for a lane, where two are involved."""
    return other_lane + 1 << 8 | lane
