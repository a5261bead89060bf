"""The numbering of a wavefront's registers.

Numbers below 128 are the scalar operand numbers of the ISA. State that has no operand number follows,
and vector registers start at `VECTOR`.
"""

from enum import IntEnum

LANES = 64
RUN = 16  # the JIT looks for lanes that are evenly spaced this many at a time
ROW_BYTES = 4 * LANES
SCALARS = 144
SHADOW_SCALARS = range(SCALARS, 3 * SCALARS)  # only checked launches use these
VECTOR = 544
LOOP_SCALARS = range(SHADOW_SCALARS.stop, VECTOR)  # no wavefront has these: they are a loop's own variables
# Few kernels read a scalar register between these two before they write it.
INPUT_SCALARS, FIRST_STATE = 16, 120


class Register(IntEnum):
    VCC = 106
    M0 = 124
    EXEC = 126
    SCC = 128
    MODE = 130
    TRAP_STATUS = 131
    PRIORITY = 132
    # The dispatch loop sets the rest.
    WAVE_IN_GROUP = 133
    WAVE_IN_LAUNCH = 134
    LDS_BYTES = 135
    CODE_BASE = 136  # a pair: the device address of code offset 0
    REQUEST = 138  # a pair: operands for the scheduler, which go with a stop
    REQUEST_LANES = 140  # a pair: the lanes that get the scheduler's answer
    SHARED_BASE = 142  # where its SIMD's shared registers start, in a launch that uses them


EXEC_HALVES = (Register.EXEC, Register.EXEC + 1)


def register_name(number: int) -> str:
    if number >= VECTOR:
        return f"v{number - VECTOR}"
    if number in LOOP_SCALARS:
        return f"sum{number - LOOP_SCALARS.start}"
    if number in SHADOW_SCALARS:
        return f"shadow{number - SHADOW_SCALARS.start}"
    for pair in (Register.VCC, Register.EXEC, Register.CODE_BASE, Register.REQUEST, Register.REQUEST_LANES):
        if number - pair in (0, 1):
            return pair.name.lower() + ("_lo", "_hi")[number - pair]
    return Register(number).name.lower() if number in set(Register) else f"s{number}"
