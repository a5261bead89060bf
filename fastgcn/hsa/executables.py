"""The calls that load code objects."""

import ctypes
import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from fastgcn.device.image import Image
from fastgcn.device.models import can_run
from fastgcn.errors import LoadError
from fastgcn.hsa.abi import Status
from fastgcn.hsa.calls import U32, Refusal, u32, u64
from fastgcn.hsa.locks import Locks
from fastgcn.hsa.process import Process
from fastgcn.hsa.protocol import SymbolTable
from fastgcn.hsa.symbols import Symbols, kernel_symbols, managed_sizes, symbols_of, table_bytes
from fastgcn.hsa.topology import Topology
from fastgcn.hsa.window import Window
from fastgcn.loaders import code_object
from fastgcn.loaders.blob import Blob
from fastgcn.loaders.model import KernelInfo
from fastgcn.memory.allocations import Memory

_PROFILE, _STATE, _ROUNDING_MODE = 1, 2, 3  # an executable's attributes
# Libraries such as rocFFT load the same kernels for each plan, so some outlast their unloading.
_KEPT_UNLOADED, _LARGEST_KEPT_BYTES = 256, 1 << 20


class _Loaded(NamedTuple):
    source: tuple[int, bytes] | None  # the agent and the file, if it is to be kept
    image: Image
    symbols: Symbols


@dataclass
class _Executable:
    attributes: dict[int, int]
    loaded: list[_Loaded] = field(default_factory=list)
    kernel_objects: list[int] = field(default_factory=list)
    symbols: Symbols = field(default_factory=list)
    blocks: list[tuple[int, int]] = field(default_factory=list)  # of its symbol tables, with their sizes


