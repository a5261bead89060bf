"""A kernel's code with probes in it, whatever its language."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable

from fastgcn.errors import ArgumentError
from fastgcn.il.code import ShaderCode
from fastgcn.ir.builder import with_remarks
from fastgcn.ir.code import Region
from fastgcn.ir.nodes import Block
from fastgcn.loaders.model import CodeObject
from fastgcn.machine.keys import address_of
from fastgcn.machine.structs import aligned
from fastgcn.scheduler.workspace import Pages
from fastgcn.semantics.machine_code import MAX_BLOCK, MachineCode
from fastgcn.tools.checks.counting import Counting
from fastgcn.tools.checks.hazards import Shortfall
from fastgcn.tools.checks.layouts import CODE_MASK, Note, Record, Trait
from fastgcn.tools.checks.probes import Prober
from fastgcn.tools.checks.usage import Usage

_NOTE_BYTES = 1 << 27


class Notes:
    """The Note of each instruction, in memory that never moves. Equal ones are kept once."""

    def __init__(self) -> None:
        self.pages = Pages(_NOTE_BYTES, sparse=True)
        self._offsets: dict[tuple[Usage, Counting], int] = {}

    def offset_of(self, usage: Usage, counting: Counting) -> int:
        if (usage, counting) not in self._offsets:
            traits = counting.traits | Trait.READS_ALL_LANES * usage.across_lanes
            note = Note()
            note.reads, note.writes, note.locks = len(usage.reads), len(usage.writes), len(counting.locks)
            note.queue, note.lock_queue, note.traits = counting.queue, counting.lock_queue, traits
            data = bytes(note) + array("I", usage.reads + usage.writes + counting.locks).tobytes()
            self._offsets[usage, counting] = self.pages.bytes.tell()
            self.pages.bytes.write(data.ljust(aligned(len(data), 8), b"\0"))
        return self._offsets[usage, counting]


class WatchedCode(ABC):
    """`rows` is how many vector registers the kernel has."""

    def __init__(
        self, code: MachineCode | ShaderCode, source: CodeObject, rows: int, follows_undefined: bool
    ) -> None:
        self.source = source
        self.notes = Notes()
        self.vector_stores: set[int] = set()  # the addresses of those that store several dwords for a lane
        self._plain, self._rows, self._follows_undefined = code, rows, follows_undefined
        self._blocks: dict[int, Block] = {}

    def region_at(self, address: int) -> Region:
        return self._plain.region_at(address)

    def block(self, key: int) -> Block:
        if key not in self._blocks:
            self._blocks[key] = self.prefix(key, MAX_BLOCK)
        return self._blocks[key]

    def prefix(self, key: int, count: int) -> Block:
        if address_of(key) >= CODE_MASK:
            raise ArgumentError(f"only the first {CODE_MASK + 1 >> 20} MiB of a code object can be checked")
        with with_remarks():
            return self._probed(Prober(key, self._rows, self._follows_undefined), key, count)

    def text_at(self, address: int) -> tuple[str, str | None]:
        """The instruction and its source line."""
        return str(self._plain.instruction_at(address)), self.source.source_line(address)

    def shortfalls(self, edges: Iterable[Record]) -> Iterable[tuple[Shortfall, Record]]:
        return ()

    @abstractmethod
    def twins_before(self, address: int) -> int:
        """How often the same instruction comes earlier in the kernel."""

    @abstractmethod
    def register_name(self, number: int) -> str: ...

    @abstractmethod
    def _probed(self, prober: Prober, start: int, count: int) -> Block: ...
