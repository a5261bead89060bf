"""A launch's images and samplers on a real device, through pyopencl."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyopencl as cl

from fastgcn.api.elements import Misfit
from fastgcn.api.images import Sampler
from fastgcn.cases.images import ImageOf
from fastgcn.cases.model import Buffers, Launch
from fastgcn.cases.scalars import TYPE_NAMES
from fastgcn.device.image_objects import KINDS


class _Copy(NamedTuple):
    """An image of the device, which stands in for a buffer during a launch."""

    image: Any
    buffer: Any
    region: tuple[int, ...]


class LaunchImages:
    def __init__(self, queue: Any, launch: Launch, inputs: Buffers, resident: dict[str, Any]) -> None:
        self._queue, self._inputs, self._resident = queue, inputs, resident
        self._names = [getattr(each, "buffer", None) for each in launch.arguments]
        self._copies: list[_Copy] = []
        self._kept: list[Any] = []  # a kernel does not keep its arguments alive

    def native(self, value: Any, type_name: str) -> Any:
        """None for other arguments. The types must agree, or a driver would take any bytes for a handle."""
        kind = "sampler" if isinstance(value, Sampler) else "image" if isinstance(value, ImageOf) else None
        wanted = next(
            (each for each in ("image", "sampler") if re.fullmatch(rf"{each}\w*_t", type_name)), None
        )
        if kind != wanted and (wanted or type_name in TYPE_NAMES or type_name.endswith("*")):
            raise ValueError(f"does not fit its parameter, a {type_name}")
        if kind is None:
            return None
        self._kept.append(self._sampler(value) if kind == "sampler" else self._image(value, type_name))
        return self._kept[-1]

    def _sampler(self, sampler: Sampler) -> Any:
        address = getattr(cl.addressing_mode, sampler.address.upper())
        filter = getattr(cl.filter_mode, sampler.filter.upper())
        return cl.Sampler(self._queue.context, sampler.normalized, address, filter)

    def _image(self, argument: ImageOf, type_name: str) -> Any:
        buffer = self._resident.get(argument.buffer)
        try:
            layout = argument.over(self._inputs[argument.buffer]).layout(type_name)
        except Misfit as misfit:
            raise ValueError(str(misfit)) from None
        kind, order = layout.format.kind, layout.format.order.upper().replace("SRGB", "sRGB")
        format = cl.ImageFormat(
            getattr(cl.channel_order, order), getattr(cl.channel_type, layout.format.type.upper())
        )
        descriptor = cl.ImageDescriptor()
        descriptor.image_type = getattr(cl.mem_object_type, f"IMAGE{kind.upper()}")
        sizes = dict(zip(KINDS[kind].extents, layout.sizes, strict=True))
        descriptor.array_size = sizes.pop("array_size", 0)
        descriptor.shape, descriptor.pitches = (*sizes.values(), 1, 1)[:3], (0, 0)
        descriptor.num_mip_levels = descriptor.num_samples = 0
        descriptor.buffer = buffer if kind == "1d_buffer" else None
        flags = cl.mem_flags.READ_ONLY if order == "sRGBA" else cl.mem_flags.READ_WRITE
        image = cl.Image(self._queue.context, flags, format, desc=descriptor)
        if kind != "1d_buffer":
            if self._names.count(argument.buffer) > 1:
                raise ValueError(f"OpenCL cannot pass {argument.buffer} as an image and a second time")
            self._copies.append(_Copy(image, buffer, (*layout.sizes, 1, 1)[:3]))
        return image

    @contextmanager
    def in_step(self) -> Iterator[None]:
        """Copies each buffer to its image, and afterwards back."""
        for image, buffer, region in self._copies:
            cl.enqueue_copy(self._queue, image, buffer, offset=0, origin=(0, 0, 0), region=region)
        yield
        for image, buffer, region in self._copies:
            cl.enqueue_copy(self._queue, buffer, image, offset=0, origin=(0, 0, 0), region=region)
