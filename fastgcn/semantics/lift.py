"""Turns a run of instructions into one block of lane IR."""

from collections.abc import Container, Sequence

from fastgcn.ir import effects, state
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Block
from fastgcn.ir.values import U32, U64, Bit, pack, select
from fastgcn.isa.instruction import Format, Instruction, Opcode
from fastgcn.machine.host import PORTABLE, HostTarget
from fastgcn.machine.keys import (
    ADDRESS_MASK,
    IMAGE_MODE_SHIFT,
    MODE_SHIFT,
    STOP_SHIFT,
    Stop,
    image_mode_of,
    make_key,
    mode_of,
)
from fastgcn.machine.registers import Register
from fastgcn.semantics import memory, salu, valu  # noqa: F401  (they fill the registry)
from fastgcn.semantics.context import Jump, LiftContext, Shape, Unsupported
from fastgcn.semantics.mode import mode_key
from fastgcn.semantics.registry import meaning_of

__all__ = ["Shape", "lift", "mode_key", "why_unsupported"]

_SCALAR_FORMATS = frozenset(
    {Format.SOP1, Format.SOP2, Format.SOPK, Format.SOPC, Format.SOPP, Format.SMRD, Format.SMEM}
)


def lift(
    instructions: Sequence[Instruction],
    key: int,
    shape: Shape,
    host: HostTarget = PORTABLE,
    pauses: Container[int] = (),
    builder_type: type[Builder] = Builder,
) -> Block:
    """The instructions are consecutive. The block may end before the last; `origins` are those in it.

    An instruction that cannot run ends the block, and fails only if it is executed. One whose address
    is among the `pauses` ends the wavefront's turn. An image instruction must be alone.
    """
    with builder_type(key, host) as builder:
        ctx = LiftContext(shape, mode_of(key), image_mode_of(key))
        if is_image_access(instructions[0]) and not ctx.image_mode:
            return _to_image_mode(ctx, instructions[0], key)
        count = 0
        for instruction in instructions:
            builder.begin(instruction)
            ctx.begin(instruction)
            count += 1
            try:
                _record(ctx)
            except Unsupported as failure:
                effects.require(Bit(0), str(failure), failure.error)
                ctx.jump, ctx.stop = None, Stop.END
            if instruction.address in pauses and ctx.stop is Stop.NONE:
                ctx.stop = Stop.PAUSE
            if ctx.jump or ctx.stop not in (Stop.NONE, Stop.SLEEP) or not ctx.mode_is_known:
                break
        return _leave(ctx, count)


def why_unsupported(opcode: Opcode) -> str | None:
    """None if the opcode runs."""
    if meaning_of(opcode):
        return None
    if opcode.format is Format.MIMG:
        return "depth comparisons, unconverted texels, levels of detail and gather4h are not emulated"
    if opcode.format in (Format.EXP, Format.VINTRP) or "interpolates" in opcode.traits:
        return "export and interpolation belong to graphics shaders, which are not emulated"
    if opcode.operation.startswith("s_rfe_"):
        return "only a trap handler can return from a trap, and none is installed"
    return f"{opcode.operation} is not emulated"


def is_image_access(instruction: Instruction) -> bool:
    return instruction.opcode is not None and instruction.opcode.format is Format.MIMG


def _to_image_mode(ctx: LiftContext, instruction: Instruction, key: int) -> Block:
    """A block without instructions, which goes to this one as it is translated for its descriptors."""
    from fastgcn.semantics.memory.image_descriptors import packed_mode

    ctx.begin(instruction)
    next_key = pack(0, packed_mode(ctx) << IMAGE_MODE_SHIFT - MODE_SHIFT) | key
    return state.leave(next_key, None, instructions=0, cycles=0, may_loop=False)


def _record(ctx: LiftContext) -> None:
    opcode = ctx.instruction.opcode
    if opcode is None:
        raise Unsupported(f"it is not a valid instruction on {ctx.target}")
    if ctx.mode.skips_vectors and opcode.format not in _SCALAR_FORMATS:
        return
    record = meaning_of(opcode)
    if record is None:
        raise Unsupported(why_unsupported(opcode))
    record(ctx)


def _leave(ctx: LiftContext, count: int) -> Block:
    mode = mode_key(ctx.mode.bits)
    run_time_mode = U32(mode) if ctx.mode_is_known else mode_key(state.get(Register.MODE))
    upper = run_time_mode | ctx.stop << (STOP_SHIFT - MODE_SHIFT)
    taken, target = ctx.jump or Jump(Bit(0), 0)
    key: U64 = select(taken, pack(target, upper), pack(ctx.next_address, upper))

    ways = [way for way, never in ((target, 0), (ctx.next_address, 1)) if taken.constant != never]
    offsets = [way & ADDRESS_MASK for way in ways if isinstance(way, int)]
    is_computed = len(offsets) < len(ways)
    successors: list[int] | None = [make_key(offset, mode) for offset in dict.fromkeys(offsets)]
    if ctx.stop is Stop.END:
        successors = []
    elif is_computed or not ctx.mode_is_known:
        successors = None
    may_loop = is_computed or min(offsets) <= ctx.instruction.address
    return state.leave(key, successors, count, ctx.cycles, may_loop)
