"""Tells code that was written for registers without ECC, where a 16-bit load keeps the other half."""

from collections.abc import Iterable

from fastgcn.isa import Flow, Instruction, OperandKind


def fills_both_halves(instructions: Iterable[Instruction]) -> bool:
    """Whether loads into the two halves of a register follow each other, with no use of it between.

    With ECC the second would undo the first.
    """
    loaded: dict[int, bool] = {}  # by register, whether it was the upper half
    for instruction in instructions:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode is None or opcode.flow not in (Flow.NEXT, Flow.BRANCH):
            loaded.clear()
            continue
        name = opcode.operation
        destination = operands.get("vdst") or operands.get("vdata")
        if destination and name.endswith(("_d16", "_d16_hi")) and ("_load_" in name or "_read_" in name):
            is_upper = name.endswith("_hi")
            if loaded.setdefault(destination.index, is_upper) != is_upper:
                return True
        elif loaded:
            for operand in operands.values():
                if operand.kind is OperandKind.VGPR:
                    for register in range(operand.index, operand.index + operand.count):
                        loaded.pop(register, None)
    return False
