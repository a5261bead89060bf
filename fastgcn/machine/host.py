"""What the host's processor can do. Lifting and code generation are given one of these."""

from dataclasses import dataclass
from functools import cached_property

_VECTOR_REGISTERS = 24  # or about that: values that are read once need none, and a few spills are cheap


@dataclass(frozen=True)
class HostTarget:
    """In LLVM's terms. The default has no ability at all, so IR that is lifted for it runs anywhere."""

    triple: str = ""
    cpu: str = ""
    features: str = ""

    def _has(self, feature: str) -> bool:
        return f"+{feature}," in f"{self.features},"

    @property
    def _is_amd(self) -> bool:
        return self._has("sse4a")

    @cached_property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def orders_stores(self) -> bool:
        return self.is_x86

    @cached_property
    def flushes_denormals(self) -> bool:
        """As fastgcn documents. Without FMA the C library takes several steps, which flushing would spoil."""
        return self.is_x86 and self._has("fma")

    @cached_property
    def passes_on_first_nan(self) -> bool:
        """Its arithmetic picks and makes NaNs as a GPU's does."""
        return self._has("avx") and self._has("fma")

    @property
    def rounds_to_whole_numbers(self) -> bool:
        return not self.is_x86 or self._has("sse4.1")

    @cached_property
    def converts_halves(self) -> bool:
        return not self.is_x86 or self._has("f16c")

    @property
    def has_gather(self) -> bool:
        return self._has("avx2")

    @property
    def has_masked_store(self) -> bool:
        """One that beats a store for each lane. Before AVX-512, AMD's take some twenty cycles."""
        return self.has_mask_registers or (self._has("avx") and not self._is_amd)

    @property
    def has_quick_scatter(self) -> bool:
        return self.has_mask_registers and not self._is_amd

    @property
    def has_mask_registers(self) -> bool:
        return self.lanes == 16

    @property
    def permuted_lanes(self) -> tuple[int, ...]:
        """The lengths of the vectors whose dwords one instruction picks by index."""
        return (8, 16) if self._has("avx512f") else (8,) if self._has("avx2") else ()

    @property
    def can_compact_lanes(self) -> bool:
        return self._has("avx2") and self._has("bmi2")

    @cached_property
    def lanes(self) -> int:
        """The dwords in a vector register."""
        return 16 if self._has("avx512f") else 8 if self._has("avx") else 4

    @property
    def chunk(self) -> int:
        """The lanes that native code works on at a time: a row of a 16 by 16 group is often contiguous."""
        return 16 if self.lanes >= 8 else 8

    @property
    def shortest_chunk(self) -> int:
        """Lane code counts on a chunk having whole bytes of a mask, and 32 bytes of a row."""
        return max(self.lanes, 8)

    @property
    def sparse_lanes(self) -> int:
        """The most active lanes in sixteen for which scalar code beats gathers and scatters."""
        return 4 if self.has_quick_scatter else 9

    @property
    def rows_to_hold(self) -> int:
        """The wavefront's vector registers that fill half of the host's."""
        return {16: 4, 8: 1, 4: 1 - self.is_x86}[self.lanes]

    def chunk_for(self, alive: int = 0, serial: bool = False, wide: bool = False) -> int:
        """Fewer lanes if that many dwords each would spill, unless the host needs the extra work.

        A wide chunk fills two registers for each value, so that two long chains of results overlap.
        """
        if wide:
            return 2 * self.lanes
        fits = alive * self.chunk <= _VECTOR_REGISTERS * self.lanes
        return self.chunk if serial or fits else self.shortest_chunk


PORTABLE = HostTarget()
