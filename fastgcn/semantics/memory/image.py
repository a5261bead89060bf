"""MIMG. An image has one mip level, so levels of detail, biases and gradients are passed over."""

import re
from collections.abc import Callable
from functools import partial

from fastgcn.ir import effects
from fastgcn.ir.values import U32, Bit, select
from fastgcn.isa.instruction import Opcode
from fastgcn.machine.memory import Atomic
from fastgcn.numerics.floats import F32
from fastgcn.numerics.half import F16
from fastgcn.semantics.context import LiftContext, Unsupported
from fastgcn.semantics.memory import elements, number_formats, transfer
from fastgcn.semantics.memory.elements import COMPONENTS
from fastgcn.semantics.memory.image_descriptors import Descriptors, ImageMode
from fastgcn.semantics.memory.sampling import Footprint
from fastgcn.semantics.memory.texels import Texels, why_refused
from fastgcn.semantics.memory.transfer import Datum
from fastgcn.semantics.registry import Meaning

_Access = Callable[[LiftContext, Texels], None]
_MOVE = re.compile(r"image_(load|store)(_mip)?")
_SAMPLE = re.compile(
    r"image_(sample|(?P<gather>gather4))((?P<bias>_b)|(?P<gradients>_c?d)|_lz?)?(_cl)?(?P<offsets>_o)?"
)


def _channels(ctx: LiftContext) -> list[int]:
    return [at for at in COMPONENTS if (ctx.fields["dmask"] or 1) >> at & 1]


def _datum(ctx: LiftContext) -> Datum:
    return Datum("vdata", 4, False, 0 if ctx.fields["d16"] else None)


def _address(ctx: LiftContext, texels: Texels, skipped: int = 0, extra: int = 0) -> list[U32]:
    """A texel's coordinates and `extra` more, after `skipped` dwords. With `a16` each has 16 bits.

    The descriptor says how many axes there are, and `da` whether a layer follows them.
    """
    axes, has_layer = texels.type.axes, ctx.fields["da"] and texels.type.axes < 3
    count = axes + has_layer + extra
    values = ctx.read_dwords("addr", skipped + (count + 1) // 2 if ctx.fields["a16"] else skipped + count)
    values = values[skipped:]
    if ctx.fields["a16"]:
        values = [word for dword in values for word in (dword & 0xFFFF, dword >> 16)]
    layer = [values[axes] if has_layer else U32(0)] * texels.type.is_array
    return [*values[:axes], *layer, *values[axes + has_layer : count]]


def _texel(ctx: LiftContext, texels: Texels, has_level: bool = False) -> tuple[list[U32], Bit]:
    """Its coordinates, and whether the image has it."""
    coordinates = _address(ctx, texels, extra=has_level)
    has_that_level = coordinates.pop() == 0 if has_level else Bit(1)
    inside = texels.holds(coordinates) & has_that_level
    effects.remark(effects.Oddity.OUT_OF_RANGE, lambda: ctx.exec & ~inside)
    return coordinates, inside


def _deliver(ctx: LiftContext, texels: Texels, components: list[U32]) -> None:
    values = [texels.element.selected(components, channel) for channel in _channels(ctx)]
    elements.deliver(ctx, _datum(ctx), values, texels.element.number)


def _load(ctx: LiftContext, texels: Texels, has_level: bool) -> None:
    transfer.order_coherent_load(ctx)
    _deliver(ctx, texels, texels.read(*_texel(ctx, texels, has_level)))


def _store(ctx: LiftContext, texels: Texels, has_level: bool) -> None:
    channels = _channels(ctx)
    values = elements.stored_values(ctx, _datum(ctx), len(channels), texels.element.number)
    given = dict(zip(channels, values, strict=True))
    texels.write(*_texel(ctx, texels, has_level), [given.get(at, U32(0)) for at in COMPONENTS])


def _atomic(ctx: LiftContext, texels: Texels, kind: Atomic) -> None:
    operands = 2 if kind in (Atomic.COMPARE_SWAP, Atomic.FLOAT_COMPARE_SWAP) else 1
    size = 4 * len(_channels(ctx)) // operands
    if size not in (4, 8):
        raise Unsupported("its dmask gives neither 32 nor 64 bits")
    fits = Bit(size == texels.texel_bytes)
    texels.descriptors.require(fits, f"it works on {size} bytes, and a texel has {texels.texel_bytes}")
    coordinates, inside = _texel(ctx, texels)
    transfer.exchange_inside(ctx, kind, Datum("vdata", size, False, None), texels.place(coordinates), inside)


def _sizes(ctx: LiftContext, texels: Texels) -> None:
    """Of the level in `addr`, and then the number of levels."""
    is_first = ctx.read("addr") & (0xFFFF if ctx.fields["a16"] else -1) == 0
    sizes = [select(is_first, size, 0) for size in [*texels.sizes, U32(1), U32(1)][:3]]
    transfer.deliver(ctx, Datum("vdata", 4, False, None), [[*sizes, U32(1)][at] for at in _channels(ctx)])


def _sample(ctx: LiftContext, texels: Texels, name: re.Match[str]) -> None:
    axes, is_short = texels.type.axes, ctx.fields["a16"]
    gradients = 2 * ((axes + 1) // 2 if is_short else axes) if name["gradients"] else 0
    address = _address(ctx, texels, bool(name["offsets"]) + bool(name["bias"]) + gradients)
    with number_formats.exact_rules():
        point = [F16(each).to_f32() if is_short else F32(each) for each in address]
    offsets = ctx.read("addr") if name["offsets"] else None
    transfer.order_coherent_load(ctx)
    if not name["gather"]:
        _deliver(ctx, texels, Footprint(ctx, texels, point, offsets, is_gather=False).filtered())
    elif axes == 2:
        values = Footprint(ctx, texels, point, offsets, is_gather=True).gathered(_channels(ctx)[0])
        elements.deliver(ctx, _datum(ctx), values, texels.element.number)
    else:
        texels.descriptors.require(Bit(0), "only a 2D image can be gathered from")


def _run(access: _Access, ctx: LiftContext) -> None:
    for flag in ("r128", "lwe"):
        if ctx.fields[flag]:
            raise Unsupported(f"{flag} is not emulated")
    descriptors, mode = Descriptors(ctx), ImageMode.unpacked(ctx.image_mode)
    if refusal := why_refused(mode):
        descriptors.require(Bit(0), refusal)
    else:
        access(ctx, Texels(ctx, descriptors, mode))


def _access(opcode: Opcode) -> _Access | None:
    if move := _MOVE.fullmatch(opcode.operation):
        return partial(_load if move[1] == "load" else _store, has_level=bool(move[2]))
    if sample := _SAMPLE.fullmatch(opcode.operation):
        return partial(_sample, name=sample)
    if (kind := transfer.atomic_kind(opcode)) is not None:
        return partial(_atomic, kind=kind)
    return _sizes if opcode.operation == "image_get_resinfo" else None


def image_access(opcode: Opcode) -> Meaning | None:
    access = _access(opcode)
    return partial(_run, access) if access else None
