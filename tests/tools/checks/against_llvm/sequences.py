"""Pairs and triples of instructions, with each way in which their ends can share a register."""

import re
from functools import cache
from itertools import product

from tests.tools.checks.against_llvm import instructions

_REGISTER = re.compile(r"%([vas])(\d+)")
_FILES = {"v": 80, "a": 80, "s": 24}  # the registers that each instruction of a sequence has to itself
_MIDDLES = ("V_ACCVGPR_WRITE", "V_MFMA_F64_4X4X4F64_e64", "S_MOV_B32 %s1")


@cache
def _operands(template):
    """Each one's file, count and first register, if the instruction comes first."""
    found, places = [], dict.fromkeys(_FILES, 0)
    for file, count in _REGISTER.findall(template):
        found.append((file, int(count), places[file]))
        places[file] += max(int(count), 8)
    return found


def _spelled(template, firsts):
    names = [
        "$" + "_".join(f"{file}gpr{first + index}" for index in range(count))
        for (file, count, _), first in zip(_operands(template), firsts, strict=True)
    ]
    unused = iter(names)
    return re.sub(
        r"%(\d)", lambda match: names[int(match[1])], _REGISTER.sub(lambda _: next(unused), template)
    )


def _own(template, turn):
    return [first + turn * _FILES[file] for file, _, first in _operands(template)]


def _sharing(first, last):
    """The first registers of the last instruction's operands."""
    own = _own(last, 1)
    yield own
    for (file, count, start), (place, (other, other_count, _)) in product(
        _operands(first), enumerate(_operands(last))
    ):
        if file == other:
            for shift in (0, 2) if file != "s" and count == other_count > 2 else (0,):
                yield [*own[:place], start + shift, *own[place + 1 :]]


def kinds(target):
    """The first instruction, the one between if any, and the last."""
    plain, matrix = instructions.plain(target), list(instructions.matrix(target))
    vector = [each for each in plain if "%v" in each or "%a" in each]
    middles = [each for each in plain + matrix if any(name in each for name in _MIDDLES)]
    writers = [each for each in plain if re.search("V_ADD_F32_e32|V_READLANE|V_ACCVGPR_READ", each)]
    return [
        *product(plain, [None], plain),
        *product(matrix, [None], vector + matrix),
        *product(vector, [None], matrix),
        *product(writers, middles, plain),
    ]


def spellings(first, middle, last):
    before = [_spelled(first, _own(first, 0)), *([_spelled(middle, _own(middle, 2))] if middle else [])]
    return [[*before, _spelled(last, firsts)] for firsts in _sharing(first, last)]
