"""The constant operands of operations. Each operation in `ops.py` declares which kind it has."""

from enum import Enum, auto
from typing import NamedTuple

from fastgcn.machine.memory import Space
from fastgcn.machine.registers import RUN, register_name


class Oddity(Enum):
    """What hardware does silently, and the accesses that follow no longer show."""

    REALIGNED = auto()  # the number is the alignment
    OUT_OF_RANGE = auto()
    ERRATUM = auto()  # the chip does not do what its manual says; the number is the access's Space


class Remark(NamedTuple):
    oddity: Oddity
    number: int


class Indexed(NamedTuple):
    """An access at `base + (extended(index + addend) << shift) + (high << 32)`."""

    space: Space
    size: int
    shift: int = 0
    signed: bool = False
    stride: int | None = None  # predicted, for the index


class Extent(NamedTuple):
    """What the accesses that share a bounds guard touch, in bytes from where a lane's index points.

    Neighbouring lanes are `stride << shift` bytes apart.
    """

    space: Space
    stride: int
    end: int
    first: int = 0
    shift: int = 0
    signed: bool = False
    writing: bool = False


class Guarded(NamedTuple):
    """An access within an Extent."""

    space: Space
    size: int
    offset: int = 0


class AffineForm(NamedTuple):
    stride: int
    run: int = RUN
    register: int | None = None  # the VGPR that is tested, if `Wave.affine_rows` has a bit for it


class RowChanges(NamedTuple):
    """The bits to set and to clear in `Wave.affine_rows`, and those to clear in `Wave.pristine_rows`."""

    affine: int = 0
    not_affine: int = 0
    written: int = 0


class Scalar(NamedTuple):
    """A scalar register, or a pair, that a region holds as a value."""

    register: int
    width: int

    @property
    def registers(self) -> range:
        return range(self.register, self.register + self.width // 32)

    def __str__(self) -> str:
        name = register_name(self.register)
        if self.width == 32:
            return name
        second = register_name(self.register + 1)
        return name.removesuffix("_lo") if name.endswith("_lo") else f"{name}_{second}"


class SideExit(NamedTuple):
    key: int  # the block that the fallback version or the interpreter starts afresh
    write_back: tuple[Scalar, ...] = ()


class Repeat(NamedTuple):
    held: tuple[int, ...] = ()  # VGPRs that the loop should keep in the host's registers, as far as they fit


class Probe(NamedTuple):
    slot: int
    code: int  # 63 bits that tell the routine what is happening
    results: int = 0  # rows
    is_rare: bool = False  # it has no rows, and may be left out if its first word is zero


class Edges(NamedTuple):
    targets: tuple[int, ...]  # keys; a branch takes the first if its condition holds
    preemptible: bool = False  # it leaves the region if the wavefront's quantum is spent
    results: tuple[Scalar, ...] = ()  # those that the block changes; their values are the last operands
    write_back: tuple[Scalar, ...] = ()  # those to store if it leaves the region


class LaneLoad(NamedTuple):
    size: int
    step: int = 0  # if not zero, the address is a variable of the loop, to which every pass adds this


class Storage(Enum):
    VECTOR = "vector"  # the lane's dword of one register, or of two
    FLOAT = "float"  # a dword that goes from one float operation to others
    MASK = "mask"  # the lane's bit of two scalar registers
    SCALAR = "scalar"  # all lanes start from the same value, and the one with most passes leaves its own


class LoopVariable(NamedTuple):
    """What a scalarised loop keeps from pass to pass."""

    storage: Storage
    registers: tuple[int, ...]

    @property
    def width(self) -> int:
        return 1 if self.storage is Storage.MASK else 32 * len(self.registers)
