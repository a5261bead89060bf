"""The calls of the image extension. A handle is the address of a descriptor, which kernels read."""

import ctypes
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from fastgcn.device import image_objects
from fastgcn.device.image_objects import (
    ADDRESS_MODES,
    ALIGNMENT,
    KINDS,
    ORDERS,
    TYPES,
    ImageFormat,
    ImageLayout,
)
from fastgcn.hsa import abi
from fastgcn.hsa.abi import ImageStatus
from fastgcn.hsa.calls import U32, Refusal, u32, u64
from fastgcn.hsa.locks import Locks
from fastgcn.hsa.process import Process
from fastgcn.hsa.topology import Topology, target_of
from fastgcn.hsa.window import Window
from fastgcn.machine.images import Filter
from fastgcn.memory.allocations import Memory

_GEOMETRIES = dict(enumerate([*KINDS, "2d", "2d_array"]))  # the last two hold depths
_ORDER_NAMES, _TYPE_NAMES = ({each.code: name for name, each in table.items()} for table in (ORDERS, TYPES))
_ADDRESSES = dict(enumerate(ADDRESS_MODES.values()))
_READ_ONLY, _WRITE_ONLY, _READ_WRITE = 1, 2, 4
_LINEAR_LAYOUT = 1


class _Image(NamedTuple):
    layout: ImageLayout
    address: int


def _format(geometry: int, format: Any) -> ImageFormat | None:
    try:
        names = _GEOMETRIES[geometry], _ORDER_NAMES[format.channel_order], _TYPE_NAMES[format.channel_type]
        return ImageFormat(*names) if geometry < len(KINDS) or names[1] == "depth" else None
    except (KeyError, ValueError):
        return None


