"""The numbers and structures of ROCR's API, under the names that its headers give them.

A test compiles each against those headers. The C library gets them from `header.py`.
"""

import ctypes
from ctypes import c_bool, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from enum import IntEnum
from typing import Any, ClassVar


class Status(IntEnum):
    SUCCESS = 0
    INFO_BREAK = 1
    ERROR_INVALID_MEMORY_POOL = 40
    ERROR_ILLEGAL_INSTRUCTION = 42
    ERROR = 0x1000
    ERROR_INVALID_ARGUMENT = 0x1001
    ERROR_INVALID_QUEUE_CREATION = 0x1002
    ERROR_INVALID_ALLOCATION = 0x1003
    ERROR_INVALID_AGENT = 0x1004
    ERROR_INVALID_REGION = 0x1005
    ERROR_INVALID_SIGNAL = 0x1006
    ERROR_INVALID_QUEUE = 0x1007
    ERROR_OUT_OF_RESOURCES = 0x1008
    ERROR_INVALID_PACKET_FORMAT = 0x1009
    ERROR_NOT_INITIALIZED = 0x100B
    ERROR_INCOMPATIBLE_ARGUMENTS = 0x100D
    ERROR_INVALID_ISA = 0x100F
    ERROR_INVALID_CODE_OBJECT = 0x1010
    ERROR_INVALID_EXECUTABLE = 0x1011
    ERROR_FROZEN_EXECUTABLE = 0x1012
    ERROR_INVALID_SYMBOL_NAME = 0x1013
    ERROR_EXCEPTION = 0x1016
    ERROR_INVALID_ISA_NAME = 0x1017
    ERROR_INVALID_EXECUTABLE_SYMBOL = 0x1019
    ERROR_INVALID_FILE = 0x1020
    ERROR_INVALID_CODE_OBJECT_READER = 0x1021
    ERROR_INVALID_CACHE = 0x1022
    ERROR_INVALID_WAVEFRONT = 0x1023


class ImageStatus(IntEnum):
    IMAGE_FORMAT_UNSUPPORTED, IMAGE_SIZE_UNSUPPORTED, IMAGE_PITCH_UNSUPPORTED = range(0x3000, 0x3003)


class Condition(IntEnum):
    EQ, NE, LT, GTE = range(4)


class PacketType(IntEnum):
    VENDOR_SPECIFIC, INVALID, KERNEL_DISPATCH, BARRIER_AND, AGENT_DISPATCH, BARRIER_OR = range(6)


class VendorPacketType(IntEnum):
    BARRIER_VALUE = 2


class QueueType(IntEnum):
    MULTI, SINGLE, COOPERATIVE = range(3)


class SignalKind(IntEnum):
    USER, DOORBELL = 1, -1


class SymbolKind(IntEnum):
    VARIABLE, KERNEL = range(2)


class Segment(IntEnum):
    GLOBAL, GROUP = 0, 3


class PoolFlag(IntEnum):
    KERNARG_INIT, FINE_GRAINED, COARSE_GRAINED = 1, 2, 4


class PoolAccess(IntEnum):
    NEVER_ALLOWED, ALLOWED_BY_DEFAULT, DISALLOWED_BY_DEFAULT = range(3)


class PointerType(IntEnum):
    UNKNOWN, HSA, LOCKED = range(3)


class Extension(IntEnum):
    IMAGES, AMD_PROFILER, AMD_LOADER = 1, 0x200, 0x201


class GpuEvent(IntEnum):
    MEMORY_FAULT_EVENT, HW_EXCEPTION_EVENT = range(2)


class FaultReason(IntEnum):
    PAGE_NOT_PRESENT, READ_ONLY = 1, 2


class SystemInfo(IntEnum):
    """The one that the C library answers itself. `attributes.py` has the others."""

    TIMESTAMP = 2


class SymbolInfo(IntEnum):
    TYPE, NAME_LENGTH, NAME, MODULE_NAME_LENGTH, MODULE_NAME, LINKAGE = range(6)
    VARIABLE_ALLOCATION, VARIABLE_SEGMENT, VARIABLE_ALIGNMENT, VARIABLE_SIZE, VARIABLE_IS_CONST = range(6, 11)
    KERNEL_KERNARG_SEGMENT_SIZE, KERNEL_KERNARG_SEGMENT_ALIGNMENT = 11, 12
    KERNEL_GROUP_SEGMENT_SIZE, KERNEL_PRIVATE_SEGMENT_SIZE, KERNEL_DYNAMIC_CALLSTACK = 13, 14, 15
    IS_DEFINITION, KERNEL_CALL_CONVENTION = 17, 18
    AGENT, VARIABLE_ADDRESS, KERNEL_OBJECT = 20, 21, 22


PREFIXES: dict[type[IntEnum], str] = {
    ImageStatus: "HSA_EXT_STATUS_ERROR_",
    Status: "HSA_STATUS_",
    Condition: "HSA_SIGNAL_CONDITION_",
    PacketType: "HSA_PACKET_TYPE_",
    VendorPacketType: "HSA_AMD_PACKET_TYPE_",
    QueueType: "HSA_QUEUE_TYPE_",
    SignalKind: "AMD_SIGNAL_KIND_",
    SymbolKind: "HSA_SYMBOL_KIND_",
    Segment: "HSA_AMD_SEGMENT_",
    PoolFlag: "HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_",
    PoolAccess: "HSA_AMD_MEMORY_POOL_ACCESS_",
    PointerType: "HSA_EXT_POINTER_TYPE_",
    Extension: "HSA_EXTENSION_",
    GpuEvent: "HSA_AMD_GPU_",
    FaultReason: "HSA_AMD_MEMORY_FAULT_",
    SystemInfo: "HSA_SYSTEM_INFO_",
    SymbolInfo: "HSA_EXECUTABLE_SYMBOL_INFO_",
}


