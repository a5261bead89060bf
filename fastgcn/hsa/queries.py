"""The calls that ask about the machine."""

from itertools import chain

from fastgcn.device.image_objects import has_images
from fastgcn.hsa import attributes
from fastgcn.hsa.abi import Extension, Status
from fastgcn.hsa.calls import U32, Refusal, flags, handle_list, u16, u32, u64
from fastgcn.hsa.process import Process
from fastgcn.hsa.topology import Topology, isa_name, target_of

_MINOR_VERSIONS = {
    Extension.IMAGES.value: 0,
    Extension.AMD_PROFILER.value: 0,
    Extension.AMD_LOADER.value: 3,
}  # the major one is 1
_COHERENT = 0


def _answer(rows: attributes.Rows, attribute: int) -> bytes:
    for _, number, value in rows:
        if number == attribute:
            return value
    raise Refusal(reason=f"the attribute {attribute:#x} is not emulated")


class Queries:
    def __init__(self, topology: Topology, process: Process) -> None:
        self._topology, self._process = topology, process
        self._has_hip = process.has_loaded("libamdhip64")

    def fastgcn_list_agents(self) -> bytes:
        return handle_list(node.handle for node in self._topology.nodes)

    def fastgcn_list_isas(self, agent: int) -> bytes:
        return handle_list([agent] if self._topology.node(agent).gpu else [])

    def fastgcn_list_wavefronts(self, isa: int) -> bytes:
        return handle_list([self._topology.gpu_node(isa, Status.ERROR_INVALID_ISA).handle])

    def fastgcn_list_caches(self, agent: int) -> bytes:
        """A cache's handle is its level."""
        return handle_list(
            range(1, len(attributes.CACHE_BYTES) + 1) if self._topology.node(agent).gpu else []
        )

    def fastgcn_list_pools(self, agent: int) -> bytes:
        return handle_list(pool.handle for pool in self._topology.node(agent).pools)

    def fastgcn_list_regions(self, agent: int) -> bytes:
        """A GPU lists the system's too."""
        nodes = dict.fromkeys([self._topology.node(agent), self._topology.cpu])
        return handle_list(pool.handle for node in nodes for pool in node.pools)

    def fastgcn_system_info(self, attribute: U32) -> bytes:
        return _answer(attributes.of_system(), attribute)

    def hsa_agent_get_info(self, agent: int, attribute: U32) -> bytes:
        """HIP is always told of images, since some versions refuse hipMallocPitch without them."""
        node = self._topology.node(agent)
        images = attributes.of_images(
            bool(node.gpu) and (self._has_hip or has_images(target_of(node.device)))
        )
        return _answer(chain(attributes.of_agent(node, self._topology.cpu), images), attribute)

    hsa_amd_image_get_info_max_dim = hsa_agent_get_info

    def hsa_isa_get_info_alt(self, isa: int, attribute: U32) -> bytes:
        return _answer(attributes.of_isa(self._topology.gpu_node(isa, Status.ERROR_INVALID_ISA)), attribute)

    def hsa_isa_get_info(self, isa: int, attribute: U32, index: U32) -> bytes:
        return self.hsa_isa_get_info_alt(isa, attribute)

    def hsa_isa_from_name(self, name: int) -> bytes:
        for node in self._topology.nodes:
            if node.gpu and isa_name(node.device) == self._process.read_text(name):
                return u64(node.handle)
        raise Refusal(Status.ERROR_INVALID_ISA_NAME)

    def hsa_wavefront_get_info(self, wavefront: int, attribute: U32) -> bytes:
        self._topology.gpu_node(wavefront, Status.ERROR_INVALID_WAVEFRONT)
        return _answer(attributes.of_wavefront(), attribute)

    def hsa_cache_get_info(self, cache: int, attribute: U32) -> bytes:
        if not 1 <= cache <= len(attributes.CACHE_BYTES):
            raise Refusal(Status.ERROR_INVALID_CACHE)
        return _answer(attributes.of_cache(cache), attribute)

    def hsa_amd_memory_pool_get_info(self, pool: int, attribute: U32) -> bytes:
        return _answer(attributes.of_pool(self._topology.pool(pool)), attribute)

    def hsa_region_get_info(self, region: int, attribute: U32) -> bytes:
        return _answer(
            attributes.of_region(self._topology.pool(region, Status.ERROR_INVALID_REGION)), attribute
        )

    def hsa_amd_agent_memory_pool_get_info(self, agent: int, pool: int, attribute: U32) -> bytes:
        return _answer(attributes.of_access(self._topology.node(agent), self._topology.pool(pool)), attribute)

    def hsa_system_extension_supported(self, extension: U32, major: U32, minor: U32) -> bytes:
        """Its numbers have 16 bits, like those of the next three."""
        return flags(major & 0xFFFF == 1 and minor & 0xFFFF <= _MINOR_VERSIONS.get(extension & 0xFFFF, -1))

    def hsa_system_major_extension_supported(self, extension: U32, major: U32, minor_pointer: int) -> bytes:
        self._process.write(minor_pointer, u16(_MINOR_VERSIONS.get(extension & 0xFFFF, 0)))
        return self.hsa_system_extension_supported(extension, major, 0)

    def hsa_agent_extension_supported(self, extension: U32, agent: int, major: U32, minor: U32) -> bytes:
        is_gpu = self._topology.node(agent).gpu
        return self.hsa_system_extension_supported(extension, major, minor) if is_gpu else flags(False)

    def hsa_agent_major_extension_supported(
        self, extension: U32, agent: int, major: U32, minor: int
    ) -> bytes:
        is_gpu = self._topology.node(agent).gpu
        return self.hsa_system_major_extension_supported(extension, major, minor) if is_gpu else flags(False)

    def hsa_amd_coherency_get_type(self, agent: int) -> bytes:
        self._topology.gpu_node(agent)
        return u32(_COHERENT)

    def hsa_amd_coherency_set_type(self, agent: int, kind: U32) -> None:
        """As on every card after Kaveri, memory stays coherent."""
        self._topology.gpu_node(agent)

    def hsa_amd_agent_set_async_scratch_limit(self, agent: int, limit: int) -> None:
        """It says how much scratch memory to keep between launches, which changes no result."""
        if limit > attributes.MAX_SCRATCH_LIMIT:
            raise Refusal
        self._topology.gpu_node(agent).scratch_limit = limit
