"""What each generation needs for one workgroup to see another's stores, after LLVM's AMDGPU memory model."""

from typing import NamedTuple

from fastgcn.isa.instruction import Instruction
from fastgcn.isa.targets import Target
from fastgcn.tools.checks.race_layouts import Level


class MemoryModel(NamedTuple):
    scope_bit: str
    """Takes a vector load past the caches that other workgroups do not share, and a store if need be."""
    invalidate: str
    write_back: str = ""
    """Only where there are several L2 caches. A single one needs none, and the L1 caches write through."""
    barrier_completes: bool = False
    """LLVM has no wait for `vmcnt` before a barrier, and no write-back, so a later release covers all."""


# The first that matches holds.
_MODELS = {
    "cdna3": MemoryModel("sc1", "buffer_inv sc1", "buffer_wbl2 sc1"),
    "cdna2": MemoryModel("glc", "buffer_wbinvl1_vol", barrier_completes=True),
    "gfx7-9": MemoryModel("glc", "buffer_wbinvl1_vol"),
    "gfx6": MemoryModel("glc", "buffer_wbinvl1"),
}
_FIELDS = {"glc": "glc", "sc1": "scc"}
SCALAR_MODEL = MemoryModel("glc", "s_dcache_inv", "s_dcache_wb")
_NO_CACHES = MemoryModel("", "")


def model_of(target: Target) -> MemoryModel:
    return next((model for targets, model in _MODELS.items() if target.matches(targets)), _NO_CACHES)


def has_scope_bit(instruction: Instruction, model: MemoryModel) -> bool:
    return bool(instruction.fields.get(_FIELDS[model.scope_bit]))


def is_coherent(instruction: Instruction) -> bool:
    """At any scope."""
    return any(map(instruction.fields.get, _FIELDS.values()))


def level_reached(instruction: Instruction) -> Level | None:
    """By an instruction that controls a cache."""
    name = instruction.opcode.operation if instruction.opcode else ""
    if not name.startswith(("s_dcache_", "buffer_wb", "buffer_inv")):
        return None
    model = SCALAR_MODEL if name.startswith("s_") else model_of(instruction.target)
    for text, level in (
        (model.invalidate, Level.SCALAR_CACHE if model is SCALAR_MODEL else Level.VECTOR_CACHE),
        (model.write_back, Level.WRITTEN_BACK),
    ):
        operation, _, bit = text.partition(" ")
        is_meant = operation and name.startswith(operation.removesuffix("_vol"))
        if is_meant and (not bit or has_scope_bit(instruction, model)):
            return level
    return Level.OWN_CACHE if name == "buffer_inv" and instruction.fields["glc"] else None
