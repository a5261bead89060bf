"""Code objects with one part of a release or an acquire taken out: an instruction, a wait or a scope bit."""

from pathlib import Path

import numpy as np

import fastgcn
from fastgcn.isa import decode
from fastgcn.loaders import lld, toolchain
from tests.tools.checks.mutation import proofs
from tests.tools.checks.mutation.mutants import NOP, Mutant, code_of

SOURCE = Path(__file__).with_name("fences.cl")
TARGETS = "gfx700", "gfx900", "gfx90a", "gfx942"  # gfx6 has no OpenCL C 2.0


def built(target, *options, source=SOURCE):
    job = toolchain.Job(
        toolchain.Source(source.read_bytes(), source), target, ["-g0", "-cl-std=CL2.0", *options]
    )
    return lld.shared_object(toolchain.compile_opencl(job).file.blob.read())


def launch(kernel, **options):
    return kernel[4, 128](*np.zeros((3, 512), np.int32), **options)


def _cleared(instruction, encoded, field):
    """Whichever bit holds that field."""
    word, wanted = int.from_bytes(encoded, "little"), instruction.fields | {field: 0}
    for bit in range(8 * len(encoded)):
        changed = (word & ~(1 << bit)).to_bytes(len(encoded), "little")
        if decode(changed, 0, instruction.target).fields == wanted:
            return changed
    raise AssertionError(f"{instruction} has no {field}")


def fence_mutants_of(file, name):
    kernel = fastgcn.load(file)[name]
    instructions, code, rebuilt = code_of(kernel, file)
    for position, each in enumerate(instructions):
        operation, at = each.opcode.operation, each.address - instructions[0].address
        changes, encoded = {}, code[at : at + each.size]
        if operation.startswith(("buffer_wb", "buffer_inv")) or proofs.is_release_wait(
            instructions, position
        ):
            changes["fence", "removed"] = NOP * (each.size // 4), False
        for field in ("glc", "scc"):
            if each.fields.get(field) and not (field == "glc" and "_atomic" in operation):  # that one returns
                changes["scope bit", f"without {field}"] = (
                    _cleared(each, encoded, field),
                    proofs.bit_is_idle(each),
                )
        for (kind, change), (new, is_harmless) in changes.items():
            mutated = rebuilt(code[:at] + new + code[at + each.size :])
            yield Mutant(kind, f"{each} at {each.address:#x} {change}", is_harmless, mutated)
