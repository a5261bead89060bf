"""Which operations a target has."""

from functools import cache

from fastgcn.isa import opcodes, target_named


@cache
def _operations(name):
    return {opcode.operation for opcode in opcodes(target_named(name))}


def present(operations, target):
    return [each for each in operations if each in _operations(str(target))]
