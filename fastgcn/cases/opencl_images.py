"""Images and samplers on a real device, through pyopencl."""

import re
from typing import Any

import numpy as np
import pyopencl as cl

from fastgcn.api.elements import Misfit
from fastgcn.api.images import Sampler
from fastgcn.cases.model import Buffers, ImageOf, Launch
from fastgcn.cases.scalars import TYPE_NAMES
from fastgcn.device.image_objects import KINDS, ImageLayout

# OpenCL's numbers, since pyopencl does not name them all.
_FIRST_ORDERS = "r", "a", "rg", "ra", "rgb", "rgba", "bgra", "argb", "intensity", "luminance"
_ORDERS = {name: code for code, name in enumerate(_FIRST_ORDERS, 0x10B0)} | {"depth": 0x10BD, "srgba": 0x10C1}


def native_format(order: str, type: str) -> Any:
    return cl.ImageFormat(_ORDERS[order], getattr(cl.channel_type, type.upper()))


def native_sampler(context: Any, sampler: Sampler) -> Any:
    address = getattr(cl.addressing_mode, sampler.address.upper())
    return cl.Sampler(context, sampler.normalized, address, getattr(cl.filter_mode, sampler.filter.upper()))


def native_image(context: Any, layout: ImageLayout, memory: Any) -> Any:
    """Over an array of the host or, for a 1d_buffer, over a buffer."""
    kind, order = layout.format.kind, layout.format.order
    sizes, descriptor = dict(zip(KINDS[kind].extents, layout.sizes, strict=True)), cl.ImageDescriptor()
    descriptor.image_type = getattr(cl.mem_object_type, f"IMAGE{kind.upper()}")
    descriptor.shape = [sizes.get(extent, 1) for extent in KINDS["3d"].extents]
    descriptor.array_size = sizes.get("array_size", 0)  # last, since setting the shape overwrites it
    format = native_format(order, layout.format.type)
    flags = cl.mem_flags.READ_ONLY if order == "srgba" else cl.mem_flags.READ_WRITE
    if kind == "1d_buffer":
        descriptor.buffer = memory
        return cl.Image(context, flags, format, desc=descriptor)
    return cl.Image(context, flags | cl.mem_flags.USE_HOST_PTR, format, desc=descriptor, hostbuf=memory)


def update_host(queue: Any, image: Any, layout: ImageLayout) -> None:
    """Mapping an image brings the array under it up to date."""
    region = (*layout.sizes, 1, 1)[:3]
    mapped, *_ = cl.enqueue_map_image(queue, image, cl.map_flags.READ, (0, 0, 0), region, (1,), np.uint8)
    mapped.base.release(queue).wait()


class LaunchImages:
    """During one launch, images stand in for their buffers."""

    def __init__(self, queue: Any, launch: Launch, inputs: Buffers, resident: dict[str, Any]) -> None:
        self._queue, self._inputs, self._resident = queue, inputs, resident
        self._names = [getattr(each, "buffer", None) for each in launch.arguments]
        self._copies: list[tuple[Any, ImageLayout, np.ndarray, Any]] = []
        self._kept: list[Any] = []  # a kernel does not keep its arguments alive

    def native(self, value: Any, type_name: str) -> Any:
        """None for other arguments. The types must agree, or a driver would take any bytes for a handle."""
        given = {Sampler: "sampler", ImageOf: "image"}.get(type(value))
        wanted = match[1] if (match := re.fullmatch(r"(image|sampler)\w*_t", type_name)) else None
        if given != wanted and (wanted or type_name in TYPE_NAMES or type_name.endswith("*")):
            raise ValueError(f"does not fit its parameter, a {type_name}")
        if given == "sampler":
            self._kept.append(native_sampler(self._queue.context, value))
        elif given == "image":
            self._kept.append(self._image(value, type_name))
        return self._kept[-1] if given else None

    def _image(self, argument: ImageOf, type_name: str) -> Any:
        array, context = self._inputs[argument.buffer].copy(), self._queue.context
        try:
            layout = argument.over(array).layout(type_name)
        except Misfit as misfit:
            raise ValueError(str(misfit)) from None
        buffer = self._resident[argument.buffer]
        if layout.format.kind == "1d_buffer":
            return native_image(context, layout, buffer)
        if self._names.count(argument.buffer) > 1:
            raise ValueError(f"OpenCL cannot pass {argument.buffer} as an image and a second time")
        cl.enqueue_copy(self._queue, array, buffer)
        self._copies.append((image := native_image(context, layout, array), layout, array, buffer))
        return image

    def copy_back(self) -> None:
        for image, layout, array, buffer in self._copies:
            update_host(self._queue, image, layout)
            cl.enqueue_copy(self._queue, buffer, array)
