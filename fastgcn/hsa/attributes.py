"""What the getters answer: each attribute's name in ROCR's headers, its number, and its value.

A value has exactly the size that the API gives it, since it is written through the caller's pointer.
"""

import os
from collections.abc import Iterator

from fastgcn.device.geometry import MAX_GROUP_ITEMS
from fastgcn.device.image_objects import ALIGNMENT, MAX_BUFFER_BYTES, MAX_DEPTH, MAX_EDGE
from fastgcn.device.models import SIMDS, Model
from fastgcn.hsa.abi import Extension, LinkInfo, PoolAccess, QueueType, Segment
from fastgcn.hsa.calls import flags, u16, u32, u64
from fastgcn.hsa.protocol import COPY_ENGINES
from fastgcn.hsa.topology import Node, Pool, isa_name, target_of
from fastgcn.machine.memory import PAGE_BYTES
from fastgcn.machine.registers import LANES

Rows = Iterator[tuple[str, int, bytes]]

QUEUE_SIZES = range(64, (1 << 17) + 1)
MAX_QUEUES = 128
MAX_SCRATCH_LIMIT = 1 << 33
CACHE_BYTES = 16 << 10, 4 << 20  # a GPU's, by level
_NANOSECOND = 10**9  # as a frequency, which is that of timestamps and of a wavefront's clock
_MAX_WORD, _MAX_GRID = 2**32 - 1, 2**64 - 1
_FBARRIERS = 32
_LARGE_MODEL, _ROUND_TO_NEAREST, _PCIE = 1, 2, 2
_EXTENSIONS = sum(1 << each for each in Extension).to_bytes(128, "little")
_IMAGE_LIMITS = {
    **dict.fromkeys(("1D", "1DA"), (MAX_EDGE,)),
    "1DB": (MAX_BUFFER_BYTES,),
    **dict.fromkeys(("2D", "2DA", "2DDEPTH", "2DADEPTH"), (MAX_EDGE, MAX_EDGE)),
    "3D": (MAX_EDGE, MAX_EDGE, MAX_DEPTH),
}
# The PCI id of a card with that target, and the driver's number for its family.
_CHIPS = {
    "gfx803": (0x7300, 130),
    "gfx900": (0x687F, 141),
    "gfx906": (0x66A1, 141),
    "gfx908": (0x738C, 141),
    "gfx90a": (0x740F, 141),
    "gfx942": (0x74A1, 141),
    "gfx950": (0x75A0, 141),
}
_NO_CPU_MODEL = Model("", "", os.cpu_count() or 1, 0, 0, 0, 0, 0, 0, 0)


def _text(value: str, size: int = 64) -> bytes:
    return value.encode().ljust(size, b"\0")


def of_system() -> Rows:
    yield "HSA_SYSTEM_INFO_VERSION_MAJOR", 0, u16(1)
    yield "HSA_SYSTEM_INFO_VERSION_MINOR", 1, u16(1)
    yield "HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY", 3, u64(_NANOSECOND)
    yield "HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT", 4, u64(2**64 - 1)
    yield "HSA_SYSTEM_INFO_ENDIANNESS", 5, u32(0)
    yield "HSA_SYSTEM_INFO_MACHINE_MODEL", 6, u32(_LARGE_MODEL)
    yield "HSA_SYSTEM_INFO_EXTENSIONS", 7, _EXTENSIONS
    yield "HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED", 0x201, flags(False)
    yield "HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT", 0x202, flags(False)
    yield "HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED", 0x203, flags(False)
    yield "HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED", 0x204, flags(False)
    yield "HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED", 0x205, flags(False)
    yield "HSA_AMD_SYSTEM_INFO_XNACK_ENABLED", 0x206, flags(False)
    yield "HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR", 0x207, u16(1)
    yield "HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR", 0x208, u16(6)