class Executables:
    def __init__(
        self, topology: Topology, process: Process, window: Window, memory: Memory, locks: Locks
    ) -> None:
        self._topology, self._process, self._window = topology, process, window
        self._memory, self._locks = memory, locks
        self._files: dict[int, bytes] = {}  # by the handle of a reader or of a code object
        self._file_handles = itertools.count(1)
        self._executables: dict[int, _Executable] = {}
        self._images: set[Image] = set()
        self._unloaded: dict[tuple[int, bytes], _Loaded] = {}  # by source, oldest first
        self.kernels: dict[int, tuple[Image, KernelInfo]] = {}  # by kernel object, which no other code gets

    def hsa_code_object_reader_create_from_memory(self, address: int, size: int) -> bytes:
        if not size:
            raise Refusal
        self._files[handle := next(self._file_handles)] = self._process.read(address, size)
        return u64(handle)

    def hsa_code_object_deserialize(self, address: int, size: int, options: int) -> bytes:
        return self.hsa_code_object_reader_create_from_memory(address, size)

    def hsa_code_object_reader_destroy(self, reader: int) -> None:
        if self._files.pop(reader, None) is None:
            raise Refusal(Status.ERROR_INVALID_CODE_OBJECT_READER)

    hsa_code_object_destroy = hsa_code_object_reader_destroy

    def hsa_executable_create_alt(self, profile: U32, rounding_mode: U32, options: int) -> bytes:
        handle = self._window.take(ctypes.sizeof(SymbolTable))
        self._executables[handle] = _Executable({_PROFILE: profile, _STATE: 0, _ROUNDING_MODE: rounding_mode})
        return u64(handle)

    def hsa_executable_create(self, profile: U32, state: U32, options: int) -> bytes:
        handle = self.hsa_executable_create_alt(profile, 0, options)
        self._executables[int.from_bytes(handle, "little")].attributes[_STATE] = state
        return handle

    def hsa_executable_load_agent_code_object(
        self, handle: int, agent: int, reader: int, options: int, loaded_pointer: int
    ) -> None:
        image = self._load(handle, agent, reader)
        if loaded_pointer:
            self._process.write(loaded_pointer, u64(image.base))

    def hsa_executable_load_code_object(self, handle: int, agent: int, code: int, options: int) -> None:
        self._load(handle, agent, code)

    def _load(self, handle: int, agent: int, file: int) -> Image:
        executable = self._executable(handle)
        if executable.attributes[_STATE]:
            raise Refusal(Status.ERROR_FROZEN_EXECUTABLE)
        if file not in self._files:
            raise Refusal(Status.ERROR_INVALID_CODE_OBJECT_READER)
        executable.loaded.append(loaded := self._place(agent, self._files[file]))
        _, image, symbols = loaded
        self._images.add(image)
        # The runtime's own kernels fill its constants. The image's mapping guards them against the others.
        self._memory.map_at_host(image.base, image.memory.nbytes or 1, label="a code object's code and data")
        for kernel_object, info in kernel_symbols(symbols, image):
            self.kernels[kernel_object] = image, info
            executable.kernel_objects.append(kernel_object)
        self._locks.expect_managed(managed_sizes(symbols))
        executable.symbols += symbols
        self._publish_symbols(handle, executable)
        return image

    def _place(self, agent: int, file: bytes) -> _Loaded:
        """Where it was before, if it has been kept, and then its kernels need no translating."""
        source = (agent, file) if len(file) <= _LARGEST_KEPT_BYTES else None
        if source and (loaded := self._unloaded.pop(source, None)):
            loaded.image.copy_to_base()
            return loaded
        gpu = self._topology.gpu_node(agent).gpu
        try:
            linked = code_object.link(Blob.of(file))
            code = code_object.load(linked, None)
        except LoadError as error:
            raise Refusal(Status.ERROR_INVALID_CODE_OBJECT, str(error)) from None
        if not (gpu and can_run(gpu.model, code.target)):
            raise Refusal(Status.ERROR_INCOMPATIBLE_ARGUMENTS, f"the device cannot run {code.target} code")
        image = Image(code, self._window.take_for_code(len(code.image) or 1), lies_at_base=True)
        image.neighbours = self._images
        return _Loaded(source, image, symbols_of(linked, image, agent))

    def _unload(self, loaded: _Loaded) -> None:
        source, image, _ = loaded
        self._images.remove(image)
        self._memory.unmap(image.base)
        self._window.discard(image.base, image.memory.nbytes)
        if source:
            self._unloaded[source] = loaded
            if len(self._unloaded) > _KEPT_UNLOADED:
                del self._unloaded[next(iter(self._unloaded))]

    def _publish_symbols(self, handle: int, executable: _Executable) -> None:
        """Earlier tables stay, since the program may hold handles into them."""
        size = len(table_bytes(executable.symbols, 0)) or 1
        address = self._window.take(size, zeroed=False)
        data = table_bytes(executable.symbols, address)
        ctypes.memmove(address, data, len(data))
        executable.blocks.append((address, size))
        table = SymbolTable.from_address(handle)
        table.symbols, table.count = address, len(executable.symbols)

    def hsa_executable_freeze(self, handle: int, options: int) -> None:
        attributes = self._executable(handle).attributes
        if attributes[_STATE]:
            raise Refusal(Status.ERROR_FROZEN_EXECUTABLE)
        attributes[_STATE] = 1

    def hsa_executable_validate(self, handle: int) -> bytes:
        """Loading has refused all that would be wrong."""
        self._executable(handle)
        return u32(0)

    def hsa_executable_validate_alt(self, handle: int, options: int) -> bytes:
        return self.hsa_executable_validate(handle)

    def hsa_executable_get_info(self, handle: int, attribute: U32) -> bytes:
        if (value := self._executable(handle).attributes.get(attribute)) is None:
            raise Refusal
        return u32(value)

    def hsa_executable_destroy(self, handle: int) -> None:
        executable = self._executable(handle)
        for kernel_object in executable.kernel_objects:
            self.kernels.pop(kernel_object, None)
        for loaded in executable.loaded:
            self._unload(loaded)
        SymbolTable.from_address(handle).count = 0
        for block in (*executable.blocks, (handle, ctypes.sizeof(SymbolTable))):
            self._window.give_back(*block)
        del self._executables[handle]

    def hsa_ven_amd_loader_query_executable(self, address: int) -> bytes:
        for handle, executable in self._executables.items():
            if any(image.mapping.start <= address < image.mapping.end for _, image, _ in executable.loaded):
                return u64(handle)
        raise Refusal

    def hsa_ven_amd_loader_query_host_address(self, address: int) -> bytes:
        self.hsa_ven_amd_loader_query_executable(address)
        return u64(address)

    def _executable(self, handle: int) -> _Executable:
        if handle not in self._executables:
            raise Refusal(Status.ERROR_INVALID_EXECUTABLE)
        return self._executables[handle]
