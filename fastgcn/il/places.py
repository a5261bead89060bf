"""The operands that are memory: `g[]`, constant buffers, indexed temporaries and shared registers."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby
from typing import Protocol

from fastgcn.errors import MemoryFault
from fastgcn.il.abi import MAX_GLOBAL_BYTES
from fastgcn.il.declarations import VECTOR_BYTES, Declarations
from fastgcn.il.syntax import Operand
from fastgcn.ir import effects, state
from fastgcn.ir.effects import Place
from fastgcn.ir.values import I32, U32, U64, Bit, ballot, lane_id, select
from fastgcn.machine.memory import SCRATCH, Space
from fastgcn.machine.registers import LANES, ROW_BYTES, Register

_MAX_CONSTANTS = 1 << 27


class Addressing(Protocol):
    """What an access needs of the context that lifts it."""

    declarations: Declarations
    loaded: dict[Hashable, list[U32]]

    @property
    def active(self) -> Bit: ...
    def index(self, operand: Operand) -> U32: ...
    def resource(self, name: str) -> tuple[U64, U32]: ...


def runs(components: Iterable[int]) -> Iterator[list[int]]:
    """Those that are neighbours go in one access."""
    for _, run in groupby(enumerate(sorted(components)), lambda pair: pair[1] - pair[0]):
        yield [component for _, component in run]


def load_dwords(place: Place, components: Iterable[int], mask: Bit) -> dict[int, U32]:
    """`place` is that of component 0."""
    loaded: dict[int, U32] = {}
    for run in runs(components):
        loaded.update(zip(run, effects.load(moved(place, 4 * run[0]), 4 * len(run), mask), strict=True))
    return loaded


def store_dwords(place: Place, dwords: dict[int, U32], mask: Bit) -> None:
    for run in runs(dwords):
        effects.store(moved(place, 4 * run[0]), 4 * len(run), [dwords[at] for at in run], mask)


def moved(place: Place, distance: int) -> Place:
    return place._replace(base=place.base + distance)


def _in_global(ctx: Addressing, operand: Operand) -> Place:
    """A wild index is limited, so that it faults rather than reaching another array."""
    limit = MAX_GLOBAL_BYTES // VECTOR_BYTES
    index = I32(ctx.index(operand)).max(-limit).min(limit - 1)
    return effects.in_memory(ctx.resource("g")[0] + (U64(index) << 4))


def _in_private(ctx: Addressing, operand: Operand) -> Place:
    """Components are `ROW_BYTES` apart, since scratch memory is interleaved."""
    area = ctx.declarations.area(operand.name, operand, f"dcl_indexed_temp_array {operand.name}[16]")
    index, length = ctx.index(operand), area.size // VECTOR_BYTES
    complaint = f"its index is outside the {length:,} elements of {operand.name}"
    effects.require(ballot(ctx.active & (index >= length)) == 0, complaint, MemoryFault)
    base = U64(SCRATCH + area.offset * LANES)
    return Place(Space.GLOBAL, base, index * (4 * ROW_BYTES) + (lane_id() << 2), U32(0))


def check_shared(ctx: Addressing, operand: Operand) -> None:
    if operand.number >= ctx.declarations.shared_registers:
        raise operand.error(
            f"{operand.name} is not declared; `dcl_shared_temp` takes a count, "
            f"so it needs `dcl_shared_temp sr{operand.number + 1}`"
        )


def in_shared(register: int, component: int) -> Place:
    start = state.get(Register.SHARED_BASE) + (4 * register + component) * ROW_BYTES
    return effects.in_window(Space.SHARED_REGISTERS, (lane_id() << 2) + start)


def _constants(ctx: Addressing, operand: Operand, components: list[int]) -> dict[int, U32]:
    """Past the end of the array they are zero."""
    ctx.declarations.needed(operand.name, operand, f"dcl_cb {operand.name}[16]")
    address, size = ctx.resource(operand.name)
    offset = ctx.index(operand).min(_MAX_CONSTANTS) << 4
    if not offset.uniform:
        return load_within(address, size, offset, components, ctx.active)
    key = (operand.name, offset.node)
    if key not in ctx.loaded:
        ctx.loaded[key] = effects.scalar_load(address + U64(offset), 4, size.max(offset) - offset)
    return dict(enumerate(ctx.loaded[key]))


def fits(size: U32, offset: U32, extent: int) -> Bit:
    """Whether `extent` bytes from the offset lie in a buffer."""
    return offset < size.max(extent - 1) - (extent - 1)


def pieces(size: U32, offset: U32, components: Iterable[int], mask: Bit) -> Iterator[tuple[list[int], Bit]]:
    """Runs of components with the lanes for each. Lanes that straddle the buffer's end go dword by dword."""
    for run in runs(components):
        whole = fits(size, offset, 4 * run[-1] + 4)
        yield run, mask & whole
        for at in run[:-1]:
            yield [at], mask & ~whole & fits(size, offset, 4 * at + 4)


def load_within(address: U64, size: U32, offset: U32, components: list[int], mask: Bit) -> dict[int, U32]:
    values = dict.fromkeys(components, U32(0))
    for run, chosen in pieces(size, offset, components, mask):
        for at, dword in load_dwords(Place(Space.GLOBAL, address, offset, U32(0)), run, chosen).items():
            values[at] = select(chosen, dword, values[at])
    return values


def load(ctx: Addressing, operand: Operand, components: list[int]) -> dict[int, U32]:
    if operand.file == "cb":
        return _constants(ctx, operand, components)
    if operand.file == "g":
        return load_dwords(_in_global(ctx, operand), components, ctx.active)
    if operand.file == "x":
        first = _in_private(ctx, operand)
        return {at: effects.load(moved(first, at * ROW_BYTES), 4, ctx.active)[0] for at in components}
    check_shared(ctx, operand)
    return {at: effects.load(in_shared(operand.number, at), 4, ctx.active)[0] for at in components}


def store(ctx: Addressing, operand: Operand, dwords: dict[int, U32], where: dict[int, Bit] | None) -> None:
    locate, distance = (_in_global, 4) if operand.file == "g" else (_in_private, ROW_BYTES)
    first = locate(ctx, operand)
    if distance == 4 and not where:
        return store_dwords(first, dwords, ctx.active)
    for at, dword in dwords.items():
        chosen = ctx.active & where[at] if where else ctx.active
        effects.store(moved(first, at * distance), 4, [dword], chosen)