def of_agent(node: Node, cpu: Node) -> Rows:
    """Most of what describes a GPU is zero for the CPU."""
    gpu, model = int(node is not cpu), node.gpu.model if node.gpu else _NO_CPU_MODEL
    chip, family = _CHIPS.get(model.target, (0, 0))
    product = f"fastgcn {node.device.strip().lower()}" if gpu else "CPU"
    yield "HSA_AGENT_INFO_NAME", 0, _text(target_of(node.device).name if gpu else "CPU")
    yield "HSA_AGENT_INFO_VENDOR_NAME", 1, _text("AMD" if gpu else "CPU")
    yield "HSA_AGENT_INFO_FEATURE", 2, u32(gpu)
    yield "HSA_AGENT_INFO_MACHINE_MODEL", 3, u32(_LARGE_MODEL)
    yield "HSA_AGENT_INFO_PROFILE", 4, u32(not gpu)
    yield "HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE", 5, u32(_ROUND_TO_NEAREST)
    yield "HSA_AGENT_INFO_WAVEFRONT_SIZE", 6, u32(LANES * gpu)
    yield "HSA_AGENT_INFO_WORKGROUP_MAX_DIM", 7, u16(MAX_GROUP_ITEMS * gpu) * 3
    yield "HSA_AGENT_INFO_WORKGROUP_MAX_SIZE", 8, u32(MAX_GROUP_ITEMS * gpu)
    yield "HSA_AGENT_INFO_GRID_MAX_DIM", 9, u32(_MAX_WORD * gpu) * 3
    yield "HSA_AGENT_INFO_GRID_MAX_SIZE", 10, u32(_MAX_WORD * gpu)
    yield "HSA_AGENT_INFO_FBARRIER_MAX_SIZE", 11, u32(_FBARRIERS * gpu)
    yield "HSA_AGENT_INFO_QUEUES_MAX", 12, u32(MAX_QUEUES * gpu)
    yield "HSA_AGENT_INFO_QUEUE_MIN_SIZE", 13, u32(QUEUE_SIZES[0] * gpu)
    yield "HSA_AGENT_INFO_QUEUE_MAX_SIZE", 14, u32(QUEUE_SIZES[-1] * gpu)
    yield "HSA_AGENT_INFO_QUEUE_TYPE", 15, u32(QueueType.MULTI)
    yield "HSA_AGENT_INFO_NODE", 16, u32(node.number)
    yield "HSA_AGENT_INFO_DEVICE", 17, u32(gpu)
    yield "HSA_AGENT_INFO_CACHE_SIZE", 18, u32(*(size * gpu for size in CACHE_BYTES), 0, 0)
    yield "HSA_AGENT_INFO_ISA", 19, u64(node.handle * gpu)
    yield "HSA_AGENT_INFO_EXTENSIONS", 20, _EXTENSIONS if gpu else bytes(len(_EXTENSIONS))
    yield "HSA_AGENT_INFO_VERSION_MAJOR", 21, u16(1)
    yield "HSA_AGENT_INFO_VERSION_MINOR", 22, u16(1)
    yield "HSA_AGENT_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES", 23, u32(_ROUND_TO_NEAREST)
    yield "HSA_AGENT_INFO_FAST_F16_OPERATION", 24, flags(gpu)
    yield "HSA_AMD_AGENT_INFO_CHIP_ID", 0xA000, u32(chip)
    yield "HSA_AMD_AGENT_INFO_CACHELINE_SIZE", 0xA001, u32(64)
    yield "HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT", 0xA002, u32(model.compute_units)
    yield "HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY", 0xA003, u32(_NANOSECOND // 10**6)
    yield "HSA_AMD_AGENT_INFO_DRIVER_NODE_ID", 0xA004, u32(node.number)
    yield "HSA_AMD_AGENT_INFO_MAX_ADDRESS_WATCH_POINTS", 0xA005, u32(0)
    yield "HSA_AMD_AGENT_INFO_BDFID", 0xA006, u32(node.number << 8)
    yield "HSA_AMD_AGENT_INFO_MEMORY_WIDTH", 0xA007, u32(2048 * gpu)
    yield "HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY", 0xA008, u32(1000 * gpu)
    yield "HSA_AMD_AGENT_INFO_PRODUCT_NAME", 0xA009, _text(product)
    yield "HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU", 0xA00A, u32(SIMDS * model.wave_slots)
    yield "HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU", 0xA00B, u32(SIMDS * gpu)
    yield "HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES", 0xA00C, u32(4 * gpu)
    yield "HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE", 0xA00D, u32(gpu)
    yield "HSA_AMD_AGENT_INFO_HDP_FLUSH", 0xA00E, u64(0, 0)
    yield "HSA_AMD_AGENT_INFO_DOMAIN", 0xA00F, u32(0)
    yield "HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES", 0xA010, flags(gpu)
    yield "HSA_AMD_AGENT_INFO_UUID", 0xA011, node.uuid.encode() + b"\0"
    yield "HSA_AMD_AGENT_INFO_ASIC_REVISION", 0xA012, u32(0)
    yield "HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS", 0xA013, flags(not gpu)
    yield "HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT", 0xA014, u32(model.compute_units)
    yield "HSA_AMD_AGENT_INFO_MEMORY_AVAIL", 0xA015, u64(node.memory_bytes - node.allocated_bytes)
    yield "HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY", 0xA016, u64(_NANOSECOND)
    yield "HSA_AMD_AGENT_INFO_ASIC_FAMILY_ID", 0xA107, u32(family)
    yield "HSA_AMD_AGENT_INFO_UCODE_VERSION", 0xA108, u32(0)
    yield "HSA_AMD_AGENT_INFO_SDMA_UCODE_VERSION", 0xA109, u32(0)
    yield "HSA_AMD_AGENT_INFO_NUM_SDMA_ENG", 0xA10A, u32(COPY_ENGINES * gpu)
    yield "HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG", 0xA10B, u32(0)
    yield "HSA_AMD_AGENT_INFO_IOMMU_SUPPORT", 0xA110, u32(0)
    yield "HSA_AMD_AGENT_INFO_NUM_XCC", 0xA111, u32(gpu)
    yield "HSA_AMD_AGENT_INFO_DRIVER_UID", 0xA112, u32(node.number)
    yield "HSA_AMD_AGENT_INFO_NEAREST_CPU", 0xA113, u64(cpu.handle * gpu)
    yield "HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES", 0xA114, bytes(8)
    yield "HSA_AMD_AGENT_INFO_AQL_EXTENSIONS", 0xA115, bytes(8)
    yield "HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_MAX", 0xA116, u64(MAX_SCRATCH_LIMIT * gpu)
    yield "HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_CURRENT", 0xA117, u64(node.scratch_limit * gpu)
    yield "HSA_AMD_AGENT_INFO_PM4_EMULATION", 0xA119, flags(False)
    yield "HSA_AMD_AGENT_INFO_LUID", 0xA11A, bytes(8)


def of_images(has_images: bool) -> Rows:
    """Without images all are zero, as ROCR has them for an MI300."""
    for number, (kind, limits) in enumerate(_IMAGE_LIMITS.items(), 0x3000):
        yield (
            f"HSA_EXT_AGENT_INFO_IMAGE_{kind}_MAX_ELEMENTS",
            number,
            u32(*(each * has_images for each in limits)),
        )
    yield "HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS", 0x3008, u32(MAX_DEPTH * has_images)
    yield "HSA_EXT_AGENT_INFO_MAX_IMAGE_RD_HANDLES", 0x3009, u32(128 * has_images)
    yield "HSA_EXT_AGENT_INFO_MAX_IMAGE_RORW_HANDLES", 0x300A, u32(64 * has_images)
    yield "HSA_EXT_AGENT_INFO_MAX_SAMPLER_HANDLERS", 0x300B, u32(16 * has_images)
    yield "HSA_EXT_AGENT_INFO_IMAGE_LINEAR_ROW_PITCH_ALIGNMENT", 0x300C, u32(ALIGNMENT * has_images)


def of_isa(node: Node) -> Rows:
    name = isa_name(node.device).encode() + b"\0"
    yield "HSA_ISA_INFO_NAME_LENGTH", 0, u32(len(name))
    yield "HSA_ISA_INFO_NAME", 1, name
    yield "HSA_ISA_INFO_CALL_CONVENTION_COUNT", 2, u32(1)
    yield "HSA_ISA_INFO_CALL_CONVENTION_INFO_WAVEFRONT_SIZE", 3, u32(LANES)
    yield "HSA_ISA_INFO_MACHINE_MODELS", 5, flags(False, True)
    yield "HSA_ISA_INFO_PROFILES", 6, flags(True, False)
    yield "HSA_ISA_INFO_DEFAULT_FLOAT_ROUNDING_MODES", 7, flags(False, False, True)
    yield "HSA_ISA_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES", 8, flags(False, False, True)
    yield "HSA_ISA_INFO_FAST_F16_OPERATION", 9, flags(True)
    yield "HSA_ISA_INFO_WORKGROUP_MAX_DIM", 12, u16(MAX_GROUP_ITEMS) * 3
    yield "HSA_ISA_INFO_WORKGROUP_MAX_SIZE", 13, u32(MAX_GROUP_ITEMS)
    yield "HSA_ISA_INFO_GRID_MAX_DIM", 14, u32(_MAX_WORD) * 3
    yield "HSA_ISA_INFO_GRID_MAX_SIZE", 16, u64(_MAX_GRID)
    yield "HSA_ISA_INFO_FBARRIER_MAX_SIZE", 17, u32(_FBARRIERS)


def of_wavefront() -> Rows:
    yield "HSA_WAVEFRONT_INFO_SIZE", 0, u32(LANES)


def of_cache(level: int) -> Rows:
    name = f"L{level}\0".encode()
    yield "HSA_CACHE_INFO_NAME_LENGTH", 0, u32(len(name) - 1)
    yield "HSA_CACHE_INFO_NAME", 1, name
    yield "HSA_CACHE_INFO_LEVEL", 2, bytes([level])
    yield "HSA_CACHE_INFO_SIZE", 3, u32(CACHE_BYTES[level - 1])


def _size_of(pool: Pool) -> int:
    node = pool.node
    return node.gpu.model.group_lds_bytes if node.gpu and pool.segment is Segment.GROUP else node.memory_bytes


def of_pool(pool: Pool) -> Rows:
    is_global = pool.segment is Segment.GLOBAL
    yield "HSA_AMD_MEMORY_POOL_INFO_SEGMENT", 0, u32(pool.segment)
    yield "HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS", 1, u32(pool.flags)
    yield "HSA_AMD_MEMORY_POOL_INFO_SIZE", 2, u64(_size_of(pool))
    yield "HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED", 5, flags(is_global)
    yield "HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE", 6, u64(PAGE_BYTES * is_global)
    yield "HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT", 7, u64(PAGE_BYTES * is_global)
    yield "HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL", 15, flags(not pool.node.gpu)
    yield "HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE", 16, u64(_size_of(pool) * is_global)
    yield "HSA_AMD_MEMORY_POOL_INFO_LOCATION", 17, u32(bool(pool.node.gpu))
    yield "HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE", 18, u64(PAGE_BYTES * is_global)


def of_region(pool: Pool) -> Rows:
    """A region is the older name for a pool, and they share their first attributes."""
    yield from (row for row in of_pool(pool) if row[1] < 8)
    yield "HSA_REGION_INFO_ALLOC_MAX_SIZE", 4, u64(_size_of(pool) * (pool.segment is Segment.GLOBAL))
    yield "HSA_AMD_REGION_INFO_HOST_ACCESSIBLE", 0xA000, flags(not pool.node.gpu)


def of_access(node: Node, pool: Pool) -> Rows:
    """Every node is one PCIe hop from every other."""
    is_own = node is pool.node
    foreign = PoolAccess.DISALLOWED_BY_DEFAULT if pool.segment is Segment.GLOBAL else PoolAccess.NEVER_ALLOWED
    access = PoolAccess.ALLOWED_BY_DEFAULT if is_own else foreign
    link = LinkInfo(link_type=_PCIE, numa_distance=20)
    link.atomic_support_32bit = link.atomic_support_64bit = link.coherent_support = True
    hops = access is PoolAccess.DISALLOWED_BY_DEFAULT
    yield "HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS", 0, u32(access)
    yield "HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS", 1, u32(hops)
    yield "HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO", 2, bytes(link) * hops
