"""Symbolic memory accesses and other effects.

Lanes act in ascending order, so where several store to one address the highest wins. Nothing here
aligns an address. Inactive lanes of a loaded value hold anything.
"""

import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastgcn.errors import Error, UnsupportedInstruction
from fastgcn.ir import ops
from fastgcn.ir.builder import current, wants_remarks
from fastgcn.ir.immediates import Oddity, Remark
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import is_const, split_sum
from fastgcn.ir.values import U32, U64, Bit, ballot, halves, pack
from fastgcn.machine.memory import Access, Atomic, Space

# By number, the error class and message of each requirement translated so far.
COMPLAINTS: dict[int, tuple[type[Error], str]] = {}


class Place(NamedTuple):
    """Where each lane accesses memory, split so that what all lanes share is computed once."""

    space: Space
    base: U64
    low: U32
    high: U32

    @property
    def operands(self) -> tuple[Node, Node, Node]:
        return self.base.node, self.low.node, self.high.node


def _rejoined(address: U64) -> U64:
    """One 64-bit sum in place of an add and an add-with-carry of the halves."""
    if address.node.op is not ops.PACK:
        return address
    low, high = address.node.args
    if low.op is not ops.ADD:
        return address
    for rest, carried in (high.args, high.args[::-1]) if high.op is ops.ADD else ((U32(0).node, high),):
        is_carry = carried.op is ops.FROM_BIT and carried.args[0].op is ops.CARRY
        if is_carry and carried.args[0].args == low.args:
            shared_low, own_low = split_sum(low) or (None, None)
            if shared_low is None or own_low is None:
                break
            zero = U32(0).node
            shared_high, own_high = split_sum(rest) or ((zero, rest) if rest.varying else (rest, zero))
            return pack(U32.of(shared_low), U32.of(shared_high)) + pack(U32.of(own_low), U32.of(own_high))
    return address


def in_memory(address: U64, flat: bool = False) -> Place:
    """A device address. A `flat` one may also lie in the LDS or private aperture."""
    base = U64(0)
    while address.node.varying and (terms := split_sum(_rejoined(address).node)):
        base, address = base + U64.of(terms[0]), U64.of(terms[1])
    if address.uniform:
        base, address = base + address, U64(0)
    return Place(Space.FLAT if flat else Space.GLOBAL, base, *halves(address))


def in_window(space: Space, address: U32, limit: U32 | int = -1) -> Place:
    """A byte offset in LDS, GDS or the shared registers, which end at the uniform `limit` at the latest."""
    base = U32(0)
    while terms := split_sum(address.node):
        base, address = base + U32.of(terms[0]), U32.of(terms[1])
    return Place(space, U64(base), address, U32(limit))


def load(place: Place, size: int, mask: Bit) -> list[U32]:
    """`size` bytes per lane, as dwords; 1 or 2 bytes are zero-extended."""
    build, access = current(), Access(place.space, size)
    node = build.perform(ops.LOAD, *place.operands, mask.node, imm=access)
    return [U32.of(part) for part in build.parts(node, access.dwords)]


def store(place: Place, size: int, dwords: Sequence[U32], mask: Bit) -> None:
    access = Access(place.space, size)
    assert len(dwords) == access.dwords
    current().perform(ops.STORE, *place.operands, mask.node, *(dword.node for dword in dwords), imm=access)


def atomic(place: Place, kind: Atomic, a: Sequence[U32], b: Sequence[U32], mask: Bit) -> list[U32]:
    """Operands and the old value are one or two dwords; `b` may be empty."""
    build = current()
    operands = [dword.node for value in (a, b) for dword in [*value, U32(0), U32(0)][:2]]
    access = Access(place.space, 4 * len(a), kind)
    node = build.perform(ops.ATOMIC, *place.operands, mask.node, *operands, imm=access)
    return [U32.of(part) for part in build.parts(node, len(a))]


def scalar_load(address: U64, dwords: int, in_range: U32 | int = -1) -> list[U32]:
    """Up to 16 dwords from a uniform address. Those that start `in_range` bytes or more in read zero."""
    build = current()
    node = build.perform(ops.SCALAR_LOAD, address.node, U32(in_range).node, imm=dwords)
    return [U32.of(part) for part in build.parts(node, dwords)]


def fence() -> None:
    """Order all earlier accesses before all later ones, as other threads see them."""
    current().perform(ops.FENCE)


def release() -> None:
    """Order earlier accesses before later stores."""
    if not current().host.orders_stores:
        fence()


def require(condition: Bit, complaint: str, error: type[Error] = UnsupportedInstruction) -> None:
    """Unless the uniform condition holds, end the launch with that error."""
    if not is_const(condition.node, 1):
        number = zlib.crc32(complaint.encode()) >> 1
        COMPLAINTS[number] = error, complaint
        current().perform(ops.REQUIRE, condition.node, imm=number)


def approximates() -> None:
    """Record that a GPU's bits for this instruction may differ from ours."""
    current().approximate.append(current().address)


def remark(oddity: Oddity, lanes: Callable[[], Bit], number: int = 0) -> None:
    """For the checks. Other launches do not even call `lanes`."""
    if wants_remarks() and not is_const((mask := ballot(lanes())).node, 0):
        current().perform(ops.REMARK, mask.node, imm=Remark(oddity, number))


def remark_realigned(address: Callable[[], U32], alignment: int, active: Callable[[], Bit]) -> None:
    remark(Oddity.REALIGNED, lambda: active() & (address() & alignment - 1 != 0), alignment)


def clock() -> U64:
    """The wavefront's cycles at the start of this block."""
    return U64.of(current().perform(ops.CLOCK))
