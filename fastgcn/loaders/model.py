"""What every format is loaded into: machine code, and what a launch must give it.

The runtime builds one zero-filled argument segment, writes `parameters` and `hidden` into it, and
sets `initial_sgprs`. Formats differ only in the contents of those lists.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from fastgcn.isa.targets import Target
from fastgcn.loaders.names import demangled

if TYPE_CHECKING:
    from fastgcn.il.shader import Shader


class Supply(Enum):
    """A value that the runtime supplies, in scalar registers or in the argument segment."""

    # The shape of the launch. `index` is the axis, 0 to 2.
    GLOBAL_SIZE = auto()
    GLOBAL_OFFSET = auto()
    GROUP_SIZE = auto()
    GROUP_COUNT = auto()  # a partial last group counts
    FULL_GROUP_COUNT = auto()  # global size // group size
    REMAINDER = auto()  # global size % group size
    DIMENSIONS = auto()
    DYNAMIC_LDS_BYTES = auto()

    # Addresses.
    ARGUMENT_POINTER = auto()  # of byte `index` of the argument segment
    DISPATCH_POINTER = auto()  # of the HSA dispatch packet
    QUEUE_POINTER = auto()  # of the amd_queue_t, which holds the apertures before gfx9
    PRINTF_BUFFER = auto()
    HOSTCALL_BUFFER = auto()
    MULTIGRID_SYNC = auto()
    HEAP = auto()
    SHARED_BASE = auto()  # the upper half of the LDS aperture's address
    PRIVATE_BASE = auto()  # the upper half of the scratch aperture's address

    # Buffer descriptors, four dwords each; all but the last have stride 0 and count bytes.
    ARGUMENT_DESCRIPTOR = auto()  # for `extent` bytes from byte `index` of the argument segment
    IMAGE_DESCRIPTOR = auto()  # for `extent` bytes from byte `index` of the code object's image
    PARAMETER_DESCRIPTOR = auto()  # for the array passed as parameter number `index`
    SCRATCH_DESCRIPTOR = auto()  # swizzled, with ADD_TID

    # Other values that are the same for the whole launch.
    DISPATCH_ID = auto()
    FLAT_SCRATCH_INIT = auto()
    SCRATCH_BYTES = auto()  # per lane
    PRELOADED_ARGUMENTS = auto()  # a copy of the finished argument segment, from byte `index` on
    CONSTANT = auto()  # the number `index`

    # Values that differ between wavefronts. They appear only in `initial_sgprs`.
    GROUP_ID = auto()  # `index` is the axis
    GROUP_INFO = auto()  # first wavefront << 31 | ordered-append term << 6 | wavefronts in the group
    SCRATCH_WAVE_OFFSET = auto()


@dataclass(frozen=True)
class HiddenArgument:
    """`size` little-endian bytes that the runtime writes at `offset` in the argument segment."""

    supply: Supply
    offset: int
    size: int
    index: int = 0
    extent: int = 0


@dataclass(frozen=True)
class SgprInput:
    """`count` scalar registers, from `first` on, that are set when a wavefront starts."""

    supply: Supply
    first: int
    count: int
    index: int = 0
    extent: int = 0


class ParameterKind(Enum):
    GLOBAL_POINTER = auto()  # takes an array or None; its address is written
    DESCRIBED_POINTER = auto()  # the same, but 0 is written: an offset into its PARAMETER_DESCRIPTOR
    LOCAL_POINTER = auto()  # takes LocalMemory; its LDS address is written
    VALUE = auto()
    IMAGE = auto()  # takes an Image, and the next a Sampler; the address of its descriptor is written
    SAMPLER = auto()
    UNSUPPORTED = auto()  # a pipe, a queue, or an image or sampler in a Catalyst binary


@dataclass(frozen=True)
class Parameter:
    """An argument that the user passes. It takes `size` bytes at `offset` in the argument segment."""

    name: str  # empty where the file does not say
    type_name: str  # as in the source, such as "float4*"; empty where the file does not say
    kind: ParameterKind
    offset: int
    size: int
    pointee_align: int = 1  # of a local pointer's memory
    dtype: str | None = None  # of a scalar value, such as "float32"; None for vectors and unknown types
    element: str | None = None  # of the numbers that it holds or points to, if they are all of one type
    is_type_doubtful: bool = False  # it comes from hand-written metadata, which no runtime reads


def end_of(arguments: Iterable[Parameter | HiddenArgument]) -> int:
    """Where the last of them ends in the argument segment."""
    return max((each.offset + each.size for each in arguments), default=0)


@dataclass(frozen=True)
class KernelInfo:
    """How to launch one kernel."""

    name: str
    entry: int  # offset in the image of the first instruction to run
    vgprs: int  # allocated, without the accumulation registers
    sgprs: int  # allocated
    mode: int  # the MODE register at the start
    initial_sgprs: tuple[SgprInput, ...]  # user then system registers, in order; the others start at 0
    # None without metadata: the runtime then packs what the user passes by natural alignment, and
    # `argument_bytes` is only a lower bound.
    parameters: tuple[Parameter, ...] | None = None
    hidden: tuple[HiddenArgument, ...] = ()
    argument_bytes: int = 0
    hand_written: bool = False  # so its parameters may be stale, and it may count on timing
    is_compiled: bool = False  # its metadata is a compiler's
    agprs: int = 0
    accum_offset: int = 0  # where a0 lies in a unified register file; 0 on other targets
    tg_split: bool = False  # a workgroup's wavefronts may be on different compute units
    lds_bytes: int = 0  # static
    default_lds_bytes: int = 0  # the LDS of a launch that asks for none, where the code does not declare it
    scratch_bytes: int = 0  # per lane
    dynamic_stack: bool = False  # recursion or indirect calls: `scratch_bytes` is only a lower bound
    work_item_ids: int = 3  # how many of x, y and z are set
    packed_work_item_ids: bool = False  # ten bits each in v0, in place of v0, v1 and v2
    required_group_size: tuple[int, int, int] | None = None
    max_group_size: int = 1024
    uniform_groups: bool = False  # its code takes the global size for a multiple of the group size
    is_init: bool = False  # it must run once, before any other kernel of its code object
    claims_all_registers: bool = False  # because nothing says how many it needs
    shared_registers: int = 0  # like the next, only AMD IL declares this
    gds_bytes: int = 0
    code_bytes: int = 0  # length of the kernel's own code from `entry`, without functions that it calls
    refusal: str = ""  # why it cannot be launched, if it cannot

    @property
    def addressable_vgprs(self) -> int:
        """In a unified register file, v[accum_offset + n] is another name for a[n]."""
        return min(self.accum_offset + self.agprs, 256) if self.accum_offset and self.agprs else self.vgprs

    @property
    def is_of_runtime(self) -> bool:
        """HIP and OpenCL copy, fill and prepare launches with kernels of their own."""
        return self.name.startswith("__amd_rocclr_")

    @property
    def demangled_name(self) -> str | None:
        """The C++ signature, such as "scale(float*, int)", or None if the name is not mangled."""
        return demangled(self.name)


@dataclass(frozen=True)
class Relocation:
    """Write bytes `first_byte` to `first_byte + size` of the 64-bit `base + addend` at `offset`."""

    offset: int
    addend: int
    size: int = 8
    first_byte: int = 0


@dataclass(frozen=True)
class Symbol:
    """A variable's or function's place in the image."""

    offset: int
    size: int


@dataclass(frozen=True)
class PrintfFormat:
    """One printf call. Its record in the buffer is a 32-bit id, then the arguments."""

    text: str  # escapes are already resolved
    argument_sizes: tuple[int, ...]
    hashed: bool = False  # HIP's kind: its record has a size, a 64-bit id and arguments of 64 bits


@dataclass(frozen=True, eq=False)
class CodeObject:
    """Code and data that are mapped together, at any base that is a multiple of 4,096."""

    target: Target
    image: bytes = field(repr=False)  # as laid out in device memory, zero-initialised data included
    kernels: Mapping[str, KernelInfo]
    writable: range = range(0)  # offsets in the image that kernels may store to
    relocations: tuple[Relocation, ...] = ()
    variables: Mapping[str, Symbol] = field(default_factory=dict)
    functions: Mapping[str, Symbol] = field(default_factory=dict)  # kernels and what they call
    printf_formats: Mapping[int, PrintfFormat] = field(default_factory=dict)
    sramecc: bool | None = None  # the setting that the code needs, if it needs one
    xnack: bool | None = None  # likewise
    # An offset in the image gives "file:line", or None. The first call is slow.
    source_line: Callable[[int], str | None] = lambda offset: None
    # Adds the parameter types that are slow to find, and so are missing in `kernels`.
    with_types: Callable[[KernelInfo], KernelInfo] = lambda kernel: kernel
    file: Callable[[], bytes] = bytes  # the ELF file that it was linked from, if it was
    shader: "Shader | None" = None  # for AMD IL, in place of machine code

    def relocated(self, base: int) -> bytearray:
        """A copy of the image for mapping at the address `base`."""
        self.relocate(image := bytearray(self.image), base)
        return image

    def relocate(self, image: bytearray | memoryview, base: int) -> None:
        for place in self.relocations:
            address = ((base + place.addend) % 2**64).to_bytes(8, "little")
            image[place.offset : place.offset + place.size] = address[place.first_byte :][: place.size]
