"""One entry point of a code object that is in device memory, with its translations and its recent plans."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeVar

from fastgcn.device.image import Image
from fastgcn.device.models import default_model
from fastgcn.device.plan import Plan, shape_of
from fastgcn.il.code import ShaderCode
from fastgcn.loaders.lazy import lazy_property
from fastgcn.loaders.model import KernelInfo, Supply
from fastgcn.machine.keys import signed_offset
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.translations import TranslationCache
from fastgcn.scheduler.variants import Rewriter, Variant
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.semantics.memory.wave_sync import REQUESTS

T = TypeVar("T")
MakeRewriter = Callable[["Program", int], Rewriter]
"""It is given the number of the launch's slot that is kept for its probes."""
_Rewritten = tuple[TranslationCache, dict[MakeRewriter, Rewriter]]
RECENT = 16  # how many plans, geometries and dispatches are kept


def code_of(image: Image, kernel: KernelInfo) -> MachineCode | ShaderCode:
    from fastgcn.native.host import host_target

    if image.code.shader:
        return ShaderCode(image.code.shader, host_target())

    def locate(address: int) -> tuple[bytes, int]:
        owner, offset = image.locate(address)
        return owner.code.image, offset

    return MachineCode(locate, shape_of(image, kernel), host_target(), kernel.hand_written)


class Program:
    def __init__(self, image: Image, info: KernelInfo) -> None:
        self.image, self.info = image, info
        self.code = code_of(image, info)
        self.translations = TranslationCache(self.code, self._identity)
        self.default_model = default_model(info, image.code.target)
        self.calls_host = any(hidden.supply is Supply.HOSTCALL_BUFFER for hidden in info.hidden)
        self._variants: dict[tuple[MakeRewriter, ...], _Rewritten] = {}
        self._analyses: dict[object, Any] = {}
        self.group_cost = 0  # as its last launch had it
        self.plan = lru_cache(RECENT)(partial(Plan, image, info))

    @classmethod
    def of(cls, image: Image, info: KernelInfo) -> "Program":
        """The same one for all who launch that kernel of that image."""
        key = info.entry, info.name
        return image.programs.get(key) or image.programs.setdefault(key, cls(image, info))

    def _identity(self) -> str:
        return f"{self.image.digest} {self.code.settings()}"

    @lazy_property
    def _operations(self) -> set[str]:
        """After a call or another computed jump, any in the image might run."""
        with Delays().translating():
            reached = self.code.operations_from(self.info.entry)
            return self.image.memory_operations if reached is None else reached

    @lazy_property
    def makes_requests(self) -> bool:
        return not REQUESTS.isdisjoint(self._operations)

    @lazy_property
    def swaps_dwords(self) -> bool:
        return any(operation.endswith("atomic_cmpswap") for operation in self._operations)

    @lazy_property
    def needs_services(self) -> bool:
        prints = self.calls_host or self.image.code.printf_formats
        return bool(prints or self.makes_requests or self.info.shared_registers)

    def analysis(self, make: Callable[["Program"], T]) -> T:
        """What a tool has worked out for it, which lasts as long as it does."""
        return self._analyses.get(make) or self._analyses.setdefault(make, make(self))

    def rewritten(self, makers: tuple[MakeRewriter, ...]) -> _Rewritten:
        """The translations of blocks that have been through such rewriters, and the rewriters."""
        if makers not in self._variants:
            rewriters = {make: make(self, slot) for slot, make in enumerate(makers)}
            translations = TranslationCache(Variant(self.code, list(rewriters.values())))
            self._variants.setdefault(makers, (translations, rewriters))
        return self._variants[makers]

    def describe(self, address: int) -> str:
        """The instruction at an offset, and where it is."""
        owner, offset = self.image.locate(address)
        if offset >= len(owner.code.image):
            return f"offset {signed_offset(address):#x}, outside the code"
        place = f"offset {offset:#x}{' of another code object' * (owner is not self.image)}"
        line = self.source_line(address)
        return f"`{self.code.instruction_at(address)}` ({place}{f', {line}' if line else ''})"

    def source_line(self, address: int) -> str | None:
        owner, offset = self.image.locate(address)
        return owner.code.source_line(offset)
