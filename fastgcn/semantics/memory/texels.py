"""An image in memory: its sizes, and reading and writing a texel. No image is tiled."""

from collections.abc import Sequence
from functools import reduce

from fastgcn.ir import effects
from fastgcn.ir.effects import Place
from fastgcn.ir.values import U32, U64, Bit, pack, select
from fastgcn.machine.elements import WIDTHS, Number
from fastgcn.machine.images import BASE_SHIFT, MAX_TEXELS, UNTILED, ImageField, ImageType
from fastgcn.numerics.elementary import exponential, logarithm
from fastgcn.numerics.floats import F32
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import number_formats, transfer
from fastgcn.semantics.memory.elements import COMPONENTS, Element
from fastgcn.semantics.memory.image_descriptors import Descriptors, ImageMode
from fastgcn.semantics.memory.transfer import Part

_SRGB_COMPONENTS = 3  # alpha is linear


def why_refused(mode: ImageMode) -> str | None:
    if mode.type not in list(ImageType):
        return "its descriptor is not of a 1D, 2D or 3D image, or of an array; no other type is emulated"
    if mode.data_format not in WIDTHS or mode.number_format not in list(Number):
        return "its image's format is invalid, or is a compressed or depth-stencil one, which is not emulated"
    return None


def _from_srgb(dword: U32) -> U32:
    value = F32(dword)
    with number_formats.exact_rules():
        curve = exponential(logarithm((value + 0.055) / 1.055) * 2.4)
        return U32(select(value <= 0.04045, value / 12.92, select(value < 1.0, curve, 1.0)))


class Texels:
    """A texel's coordinates are one for each axis, and then an array's layer."""

    def __init__(self, ctx: LiftContext, descriptors: Descriptors, mode: ImageMode) -> None:
        self._ctx, self.descriptors, self.mode = ctx, descriptors, mode
        self.type, widths = ImageType(mode.type), WIDTHS[mode.data_format]
        self.texel_bytes, self.is_srgb = sum(widths) // 8, mode.number_format == Number.SRGB
        number = U32(Number.UNORM if self.is_srgb else mode.number_format)
        selectors = [descriptors[ImageField.SELECTORS].field(3 * at, 3) for at in COMPONENTS]
        self.element = Element([U32(width) for width in widths], number, selectors)

        extents = (ImageField.WIDTH, ImageField.HEIGHT, ImageField.DEPTH)[: self.type.axes]
        self.sizes = [descriptors[field] + 1 for field in extents]
        self._strides = [U32(1), descriptors[ImageField.PITCH] + 1]
        rows = self.sizes[1] if self.type.axes > 1 else U32(1)
        self._strides.append(self._strides[1] * rows)
        self._base = pack(descriptors[ImageField.BASE_LOW], descriptors[ImageField.BASE_HIGH]) << BASE_SHIFT
        if self.type.is_array:
            first = descriptors[ImageField.FIRST_LAYER]
            last = descriptors[ImageField.DEPTH if ctx.target.generation == 9 else ImageField.LAST_LAYER]
            self.sizes.append(last.max(first) - first + 1)
            self._base += U64(first) * U64(self._strides[2]) * self.texel_bytes
        self._require_plain()

    def _require_plain(self) -> None:
        descriptors = self.descriptors
        is_untiled = descriptors[ImageField.TILING] == UNTILED[self._ctx.target.generation]
        is_plain = (descriptors[ImageField.MIP_LEVELS] | descriptors[ImageField.COMPRESSED]) == 0
        descriptors.require(is_untiled & is_plain, "tiled, compressed and mipmapped images are not emulated")
        if len(self.sizes) == 3:
            fits = U64(self._strides[2]) * U64(self.sizes[2]) <= MAX_TEXELS
            descriptors.require(fits, f"images of more than {MAX_TEXELS:,} texels are not emulated")

    def holds(self, coordinates: Sequence[U32]) -> Bit:
        return reduce(Bit.__and__, (at < size for at, size in zip(coordinates, self.sizes, strict=True)))

    def place(self, coordinates: Sequence[U32]) -> Place:
        index = reduce(U32.__add__, map(U32.__mul__, coordinates, self._strides))
        shift = (self.texel_bytes & -self.texel_bytes).bit_length() - 1
        return effects.in_memory(self._base + (U64(index) * (self.texel_bytes >> shift) << shift))

    def _parts(self, coordinates: Sequence[U32], inside: Bit) -> list[Part]:
        return [Part(self.place(coordinates), self.texel_bytes, inside)]

    def read(self, coordinates: Sequence[U32], inside: Bit) -> list[U32]:
        """Its components, in the order of memory. They are zero where not `inside`."""
        dwords = transfer.gather(self._ctx, self._parts(coordinates, inside), (self.texel_bytes + 3) // 4)
        # All-zero bits are zero in every other number format.
        shows_outside = self.mode.number_format == Number.SNORM_OGL
        components = self.element.components(dwords, inside if shows_outside else Bit(1))
        if self.is_srgb:
            components[:_SRGB_COMPONENTS] = map(_from_srgb, components[:_SRGB_COMPONENTS])
        return components

    def write(self, coordinates: Sequence[U32], inside: Bit, channels: Sequence[U32]) -> None:
        self.descriptors.require(Bit(not self.is_srgb), "an sRGB image can only be read")
        transfer.scatter(self._ctx, self._parts(coordinates, inside), self.element.packed(channels))