class Images:
    """No image is tiled, so the opaque layout is the linear one."""

    def __init__(
        self, topology: Topology, process: Process, window: Window, memory: Memory, locks: Locks
    ) -> None:
        self._topology, self._process, self._window = topology, process, window
        self._memory, self._locks = memory, locks
        self._images: dict[int, _Image] = {}
        self._sizes: dict[int, int] = {}  # of all descriptors, by handle

    def _read(self, kind: Any, pointer: int) -> Any:
        if not pointer:
            raise Refusal
        return kind.from_buffer_copy(self._process.read(pointer, ctypes.sizeof(kind)))

    def _publish(self, descriptor: bytes, label: str) -> int:
        handle = self._window.take(len(descriptor), zeroed=False)
        ctypes.memmove(handle, descriptor, len(descriptor))
        self._memory.map_at_host(handle, len(descriptor), writable=False, label=label)
        self._sizes[handle] = len(descriptor)
        return handle

    def _withdraw(self, handle: int) -> None:
        if handle not in self._sizes:
            raise Refusal
        self._memory.unmap(handle)
        self._window.give_back(handle, self._sizes.pop(handle))

    def hsa_ext_image_get_capability(self, agent: int, geometry: U32, format: int) -> bytes:
        node, found = self._topology.node(agent), _format(geometry, self._read(abi.ImageFormat, format))
        if not (found and node.gpu and image_objects.has_images(target_of(node.device))):
            return u32(0)
        return u32(_READ_ONLY if found.order == "srgba" else _READ_ONLY | _WRITE_ONLY | _READ_WRITE)

    def hsa_ext_image_get_capability_with_layout(
        self, agent: int, geometry: U32, format: int, layout: U32
    ) -> bytes:
        if layout != _LINEAR_LAYOUT:
            raise Refusal
        return self.hsa_ext_image_get_capability(agent, geometry, format)

    def _layout(
        self, agent: int, descriptor: int, layout: int, row_pitch: int, slice_pitch: int
    ) -> ImageLayout:
        if not image_objects.has_images(target := target_of(self._topology.gpu_node(agent).device)):
            raise Refusal(ImageStatus.IMAGE_FORMAT_UNSUPPORTED, f"{target} has no images")
        given = self._read(abi.ImageDescriptor, descriptor)
        if layout != _LINEAR_LAYOUT:
            raise Refusal
        if not (format := _format(given.geometry, given.format)):
            raise Refusal(ImageStatus.IMAGE_FORMAT_UNSUPPORTED)
        extents = KINDS[format.kind].extents
        sizes = tuple(getattr(given, name) for name in extents)
        pitch, rest = divmod(row_pitch, format.texel_bytes) if row_pitch and sizes[1:] else (sizes[0], 0)
        rows = given.height if "height" in extents else 1
        if rest or pitch < sizes[0] or slice_pitch not in (0, pitch * rows * format.texel_bytes):
            raise Refusal(ImageStatus.IMAGE_PITCH_UNSUPPORTED)
        try:
            return ImageLayout(format, sizes, pitch)
        except ValueError as error:
            raise Refusal(ImageStatus.IMAGE_SIZE_UNSUPPORTED, str(error)) from None

    def hsa_ext_image_data_get_info(self, agent: int, descriptor: int, access: U32) -> bytes:
        return self.hsa_ext_image_data_get_info_with_layout(agent, descriptor, access, _LINEAR_LAYOUT, 0, 0)

    def hsa_ext_image_data_get_info_with_layout(
        self, agent: int, descriptor: int, access: U32, layout: U32, row_pitch: int, slice_pitch: int
    ) -> bytes:
        found = self._layout(agent, descriptor, layout, row_pitch, slice_pitch)
        return u64(found.texels * found.format.texel_bytes, ALIGNMENT)

    def hsa_ext_image_create(self, agent: int, descriptor: int, data: int, access: U32) -> bytes:
        return self.hsa_ext_image_create_with_layout(agent, descriptor, data, access, _LINEAR_LAYOUT, 0, 0)

    def hsa_ext_image_create_with_layout(
        self,
        agent: int,
        descriptor: int,
        data: int,
        access: U32,
        layout: U32,
        row_pitch: int,
        slice_pitch: int,
    ) -> bytes:
        found = self._layout(agent, descriptor, layout, row_pitch, slice_pitch)
        if not 0 < data < 1 << 48 or data % ALIGNMENT:
            raise Refusal(reason=f"an image must start at a multiple of {ALIGNMENT} bytes, not at {data:#x}")
        target = target_of(self._topology.node(agent).device)
        handle = self._publish(found.descriptor(data, target), "an image's descriptor")
        self._images[handle] = _Image(found, data)
        return u64(handle)

    def hsa_ext_image_destroy(self, agent: int, image: int) -> None:
        if not self._images.pop(image, None):
            raise Refusal
        self._withdraw(image)

    def _in_process(self, address: int) -> int:
        lock = self._locks.find(address)
        return address - lock.address + lock.host if lock else address

    def _rows(self, handle: int, offset: Any, extent: Any) -> Iterator[tuple[int, int, int, int]]:
        """Of a region: each row's place in it, and the row's address and bytes."""
        if handle not in self._images:
            raise Refusal
        layout, address = self._images[handle]
        sizes, size = [*layout.sizes, 1, 1][:3], layout.format.texel_bytes
        if any(first + count > limit for first, count, limit in zip(offset, extent, sizes, strict=True)):
            raise Refusal
        for z, y in product(range(extent[2]), range(extent[1])):
            index = ((offset[2] + z) * sizes[1] + offset[1] + y) * layout.pitch + offset[0]
            yield y, z, self._in_process(address) + index * size, extent[0] * size

    def _beside(
        self, image: int, region: int, memory: int, row_pitch: int, slice_pitch: int
    ) -> Iterator[tuple[int, int, int]]:
        """Each row's address in the image and in linear memory, and its bytes."""
        given, memory = self._read(abi.ImageRegion, region), self._in_process(memory)
        for y, z, address, size in self._rows(image, given.offset, given.range):
            row = max(row_pitch, size)
            if self._images[image].layout.format.kind == "1d_array":
                row = max(row, slice_pitch)
            yield address, memory + z * max(slice_pitch, row * given.range[1]) + y * row, size

    def _copy(self, to: int, source: int, size: int) -> None:
        self._process.write(to, self._process.read(source, size))

    def hsa_ext_image_import(
        self, agent: int, source: int, row_pitch: int, slice_pitch: int, image: int, region: int
    ) -> None:
        for in_image, in_memory, size in self._beside(image, region, source, row_pitch, slice_pitch):
            self._copy(in_image, in_memory, size)

    def hsa_ext_image_export(
        self, agent: int, image: int, to: int, row_pitch: int, slice_pitch: int, region: int
    ) -> None:
        for in_image, in_memory, size in self._beside(image, region, to, row_pitch, slice_pitch):
            self._copy(in_memory, in_image, size)

    def _sampler(self, agent: int, descriptor: int, address_modes: int) -> bytes:
        self._topology.gpu_node(agent)
        normalized, filter, *modes = self._read(ctypes.c_uint32 * (2 + address_modes), descriptor)
        if normalized > 1 or filter not in list(Filter) or not _ADDRESSES.keys() >= set(modes):
            raise Refusal
        addresses = [_ADDRESSES[mode] for mode in modes] * (3 // address_modes)
        data = image_objects.sampler_descriptor(bool(normalized), addresses, Filter(filter))
        return u64(self._publish(data, "a sampler's descriptor"))

    def hsa_ext_sampler_create(self, agent: int, descriptor: int) -> bytes:
        return self._sampler(agent, descriptor, 1)

    def hsa_ext_sampler_create_v2(self, agent: int, descriptor: int) -> bytes:
        return self._sampler(agent, descriptor, 3)

    def hsa_ext_sampler_destroy(self, agent: int, sampler: int) -> None:
        if sampler in self._images:
            raise Refusal
        self._withdraw(sampler)
