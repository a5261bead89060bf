"""Finds the pointers that each access's address is made from, by following the upper halves of addresses.

As compilers do, it takes a pointer plus an offset to stay within the pointer's allocation, unless the
offset is 64 bits of data: programs do pass the distance between two arrays.
"""

from collections.abc import Iterator, Mapping
from enum import IntEnum

from fastgcn.device.dispatch import Dispatch
from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import FOLDS
from fastgcn.jit.opt.liveness import BlockDemand
from fastgcn.loaders.model import KernelInfo, ParameterKind, Supply
from fastgcn.machine.memory import APERTURE_SHIFT, ARGUMENTS, WINDOWS, Aperture
from fastgcn.machine.registers import Register
from fastgcn.tools.checks.dataflow import before_blocks


class Base(IntEnum):
    """Any other is the offset of a pointer in the arguments."""

    UNKNOWN = -1  # a plain number, or a pointer that was loaded or taken apart
    CODE = -2
    SCRATCH = -3
    DISPATCH = -4  # its arguments, its packet and its queue, to which no kernel stores
    DATA = -5  # the upper half of 64 bits that were loaded or passed, which may lead anywhere


Bases = frozenset[int]
Value = int | Bases
"""A constant, or what the upper dword may be made from."""
Registers = dict[int, Value]

_UNKNOWN: Bases = frozenset({Base.UNKNOWN})
_DATA: Bases = frozenset({Base.UNKNOWN, Base.DATA})
_NEVER_SHARED: Bases = frozenset({Base.SCRATCH, Base.DISPATCH})
_BY_UPPER_HALF: dict[int, Bases] = {
    ARGUMENTS.start >> APERTURE_SHIFT: frozenset({Base.DISPATCH}),
    **dict.fromkeys((Aperture.SCRATCH, Aperture.PRIVATE), frozenset({Base.SCRATCH})),
}
_SUPPLIED = {
    Supply.DISPATCH_POINTER: Base.DISPATCH,
    Supply.QUEUE_POINTER: Base.DISPATCH,
    Supply.SCRATCH_DESCRIPTOR: Base.SCRATCH,
    Supply.FLAT_SCRATCH_INIT: Base.SCRATCH,
}
_KEEP_THE_LAST = (ops.COPY, ops.HIGH, ops.PACK)


def _bases(value: Value, width: int = 32) -> Bases:
    return _BY_UPPER_HALF.get(value >> width - 32, _UNKNOWN) if isinstance(value, int) else value


def _sum(a: Bases, b: Bases) -> Bases:
    return a | b - _UNKNOWN if b <= _DATA else b | a - _UNKNOWN if a <= _DATA else _UNKNOWN


def _either(a: Registers, b: Registers) -> Registers:
    both = a.keys() & b.keys()
    return {each: a[each] if a[each] == b[each] else _bases(a[each]) | _bases(b[each]) for each in both}


def _result(node: Node, operands: list[Value]) -> Value:
    op = node.op
    if op in FOLDS and all(isinstance(each, int) for each in operands):
        return FOLDS[op](node.args[0].width, *operands) & (1 << node.width) - 1
    if node.width < 32 or not operands:
        return _UNKNOWN
    bases = [_bases(each, max(arg.width, 32)) for each, arg in zip(operands, node.args, strict=True)]
    if op in _KEEP_THE_LAST:
        return bases[-1]
    if op is ops.ADD or op is ops.OR:
        # A constant dword here is an offset or a descriptor's stride, even if it equals an aperture.
        is_plain = [isinstance(each, int) and (op is ops.OR or node.width == 32) for each in operands]
        return _sum(*(_UNKNOWN if plain else each for plain, each in zip(is_plain, bases, strict=True)))
    if op is ops.SELECT:
        return bases[1] | bases[2]
    if op is ops.SHL or op is ops.MUL:
        return _DATA if _DATA in bases else _UNKNOWN
    if op is ops.SUB:  # the distance between two pointers leads from one to the other
        return bases[0] if bases[1] == _UNKNOWN else bases[0] | bases[1] | _UNKNOWN
    return bases[0] if op is ops.READ_LANE or (op is ops.AND and isinstance(operands[1], int)) else _UNKNOWN


