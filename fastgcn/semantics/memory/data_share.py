"""DS instructions that access LDS or GDS."""

from fastgcn.ir import effects
from fastgcn.ir.alignment import aligned_sum
from fastgcn.ir.effects import Place
from fastgcn.ir.values import I32, U32, lane_id, lanes, read_lane
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.machine.memory import Atomic, Space
from fastgcn.semantics.memory import transfer
from fastgcn.semantics.memory.transfer import COHERENT_CYCLES, Datum
from fastgcn.semantics.registry import Meaning, family, meaning
from fastgcn.semantics.step import Step

# By the verb in the name, and where it matters, the letter of the type.
_ATOMICS = {
    "add u": Atomic.ADD,
    "add f": Atomic.FLOAT_ADD,
    "sub": Atomic.SUB,
    "rsub": Atomic.REVERSE_SUB,
    "inc": Atomic.INCREMENT,
    "dec": Atomic.DECREMENT,
    "min i": Atomic.SIGNED_MIN,
    "min u": Atomic.UNSIGNED_MIN,
    "min f": Atomic.FLOAT_MIN,
    "max i": Atomic.SIGNED_MAX,
    "max u": Atomic.UNSIGNED_MAX,
    "max f": Atomic.FLOAT_MAX,
    "and": Atomic.AND,
    "or": Atomic.OR,
    "xor": Atomic.XOR,
    "mskor": Atomic.MASK_OR,
    "cmpst b": Atomic.COMPARE_SWAP,
    "cmpst f": Atomic.FLOAT_COMPARE_SWAP,
    "wrap": Atomic.WRAP,
    "wrxchg": Atomic.SWAP,
    "write": Atomic.SWAP,
}
_PACKED_SUMS = {"f16": Atomic.PACKED_F16_ADD, "bf16": Atomic.PACKED_BF16_ADD}


def _place(step: Step, address: U32, m0_is_limit: bool = True) -> Place:
    """For GDS, M0 holds a base and a size. For LDS its lowest 17 bits are a limit, until gfx9."""
    if step.fields["gds"]:
        base, size = step.m0 >> 16, step.m0 & 0xFFFF
        size += U32(size == 0xFFFF)  # The last dword starts within the largest size, so it is in range.
        return effects.in_window(Space.GDS, address.min(size) + base, base + size)
    return effects.in_window(
        Space.LDS, address, step.m0 & 0x1FFFF if m0_is_limit and step.target.generation in (6, 7, 8) else -1
    )


def _places(step: Step, size: int, pair_stride: int, is_atomic: bool = False) -> list[Place]:
    """One, or two if there is a `pair_stride`. Only gfx9's reads and writes take any byte address."""
    fields, address = step.fields, step.read("addr")
    offsets = (
        [fields["offset0"] * pair_stride, fields["offset1"] * pair_stride]
        if pair_stride
        else [fields["offset"]]
    )
    alignment = 16 if size == 12 else size
    if step.target.generation == 9 and not is_atomic:
        alignment = 1
    effects.remark_realigned(lambda: address + offsets[0], alignment, lambda: step.exec)
    return [_place(step, aligned_sum(address, offset, alignment)) for offset in offsets]


def _read(step: Step, datum: Datum, pair_stride: int) -> None:
    places = _places(step, datum.size, pair_stride)
    transfer.deliver(
        step, datum, [dword for at in places for dword in effects.load(at, datum.size, step.exec)]
    )


def _write(step: Step, datum: Datum, pair_stride: int) -> None:
    places = _places(step, datum.size, pair_stride)
    effects.store(places[0], datum.size, transfer.stored_data(step, datum), step.exec)
    if pair_stride and step.fields["offset0"] != step.fields["offset1"]:
        effects.store(places[1], datum.size, step.read_dwords("data1"), step.exec)


def _return(step: Step, old: list[U32]) -> None:
    if "vdst" in step.operands:
        step.cycles += COHERENT_CYCLES
        step.write_dwords("vdst", old)


def _second_operand(step: Step, kind: Atomic, size: int) -> list[U32]:
    if size == 4 and (kind is Atomic.FLOAT_ADD or kind in _PACKED_SUMS.values()):
        rules = step.mode.f32 if kind is Atomic.FLOAT_ADD else step.mode.f64
        return [U32(rules.flush_inputs | rules.flush_outputs << 1)]
    return step.read_dwords("data1") if "data1" in step.operands else []


