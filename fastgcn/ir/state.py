"""Symbolic access to registers by their `machine.registers` numbers, and the end of a block."""

from collections.abc import Sequence

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.effects import require
from fastgcn.ir.immediates import Scalar
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.values import U32, U64, Bit, Value, halves, lanes, pack
from fastgcn.machine.registers import VECTOR, Register


def get(register: int) -> U32:
    return U32.of(current().get(register))


def put(register: int, value: Value, mask: Bit | None = None) -> None:
    """Write a dword, in all lanes or in those of `mask`."""
    build = current()
    if mask is None:
        return build.put(register, value.node)
    dword = value if value.width == 32 else U32(value)
    build.put(register, build.apply(ops.SELECT, mask.node, dword.node, build.get(register)))


def get_pair(register: int) -> U64:
    return pack(get(register), get(register + 1))


def put_pair(register: int, value: Value) -> None:
    for offset, half in enumerate(halves(value)):
        put(register + offset, half)


def get_scalar(scalar: Scalar) -> Node:
    return (get if scalar.width == 32 else get_pair)(scalar.register).node


def put_scalar(scalar: Scalar, value: Node) -> None:
    if scalar.width == 32:
        put(scalar.register, U32.of(value))
    else:
        put_pair(scalar.register, U64.of(value))


def rarely(case: Bit, among: Bit | None = None) -> Bit:
    """The same in those lanes, or the active. Compiled code may leave out what only this case needs."""
    if case.constant is not None:
        return case
    active = lanes(get_pair(Register.EXEC)) if among is None else among
    return Bit.of(current().apply(ops.UNLIKELY, case.node, active.node))


def _checked(registers: range, index: U32) -> Node:
    require(index < len(registers), "its index points past the kernel's registers")
    return (index + (registers.start - VECTOR if registers.start >= VECTOR else registers.start)).node


def get_indexed(registers: range, index: U32) -> U32:
    """`registers[index]`, for a uniform index; past the end the launch fails."""
    op = ops.GET_INDEXED if registers.start >= VECTOR else ops.GET_SCALAR_INDEXED
    return U32.of(current().perform(op, _checked(registers, index)))


def put_indexed(registers: range, index: U32, value: U32) -> None:
    """Write all lanes of `registers[index]`."""
    op = ops.PUT_INDEXED if registers.start >= VECTOR else ops.PUT_SCALAR_INDEXED
    current().perform(op, _checked(registers, index), value.node)


def leave(
    next_key: U64, successors: Sequence[int] | None, instructions: int, cycles: int, may_loop: bool
) -> Block:
    """End the block. `successors` are the keys where it can go on, or None if they are computed.

    Every loop needs a block that `may_loop`, or its wavefront could never be stopped.
    """
    build = current()
    build.perform(ops.COUNT, U32(instructions).node, U32(cycles).node)
    key = build.perform(ops.PREEMPTIBLE, next_key.node) if may_loop else next_key.node
    return build.finish(key, None if successors is None else tuple(successors))
