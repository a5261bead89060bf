"""Images and samplers as kernel arguments."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastgcn.api.arguments import Described, as_array
from fastgcn.api.elements import Misfit
from fastgcn.device import image_objects
from fastgcn.device.image_objects import (
    ADDRESS_MODES,
    FILTERS,
    KINDS,
    ORDERS,
    TYPES,
    ImageFormat,
    ImageLayout,
)
from fastgcn.errors import ArgumentError
from fastgcn.isa.targets import Target
from fastgcn.loaders.model import Parameter, ParameterKind
from fastgcn.machine.elements import Number

_IMAGE_TYPE = re.compile(r"image([123]d(?:_array|_buffer)?)(?:_depth)?_t")
_OPENCL_PREFIX = re.compile(r"^clk?_(address_|filter_)?")


def _known(keyword: str, word: object, names: Collection[str]) -> str:
    """In any letter case, and with or without OpenCL's prefix."""
    if (name := _OPENCL_PREFIX.sub("", str(word).lower())) not in names or not isinstance(word, str):
        raise ArgumentError(f"{keyword} must be one of {', '.join(names)}, not {word!r}")
    return name


def _flag(keyword: str, value: object) -> bool:
    if not isinstance(value, int | np.bool_):
        raise ArgumentError(f"{keyword} must be True or False, not {value!r}")
    return bool(value)


@dataclass(frozen=True)
class Sampler(Described):
    """An argument for a `sampler_t`."""

    normalized: bool = False
    address: str = "clamp_to_edge"
    filter: str = "nearest"
    _descriptor: np.ndarray = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        normalized = _flag("normalized", self.normalized)
        address, filter = (
            _known("address", self.address, ADDRESS_MODES),
            _known("filter", self.filter, FILTERS),
        )
        if address.endswith("repeat") and not normalized:
            raise ArgumentError(f"a sampler with the address mode {address} must be normalized")
        data = image_objects.sampler_descriptor(normalized, [ADDRESS_MODES[address]] * 3, FILTERS[filter])
        vars(self).update(
            normalized=normalized, address=address, filter=filter, _descriptor=np.frombuffer(data, np.uint8)
        )

    def descriptor(self, parameter: Parameter, target: Target, address: int) -> np.ndarray:
        if parameter.kind is ParameterKind.IMAGE:
            raise Misfit("is an image and takes Image(array), not Sampler")
        return self._descriptor


class Image(Described):
    """An argument for an image, over an array that changes in place. docs/images.md has the keywords."""

    array: np.ndarray

    def __init__(
        self,
        array: Any,
        *,
        kind: str | None = None,
        order: str | None = None,
        type: str | None = None,
        normalized: bool = False,
        sampler: Sampler | None = None,
    ) -> None:
        try:
            self.array, self.exporter = as_array(array)
        except Misfit as misfit:
            raise ArgumentError(f"Image's argument {str(misfit).removeprefix('is a pointer and ')}") from None
        if sampler is not None and not isinstance(sampler, Sampler):
            raise ArgumentError(f"sampler must be a fastgcn.Sampler, not {sampler!r}")
        self.kind, self.sampler = None if kind is None else _known("kind", kind, KINDS), sampler
        order = None if order is None else _known("order", order, ORDERS)
        self.type = self._type(type, _flag("normalized", normalized) or order == "srgba")
        self.order = self._order(order)
        self._descriptors: dict[bytes, np.ndarray] = {}  # launches keep no array alive
        try:
            self.layout()
        except Misfit as misfit:
            raise ArgumentError(f"this Image {misfit}") from None

    def __repr__(self) -> str:
        return f"<Image {self.array.shape} {self.order} {self.type}>"

    def _type(self, given: str | None, normalized: bool) -> str:
        dtype = self.array.dtype.name
        names = [name for name, each in TYPES.items() if each.dtype == dtype]
        if not names:
            dtypes = ", ".join(dict.fromkeys(each.dtype for each in TYPES.values()))
            raise ArgumentError(f"an image holds {dtypes}, not {dtype}; convert the array with .astype()")
        if normalized:
            names = [name for name in names if TYPES[name].number in (Number.UNORM, Number.SNORM)]
        if given is not None:
            if (name := _known("type", given, TYPES)) not in names:
                wanted = "normalized" if TYPES[name].dtype == dtype else f"held in {dtype}"
                raise ArgumentError(f"an image of the type {name} cannot be {wanted}")
            return name
        if not names or TYPES[names[0]].packed:
            raise ArgumentError(f"only integers of 8 or 16 bits can be normalized, not {dtype}")
        return names[0]

    def _order(self, given: str | None) -> str:
        shape = self.array.shape
        orders = [given] if given else [name for name, each in ORDERS.items() if self.type in each.types]
        for name in orders:
            if 2 <= len(shape) <= 4 and ORDERS[name].elements == shape[-1]:
                return name
        counts = " or ".join(map(str, sorted({ORDERS[name].elements for name in orders})))
        advice = "pad three channels to four" if shape[-1:] == (3,) else "for one, pass array[..., None]"
        raise ArgumentError(
            f"an image has 1 to 3 axes and then one for its {counts} channels, so its shape cannot be "
            f"{shape}; {advice}"
        )

    def layout(self, type_name: str = "") -> ImageLayout:
        """For a parameter of that type, which gives the kind if the image does not."""
        declared = match[1] if (match := _IMAGE_TYPE.fullmatch(type_name)) else None
        sizes = self.array.shape[-2::-1]
        kind = self.kind or declared or f"{len(sizes)}d"
        if declared not in (None, kind):
            raise Misfit(f"takes a {declared} image, but got a {kind} one")
        if len(extents := KINDS[kind].extents) != len(sizes):
            axes = ", ".join(reversed(extents))
            raise Misfit(f"is {kind}, so it needs the shape ({axes}, channels), not {self.array.shape}")
        try:
            if self.kind is declared is None and len(sizes) == 1 and sizes[0] > image_objects.MAX_EDGE:
                kind = "1d_buffer"  # no other is that long
            return ImageLayout(ImageFormat(kind, self.order, self.type), sizes, sizes[0])
        except ValueError as error:
            raise Misfit(f"is no valid {kind} image: {error}") from None

    def descriptor(self, parameter: Parameter, target: Target, address: int) -> np.ndarray:
        if parameter.kind is ParameterKind.SAMPLER:
            raise Misfit("is a sampler and takes Sampler(), not Image")
        if not image_objects.has_images(target):
            raise Misfit(f"is an image, and {target} has none")
        layout = self.layout(parameter.type_name)
        if address % image_objects.ALIGNMENT and KINDS[layout.format.kind].type:
            raise Misfit(
                f"is an image, which must start at a multiple of {image_objects.ALIGNMENT} bytes, but it "
                "lies elsewhere inside another array that is mapped; pass a copy"
            )
        data = layout.descriptor(address, target)
        if self.sampler:
            data += self.sampler._descriptor.tobytes()
        return self._descriptors.setdefault(data, np.frombuffer(data, np.uint8))
