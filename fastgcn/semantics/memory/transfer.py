"""What all memory instructions share: moving data between registers and the parts of an access."""

from collections.abc import Sequence
from typing import NamedTuple

from fastgcn.ir import effects
from fastgcn.ir.effects import Place
from fastgcn.ir.values import I32, U32, Bit, lane_id, select
from fastgcn.isa.instruction import Opcode
from fastgcn.machine.memory import Atomic, Space
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.registry import meaning

# For a read that goes past the cache. The scheduler preempts on cycles, so polling loops yield soon.
COHERENT_CYCLES = 1000
_FLUSH_INPUTS_AND_SUM = 3  # what an f32 sum in device memory does before gfx942, whatever the mode

# By the name that follows `atomic_`.
_ATOMICS = {
    "swap": Atomic.SWAP,
    "cmpswap": Atomic.COMPARE_SWAP,
    "add": Atomic.ADD,
    "sub": Atomic.SUB,
    "rsub": Atomic.REVERSE_SUB,
    "smin": Atomic.SIGNED_MIN,
    "umin": Atomic.UNSIGNED_MIN,
    "smax": Atomic.SIGNED_MAX,
    "umax": Atomic.UNSIGNED_MAX,
    "and": Atomic.AND,
    "or": Atomic.OR,
    "xor": Atomic.XOR,
    "inc": Atomic.INCREMENT,
    "dec": Atomic.DECREMENT,
    "fcmpswap": Atomic.FLOAT_COMPARE_SWAP,
    "fmin": Atomic.FLOAT_MIN,
    "fmax": Atomic.FLOAT_MAX,
    "add_f32": Atomic.FLOAT_ADD,
    "add_f64": Atomic.FLOAT_ADD,
    "pk_add_f16": Atomic.PACKED_F16_ADD,
    "pk_add_bf16": Atomic.PACKED_BF16_ADD,
    "min_f64": Atomic.FLOAT_MIN,
    "max_f64": Atomic.FLOAT_MAX,
}


class Part(NamedTuple):
    """`size` bytes of the data, from its dword `first` on, in the active lanes where `condition` holds."""

    place: Place
    size: int
    condition: Bit
    first: int = 0


class Datum(NamedTuple):
    """What one lane moves, and how it sits in the registers of `role`."""

    role: str
    size: int
    signed: bool
    half: int | None
    """For a d16 form, the half of the register that it uses."""

    @classmethod
    def of(cls, opcode: Opcode, role: str) -> "Datum":
        type = opcode.types[role]
        half = 1 if "_d16_hi" in opcode.operation else 0 if "_d16" in opcode.operation else None
        size = 4 if "_pk_" in opcode.operation else type.width // 8
        return cls(role, size, type.base == "i", half)

    @property
    def dwords(self) -> int:
        return (self.size + 3) // 4


def gather(ctx: LiftContext, parts: Sequence[Part], dwords: int) -> list[U32]:
    """What no part supplies is zero."""
    data, active = [U32(0)] * dwords, ctx.exec
    for place, size, condition, first in parts:
        if condition.constant != 0:
            for at, dword in enumerate(effects.load(place, size, active & condition), first):
                data[at] = select(condition, dword, data[at])
    return data


def scatter(ctx: LiftContext, parts: Sequence[Part], data: Sequence[U32]) -> None:
    active = ctx.exec
    for place, size, condition, first in parts:
        if condition.constant != 0:
            effects.store(place, size, data[first : first + (size + 3) // 4], active & condition)


def deliver(ctx: LiftContext, datum: Datum, data: list[U32]) -> None:
    """Put what was loaded in its registers, or in LDS if the instruction says so."""
    if datum.signed and datum.size < 4:
        data = [U32(I32(data[0]).field(0, 8 * datum.size))]
    if ctx.fields.get("lds") or datum.role == "lds":
        effects.store(lds_row(ctx, 4 if len(data) == 1 else 16), 4 * len(data), data, ctx.exec)
        return
    if datum.half is not None:
        kept = U32(0) if ctx.shape.ecc else ctx.read(datum.role)
        data = [kept & 0xFFFF | data[0] << 16 if datum.half else kept & 0xFFFF0000 | data[0] & 0xFFFF]
    ctx.write_dwords(datum.role, [*data, U32(0)] if ctx.fields.get("tfe") else data)


def stored_data(ctx: LiftContext, datum: Datum) -> list[U32]:
    data = ctx.read_dwords(datum.role, datum.dwords)
    return [data[0] >> 16] if datum.half else data


def load(ctx: LiftContext, datum: Datum, parts: Sequence[Part]) -> None:
    order_coherent_load(ctx)
    deliver(ctx, datum, gather(ctx, parts, datum.dwords))


def store(ctx: LiftContext, datum: Datum, parts: Sequence[Part]) -> None:
    scatter(ctx, parts, stored_data(ctx, datum))


def lds_row(ctx: LiftContext, stride: int = 4) -> Place:
    """`stride` bytes for each lane, from M0's lower bits plus the instruction's offset on."""
    start = ctx.m0.field(0, 18 if ctx.target.has("cdna4") else 16) + ctx.fields["offset"]
    return effects.in_window(Space.LDS, lane_id() * stride + (start & ~3))


def order_coherent_load(ctx: LiftContext) -> None:
    if ctx.fields.get("glc") or ctx.fields.get("scc"):
        ctx.cycles += COHERENT_CYCLES
        effects.fence()


def atomic_kind(opcode: Opcode) -> Atomic | None:
    return _ATOMICS.get(opcode.operation.partition("_atomic_")[2].removesuffix("_x2"))


def exchange_inside(ctx: LiftContext, kind: Atomic, datum: Datum, place: Place, inside: Bit) -> None:
    """For buffers and images. With `glc` it returns the old value, or 0 to a lane that is outside."""
    old = exchange(ctx, kind, datum, place, ctx.exec & inside)
    if ctx.fields["glc"]:
        ctx.write_dwords(datum.role, [select(inside, dword, 0) for dword in old])


def exchange(ctx: LiftContext, kind: Atomic, datum: Datum, place: Place, mask: Bit) -> list[U32]:
    """An atomic on device memory, where the value to compare with follows the one to store."""
    if ctx.fields["glc"]:
        ctx.cycles += COHERENT_CYCLES
    if kind in (Atomic.COMPARE_SWAP, Atomic.FLOAT_COMPARE_SWAP):
        both = ctx.read_dwords(datum.role, 2 * datum.dwords)
        return effects.atomic(place, kind, both[datum.dwords :], both[: datum.dwords], mask)
    flushes = kind is Atomic.FLOAT_ADD and datum.size == 4 and not ctx.target.has("cdna3")
    flushing = [U32(_FLUSH_INPUTS_AND_SUM)] if flushes else []
    return effects.atomic(place, kind, ctx.read_dwords(datum.role, datum.dwords), flushing, mask)


@meaning(
    "buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_wbinvl1_sc", "buffer_wbl2", "buffer_invl2", "buffer_inv",
    "s_dcache_inv", "s_dcache_inv_vol", "s_dcache_wb", "s_dcache_wb_vol",
)  # fmt: skip
def _cache_control(ctx: LiftContext) -> None:
    effects.fence()
