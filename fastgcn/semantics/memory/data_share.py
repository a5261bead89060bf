"""DS instructions that access LDS or GDS."""

from fastgcn.ir import effects
from fastgcn.ir.alignment import aligned_sum
from fastgcn.ir.effects import Place
from fastgcn.ir.immediates import Oddity
from fastgcn.ir.values import I32, U32, lane_id, lanes, read_lane
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.machine.memory import Atomic, Space
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import transfer
from fastgcn.semantics.memory.transfer import COHERENT_CYCLES, Datum
from fastgcn.semantics.registry import Meaning, family, meaning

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


def _place(ctx: LiftContext, address: U32, m0_is_limit: bool = True) -> Place:
    """For GDS, M0 holds a base and a size. For LDS its lowest 17 bits are a limit, until gfx9."""
    if ctx.fields["gds"]:
        base, size = ctx.m0 >> 16, ctx.m0 & 0xFFFF
        size += U32(size == 0xFFFF)  # The last dword starts within the largest size, so it is in range.
        return effects.in_window(Space.GDS, address.min(size) + base, base + size)
    return effects.in_window(
        Space.LDS, address, ctx.m0 & 0x1FFFF if m0_is_limit and ctx.target.generation in (6, 7, 8) else -1
    )


def places_of(ctx: LiftContext, size: int, pair_stride: int, must_align: bool = False) -> list[Place]:
    """One, or two if there is a `pair_stride`. Only gfx9's reads and writes take any byte address."""
    fields, address = ctx.fields, ctx.read("addr")
    offsets = (
        [fields["offset0"] * pair_stride, fields["offset1"] * pair_stride]
        if pair_stride
        else [fields["offset"]]
    )
    alignment = 16 if size == 12 else size
    if ctx.target.generation == 9 and not must_align:
        alignment = 1
    effects.remark_realigned(lambda: address + offsets[0], alignment, lambda: ctx.exec)
    if ctx.target.generation == 6 and any(offsets):
        effects.remark(
            Oddity.ERRATUM,
            lambda: ctx.exec & (I32(address) < 0) & (I32(address) + max(offsets) >= 0),
            Space.LDS,
        )
    return [_place(ctx, aligned_sum(address, offset, alignment)) for offset in offsets]


def _read(ctx: LiftContext, datum: Datum, pair_stride: int) -> None:
    places = places_of(ctx, datum.size, pair_stride)
    transfer.deliver(ctx, datum, [dword for at in places for dword in effects.load(at, datum.size, ctx.exec)])


def _write(ctx: LiftContext, datum: Datum, pair_stride: int) -> None:
    places = places_of(ctx, datum.size, pair_stride)
    effects.store(places[0], datum.size, transfer.stored_data(ctx, datum), ctx.exec)
    if pair_stride and ctx.fields["offset0"] != ctx.fields["offset1"]:
        effects.store(places[1], datum.size, ctx.read_dwords("data1"), ctx.exec)


def _return(ctx: LiftContext, old: list[U32]) -> None:
    if "vdst" in ctx.operands:
        ctx.cycles += COHERENT_CYCLES
        ctx.write_dwords("vdst", old)


def _second_operand(ctx: LiftContext, kind: Atomic, size: int) -> list[U32]:
    if size == 4 and (kind is Atomic.FLOAT_ADD or kind in _PACKED_SUMS.values()):
        rules = ctx.mode.f32 if kind is Atomic.FLOAT_ADD else ctx.mode.f64
        return [U32(rules.flush_inputs | rules.flush_outputs << 1)]
    return ctx.read_dwords("data1") if "data1" in ctx.operands else []


def _atomic(ctx: LiftContext, kind: Atomic, size: int) -> None:
    (place,) = places_of(ctx, size, 0, must_align=True)
    second = _second_operand(ctx, kind, size)
    _return(ctx, effects.atomic(place, kind, ctx.read_dwords("data0"), second, ctx.exec))