def _atomic(step: Step, kind: Atomic, size: int) -> None:
    (place,) = _places(step, size, 0, is_atomic=True)
    second = _second_operand(step, kind, size)
    _return(step, effects.atomic(place, kind, step.read_dwords("data0"), second, step.exec))


def _exchange_pair(step: Step, datum: Datum, pair_stride: int) -> None:
    first, second = _places(step, datum.size, pair_stride, is_atomic=True)
    old = effects.atomic(first, Atomic.SWAP, step.read_dwords("data0"), (), step.exec)
    if step.fields["offset0"] == step.fields["offset1"]:
        _return(step, old + old)
    else:
        _return(step, old + effects.atomic(second, Atomic.SWAP, step.read_dwords("data1"), (), step.exec))


def _from_second_address(step: Step, kind: Atomic, size: int) -> None:
    """The operand is some dwords away: 15 signed bits in the offset, or atop the address."""
    address, offset = step.read("addr"), step.fields["offset"]
    if offset & 0x8000:
        address, distance = address & 0x1FFFF, I32(address).field(17, 15)
    else:
        distance = I32(offset).field(0, 15)
    address &= -size
    operand = effects.load(_place(step, (address + distance * 4) & -size), size, step.exec)
    effects.atomic(_place(step, address), kind, operand, _second_operand(step, kind, size), step.exec)


@family(Format.DS)
def _access(opcode: Opcode) -> Meaning | None:
    _, verb, *words = opcode.operation.split("_")
    if verb.startswith(("read", "write", "wrxchg2")) and "src2" not in words:
        datum = Datum.of(opcode, "vdst" if verb.startswith("read") else "data0")
        pair_stride = datum.size * (64 if verb.endswith("st64") else 1) if "paired" in opcode.traits else 0
        move = _read if verb.startswith("read") else _write if verb.startswith("write") else _exchange_pair
        return lambda step: move(step, datum, pair_stride)
    if verb == "pk":
        return lambda step: _atomic(step, _PACKED_SUMS[words[-1]], 4)
    kind = _ATOMICS.get(verb, _ATOMICS.get(f"{verb} {words[-1][0]}"))
    if kind is None:
        return None
    size, update = int(words[-1][1:]) // 8, _from_second_address if "src2" in words else _atomic
    return lambda step: update(step, kind, size)


@meaning()
def ds_condxchg32_rtn_b64(step: Step) -> None:
    """Each dword is stored, without its top bit, only if that bit is set."""
    address, old = step.read("addr"), []
    for at, dword in enumerate(step.read_dwords("data0")):
        place = _place(step, aligned_sum(address, step.fields["offset"], 8) + 4 * at)
        replaced = U32(I32(dword) >> 31)
        old += effects.atomic(place, Atomic.MASK_OR, [replaced], [dword & replaced & 0x7FFFFFFF], step.exec)
    _return(step, old)


def _by_lane(step: Step) -> Place:
    return _place(step, (lane_id() << 2) + ((step.m0 & 0xFFFF) + step.fields["offset"]))


@meaning()
def ds_read_addtid_b32(step: Step) -> None:
    step.write_dwords("vdst", effects.load(_by_lane(step), 4, step.exec))


@meaning()
def ds_write_addtid_b32(step: Step) -> None:
    effects.store(_by_lane(step), 4, step.read_dwords("data0"), step.exec)


def _count_lanes(step: Step, kind: Atomic) -> None:
    """The first active lane acts for all. In LDS, M0 has no say."""
    active = step.exec_mask
    place = _place(step, U32(step.fields["offset"] & ~3), m0_is_limit=False)
    (old,) = effects.atomic(place, kind, [active.popcount()], (), lanes(active & -active))
    _return(step, [read_lane(old, active.trailing_zeros())])


@meaning()
def ds_append(step: Step) -> None:
    _count_lanes(step, Atomic.ADD)


@meaning()
def ds_consume(step: Step) -> None:
    _count_lanes(step, Atomic.SUB)