class Record(ctypes.Structure):
    """A C structure. A field that starts with an underscore is room that fastgcn does not use."""

    rocr_name: ClassVar[str] = ""


def record(name: str, rocr_name: str = "", /, **fields: Any) -> Any:
    return type(name, (Record,), {"rocr_name": rocr_name, "_fields_": list(fields.items())})


Signal = record(
    "Signal",
    "amd_signal_t",
    kind=c_int64,
    value=c_int64,
    event_mailbox_ptr=c_uint64,  # a kernel writes the event's id there, and then sends an interrupt
    event_id=c_uint32,
    reserved1=c_uint32,  # its bit in `Control.sleepers`
    start_ts=c_uint64,
    end_ts=c_uint64,
    reserved2=c_uint64,  # the mailbox or, once it is destroyed, the next that is free
    _rest=c_uint64,
)
QueueHeader = record(
    "QueueHeader",
    "hsa_queue_t",
    type=c_uint32,
    features=c_uint32,
    base_address=c_uint64,
    doorbell_signal=c_uint64,
    size=c_uint32,
    id=c_uint64,
)
Queue = record(
    "Queue",
    "amd_queue_t",
    hsa_queue=QueueHeader,
    _capabilities=c_uint32 * 4,
    write_dispatch_id=c_uint64,
    group_segment_aperture_base_hi=c_uint32,
    private_segment_aperture_base_hi=c_uint32,
    max_cu_id=c_uint32,
    max_wave_id=c_uint32,
    _legacy_doorbell=c_uint32 * 12,
    read_dispatch_id=c_uint64,
    _scratch=c_uint32 * 30,
)
DispatchPacket = record(
    "DispatchPacket",
    "hsa_kernel_dispatch_packet_t",
    header=c_uint16,
    setup=c_uint16,
    workgroup_size_x=c_uint16,
    workgroup_size_y=c_uint16,
    workgroup_size_z=c_uint16,
    grid_size_x=c_uint32,
    grid_size_y=c_uint32,
    grid_size_z=c_uint32,
    private_segment_size=c_uint32,
    group_segment_size=c_uint32,
    kernel_object=c_uint64,
    kernarg_address=c_uint64,
    reserved2=c_uint64,
    completion_signal=c_uint64,  # in the same place in every packet
)
BarrierPacket = record(
    "BarrierPacket",
    "hsa_barrier_and_packet_t",
    header=c_uint16,
    dep_signal=c_uint64 * 5,
    reserved2=c_uint64,
    completion_signal=c_uint64,
)
VendorHeader = record("VendorHeader", "hsa_amd_vendor_packet_header_t", header=c_uint16, AmdFormat=c_uint8)
BarrierValuePacket = record(
    "BarrierValuePacket",
    "hsa_amd_barrier_value_packet_t",
    header=VendorHeader,
    signal=c_uint64,
    value=c_int64,
    mask=c_int64,
    cond=c_uint32,
    _reserved=c_uint64 * 2,
    completion_signal=c_uint64,
)
PointerInfo = record(
    "PointerInfo",
    "hsa_amd_pointer_info_t",
    size=c_uint32,
    type=c_uint32,
    agentBaseAddress=c_uint64,
    hostBaseAddress=c_uint64,
    sizeInBytes=c_uint64,
    userData=c_uint64,
    agentOwner=c_uint64,
    global_flags=c_uint32,
)
LinkInfo = record(
    "LinkInfo",
    "hsa_amd_memory_pool_link_info_t",
    _latency_and_bandwidth=c_uint32 * 4,
    atomic_support_32bit=c_bool,
    atomic_support_64bit=c_bool,
    coherent_support=c_bool,
    link_type=c_uint32,
    numa_distance=c_uint32,
)
MemoryFault = record(
    "MemoryFault",
    "hsa_amd_gpu_memory_fault_info_t",
    agent=c_uint64,
    virtual_address=c_uint64,
    fault_reason_mask=c_uint32,
)
HardwareException = record(
    "HardwareException",
    "hsa_amd_gpu_hw_exception_info_t",
    agent=c_uint64,
    reset_type=c_uint32,
    reset_cause=c_uint32,
)
SystemEvent = record("SystemEvent", "hsa_amd_event_t", event_type=c_uint32, memory_fault=MemoryFault)
PitchedPointer = record("PitchedPointer", "hsa_pitched_ptr_t", base=c_uint64, pitch=c_uint64, slice=c_uint64)
Dim3 = record("Dim3", "hsa_dim3_t", x=c_uint32, y=c_uint32, z=c_uint32)
ImageFormat = record("ImageFormat", "hsa_ext_image_format_t", channel_type=c_uint32, channel_order=c_uint32)
ImageDescriptor = record(
    "ImageDescriptor",
    "hsa_ext_image_descriptor_t",
    geometry=c_uint32,
    width=c_uint64,
    height=c_uint64,
    depth=c_uint64,
    array_size=c_uint64,
    format=ImageFormat,
)
ImageRegion = record("ImageRegion", "hsa_ext_image_region_t", offset=c_uint32 * 3, range=c_uint32 * 3)
Interval = record("Interval", "hsa_amd_profiling_dispatch_time_t", start=c_uint64, end=c_uint64)

PACKET_BYTES = ctypes.sizeof(DispatchPacket)
