"""UAVs, SRVs, LDS, GDS and fences. Out of range, a load gives zero and a store or atomic does nothing."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from fastgcn.il import ids, places
from fastgcn.il.context import ALL, LiftContext
from fastgcn.il.meanings.registry import meaning
from fastgcn.il.syntax import Operand
from fastgcn.ir import effects
from fastgcn.ir.alignment import aligned_sum, constant_term
from fastgcn.ir.effects import Place
from fastgcn.ir.values import I32, U32, U64, Bit, lane_id, permute, select
from fastgcn.machine.memory import Atomic, Space
from fastgcn.machine.registers import LANES
from fastgcn.numerics.floats import F32

_WINDOWS = {"lds": Space.LDS, "gds": Space.GDS}
_SIZES = {"byte": 1, "short": 2, "dword": 4}
# Options that change nothing here: hints for the cache, and `_arena`, since each UAV has one array.
_BUFFER_OPTIONS = "id! cached uncached aligned arena"
_WINDOW_OPTIONS = "id resource"


class _Target(NamedTuple):
    """Where each lane points. `size` is None in a window, whose end the engine checks."""

    place: Place
    size: U32 | None

    def within(self, extent: int, mask: Bit) -> Bit:
        return mask if self.size is None else mask & places.fits(self.size, self.place.low, extent)

    def pieces(self, components: list[int], mask: Bit) -> Iterator[tuple[list[int], Bit]]:
        if self.size is None:
            return iter([(components, mask)])
        return places.pieces(self.size, self.place.low, components, mask)


def _name(ctx: LiftContext) -> str:
    number = ctx.options.get("id") or ctx.options.get("resource")
    if number is None:
        raise ctx.statement.error(f"it needs an id, as in {ctx.statement.name}_id(0)")
    return ctx.statement.name[:3] + number


def _target(
    ctx: LiftContext, address: Operand, offset: Operand | None = None, *, alignment: int = 4
) -> _Target:
    """Raw memory takes a byte address in x. Structured memory takes an index, and bytes in y or `offset`."""
    name, opcode = _name(ctx), ctx.statement.name
    kind, number = name[:3], name[3:]
    if kind in _WINDOWS:
        area = ctx.declarations.area(name, ctx.statement, f"dcl_{kind}_id({number}) 1024")
        stride = area.stride
    else:
        example = (
            f"dcl_struct_{kind}_id({number}) 16" if "struct" in opcode else f"dcl_raw_{kind}_id({number})"
        )
        stride = ctx.declarations.needed(name, ctx.statement, example)
        if "_struct_" in opcode if not stride else "_raw_" in opcode or "_arena_" in opcode:
            fitting = f"{kind}_{'struct' if stride else 'raw'}_{opcode.rpartition('_')[2]}"
            raise ctx.statement.error(f"that is not how {name} is declared; use {fitting}")
    start = ctx.scalar(address)
    if stride:
        start = _scaled(start, stride) + (ctx.scalar(offset) if offset else ctx.scalar(address, component=1))
    effects.remark_realigned(lambda: start, alignment, lambda: ctx.active)
    start = aligned_sum(*constant_term(start), alignment)
    if kind not in _WINDOWS:
        base, size = ctx.resource(name)
        return _Target(Place(Space.GLOBAL, base, start, U32(0)), size)
    return _Target(effects.in_window(_WINDOWS[kind], start + area.offset, area.offset + area.size), None)


def _scaled(index: U32, stride: int) -> U32:
    """A constant stays outermost, so that neighbouring accesses share the rest."""
    rest, constant = constant_term(index)
    return rest * stride + constant * stride


def _stored(ctx: LiftContext, mask: Operand, data: Operand) -> dict[int, U32]:
    if mask.file != "mem":
        raise mask.error("a store's first operand is its mask, as in mem.xy__")
    wanted = [at for at, character in enumerate(mask.mask()) if character != "_"]
    return ctx.masked(mask, {at: U32(value) for at, value in ctx.read(data, F32, wanted).items()})


@meaning("uav_raw_load uav_struct_load srv_raw_load srv_struct_load", 2, _BUFFER_OPTIONS)
@meaning("lds_load_vec", 3, _WINDOW_OPTIONS)
def load_vector(ctx: LiftContext) -> None:
    place, size = _target(ctx, *ctx.operands[1:3])
    if size is None:
        ctx.write_result(places.load_dwords(place, ctx.computed(), ctx.active))
    else:
        ctx.write_result(places.load_within(place.base, size, place.low, ctx.computed(), ctx.active))


@meaning("uav_raw_store uav_struct_store", 3, _BUFFER_OPTIONS)
@meaning("lds_store_vec", 4, _WINDOW_OPTIONS)
def store_vector(ctx: LiftContext) -> None:
    mask, address, *offset, data = ctx.operands
    target, dwords = _target(ctx, address, *offset), _stored(ctx, mask, data)
    for run, chosen in target.pieces(list(dwords), ctx.active):
        places.store_dwords(target.place, {at: dwords[at] for at in run}, chosen)


def _load(size: int, signed: bool, ctx: LiftContext) -> None:
    size = _SIZES.get(ctx.options.get("size", ""), size)
    target = _target(ctx, ctx.operands[1], alignment=size)
    chosen = target.within(size, ctx.active)
    (value,) = effects.load(target.place, size, chosen)
    value = value if target.size is None else select(chosen, value, 0)
    ctx.write_result(I32(value).field(0, 8 * size) if signed else value)


def _store(size: int, ctx: LiftContext) -> None:
    size = _SIZES.get(ctx.options.get("size", ""), size)
    target = _target(ctx, ctx.operands[-2], alignment=size)
    value = U32(ctx.scalar(ctx.operands[-1], F32))
    effects.store(target.place, size, [value], target.within(size, ctx.active))


meaning("uav_arena_load", 2, f"size {_BUFFER_OPTIONS}")(partial(_load, 4, False))
meaning("uav_arena_store", 2, f"size {_BUFFER_OPTIONS}")(partial(_store, 4))
meaning("lds_load gds_load", 2, _WINDOW_OPTIONS)(partial(_load, 4, False))
meaning("lds_store gds_store", 2, _WINDOW_OPTIONS)(partial(_store, 4))
for _word in ("byte", "short"):
    meaning(f"lds_load_{_word}", 2, _WINDOW_OPTIONS)(partial(_load, _SIZES[_word], True))
    meaning(f"lds_load_u{_word}", 2, _WINDOW_OPTIONS)(partial(_load, _SIZES[_word], False))
    meaning(f"lds_store_{_word}", 2, _WINDOW_OPTIONS)(partial(_store, _SIZES[_word]))


def _atomic(kind: Atomic, returns: bool, ctx: LiftContext) -> None:
    address, *data = ctx.operands[returns:]
    target, values = _target(ctx, address), [ctx.scalar(operand) for operand in data]
    if target.size is not None:  # a UAV takes the value to compare with last
        values.reverse()
    chosen = target.within(4, ctx.active)
    (old,) = effects.atomic(target.place, kind, values[:1], values[1:], chosen)
    if returns:
        ctx.write_result(old if target.size is None else select(chosen, old, 0))


_ATOMICS = {
    "add": Atomic.ADD,
    "sub": Atomic.SUB,
    "rsub": Atomic.REVERSE_SUB,
    "min": Atomic.SIGNED_MIN,
    "max": Atomic.SIGNED_MAX,
    "umin": Atomic.UNSIGNED_MIN,
    "umax": Atomic.UNSIGNED_MAX,
    "and": Atomic.AND,
    "or": Atomic.OR,
    "xor": Atomic.XOR,
}
_IN_WINDOWS = {"inc": Atomic.INCREMENT, "dec": Atomic.DECREMENT, "mskor": Atomic.MASK_OR}
for _memory, _own, _compare in (
    ("uav", {"uinc": Atomic.INCREMENT, "udec": Atomic.DECREMENT}, "cmp"),
    ("lds", _IN_WINDOWS, "cmp"),
    ("gds", _IN_WINDOWS, "cmp_store"),
):
    _both = _ATOMICS | _own
    _reading = _both | {"xchg": Atomic.SWAP, "cmp_xchg": Atomic.COMPARE_SWAP}
    for _prefix, _kinds in (("", _both | {_compare: Atomic.COMPARE_SWAP}), ("read_", _reading)):
        for _word, _kind in _kinds.items():
            _operands = 2 + bool(_prefix) + (_kind in (Atomic.COMPARE_SWAP, Atomic.MASK_OR))
            _options = _BUFFER_OPTIONS if _memory == "uav" else _WINDOW_OPTIONS
            meaning(f"{_memory}_{_prefix}{_word}", _operands, _options)(
                partial(_atomic, _kind, bool(_prefix))
            )


@meaning("append_buf_alloc append_buf_consume", 1, "id!")
def count_slot(ctx: LiftContext) -> None:
    """The buffer's hidden counter is an array of its own."""
    address, _ = ctx.resource(f"counter{ctx.options['id']}")
    kind = Atomic.ADD if ctx.statement.name.endswith("alloc") else Atomic.SUB
    ctx.write_result(effects.atomic(effects.in_memory(U64(address)), kind, [U32(1)], (), ctx.active)[0])


