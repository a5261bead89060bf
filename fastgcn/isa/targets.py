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
| `cdna1`, `cdna2`, `cdna3` | What gfx908, gfx90a and gfx942 brought; each has the earlier ones too |
| `unified_registers` | AGPRs follow the VGPRs in one file, and memory instructions can name them |
| `packed_ids` | v0 holds all three work-item ids, ten bits each |
| `kernarg_preload` | Arguments can arrive in user SGPRs |
| `architected_flat_scratch` | The hardware sets up `flat_scratch` |
"""

import re
from dataclasses import dataclass

from fastgcn.errors import LoadError


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    """As LLVM spells it: "gfx900"."""
    generation: int
    """6 to 9. CDNA is generation 9."""
    features: frozenset[str]
    machine: int
    """The low byte of an ELF file's `e_flags`."""

    def has(self, since: int | str) -> bool:
        """Whether this target has a feature, or is of at least a generation."""
        return self.generation >= since if isinstance(since, int) else since in self.features

    def __str__(self) -> str:
        return self.name


_CDNA1 = "xnack sramecc fma_mix dl cdna1"
_CDNA2 = f"{_CDNA1} cdna2 unified_registers packed_ids kernarg_preload"
_CDNA3 = f"{_CDNA2} cdna3 architected_flat_scratch"

# Name, ELF machine, features, chips.
_ROWS = (
    ("gfx600", 0x20, "", "tahiti"),
    ("gfx601", 0x21, "", "pitcairn verde capeverde"),
    ("gfx602", 0x3A, "", "hainan oland"),
    ("gfx700", 0x22, "", "kaveri"),
    ("gfx701", 0x23, "", "hawaii"),
    ("gfx702", 0x24, "lds_16_banks", ""),
    ("gfx703", 0x25, "lds_16_banks", "kabini mullins"),
    ("gfx704", 0x26, "", "bonaire"),
    ("gfx705", 0x3B, "lds_16_banks", ""),
    ("gfx801", 0x28, "unpacked_d16 xnack", "carrizo"),
    ("gfx802", 0x29, "unpacked_d16", "iceland tonga"),
    ("gfx803", 0x2A, "unpacked_d16", "fiji polaris10 polaris11 polaris12 ellesmere baffin"),
    ("gfx805", 0x3C, "unpacked_d16", "tongapro"),
    ("gfx810", 0x2B, "lds_16_banks xnack", "stoney"),
    ("gfx900", 0x2C, "xnack mad_mix", "vega10 mi25"),
    ("gfx902", 0x2D, "xnack mad_mix", "raven"),
    ("gfx904", 0x2E, "xnack fma_mix", "vega12"),
    ("gfx906", 0x2F, "xnack sramecc fma_mix dl", "vega20 mi50 mi60"),
    ("gfx908", 0x30, _CDNA1, "arcturus mi100"),
    ("gfx909", 0x31, "xnack mad_mix", "raven2"),
    ("gfx90a", 0x3F, _CDNA2, "aldebaran mi200 mi210 mi250 mi250x"),
    ("gfx90c", 0x32, "xnack mad_mix", "renoir"),
    ("gfx940", 0x40, _CDNA3, ""),
    ("gfx941", 0x4B, _CDNA3, ""),
    ("gfx942", 0x4C, _CDNA3, "mi300 mi300a mi300x mi325x"),
)

TARGETS: dict[str, Target] = {
    name: Target(name, int(name[3]), frozenset(features.split()), machine)
    for name, machine, features, _ in _ROWS
}
"""Every target, by its gfx name."""

AMD_IL = Target("amdil", 0, frozenset(), 0)
"""Stands for the target of an AMD IL shader, which has no machine code."""
IL_NAMES = ("amdil", "rv770")

FEATURES = frozenset().union(*(target.features for target in TARGETS.values()))

_BY_ANY_NAME = TARGETS | {chip: TARGETS[name] for name, _, _, chips in _ROWS for chip in chips.split()}
_BY_MACHINE = {target.machine: target for target in TARGETS.values()}
_SETTINGS = ("xnack+", "xnack-", "sramecc+", "sramecc-")


def target_named(name: str) -> Target:
    """The target for a gfx name or a chip's name, in any case. Settings such as `:xnack+` change nothing."""
    processor, *settings = name.strip().lower().split(":")
    if processor not in _BY_ANY_NAME:
        import difflib

        close = difflib.get_close_matches(processor, _BY_ANY_NAME, n=1)
        suggestion = f" Did you mean {close[0]!r}?" if close else ""
        if re.fullmatch(r"gfx1\d\d\w", processor):
            suggestion = " RDNA is not emulated."
        raise LoadError(f"unknown target {name!r}.{suggestion} The targets are {', '.join(TARGETS)}")
    for setting in settings:
        if setting not in _SETTINGS:
            raise LoadError(
                f"unknown setting {setting!r} in {name!r}; the settings are {', '.join(_SETTINGS)}"
            )
    return _BY_ANY_NAME[processor]


def target_of_machine(number: int) -> Target:
    """The target for the low byte of an ELF file's `e_flags`."""
    if number not in _BY_MACHINE:
        raise LoadError(f"the code is for AMDGPU machine {number:#x}, which is none of {', '.join(TARGETS)}")
    return _BY_MACHINE[number]
