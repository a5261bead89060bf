"""Code objects with one wait weakened by one, or one barrier or `s_nop` taken out."""

import struct
from typing import NamedTuple

import fastgcn
from tests.tools.checks.mutation import proofs

NOP = struct.pack("<I", 0xBF800000)
_SHIFTS = {"vmcnt": 0, "expcnt": 4, "lgkmcnt": 8}


class Mutant(NamedTuple):
    kind: str
    change: str
    is_harmless: bool
    file: bytes


def _weakened(word, counter, count):
    if counter == "vmcnt":
        return word & ~0xC00F | count & 15 | count >> 4 << 14
    return word & ~((7 if counter == "expcnt" else 15) << _SHIFTS[counter]) | count << _SHIFTS[counter]


def _without(code, instructions, removed):
    """What follows moves up a word, so branches across it and offsets from `s_getpc_b64` change."""
    code, start = bytearray(code), instructions[0].address
    for before, each in zip([None, *instructions], instructions, strict=False):
        at = each.address - start
        if each.branch_target is not None:
            moved = (each.address > removed.address) - (each.branch_target > removed.address)
            struct.pack_into("<h", code, at, struct.unpack_from("<h", code, at)[0] + moved)
        elif before and before.opcode.operation == "s_getpc_b64" and before.address > removed.address:
            struct.pack_into("<i", code, at + 4, struct.unpack_from("<i", code, at + 4)[0] + 4)
    at = removed.address - start
    return code[:at] + code[at + 4 :] + NOP


def code_of(kernel, file):
    """Its instructions, their bytes, and a function that gives the file with others in their place."""
    instructions = kernel.instructions()
    code = kernel._image.code.image[
        instructions[0].address : instructions[-1].address + instructions[-1].size
    ]
    head, found, tail = file.partition(code)
    assert found
    return instructions, code, lambda new: head + new + tail


def mutants_of(file, name, group_waves):
    kernel = fastgcn.load(file)[name]
    instructions, code, rebuilt = code_of(kernel, file)
    start = instructions[0].address
    barriers = [each.address for each in instructions if each.opcode.operation == "s_barrier"]
    busy = {at for number, at in enumerate(barriers) if not proofs.barrier_is_idle(name, number, group_waves)}
    flights = proofs.Flights(instructions, group_waves)

    def patched(at, word):
        return rebuilt(code[: at - start] + word + code[at - start + 4 :])

    for position, each in enumerate(instructions):
        operation, change = each.opcode.operation, f"{each} at {each.address:#x}"
        if operation == "s_waitcnt":
            (word,) = struct.unpack_from("<I", code, each.address - start)
            for counter, largest in proofs.largest_counts(kernel.target).items():
                if (count := each.fields[counter] + 1) <= largest:
                    weaker = struct.pack("<I", _weakened(word, counter, count))
                    harmless = flights.unharmed_by(each.address, counter, count)
                    yield Mutant(
                        operation, f"{change} to {counter}({count})", harmless, patched(each.address, weaker)
                    )
        elif operation == "s_barrier":
            harmless = each.address not in busy
            yield Mutant(operation, change, harmless, patched(each.address, NOP))
        elif operation == "s_nop":
            harmless = proofs.nop_is_idle(instructions, position)
            yield Mutant(operation, change, harmless, rebuilt(_without(code, instructions, each)))