def _owned(ctx: LiftContext, owner: U32 | None, dword: U32) -> Place:
    """In R700's LDS, where a thread writes only its own area. `owner` is None for that one."""
    declarations = ctx.declarations
    declarations.needed("the LDS of a thread", ctx.statement, "dcl_lds_size_per_thread 4")
    if owner is None:
        mode = ctx.options.get("sharingmode")
        absolute = mode == "abs" if mode else declarations.shares_absolutely
        owner = ids.value(declarations, "vtidingrpflat", 0)
        owner = owner & LANES - 1 if absolute else owner
    start = _scaled(owner, declarations.owner_bytes) + _scaled(dword, 4) + declarations.sizes["lds"]
    return effects.in_window(Space.LDS, start, declarations.lds_bytes)


@meaning("lds_write_vec", 2, "loffset sharingmode")
def write_owned(ctx: LiftContext) -> None:
    dword = int(ctx.options.get("loffset", 0))
    place, room = _owned(ctx, None, U32(dword)), ctx.declarations.owner_bytes // 4
    if dword % 4 or dword >= room:
        raise ctx.statement.error(f"_lOffset must be a multiple of 4 below the thread's {room} dwords")
    places.store_dwords(place, _stored(ctx, *ctx.operands), ctx.active)


@meaning("lds_read_vec", 2, "neighborexch sharingmode")
def read_owned(ctx: LiftContext) -> None:
    address = ctx.read(ctx.operands[1], U32, [0, 1])
    place = _owned(ctx, address[0], address[1])
    if "neighborexch" not in ctx.options:
        ctx.write_result(places.load_dwords(place, ctx.computed(), ctx.active))
        return
    # Of four neighbours, the first gets the x of all their vectors, the second the y, and so on.
    first, own = lane_id() & -4, (lane_id() & 3) << 2
    starts = {at: permute(place.low, first + at) + own for at in ALL if at in ctx.computed()}
    ctx.write_result(
        {at: effects.load(place._replace(low=start), 4, ctx.active)[0] for at, start in starts.items()}
    )


_ORDERED = "memory mem_read_only mem_write_only gds"  # what other host threads can see


@meaning("fence", 0, f"threads lds sr {_ORDERED}")
def fence(ctx: LiftContext) -> None:
    """`flow` adds the barrier of `_threads`."""
    if not ctx.options:
        raise ctx.statement.error("a fence needs an option, as in fence_threads_lds")
    if ctx.options.keys() & _ORDERED.split():
        effects.fence()