class Pointers:
    def __init__(self, demands: Mapping[int, BlockDemand], entry: int, kernel: KernelInfo) -> None:
        """The blocks are all of the kernel's, and index no registers. Without any, nothing is known."""
        self._demands = demands
        parameters = kernel.parameters or ()
        self._pointers = [each.offset for each in parameters if each.kind is ParameterKind.GLOBAL_POINTER]
        self._in_arguments: dict[int, Bases] = {each + 4: frozenset({each}) for each in self._pointers}
        for each in parameters:
            if each.kind is ParameterKind.VALUE and each.size == 8:
                self._in_arguments[each.offset + 4] = _DATA
        self._at: dict[int, Bases] = {}
        """By the address of each instruction that reaches memory."""
        self._written: Bases = frozenset() if demands else _UNKNOWN
        blocks = {key: demand.block for key, demand in demands.items()}
        if blocks:
            before_blocks(blocks, entry, dict(self._start(kernel)), self._after, _either)

    def is_global(self, address: int) -> bool:
        """Whether that instruction cannot reach scratch or, by a flat address, LDS."""
        return self._at.get(address, _UNKNOWN).isdisjoint((Base.UNKNOWN, Base.SCRATCH))

    def is_within(self, address: int, bases: Bases) -> bool:
        return self._at.get(address, _UNKNOWN) <= bases

    def unshared(self, dispatch: Dispatch) -> Bases:
        """Those that no wavefront of the launch can race through: to scratch, and to what it cannot write."""
        places = {base: dispatch.argument(base) for base in self._pointers}
        places[Base.CODE] = dispatch.program.image.base
        allocations = {base: dispatch.allocation_at(place) for base, place in places.items() if place}
        written = {allocations.get(base) for base in self._written - _NEVER_SHARED if places.get(base) != 0}
        return _NEVER_SHARED | {
            base
            for base, each in allocations.items()
            if each and (not each.writable_bytes or written.isdisjoint((each, None)))
        }

    def _start(self, kernel: KernelInfo) -> Iterator[tuple[int, Value]]:
        yield Register.CODE_BASE + 1, frozenset({Base.CODE})
        for supplied in kernel.initial_sgprs:
            first = supplied.first
            if supplied.supply is Supply.ARGUMENT_POINTER:
                yield from ((first, supplied.index), (first + 1, ARGUMENTS.start >> APERTURE_SHIFT))
            elif supplied.supply is Supply.PRELOADED_ARGUMENTS:
                for index in range(supplied.count):
                    yield first + index, self._in_arguments.get(supplied.index + 4 * index, _UNKNOWN)
            elif supplied.supply in _SUPPLIED:
                yield first + 1, frozenset({_SUPPLIED[supplied.supply]})

    def _after(self, key: int, before: Registers) -> Registers:
        demand, after, values = self._demands[key], dict(before), dict[Node, Value]()
        for node in filter(demand.demands.__contains__, demand.block.nodes):
            op = node.op
            if op is ops.CONST:
                values[node] = node.imm
            elif op is ops.GET:
                values[node] = before.get(node.imm, _UNKNOWN)
            elif op is ops.PUT:
                after[node.imm] = values[node.args[0]]
            elif node in demand.replacements:
                values[node] = values[demand.replacements[node]]
            elif op is ops.SCALAR_LOAD:
                values[node] = values[node.args[0]]
                self._note(node, _bases(values[node], 64))
            elif op is ops.PART and isinstance(location := values[node.args[0]], int):
                values[node] = self._in_arguments.get(location + 4 * node.imm - ARGUMENTS.start, _UNKNOWN)
            elif op is ops.PART and node.imm % 2:
                values[node] = _DATA
            elif op in (ops.LOAD, ops.STORE, ops.ATOMIC) and node.imm.space >= WINDOWS:
                values[node] = _UNKNOWN
                self._note(node, _sum(_bases(values[node.args[0]], 64), _bases(values[node.args[2]])))
            else:
                values[node] = _result(node, [values[arg] for arg in node.args])
        return after

    def _note(self, access: Node, bases: Bases) -> None:
        self._at[access.address] = bases | self._at.get(access.address, bases)
        if access.op is ops.STORE or access.op is ops.ATOMIC:
            self._written |= bases