def _exchange_pair(ctx: LiftContext, datum: Datum, pair_stride: int) -> None:
    first, second = places_of(ctx, datum.size, pair_stride, must_align=True)
    old = effects.atomic(first, Atomic.SWAP, ctx.read_dwords("data0"), (), ctx.exec)
    if ctx.fields["offset0"] == ctx.fields["offset1"]:
        _return(ctx, old + old)
    else:
        _return(ctx, old + effects.atomic(second, Atomic.SWAP, ctx.read_dwords("data1"), (), ctx.exec))


def _from_second_address(ctx: LiftContext, kind: Atomic, size: int) -> None:
    """The operand is some dwords away: 15 signed bits in the offset, or atop the address."""
    address, offset = ctx.read("addr"), ctx.fields["offset"]
    if offset & 0x8000:
        address, distance = address & 0x1FFFF, I32(address).field(17, 15)
    else:
        distance = I32(offset).field(0, 15)
    address &= -size
    operand = effects.load(_place(ctx, (address + distance * 4) & -size), size, ctx.exec)
    effects.atomic(_place(ctx, address), kind, operand, _second_operand(ctx, kind, size), ctx.exec)


@family(Format.DS)
def _access(opcode: Opcode) -> Meaning | None:
    _, verb, *words = opcode.operation.split("_")
    if verb.startswith(("read", "write", "wrxchg2")) and "src2" not in words:
        datum = Datum.of(opcode, "vdst" if verb.startswith("read") else "data0")
        pair_stride = datum.size * (64 if verb.endswith("st64") else 1) if "paired" in opcode.traits else 0
        move = _read if verb.startswith("read") else _write if verb.startswith("write") else _exchange_pair
        return lambda ctx: move(ctx, datum, pair_stride)
    if verb == "pk":
        return lambda ctx: _atomic(ctx, _PACKED_SUMS[words[-1]], 4)
    kind = _ATOMICS.get(verb, _ATOMICS.get(f"{verb} {words[-1][0]}"))
    if kind is None:
        return None
    size, update = int(words[-1][1:]) // 8, _from_second_address if "src2" in words else _atomic
    return lambda ctx: update(ctx, kind, size)


@meaning()
def ds_condxchg32_rtn_b64(ctx: LiftContext) -> None:
    """Each dword is stored, without its top bit, only if that bit is set."""
    address, old = ctx.read("addr"), []
    for at, dword in enumerate(ctx.read_dwords("data0")):
        place = _place(ctx, aligned_sum(address, ctx.fields["offset"], 8) + 4 * at)
        replaced = U32(I32(dword) >> 31)
        old += effects.atomic(place, Atomic.MASK_OR, [replaced], [dword & replaced & 0x7FFFFFFF], ctx.exec)
    _return(ctx, old)


def _by_lane(ctx: LiftContext) -> Place:
    return _place(ctx, (lane_id() << 2) + ((ctx.m0 & 0xFFFF) + ctx.fields["offset"]))


@meaning()
def ds_read_addtid_b32(ctx: LiftContext) -> None:
    ctx.write_dwords("vdst", effects.load(_by_lane(ctx), 4, ctx.exec))


@meaning()
def ds_write_addtid_b32(ctx: LiftContext) -> None:
    effects.store(_by_lane(ctx), 4, ctx.read_dwords("data0"), ctx.exec)


def _count_lanes(ctx: LiftContext, kind: Atomic) -> None:
    """The first active lane acts for all. In LDS, M0 has no say."""
    active = ctx.exec_mask
    place = _place(ctx, U32(ctx.fields["offset"] & ~3), m0_is_limit=False)
    (old,) = effects.atomic(place, kind, [active.popcount()], (), lanes(active & -active))
    _return(ctx, [read_lane(old, active.trailing_zeros())])


@meaning()
def ds_append(ctx: LiftContext) -> None:
    _count_lanes(ctx, Atomic.ADD)


@meaning()
def ds_consume(ctx: LiftContext) -> None:
    _count_lanes(ctx, Atomic.SUB)
