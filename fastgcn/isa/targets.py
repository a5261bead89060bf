"""The processors whose machine code fastgcn reads.

A target's `features` name what differs within a generation:

| Feature | Meaning |
|---|---|
| `xnack` | The `xnack_mask` register exists |
| `sramecc` | Registers can have ECC |
| `lds_16_banks` | LDS has 16 banks, not 32 |
| `unpacked_d16` | 16-bit format loads and stores take a register for each component |
| `mad_mix`, `fma_mix` | Which of `v_mad_mix*` and `v_fma_mix*` exists |
| `dl` | `v_fmac_f32`, `v_xnor_b32` and the dot products (gfx906 and later) |
| `cdna1` to `cdna4` | What gfx908, gfx90a, gfx942 and gfx950 brought; each has the earlier ones too |
| `unified_registers` | AGPRs follow the VGPRs in one file, and memory instructions can name them |
| `packed_ids` | v0 holds all three work-item ids, ten bits each |
| `kernarg_preload` | Arguments can arrive in user SGPRs |
| `architected_flat_scratch` | The hardware sets up `flat_scratch` |
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass

from fastgcn.errors import LoadError

Generation = Hashable
"""A number such as 9, typed so that it has no order. A test names each generation that it holds for, as in
`generation in (8, 9)`, and so a generation that is added later inherits nothing."""


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    """As LLVM spells it: "gfx900"."""
    generation: Generation
    """6 to 9. CDNA is generation 9."""
    features: frozenset[str]
    machine: int
    """The low byte of an ELF file's `e_flags`."""

    def has(self, feature: str) -> bool:
        return feature in self.features

    def matches(self, which: str) -> bool:
        """Tables say which targets a row is for: "gfx8", "gfx6-9", one target's name, or a feature."""
        if which in TARGETS or which in FEATURES:
            return which == self.name or which in self.features
        if not (span := re.fullmatch(r"gfx(\d+)(?:-(\d+))?", which)):
            raise ValueError(f"{which!r} names no generation, target or feature")
        return self.generation in range(int(span[1]), int(span[2] or span[1]) + 1)

    def __str__(self) -> str:
        return self.name


_CDNA1 = "xnack sramecc fma_mix dl cdna1"
_CDNA2 = f"{_CDNA1} cdna2 unified_registers packed_ids kernarg_preload"
_CDNA3 = f"{_CDNA2} cdna3 architected_flat_scratch"

# Name, generation, ELF machine, features, chips.
_ROWS = (
    ("gfx600", 6, 0x20, "", "tahiti"),
    ("gfx601", 6, 0x21, "", "pitcairn verde capeverde"),
    ("gfx602", 6, 0x3A, "", "hainan oland"),
    ("gfx700", 7, 0x22, "", "kaveri"),
    ("gfx701", 7, 0x23, "", "hawaii"),
    ("gfx702", 7, 0x24, "lds_16_banks", ""),
    ("gfx703", 7, 0x25, "lds_16_banks", "kabini mullins"),
    ("gfx704", 7, 0x26, "", "bonaire"),
    ("gfx705", 7, 0x3B, "lds_16_banks", ""),
    ("gfx801", 8, 0x28, "unpacked_d16 xnack", "carrizo"),
    ("gfx802", 8, 0x29, "unpacked_d16", "iceland tonga"),
    ("gfx803", 8, 0x2A, "unpacked_d16", "fiji polaris10 polaris11 polaris12 ellesmere baffin"),
    ("gfx805", 8, 0x3C, "unpacked_d16", "tongapro"),
    ("gfx810", 8, 0x2B, "lds_16_banks xnack", "stoney"),
    ("gfx900", 9, 0x2C, "xnack mad_mix", "vega10 mi25"),
    ("gfx902", 9, 0x2D, "xnack mad_mix", "raven"),
    ("gfx904", 9, 0x2E, "xnack fma_mix", "vega12"),
    ("gfx906", 9, 0x2F, "xnack sramecc fma_mix dl", "vega20 mi50 mi60"),
    ("gfx908", 9, 0x30, _CDNA1, "arcturus mi100"),
    ("gfx909", 9, 0x31, "xnack mad_mix", "raven2"),
    ("gfx90a", 9, 0x3F, _CDNA2, "aldebaran mi200 mi210 mi250 mi250x"),
    ("gfx90c", 9, 0x32, "xnack mad_mix", "renoir"),
    ("gfx940", 9, 0x40, _CDNA3, ""),
    ("gfx941", 9, 0x4B, _CDNA3, ""),
    ("gfx942", 9, 0x4C, _CDNA3, "mi300 mi300a mi300x mi325x"),
    ("gfx950", 9, 0x4F, f"{_CDNA3} cdna4", "mi350 mi350x mi355 mi355x"),
)

TARGETS: dict[str, Target] = {
    name: Target(name, generation, frozenset(features.split()), machine)
    for name, generation, machine, features, _ in _ROWS
}
"""Every target, by its gfx name."""

AMD_IL = Target("amdil", 0, frozenset(), 0)
"""Stands for the target of an AMD IL shader, which has no machine code."""
IL_NAMES = ("amdil", "rv770")

FEATURES = frozenset().union(*(target.features for target in TARGETS.values()))

_BY_ANY_NAME = TARGETS | {chip: TARGETS[name] for name, *_, chips in _ROWS for chip in chips.split()}
_SETTINGS = ("xnack+", "xnack-", "sramecc+", "sramecc-")


def target_named(name: str) -> Target:
    """The target for a gfx name or a chip's name, in any case. Settings such as `:xnack+` change nothing."""
    processor, *settings = name.strip().lower().split(":")
    if processor not in _BY_ANY_NAME:
        import difflib

        close = difflib.get_close_matches(processor, _BY_ANY_NAME, n=1)
        suggestion = f" Did you mean {close[0]!r}?" if close else ""
        if re.fullmatch(r"gfx1[012]\d\w", processor):
            suggestion = " RDNA is not emulated."
        raise LoadError(f"unknown target {name!r}.{suggestion} The targets are {', '.join(TARGETS)}")
    for setting in settings:
        if setting not in _SETTINGS:
            raise LoadError(
                f"unknown setting {setting!r} in {name!r}; the settings are {', '.join(_SETTINGS)}"
            )
    return _BY_ANY_NAME[processor]
